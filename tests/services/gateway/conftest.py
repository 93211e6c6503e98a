import itertools
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from bestfirst_proto.credentials import Credentials
from bestfirst_services.keyring import Keyring
from tests.support.browsers import chromium
from tests.support.gateways import browser_of, search, uploads
from tests.support.museum import serving_museum
from tests.support.processes import Server, wait_for

_numbers = itertools.count(1)


@pytest.fixture
def http(server):
    """On the shared server, which has no keys."""
    with browser_of(server.url) as client:
        yield client


@pytest.fixture(scope="module")
def browser(known_photos, tmp_path_factory):
    """Its camera sees the first known photo."""
    camera = tmp_path_factory.mktemp("camera") / "camera.mjpeg"
    camera.write_bytes(known_photos[0].read_bytes() * 2)
    with chromium(camera) as running:
        yield running


@pytest.fixture(scope="session")
def museum(sample, redis_url, other_site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("museum")
    with serving_museum(folder, sample, redis_url, f"{other_site}/vase.wav") as running:
        yield running


@pytest.fixture(scope="session")
def other_site(tmp_path_factory):
    """The origin of a site with one empty page."""
    folder = tmp_path_factory.mktemp("site")
    (folder / "index.html").write_text("<!doctype html><title>Another site</title>")
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{site.server_port}"
        site.shutdown()


@pytest.fixture(scope="session")
def guarded(other_site, redis_url, tmp_path_factory):
    """A public app's server. Use `stocked` or `emptied` for a known catalog."""
    folder = tmp_path_factory.mktemp("guarded")
    keyring = Keyring.ensure(folder / "keys")
    options = ["--keys", keyring.folder, "--behind-proxy", "--public-search"]
    options += [
        "--allow-origin",
        f"{other_site.upper()}/",
        "--redis",
        redis_url,
        "--keep-misses",
        7,
    ]
    admin_key = keyring.create("desk", "admin")
    with Server(folder / "catalog", *options, BESTFIRST_LOG_LEVEL="debug") as running:
        running.keyring, running.admin_key = keyring, admin_key
        running.catalog, running.token = folder / "catalog", Credentials.read(admin_key).token
        yield running


@pytest.fixture
def admin(guarded):
    with browser_of(guarded.url, guarded.token) as client:
        yield client


@pytest.fixture
def new_key(guarded):
    """Makes a `search` key. Gives its name and its token, once the gateway knows it."""

    def make():
        name = f"phone{next(_numbers)}"
        token = Credentials.read(guarded.keyring.create(name, "search")).token
        with browser_of(guarded.url, token) as client:
            wait_for(lambda: client.get("/v1/status").is_success)
        return name, token

    return make


@pytest.fixture
def settle(admin):
    """Waits until searches see as many objects as the catalog has."""

    def is_settled():
        return admin.get("/v1/status").json()["objects"] == admin.get("/v1/objects").json()["total"]

    return lambda: wait_for(is_settled)


def _ids(admin):
    ids, after = [], ""
    while after is not None:
        page = admin.get("/v1/objects", params={"after": after, "limit": 500}).json()
        ids, after = ids + [one["id"] for one in page["objects"]], page["next"]
    return ids


@pytest.fixture
def emptied(guarded, admin, settle):
    admin.post("/v1/removals", json={"ids": _ids(admin)}).raise_for_status()
    settle()
    return guarded


@pytest.fixture
def stocked(guarded, admin, settle, known_photos, sample):
    """Holds only the object of the first known photo."""
    name = known_photos[0].parent.name
    if _ids(admin) != [name]:
        admin.post("/v1/removals", json={"ids": _ids(admin)}).raise_for_status()
        settle()
        views = uploads(*sorted((sample / "catalog" / name).iterdir()))
        admin.post("/v1/objects", files=views, data={"id": name}).raise_for_status()
    # A count of one could still be that of an object which has just been removed.
    wait_for(lambda: search(admin, known_photos[0]).json().get("object") == name)
    return guarded
