"""The editor loses nothing, whatever is refused and whoever else is editing."""

import pytest
from PIL import Image
from playwright.sync_api import expect

from bestfirst_proto.credentials import Credentials
from tests.support.gateways import browser_of
from tests.support.pages import choose, curating, expect_pictures, press, show
from tests.support.photo_kinds import KINDS
from tests.support.pictures import picture, write_pictures
from tests.support.processes import wait_for
from tests.support.tenants import OPERATOR


def open_first(page):
    show(page, "catalog")
    page.locator("#shelf button").first.click()
    expect(page.locator("#editor")).to_be_visible()
    return page.locator("#editor")


@pytest.fixture
def editor(page, vase):
    return open_first(page)


def field(editor, name):
    return editor.get_by_label(name, exact=True)


def save(editor):
    press(editor, "Save")
    expect(editor).to_be_hidden()


def refused_save(editor, words):
    press(editor, "Save")
    expect(editor.locator(".error")).to_contain_text(words)
    expect(editor.locator(".error")).to_be_in_viewport()


def test_removing_every_photo_is_refused_and_removes_none(editor, catalog, vase, photos):
    for photo in photos:
        press(editor, f"Remove {photo.name}")
    refused_save(editor, "must keep a photo")
    press(editor, "Cancel")
    assert catalog.get("vase") == vase


def test_a_damaged_photo_keeps_the_old_title_too(page, editor, catalog, vase, photos):
    field(editor, "title").fill("New")
    choose(page, "Add photos", ("cut.jpg", photos[0].read_bytes()[:3000]))
    refused_save(editor, "cut.jpg")
    press(editor, "Cancel")
    assert catalog.get("vase") == vase


def test_a_photo_that_is_removed_and_added_again_stays(page, editor, catalog, vase, photos):
    press(editor, "Remove a.jpg")
    choose(page, "Add photos", photos[0])
    save(editor)
    assert catalog.get("vase") == vase


def test_two_people_both_get_their_changes(browser, emptied, editor, catalog):
    with curating(browser, emptied.url, emptied.token) as other:
        theirs = open_first(other)
        theirs.get_by_label("Tags, one a line").fill("hall\nloans")
        field(theirs, "room").fill("5")
        save(theirs)
    field(editor, "title").fill("Jug")
    save(editor)
    saved = catalog.get("vase")
    assert (saved.metadata, saved.tags) == ({"title": "Jug", "room": 5}, ("hall", "loans"))


def test_another_persons_value_is_shown_before_it_is_replaced(editor, catalog):
    catalog.edit("vase", metadata={"title": "Urn", "room": 4})
    field(editor, "title").fill("Jug")
    press(editor, "Remove a.jpg")
    refused_save(editor, "someone else has changed “title” to “Urn”")
    assert (catalog.get("vase").metadata["title"], len(catalog.get("vase").views)) == ("Urn", 3)
    save(editor)
    assert (catalog.get("vase").metadata["title"], len(catalog.get("vase").views)) == ("Jug", 2)


def test_an_object_that_someone_removed_does_not_come_back(page, editor, catalog, photos):
    catalog.remove("vase")
    choose(page, "Add photos", photos[0])
    refused_save(editor, "no object 'vase'")
    assert catalog.count() == 0


def test_enter_twice_only_opens_an_object(page, catalog, vase):
    show(page, "catalog")
    page.locator("#shelf button").press("Enter")
    expect(page.locator("#editor")).to_be_visible()
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    expect(page.locator("#editor .views li")).to_have_count(3)
    save(page.locator("#editor"))
    assert catalog.get("vase") == vase


def test_a_value_needs_a_name_of_its_own(editor, catalog, vase):
    press(editor, "Add a field")
    field(editor, "Value").fill("Delft")
    refused_save(editor, "Give the value “Delft” a name")
    field(editor, "Field").last.fill(" room")
    refused_save(editor, "Two fields are named “room”")
    assert catalog.get("vase") == vase
    field(editor, "Field").last.fill("__proto__")
    save(editor)
    assert catalog.get("vase").metadata == {**vase.metadata, "__proto__": "Delft"}


def test_escape_closes_an_idle_editor_and_not_a_saving_one(page, editor, catalog):
    page.keyboard.press("Escape")
    expect(editor).to_be_hidden()
    held = []
    page.route("**/v1/edits", lambda request: held.append(request))
    field(open_first(page), "title").fill("Jug")
    press(editor, "Save")
    wait_for(lambda: page.title() and held)  # events arrive only during a call
    for _ in range(3):
        page.keyboard.press("Escape")
    expect(editor).to_be_visible()
    held[0].continue_()
    expect(editor).to_be_hidden()
    assert catalog.get("vase").metadata["title"] == "Jug"


def test_enter_in_a_title_saves_it_with_no_line_break(editor, catalog):
    field(editor, "title").fill("Jug")
    field(editor, "title").press("Enter")
    expect(editor).to_be_hidden()
    assert catalog.get("vase").metadata["title"] == "Jug"


def test_a_heic_photo_has_a_preview(page, editor):
    choose(page, "Add photos", ("new.heic", KINDS["turned.HEIC"](Image.fromarray(picture(9)))))
    expect_pictures(page, "#editor .views li:nth-child(4)")


def test_going_back_closes_the_editor(page, vase):
    show(page, "live")
    editor = open_first(page)
    page.go_back()
    expect(editor).to_be_hidden()
    expect(page.locator("#live-view")).to_be_visible()


def test_a_revoked_key_closes_the_editor(browser, emptied, catalog, vase):
    token = Credentials.read(emptied.keyring.create("leaver", "admin")).token
    with browser_of(emptied.url, token) as http:
        wait_for(lambda: http.get("/v1/status").is_success)
    with curating(browser, emptied.url, token) as page:
        editor = open_first(page)
        emptied.keyring.revoke("leaver")
        expect(page.locator("#sign-in")).to_contain_text("wrong or revoked")
        expect(editor).to_be_hidden()


def test_removal_warns_that_an_import_brings_the_object_back(page, editor, catalog):
    questions = []
    page.on("dialog", lambda question: (questions.append(question.message), question.dismiss()))
    press(editor, "Remove object")
    assert "next import of a folder" in questions[0] and catalog.count() == 1


def test_many_photos_become_one_object_only_when_asked(page, vase, catalog, tmp_path):
    folder = write_pictures(tmp_path / "many", {f"{seed}.jpg": seed for seed in range(20)})
    show(page, "catalog")
    press(page.locator("#catalog-view"), "Add an object")
    choose(page, "Add photos", *folder.iterdir())
    refused_save(page.locator("#editor"), "First say what the photos")
    press(page, "No, import them as separate objects")
    expect(page.locator("#import-status")).to_contain_text("20 objects to add")


def test_the_fields_that_visitors_get_are_marked(browser, tenants, server):
    def marked(editor):
        rows = editor.locator(".fields > div", has=editor.page.locator(".public:visible"))
        return [name.input_value() for name in rows.get_by_label("Field", exact=True).all()]

    with curating(browser, tenants.server.url, tenants.keys[OPERATOR].token) as page:
        editor = open_first(page)
        assert marked(editor) == ["Title", "Made in, by"]
        field(editor, "Field").nth(1).fill("Maker")
        assert marked(editor) == ["Title"]
    with curating(browser, server.url) as page:  # where there are no visitors
        assert marked(open_first(page)) == []
