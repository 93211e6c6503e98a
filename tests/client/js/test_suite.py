"""The JavaScript client: suite.js in Node and in three browsers, and the package."""

import json
import queue
import shutil
import subprocess
import tarfile
import threading
from dataclasses import fields
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import msgpack
import pytest
from PIL import Image

from bestfirst import QueryFeatures, Update
from bestfirst_proto.packing import pack
from tests.support.browsers import showing
from tests.support.gateways import lone_gateway
from tests.support.photo_kinds import in_alpha, turned
from tests.support.shelves import sample_shelf

HERE = Path(__file__).parent
ROOT = HERE.parents[2]

NUMBERS = [0, 127, 128, 256, 65_536, 2**32, -1, -33, -129, -40_000, -(2**40), 0.1]
REPLY = {
    "numbers": NUMBERS,
    "texts": ["", "\ufeff花瓶 🏺", "x" * 32, "é" * 200, "y" * 70_000],
    "__proto__": {"none": None, "flags": [True, False], "long": list(range(16))},
    "wide": {f"field {n}": n for n in range(16)},
}
REQUEST = {"t": "o", "d": NUMBERS[:5], "x": False, "g": "é" * 20, "k": -0.5}


class Site(SimpleHTTPRequestHandler):
    def do_POST(self):
        self.server.posts.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(204)
        self.end_headers()


@pytest.fixture(scope="module")
def site(server, sample, known_photos, stranger, tmp_path_factory):
    """The suite and its inputs, on a site that a gateway admits."""
    folder = tmp_path_factory.mktemp("suite")
    photos = known_photos[0], known_photos[-1]
    copies = {"0.jpg": photos[0], "1.jpg": photos[1], "stranger.jpg": stranger}
    for name, path in (copies | {path.name: path for path in HERE.glob("*.js")}).items():
        shutil.copy(path, folder / name)
    image = Image.open(photos[0]).convert("RGB")
    (folder / "0.rgba").write_bytes(image.convert("RGBA").tobytes())
    (folder / "alpha.png").write_bytes(in_alpha(image, "RGBA"))
    (folder / "large and turned.jpg").write_bytes(turned(image.resize((2560, 1920)), 6))
    image.resize((1, 1)).save(folder / "one pixel.png")
    (folder / "index.html").write_text(
        '<!doctype html><script type="module" src="in-browser.js"></script>'
    )
    shelf, copies = sample_shelf(sample)
    (folder / "shelf.jpg").write_bytes(shelf)
    given = {
        "copies": copies,
        "names": [photo.parent.name for photo in photos],
        "fields": [field.name for field in fields(Update)],
        "features": pack(QueryFeatures.of(photos[0]).first(248), "sift").hex(),
        "vectors": json.loads((ROOT / "proto/test-vectors.json").read_bytes()),
        "reply": {
            "packed": msgpack.packb(REPLY | {"huge": 2**63 + 1}).hex(),
            "values": REPLY | {"huge": str(2**63 + 1)},
        },
        "request": {"packed": msgpack.packb(REQUEST | {"f": bytes(300)}).hex(), "values": REQUEST},
    }
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Site, directory=folder)) as site:
        site.folder, site.url = folder, f"http://127.0.0.1:{site.server_port}"
        threading.Thread(target=site.serve_forever, args=[0.01]).start()
        try:
            with lone_gateway(
                server=server.address, catalog=server.catalog, allow_origin=site.url
            ) as gateway:
                given["gateway"] = f"http://127.0.0.1:{gateway.port}"
                (folder / "given.json").write_text(json.dumps(given))
                yield site
        finally:
            site.shutdown()


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def assert_all_pass(outcomes):
    failures = [f"{name}: {failure}" for name, failure in outcomes.items() if failure]
    assert outcomes and not failures, "\n\n".join(failures)


def test_the_suite_in_node(site):
    assert_all_pass(json.loads(run("node", HERE / "in-node.js", cwd=site.folder)))


@pytest.mark.parametrize("browser", ["chromium", "firefox", "webkit"])
def test_the_suite_in_a_browser(site, browser):
    site.posts = queue.Queue()
    with showing(browser, site.url):
        assert_all_pass(site.posts.get(timeout=90))


PROGRAM = """
import { Client, type Update } from "bestfirst";

const result: Update = await new Client("URL").search(PHOTO);
// @ts-expect-error
const wrong: number = result.verdict;
console.log(result.object);
"""


def test_the_package_has_types_and_constants_and_lets_node_exit(server, known_photos, tmp_path):
    run("npm", "pack", "--offline", "--pack-destination", tmp_path, cwd=ROOT / "client/js")
    app = tmp_path / "app"
    with tarfile.open(next(tmp_path.glob("*.tgz"))) as archive:
        archive.extractall(tmp_path, filter="data")
    shutil.move(tmp_path / "package", app / "node_modules/bestfirst")
    (tmp_path / "node_modules").symlink_to(ROOT / "node_modules")  # for its dependencies
    photo = json.dumps(str(known_photos[0]))
    (app / "main.mts").write_text(PROGRAM.replace("URL", server.url).replace("PHOTO", photo))
    run(ROOT / "node_modules/.bin/tsc", "--strict", "--module", "nodenext", "main.mts", cwd=app)
    assert run("node", "main.mjs", cwd=app) == f"{known_photos[0].parent.name}\n"
