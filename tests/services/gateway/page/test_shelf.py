"""The catalog view follows everyone's changes, and keeps its place."""

import io
from zipfile import ZipFile

from PIL import Image
from playwright.sync_api import expect

from bestfirst_common.catalog.entries import Entry, Source
from tests.support.pages import choose, expect_pictures, press, show
from tests.support.pictures import picture


def fill_with(catalog, count, **details):
    photos = {f"{seed:03}": [Source(picture(seed, (36, 24)))] for seed in range(count)}
    list(catalog.add_many([Entry(id, one, **details) for id, one in photos.items()]))


def names(page):
    return page.locator("#shelf .name")


def test_changes_far_down_the_shelf_are_seen_and_keep_its_place(page, catalog, settle):
    fill_with(catalog, 700)
    settle()
    show(page, "catalog")
    for shown in range(60, 660, 60):
        expect(names(page)).to_have_count(shown)
        page.locator("#more").click()
    (card := page.locator("#shelf button[value='640']")).scroll_into_view_if_needed()

    blank = io.BytesIO()
    Image.new("RGB", (200, 150), "grey").save(blank, "JPEG")
    card.click()
    choose(page, "Add photos", ("blank.jpg", blank.getvalue()))
    press(page, "Save")
    expect(page.get_by_text("blank.jpg of 640 has too little texture")).to_be_in_viewport()
    expect(card).to_contain_text("2 photos")
    expect(card).to_be_in_viewport()

    page.on("dialog", lambda question: question.accept())
    page.locator("#shelf button[value='641']").click()
    press(page, "Remove object")
    expect(page.locator("#shelf button[value='641']")).to_have_count(0)
    expect(card).to_be_in_viewport()

    page.locator("#add").click()
    choose(page, "Add photos", ("640a.jpg", blank.getvalue()))
    press(page, "Save")
    expect(page.locator("#shelf button[value='640a']")).to_be_in_viewport()
    expect(names(page)).to_have_count(660)


def test_a_card_follows_a_photo_that_is_removed_elsewhere(page, catalog, vase):
    def colour():
        expect_pictures(page, "#shelf")
        return page.locator("#shelf img").screenshot()

    show(page, "catalog")
    before = colour()
    catalog.remove_view("vase", "a.jpg")
    expect(page.locator("#shelf button")).to_contain_text("2 photos")
    assert colour() != before


def test_a_tag_that_goes_out_of_use_gives_all_objects_back(page, catalog, vase):
    fill_with(catalog, 2, tags=["store"])
    show(page, "catalog")
    page.get_by_label("Show only this tag").select_option("hall")
    expect(names(page)).to_have_text(["vase"])
    page.locator("#shelf button").click()
    page.get_by_label("Tags, one a line").fill("")
    press(page, "Save")
    expect(names(page)).to_have_text(["000", "001", "vase"])
    expect(page.get_by_label("Show only this tag")).to_have_value("")


def test_what_is_found_is_tagged_removed_and_exported(page, catalog, vase):
    fill_with(catalog, 70, metadata={"maker": "Bébé & Søn"})
    show(page, "catalog")
    page.get_by_label("Find objects").fill("no such thing")
    expect(page.locator("#nothing-found")).to_be_visible()
    page.get_by_label("Find objects").fill("BEBE son")
    expect(page.locator("#total")).to_have_text("70 objects")

    page.get_by_label("Select 001").check()
    press(page, "Select all 70")
    expect(page.get_by_text("70 selected")).to_be_visible()
    page.get_by_label("The tag to add or take off").fill("toys")
    press(page, "Add tag")
    expect(page.locator("#shelf button").first).to_contain_text("toys")
    assert catalog.tags() == {"hall": 1, "toys": 70}

    press(page, "Clear")
    page.get_by_label("Select 002").click()
    page.get_by_label("Select 005").click(modifiers=["Shift"])
    page.on("dialog", lambda question: question.accept())
    press(page, "Remove")
    expect(page.locator("#total")).to_have_text("66 objects")
    assert [one.id for one in catalog.list(limit=3)] == ["000", "001", "006"]

    with page.expect_download() as download:
        press(page, "Export")
    folders = {name.partition("/")[0] for name in ZipFile(download.value.path()).namelist()}
    assert folders == {one.id for one in catalog.list()}
