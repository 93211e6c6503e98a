"""A curator's day in the page: over TLS, under a path behind HAProxy, and on PostgreSQL."""

import shutil
import ssl
from contextlib import ExitStack
from zipfile import ZipFile

import pytest
from odfdo import Document, Table
from playwright.sync_api import expect

from bestfirst_proto.credentials import Credentials
from bestfirst_services.keyring import Keyring
from tests.deployment.cluster import running_haproxy
from tests.deployment.redis_cluster import make_certificate
from tests.support.browsers import chromium
from tests.support.gateways import browser_of, search
from tests.support.pages import choose, drop, expect_pictures, press, show, visiting
from tests.support.postgres import postgres
from tests.support.processes import Server, free_port, wait_for

_HAPROXY = """
defaults
  mode http
  timeout connect 5s
  timeout client 60s
  timeout server 60s
listen site
  bind 127.0.0.1:{port} ssl crt {certificate} alpn h2,http/1.1
  option forwardfor
  http-request deny unless {{ path_beg /museum/ }}
  http-request replace-path /museum(/.*) \\1
  server gateway 127.0.0.1:{gateway}
"""
_CLUSTER = [pytest.param(kind, marks=pytest.mark.cluster) for kind in ("proxy", "postgres")]


@pytest.fixture(params=["tls", *_CLUSTER])
def site(request, redis_url, tmp_path):
    """The page's address, an admin's key file, and the site's certificate."""
    keyring, certificate = Keyring.ensure(tmp_path / "keys"), make_certificate(tmp_path)
    key = keyring.create("desk", "admin")
    options = ["--keys", keyring.folder, "--redis", redis_url, "--keep-misses", 1]
    is_proxied = request.param == "proxy"
    options += ["--behind-proxy"] if is_proxied else ["--tls-cert", certificate]
    with ExitStack() as stack:
        catalog = stack.enter_context(postgres()) if request.param == "postgres" else tmp_path / "c"
        server = stack.enter_context(Server(catalog, *options, XDG_CACHE_HOME=tmp_path / "cache"))
        port = free_port() if is_proxied else server.http_port
        if is_proxied:
            config = _HAPROXY.format(port=port, certificate=certificate, gateway=server.http_port)
            stack.enter_context(running_haproxy(config, port, tmp_path))
        yield f"https://127.0.0.1:{port}/{'museum/' * is_proxied}", key, certificate


def test_a_collection_is_imported_edited_reviewed_and_exported(site, sample, tmp_path):
    url, key, certificate = site
    known, unknown = sorted(one.name for one in (sample / "catalog").iterdir())[:2]
    folder = shutil.copytree(sample / "catalog" / known, tmp_path / "photos" / "007").parent
    workbook, table = Document("spreadsheet"), Table("Objects")
    table.set_values([["id", "title"], ["007", "Boîte"]])
    workbook.body.clear()
    workbook.body.append(table)
    workbook.save(folder / "titles.ods")
    trust = ssl.create_default_context(cafile=certificate)
    with (
        chromium() as browser,
        visiting(browser, url, ignore_https_errors=True) as page,
        browser_of(url, Credentials.read(key).token, verify=trust) as http,
    ):
        with page.expect_event("load"):
            choose(page, "Choose a key file", key)
        drop(page, "#empty:has(#import-first:visible)", folder)
        press(page.locator("#import-actions"), "Import")
        press(page, "See the catalog")
        page.get_by_label("Find objects").fill("BOITE")
        expect_pictures(page, "#shelf")
        page.locator("#shelf button").click()
        page.get_by_label("title", exact=True).fill("Boîte à thé")
        press(page, "Save")
        expect(page.locator("#shelf")).to_contain_text("Boîte à thé")

        photo = sample / "queries" / unknown / "1.jpg"
        wait_for(lambda: search(http, photo).json().get("verdict") == "no_match")
        wait_for(lambda: http.get("v1/misses").json()["total"])
        show(page, "review")
        page.get_by_label("Find another object").fill("the")
        press(page, "Add it to 007")
        wait_for(lambda: search(http, photo).json().get("object") == "007")
        page.locator("#audit-start").click()
        expect(page.locator("#audit-advice")).to_contain_text("Checked on", timeout=200_000)
        wait_for(lambda: http.get("v1/review/searches").json()["objects"])

        show(page, "search")
        choose(page, "Choose photos", photo)
        expect(page.locator("#facts")).to_contain_text("Boîte à thé")
        show(page, "catalog")
        with page.expect_download() as download:
            press(page, "Export")
        assert "007/metadata.json" in ZipFile(download.value.path()).namelist()
