"""The page's Search and Live views, in Chromium."""

import io
import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.support.gateways import search
from tests.support.museum import HALL, LONG_TEXT
from tests.support.pages import choose, drop, expect_pictures, point_at, visiting
from tests.support.photo_kinds import KINDS, turned
from tests.support.proxies import Proxy
from tests.support.shelves import sample_shelf

ANY_OUTLINE = re.compile(r"\d")


def expect_title(page, title):
    expect(page.locator("#verdict strong")).to_have_text(title)


def middle_of_outline(page):
    """As a share of the photo's width and height."""
    expect(page.locator("#overlay polygon")).to_have_attribute("points", ANY_OUTLINE)
    points = page.locator("#overlay polygon").get_attribute("points").split()
    size = page.locator("#overlay").get_attribute("viewBox").split()[2:]
    return np.array([point.split(",") for point in points], float).mean(0) / np.array(size, float)


def uploads_of(page):
    posted = []
    page.on("request", lambda sent: sent.method == "POST" and posted.append(sent.url))
    return posted


def test_a_photo_stays_on_the_device_and_the_page_shows_what_it_sent(
    browser, server, http, known_photos, stranger
):
    photo = known_photos[0]
    large = turned(Image.open(photo).convert("RGB").resize((2560, 1920)), 6)
    with visiting(browser, f"{server.url}/docs") as page:
        posted, frames = uploads_of(page), []
        page.on("websocket", lambda socket: socket.on("framesent", frames.append))
        page.goto(server.url)
        choose(page, "Choose photos", ("large.jpg", large))
        expect_title(page, photo.parent.name)
        expected = np.mean(search(http, photo).json()["outline"], axis=0) / (640, 480)
        assert np.allclose(middle_of_outline(page), expected, atol=0.07)
        expect_pictures(page, "#ranking .match")
        expect(page.locator("#verdict")).to_contain_text("% sure")
        _hello, *query = frames
        sent = sum(map(len, query))
        shown = f"{sent} B" if sent < 1024 else f"{sent / 1024:.1f} KB"
        expect(page.locator("#costs")).to_contain_text(f"Sent{shown}")

        choose(page, "Choose photos", stranger)
        expect_title(page, "Not in the catalog")
        assert page.locator("#steps button").count() > 1
        expect(page.locator("#overlay polygon")).to_have_attribute("points", "")
        assert posted == []


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
def test_find_all_names_each_copy_and_counts_the_stock(browser, server, sample, kind, tmp_path):
    jpeg, copies = sample_shelf(sample)
    Image.open(io.BytesIO(jpeg)).save(tmp_path / "shelf", kind)
    with visiting(browser, server.url) as page:
        page.get_by_label("Find all").check()
        choose(page, "Choose photos", tmp_path / "shelf")
        expect_title(page, f"{len(copies)} objects in view")
        labels = page.locator("#copies text").evaluate_all(
            "all => all.map(one => [one.textContent, ...['x', 'y'].map(n => +one.getAttribute(n))])"
        )
        for name, centre in copies:
            text, *_ = min(labels, key=lambda label: np.hypot(*np.subtract(label[1:], centre)))
            assert text.rstrip("…") in name
        expect(page.locator("#choices")).to_contain_text(f"3 × {copies[0][0]}")
        page.get_by_label("Find all").uncheck()
        expect(page.locator("#copies text")).to_have_count(0)


def test_what_the_browser_cannot_read_is_uploaded_shown_and_outlined(
    browser, server, known_photos, tmp_path
):
    poster = known_photos[2]  # whose middle is the same, whichever of its views matches
    name, image = poster.parent.name, Image.open(poster).convert("RGB")
    with visiting(browser, server.url) as page:
        middles = []
        for kind, words in [
            ("cmyk.jpg", "not uploaded"),
            ("turned.HEIC", "turned.HEIC, so it was uploaded"),
            ("drawing in alpha.png", "not uploaded"),
            ("turned.tif", "turned.tif, so it was uploaded"),
            ("12 bits L.png", "L.png, so it was uploaded"),
        ]:
            (tmp_path / kind).write_bytes(KINDS[kind](image.resize((800, 600))))
            drop(page, "#stage", tmp_path / kind)
            expect(page.locator("#costs")).to_contain_text(words)
            expect_title(page, name)
            expect(page.locator("#invitation")).to_be_hidden()
            page.locator("#photo").evaluate("image => image.decode()")
            middles.append(middle_of_outline(page))
        assert np.allclose(middles, middles[0], atol=0.02)

        whole = KINDS["UPPER.JPG"](image)
        choose(page, "Choose photos", ("cut.jpg", whole[: len(whole) // 2]))
        expect(page.locator("#verdict")).to_contain_text("cut.jpg")


def test_angles_are_added_and_removed_and_only_a_bad_one_is_refused(
    browser, server, known_photos, tmp_path
):
    first, second = known_photos[:2]
    (tmp_path / "notes.pdf").write_bytes(b"%PDF-1.7")
    with visiting(browser, server.url) as page:
        posted = uploads_of(page)
        drop(page, "#stage", tmp_path / "notes.pdf")
        expect(page.locator("#verdict")).to_contain_text("notes.pdf is not a photo")
        assert posted == []

        pasting = """bytes => { const clipboardData = new DataTransfer();
            clipboardData.items.add(new File([new Uint8Array(bytes)], "pasted.jpg"));
            document.dispatchEvent(new ClipboardEvent("paste", {clipboardData})) }"""
        page.evaluate(pasting, [*first.read_bytes()])
        expect_title(page, first.parent.name)
        choose(page, "Add an angle", tmp_path / "notes.pdf")
        expect(page.locator("#refusals")).to_contain_text("notes.pdf")
        choose(page, "Add an angle", second)
        expect(page.locator("#costs")).to_contain_text("The 2 photos were uploaded")
        expect_title(page, first.parent.name)
        expect(page.locator("#refusals")).to_be_hidden()
        page.get_by_role("button", name="Remove pasted.jpg").click()
        expect(page.locator("#costs")).to_contain_text("not uploaded")
        expect(page.locator("#strip li")).to_have_count(0)


def test_a_folder_too_many_photos_and_different_objects_each_get_a_word(
    browser, server, known_photos
):
    one, other = known_photos[0], known_photos[-1]
    with visiting(browser, server.url) as page:
        posted = uploads_of(page)
        drop(page, "#stage", one.parent)
        expect_title(page, f"{one.parent.name} is a folder")
        drop(page, "#stage", *known_photos[:9])
        expect_title(page, "Too many photos")
        drop(page, "#stage", one, other)
        expect_title(page, "These show different objects")
        page.locator("#choices").get_by_role("button", name=other.parent.name).click()
        expect_title(page, other.parent.name)
        assert posted == []


def test_a_tag_is_named_and_metadata_is_whole_and_in_words(browser, museum):
    with visiting(browser, museum.url) as page:
        choose(page, "Choose photos", museum.photos["vase"])
        expect(page.locator("#facts")).to_contain_text("materialstin glaze, clay")
        expect(page.locator("#facts")).to_contain_text(LONG_TEXT)
        assert page.locator("#facts").evaluate("list => list.scrollHeight <= list.clientHeight")
        page.get_by_label("Search only this tag").fill(HALL)
        page.get_by_label("Search only this tag").press("Enter")
        expect_title(page, f"Not under the tag “{HALL}”")


def test_patches_tell_volumes_apart_and_the_rest_is_a_choice(browser, museum):
    with visiting(browser, museum.url) as page:
        choose(page, "Choose photos", museum.photos["volume 2"])
        expect_title(page, "volume 2")
        choose(page, "Choose photos", museum.photos["some volume"])
        expect_title(page, "One of these 2")
        page.get_by_role("button", name="Atlas, part 1").click()
        expect_title(page, "volume 1")
        expect(page.locator("#facts")).to_have_text("titleAtlas, part 1")
        expect(page.locator("#overlay polygon")).to_have_attribute("points", ANY_OUTLINE)
        choose(page, "Choose photos", museum.photos["mirrored"])
        expect_title(page, "vase")
        expect(page.locator("#verdict")).to_contain_text("mirrored")


def test_a_failed_search_can_be_tried_again(browser, server, known_photos):
    with Proxy(server.http_port) as link, visiting(browser, link.url) as page:
        choose(page, "Choose photos", known_photos[0])
        expect_title(page, known_photos[0].parent.name)
        link.cut()
        choose(
            page, "Choose photos", ("other.tif", KINDS["cmyk.tif"](Image.open(known_photos[-1])))
        )
        expect(page.locator("#verdict")).to_contain_text("does not answer")
        link.restore()
        page.get_by_role("button", name="Try again").click()
        expect_title(page, known_photos[-1].parent.name)


@pytest.mark.parametrize("fault", ["cut", "freeze"])
def test_the_camera_says_that_it_waits_and_then_names_a_steady_scene(
    browser, server, known_photos, fault
):
    with Proxy(server.http_port) as link, visiting(browser, link.url, camera=True) as page:
        point_at(page, known_photos[0])
        page.get_by_role("button", name="Start camera").click()
        expect_title(page, known_photos[0].parent.name)
        expect(page.locator("#costs")).to_contain_text("No frame was uploaded")
        getattr(link, fault)()
        point_at(page, known_photos[-1])
        expect_title(page, "Waiting for the server…")
        expect(page.locator("#overlay polygon")).to_have_attribute("points", "")
        link.restore()
        expect_title(page, known_photos[-1].parent.name)


def test_the_page_tells_the_cameras_state(browser, server, known_photos):
    keep = "Keep this frame"
    with visiting(browser, server.url, camera=True) as page:
        point_at(page, known_photos[0])
        page.evaluate("void (fakeCamera.allowed = new Promise(done => fakeCamera.allow = done))")
        page.get_by_role("button", name="Start camera").click()
        expect_title(page, "Starting the camera…")
        expect(page.get_by_role("button", name=keep)).to_be_hidden()
        page.evaluate("fakeCamera.allow()")
        expect_title(page, known_photos[0].parent.name)

        page.evaluate("fakeCamera.track.stop(), fakeCamera.track.dispatchEvent(new Event('ended'))")
        expect(page.locator("#verdict")).to_contain_text("The camera was disconnected")
        expect(page.get_by_role("button", name=keep)).to_be_hidden()
        page.get_by_role("button", name="Try again").click()
        expect_title(page, known_photos[0].parent.name)
        page.get_by_role("button", name=keep).click()
        expect(page.locator("#photo")).to_be_visible()
        expect(page.locator("#costs")).to_contain_text("not uploaded")
        expect_title(page, known_photos[0].parent.name)


def test_on_a_phone_the_name_is_on_screen_and_nothing_overflows(browser, server, known_photos):
    name = known_photos[0].parent.name
    with visiting(browser, server.url, viewport={"width": 375, "height": 553}) as page:
        page.get_by_role("button", name="Start camera").click()
        for width, height in [(375, 553), (667, 331), (844, 340), (360, 740)]:
            page.set_viewport_size({"width": width, "height": height})
            expect(page.locator("#caption")).to_have_text(name)
            expect(page.locator("#caption")).to_be_in_viewport(ratio=1)
        for view, content in [
            ("Search", "#ranking li"),
            ("Live", "#sources li"),
            ("Catalog", "#shelf li"),
            ("Guide", "#qr-code img"),
        ]:
            page.get_by_role("link", name=view, exact=True).press("Enter")
            page.wait_for_selector(content)
            assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert not page.locator("#video").evaluate("video => video.srcObject.active")


def test_six_live_tabs_leave_room_for_a_search(browser, server, http, known_photos):
    search(http, known_photos[0], source="six tabs")
    with visiting(browser, server.url) as page:
        for _ in range(6):
            tab = page.context.new_page()
            tab.goto(f"{server.url}/#live")
            expect(tab.get_by_role("heading", name="six tabs")).to_be_visible()
        page.bring_to_front()
        choose(page, "Choose photos", *known_photos[:2])  # these need HTTP as well
        expect_title(page, known_photos[0].parent.name)
