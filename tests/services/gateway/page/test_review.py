import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.commands import lines, run
from tests.support.gateways import refused, search, uploads
from tests.support.pages import expect_pictures, press, show
from tests.support.pictures import picture
from tests.support.processes import wait_for


def kept(admin):
    return admin.get("/v1/misses").json()["misses"]


@pytest.fixture(autouse=True)
def _none_kept_before(admin):
    for miss in kept(admin):
        admin.delete(f"/v1/misses/{miss['id']}")


def test_a_miss_becomes_a_match(page, admin, catalog, settle, sample, known_photos, stranger):
    """The box's one view shows another side of it than visitors see."""
    first, second = known_photos[:2]
    assert first.parent == second.parent
    catalog.add("box", picture(1, (480, 360)), metadata={"title": "A Bóx"})
    settle()
    for count, photo in enumerate([stranger, first], 1):
        assert search(admin, photo).json()["verdict"] == "no_match"
        wait_for(lambda: len(kept(admin)) == count)  # noqa: B023
    assert search(admin, second).json()["object"] is None
    wait_for(lambda: len(kept(admin)) == 3)
    admin.delete(f"/v1/misses/{kept(admin)[0]['id']}")

    show(page, "review")
    expect_pictures(page, "#misses figure")
    newest = page.locator("#misses > li").first
    newest.get_by_label("Find another object").fill("a box")
    press(newest, "Add it to box")
    expect(page.locator("#misses > li")).to_have_count(1)
    press(page, "Discard")
    expect(page.locator("#misses-advice")).to_contain_text("None is waiting")
    assert kept(admin) == []
    wait_for(lambda: search(admin, second).json()["object"] == "box")

    def counts():
        return admin.get("/v1/review/searches?days=7").json()

    wait_for(lambda: counts()["objects"])
    page.get_by_label("Period").select_option("7")
    page.locator("#days button").last.click()
    expect(page.locator("#found-title")).to_contain_text("Most found on")
    expect(page.locator("#found li")).to_contain_text("A Bóx")
    missed = counts()["days"][-1]["verdicts"]["no_match"]
    assert missed >= 3
    expect(page.locator("#verdicts .is-no_match dd")).to_have_text(f"{missed:,}")


def test_objects_at_risk_are_listed_and_opened(page, emptied, catalog, settle):
    catalog.add("blank", np.full((360, 480, 3), 200, np.uint8))
    for id, seed in [("sound", 1), ("twin-a", 2), ("twin-b", 2)]:
        catalog.add(id, picture(seed, (480, 360)))
    settle()
    show(page, "review")
    page.locator("#audit-start").click()
    lists = page.locator("#findings details:visible")
    expect(lists).to_contain_text(["Hard to recognise", "Duplicates"], timeout=200_000)
    expect(lists.locator("li")).to_have_text(["blank", "twin-atwin-b"])
    press(lists, "twin-b")
    expect(page.locator("#editor-title")).to_have_text("twin-b")
    catalog.remove("twin-b")
    listed = run("review", "--json", "--catalog", emptied.url, "--key", emptied.admin_key)
    assert lines(listed) == [{"kind": "hard", "objects": ["blank"]}]


def test_a_server_keeps_no_photo_unless_it_is_told_to(http, stranger):
    assert search(http, stranger).json()["verdict"] == "no_match"
    assert refused(http.post("/v1/misses", files=uploads(stranger))) == (403, "forbidden")
    assert (http.get("/v1/status").json()["keeps_misses"], kept(http)) == (0, [])
