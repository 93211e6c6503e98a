"""The visitors' guide, in Chromium at a phone's size."""

import io
import wave
from contextlib import contextmanager

import cv2
import numpy as np
from playwright.sync_api import expect

from tests.support.gateways import browser_of, lone_gateway
from tests.support.museum import HALL, LABELS, LONG_TEXT, MARKUP
from tests.support.pages import choose, expect_pictures, point_at, signing_in, visiting
from tests.support.processes import wait_for
from tests.support.proxies import Proxy


@contextmanager
def guided(browser, url, query=""):
    phone = {"width": 375, "height": 553}
    with visiting(browser, f"{url}/guide{query}", camera=True, viewport=phone) as page:
        yield page


def press(page, name):
    page.get_by_role("button", name=name).click()


def take_photo(page, photo):
    point_at(page, photo)
    frames = "video.getVideoPlaybackQuality().totalVideoFrames"
    before = page.evaluate(frames)
    wait_for(lambda: page.evaluate(frames) > before + 2)
    press(page, "Take a photo")


def silence():
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(160_000))
    return file.getvalue()


def test_pointing_gives_a_label_with_its_audio_and_link(browser, museum):
    with guided(browser, museum.url) as page:
        page.route("**/vase.wav", lambda asked: asked.fulfill(body=silence()))
        point_at(page, museum.photos["vase"])
        expect(page.locator("#title")).to_have_text("Blue vase")
        expect(page.locator("#title")).to_be_in_viewport()
        expect_pictures(page, "#content")
        label = f"Blue vase{LONG_TEXT}materialstin glaze, clayMore at museum.example"
        expect(page.locator("#content")).to_have_text(label)
        expect(page.get_by_role("link")).to_have_attribute("href", LABELS["vase"]["url"])
        audio = page.locator("audio").element_handle()
        audio.evaluate("audio => audio.play()")

        press(page, "Close")
        expect(page.locator("#offer")).to_have_text("Blue vase")
        expect(page.locator("#sheet")).to_be_hidden()
        assert audio.evaluate("audio => audio.paused")
        point_at(page, museum.photos["poster"])
        expect(page.locator("#content")).to_have_text(MARKUP)
        expect(page.locator("#content :is(a, audio)")).to_have_count(0)


def test_an_ambiguous_object_is_a_choice(browser, museum):
    with guided(browser, museum.url) as page:
        point_at(page, museum.photos["some volume"])
        expect(page.locator("#title")).to_have_text("Which one is it?")
        expect_pictures(page, "#content")
        for title in ("Atlas, part 2", "Atlas, part 1"):
            press(page, title)
            expect(page.locator("#title")).to_have_text(title)
            press(page, "Choose another")


def test_it_installs_opens_offline_and_finishes_a_search_later(browser, museum):
    with Proxy(museum.http_port) as link, guided(browser, link.url, f"?tag={HALL}") as page:
        state = "navigator.serviceWorker.getRegistration().then(found => found?.active?.state)"
        wait_for(lambda: page.evaluate(state) == "activated")
        session = page.context.new_cdp_session(page)
        problems = session.send("Page.getInstallabilityErrors")["installabilityErrors"]
        assert {problem["errorId"] for problem in problems} <= {"in-incognito"}
        manifest = session.send("Page.getAppManifest")
        assert manifest["errors"] == []
        assert manifest["manifest"]["startUrl"] == f"{link.url}/guide?tag=east+hall"

        link.cut()
        session.send("Network.clearBrowserCache")
        page.goto(manifest["manifest"]["startUrl"])
        expect(page.locator("#hint")).to_contain_text("No connection")
        for id in ("vase", "poster"):  # the later takes the earlier's place
            take_photo(page, museum.photos[id])
            page.wait_for_selector("#hint:text('Looking…')")
            expect(page.locator("#hint")).to_contain_text("Your photo is saved")
        page.reload()  # and the camera no longer sees it
        expect(page.locator("#hint")).to_contain_text("Your photo is saved")
        link.restore()
        expect(page.locator("#title")).to_have_text(MARKUP)

        press(page, "Close")
        take_photo(page, museum.photos["vase"])  # which is not in the hall
        expect(page.locator("#title")).to_have_text("Not recognised")
        page.reload()
        expect(page.locator("#hint")).to_have_text("Point the camera at an object.")


def test_a_missed_photo_is_sent_only_by_choice(browser, museum, stranger):
    with guided(browser, museum.url) as page, browser_of(museum.url, museum.token) as admin:
        before = admin.get("/v1/misses").json()
        take_photo(page, stranger)
        expect(page.locator("#content")).to_contain_text("up to 7 days")
        assert admin.get("/v1/misses").json() == before
        press(page, "Send this photo to the staff")
        expect(page.locator("#content")).to_contain_text("The photo was sent")
        assert admin.get("/v1/misses").json() != before


def test_with_no_camera_it_takes_a_file_and_offers_no_sending_unless_misses_are_kept(
    browser, server, stranger
):
    with guided(browser, server.url, "/") as page:
        page.add_init_script("navigator.mediaDevices.getUserMedia = () => Promise.reject()")
        page.reload()
        expect(page.locator("#hint")).to_contain_text("The camera is off")
        with page.expect_request_finished(lambda asked: asked.url.endswith("/v1/status")):
            choose(page, "Take a photo", stranger)
        expect(page.locator("#title")).to_have_text("Not recognised")
        expect(page.locator("#content button")).to_have_count(0)


def test_a_closed_server_shows_a_visitor_no_command(browser, museum):
    with (
        lone_gateway(server=museum.address, keys=museum.keyring.folder) as gateway,
        guided(browser, f"http://127.0.0.1:{gateway.port}") as page,
    ):
        point_at(page, museum.photos["vase"])
        expect(page.locator("#hint")).to_contain_text("Please ask the staff")


def test_the_admins_qr_code_leads_to_the_guide(browser, museum):
    def decoded():
        picture = np.frombuffer(page.locator("#qr-code").screenshot(), np.uint8)
        return cv2.QRCodeDetector().detectAndDecode(cv2.imdecode(picture, cv2.IMREAD_COLOR))[0]

    with visiting(browser, museum.url) as page:
        expect(page.locator("#guide-link")).to_be_hidden()
        with signing_in(page, "desk"):
            choose(page, "Choose a key file", museum.admin_key)
        page.locator("#guide-link").click()
        expect(page.locator("#guide-advice")).to_contain_text("works only on this computer")
        expect(page.locator("#guide-advice")).to_contain_text("title, text, materials, audio, url")
        page.locator("#guide-tag").fill(HALL)
        page.locator("#guide-tag").press("Enter")
        wait_for(lambda: decoded() == f"{museum.url}/guide?tag=east+hall")
