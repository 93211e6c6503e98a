"""The page, in Chromium."""

import io

import pytest
from PIL import Image
from playwright.sync_api import Error, expect

from tests.support.examples import examples
from tests.support.gateways import browser_of, search
from tests.support.pages import choose, expect_pictures, signing_in, visiting
from tests.support.processes import wait_for

MARKUP = "<img src=x onerror=alert(1)>/.."
AS_FILE = "new File([new Uint8Array(bytes)], 'photo.jpg')"


def test_an_admin_fills_an_empty_catalog_and_text_stays_text(
    browser, emptied, admin, settle, sample, known_photos
):
    views = sorted((sample / "catalog" / known_photos[0].parent.name).iterdir())
    with visiting(browser, emptied.url) as page:
        expect(page.locator("#empty")).to_contain_text(f"add MY-PHOTOS --catalog {emptied.url}")
        expect(page.locator("#catalog-link")).to_be_hidden()
        with signing_in(page, "desk"):
            choose(page, "Choose a key file", emptied.admin_key)
        page.locator("#add-first").click()
        choose(page, "Add photos", *views)
        page.get_by_label("Id", exact=True).fill(MARKUP)
        page.get_by_label("title", exact=True).fill(MARKUP)
        page.get_by_role("button", name="Save").click()
        expect(page.locator("#editor")).to_be_hidden()
        expect(page.locator("#shelf button")).to_have_count(1)
        settle()

        page.get_by_role("link", name="Live").click()
        search(admin, known_photos[0], source=MARKUP)
        column = page.locator("#sources section", has=page.get_by_role("heading", name=MARKUP))
        expect(column.locator(".name").first).to_have_text(MARKUP)
        expect_pictures(page, "#sources")

        expect(page.locator("#shelf button")).to_have_count(0)
        address = "/v1/objects/" + MARKUP.replace("/", "%2F")
        admin.patch(address, json={"fields": {"year": 1987}}).raise_for_status()
        page.get_by_role("link", name="Catalog").click()
        page.locator("#shelf").get_by_role("button").press("Enter")
        page.get_by_label("year", exact=True).fill("1988")
        page.get_by_label("Tags, one a line").fill("loans\n")
        page.get_by_role("button", name=f"Remove {views[0].name}").click()
        page.get_by_role("button", name="Save").click()
        expect(page.locator("#shelf button")).to_have_text(f"{MARKUP}{MARKUP}2 photos · loans")
        [edited] = admin.get("/v1/objects").json()["objects"]
        assert edited["metadata"] == {"title": MARKUP, "year": 1988}

        page.on("dialog", lambda question: question.accept())
        page.locator("#shelf button").click()
        page.get_by_role("button", name="Remove object").click()
        expect(page.locator("#empty")).to_be_visible()


def test_a_shelf_that_is_left_while_it_loads_stays_empty(browser, server):
    with visiting(browser, f"{server.url}/docs") as page:
        held = []
        page.route("**/v1/tags", lambda request: held.append(request))
        page.goto(f"{server.url}/#catalog")
        expect(page.locator("#catalog-view")).to_be_visible()
        page.get_by_role("link", name="Search").click()
        expect(page.locator("#search-view")).to_be_visible()
        wait_for(lambda: page.title() and len(held) == 2)  # events arrive only during a call
        for request in held:
            request.fulfill(json={"loans": 1})
        page.wait_for_load_state("networkidle")
        expect(page.locator("#filter option")).to_have_count(2)
        expect(page.locator("#shelf li")).to_have_count(0)


def test_a_revoked_key_is_asked_to_sign_in_again(browser, stocked, new_key):
    name, token = new_key()
    with visiting(browser, stocked.url) as page:
        with signing_in(page, name):
            page.get_by_label("Token").fill(token)
            page.get_by_label("Token").press("Enter")
        page.goto(f"{stocked.url}/docs")  # or its regular check could be the one to drop the token
        stocked.keyring.revoke(name)
        with browser_of(stocked.url, token) as http:
            wait_for(lambda: http.get("/v1/status").status_code == 401)
        page.goto(stocked.url)
        expect(page.locator("#sign-in")).to_contain_text("wrong or revoked")


def test_only_an_admitted_site_can_use_the_api(
    browser, other_site, stocked, server, http, known_photos
):
    [(_, example)] = examples("http.md", "js")
    photo = [*known_photos[0].read_bytes()]
    recognising = f"([server, bytes]) => {{ {example}; return recognise(server, {AS_FILE}) }}"
    with visiting(browser, other_site) as page:
        result = page.evaluate(recognising, [stocked.url, photo])
        assert result["object"] == known_photos[0].parent.name
        thumbnail = "async url => [...new Uint8Array(await (await fetch(url)).arrayBuffer())]"
        assert (
            Image.open(io.BytesIO(bytes(page.evaluate(thumbnail, result["thumbnail"])))).width
            == 256
        )
        following = """async ([url, token]) => {
            const headers = {"Bestfirst-Visitor": sessionStorage.visitor};
            if (token) headers.Authorization = `Bearer ${token}`;
            return (await fetch(url, {headers})).text() }"""
        url = f"{stocked.url}/v1/queries/{result['query_id']}/events"
        for token in (None, stocked.token):
            assert '"verdict": "match"' in page.evaluate(following, [url, token])

        with pytest.raises(Error, match="Failed to fetch"):
            page.evaluate(recognising, [server.url, photo])
        planting = f"""([url, bytes]) => {{ const body = new FormData();
            body.append("photo", {AS_FILE});
            return fetch(url, {{method: "POST", mode: "no-cors", body}}).catch(() => null) }}"""
        page.evaluate(planting, [f"{server.url}/v1/objects?id=planted", photo])
        assert http.get("/v1/objects/planted").status_code == 404


def test_the_api_docs_list_every_route_with_no_internet(browser, server, http):
    routes = sum(map(len, http.get("/openapi.json").json()["paths"].values()))
    with visiting(browser, f"{server.url}/docs") as page:
        expect(page.locator("details")).to_have_count(routes)
        expect(page.locator("details").first).to_contain_text("query_id")
