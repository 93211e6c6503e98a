"""The Compose file's services, each run as a process with its own command and environment."""

import json
import shutil

import pytest

from bestfirst import AccessError, Client
from bestfirst_proto.credentials import Credentials
from tests.deployment.hosts import Host
from tests.deployment.manifests import compose_container, compose_services
from tests.support.gateways import browser_of

pytestmark = [pytest.mark.cluster, pytest.mark.timeout(900)]

SERVICES = ["gateway", "ingest", "scorer", "geometry", "quantizer", "redis"]
"""In the order that `depends_on` stops them, and so the worst to start them in."""


class Stack(Host):
    def __init__(self, image):
        super().__init__(image)
        self.services = compose_services()
        self.containers = {name: compose_container(name, s) for name, s in self.services.items()}
        self.peers["ingest:7400"] = self.ports[7400]
        self.key = self.volume("keys") / "admin.key"

    def up(self):
        self.start(self.containers["keys"])
        assert self.processes["keys"].wait() == 0
        for name in SERVICES:
            self.start(self.containers[name])
        for name in reversed(SERVICES):
            self.wait_for(lambda name=name: self.is_healthy(name))

    def is_healthy(self, name):
        kind, *command = self.services[name]["healthcheck"]["test"]
        assert kind == "CMD"
        return self.run(self.containers[name], command).returncode == 0

    def published(self, name):
        (port,) = self.services[name]["ports"]
        return f"127.0.0.1:{self.ports[port['target']]}"

    def cli(self, *arguments):
        container = self.containers["cli"]
        ended = self.run(container, [*container.command, *map(str, arguments)])
        assert ended.returncode == 0, ended.stderr
        return ended.stdout

    def http(self):
        return browser_of(f"http://{self.published('gateway')}", Credentials.read(self.key).token)


def files_in(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


@pytest.fixture(scope="module")
def stack(image, sample):
    with Stack(image) as stack:
        stack.image_files = files_in(image)
        stack.up()
        shutil.copytree(sample / "catalog", stack.volume("cli-tmpfs") / "photos")
        stack.cli("add", "/tmp/photos", "--tag", "sample")
        with stack.http() as http:
            stack.wait_for(lambda: http.get("/v1/status").json()["objects"] == 6)
        yield stack


def test_a_client_searches_and_subscribes(stack, known_photos):
    with Client(stack.published("ingest"), key=stack.key) as client:
        for photo in known_photos:
            result = client.search(photo, tag="sample")
            *_, last = client.watch(result.query_id, timeout=60)
            assert result.object == last.object == photo.parent.name


def test_the_command_line_searches_beside_the_services(stack, known_photos):
    shutil.copy(known_photos[0], stack.volume("cli-tmpfs") / "query.jpg")
    result = json.loads(stack.cli("search", "/tmp/query.jpg", "--json"))
    assert result["object"] == known_photos[0].parent.name
    assert result["query_id"] in stack.cli("watch", result["query_id"], "--json")


def test_the_gateway_adds_searches_and_removes(stack, stranger):
    photo = {"photo": stranger.read_bytes()}
    with stack.http() as http:

        def found():
            return http.post("/v1/search", files=photo).raise_for_status().json()["object"]

        assert "<html" in http.get("/").text
        http.post("/v1/objects", data={"id": "new"}, files=photo).raise_for_status()
        stack.wait_for(lambda: found() == "new")
        http.delete("/v1/objects/new").raise_for_status()
        stack.wait_for(lambda: found() != "new")


def test_both_ports_need_a_key(stack):
    with browser_of(f"http://{stack.published('gateway')}") as stranger:
        assert stranger.get("/v1/objects").status_code == 401
    stack.cli("keys", "create", "guest", "--out", "/tmp/guest.key")
    stack.cli("keys", "revoke", "guest")
    key = stack.volume("cli-tmpfs") / "guest.key"
    with Client(stack.published("ingest"), key=key) as client, pytest.raises(AccessError):
        stack.wait_for(lambda: not client.status())


def test_health_checks_notice_a_missing_stage(stack):
    assert stack.stop("geometry") == 0
    assert not stack.is_healthy("geometry")
    stack.wait_for(lambda: not stack.is_healthy("ingest"))
    stack.start(stack.containers["geometry"])
    stack.wait_for(lambda: stack.is_healthy("ingest"))


def test_a_restart_keeps_the_catalog_and_the_keys(stack, known_photos):
    key = stack.key.read_bytes()
    assert [stack.stop(name) for name in SERVICES] == [0] * len(SERVICES)
    stack.up()
    assert stack.key.read_bytes() == key
    with Client(stack.published("ingest"), key=stack.key) as client:
        assert client.search(known_photos[0]).object == known_photos[0].parent.name


def test_all_of_that_compiled_nothing_and_wrote_nothing_into_the_image(stack, image):
    kernels = list(stack.folder.glob("*/bestfirst-kernels/*/*.nbc"))
    assert kernels
    assert {path.name for path in kernels if not path.is_symlink()} == set()
    assert files_in(image) == stack.image_files
