"""The real image and the real Compose stack, on a Docker engine: `make test-containers`."""

import json
import secrets
import shutil
import stat
import subprocess

import pytest
from redis import Redis

from bestfirst import Client
from bestfirst_proto.credentials import Credentials
from tests.deployment.manifests import copy_source
from tests.support.gateways import browser_of, events, search, stream_to
from tests.support.processes import bestfirst, environment, free_port, wait_for
from tests.support.wire import opening, packed

pytestmark = [pytest.mark.containers, pytest.mark.timeout(1800)]

SERVICES = ["gateway", "ingest", "quantizer", "geometry", "scorer", "redis"]


class Stack:
    """A Compose project of its own, so that the developer's volumes and key file are left alone."""

    def __init__(self, folder):
        self.folder, self.key = folder, folder / "admin.key"
        port, http_port = free_port(), free_port()
        self.address, self.url = f"tcp://127.0.0.1:{port}", f"http://127.0.0.1:{http_port}"
        self._variables = environment(
            COMPOSE_PROJECT_NAME=f"bestfirst-test-{secrets.token_hex(4)}",
            COMPOSE_FILE="docker/compose.yaml",
            BESTFIRST_PORT=port,
            BESTFIRST_HTTP_PORT=http_port,
        )

    def run(self, *command, check=True):
        options = {"cwd": self.folder, "env": self._variables, "stdin": subprocess.DEVNULL}
        ended = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False, **options)
        assert ended.returncode == 0 or not check, ended.stdout
        return ended.stdout

    def compose(self, *arguments, check=True):
        return self.run("docker", "compose", *arguments, check=check)

    def inside(self, name, script, check=True):
        return self.compose("exec", "-T", name, "sh", "-c", script, check=check).strip()

    def cli(self, photos, *arguments):
        return self.compose("run", "--rm", "-v", f"{photos}:/photos:ro", "cli", *arguments)

    def client(self):
        return Client(self.address, key=self.key)

    def http(self):
        return browser_of(self.url, self.token)

    @property
    def token(self):
        return Credentials.read(self.key).token


@pytest.fixture(scope="module")
def stack(sample, tmp_path_factory):
    stack = Stack(copy_source(tmp_path_factory.mktemp("checkout"), "Makefile", "docker", "scripts"))
    stack.key.write_text("the key of another server")
    try:
        stack.printed = stack.run("make", "up")
        added = bestfirst("add", sample / "catalog", "--catalog", stack.url, "--key", stack.key)
        assert added.returncode == 0, added.stderr
        with stack.client() as client:
            wait_for(lambda: client.status().objects == 6)
        yield stack
    finally:
        print(stack.compose("logs", "--tail", "12"))
        stack.compose("down", "--volumes")


def test_make_up_names_its_addresses_and_overwrites_no_key(stack):
    assert stack.url in stack.printed
    assert stack.address in stack.printed
    assert stat.S_IMODE(stack.key.stat().st_mode) == 0o600
    (kept,) = stack.folder.glob("admin.key.*")
    assert kept.read_text() == "the key of another server"


def test_a_client_searches_and_subscribes_over_zeromq(stack, known_photos):
    with stack.client() as client:
        result = client.search(known_photos[0])
        *_, last = client.watch(result.query_id, timeout=60)
    assert result.object == last.object == known_photos[0].parent.name


def test_a_client_searches_and_subscribes_over_http(stack, known_photos):
    with stack.http() as http, browser_of(stack.url) as stranger:
        result = search(http, known_photos[0]).json()
        with events(http, f"/v1/queries/{result['query_id']}/events") as updates:
            *_, (_, last) = updates
        assert result["object"] == last["object"] == known_photos[0].parent.name
        assert search(stranger, known_photos[0]).status_code == 401


def test_a_browser_gets_its_files_and_searches_over_a_websocket(stack, known_photos):
    with stack.http() as http:
        assert [http.get(path).status_code for path in ("/", "/bestfirst.js")] == [200, 200]
    with stream_to(stack.url, token=stack.token) as stream:
        result = stream.ask(**opening(packed(known_photos[0], 120), e=True))
    assert result["object"] == known_photos[0].parent.name


def test_the_cli_service_adds_and_searches_mounted_photos(stack, stranger, tmp_path):
    tmp_path.chmod(0o755)
    shutil.copyfile(stranger, tmp_path / "new.jpg")
    (tmp_path / "new.jpg").chmod(0o644)
    stack.cli(tmp_path, "add", "/photos")
    with stack.client() as client:
        wait_for(lambda: client.status().objects == 7)
    assert json.loads(stack.cli(tmp_path, "search", "/photos/new.jpg", "--json"))["object"] == "new"


@pytest.mark.parametrize("name", SERVICES[:-1])
def test_a_service_is_not_root_and_has_compiled_nothing(stack, name):
    assert stack.inside(name, "id -u; find /tmp/bestfirst-kernels -type f") == "10001"


@pytest.mark.parametrize("name", SERVICES)
def test_a_killed_container_comes_back(stack, known_photos, name):
    container = stack.compose("ps", "--quiet", name).strip()
    state = ["docker", "inspect", "--format", "{{.RestartCount}} {{.State.Health.Status}}"]
    assert stack.run(*state, container).split()[0] == "0"
    # Docker takes `docker kill` for a wish to stop the container, and would not restart it.
    stack.inside(name, "kill -KILL $(cat /proc/1/task/1/children)", check=False)
    wait_for(lambda: stack.run(*state, container) == "1 healthy\n", 300, pause=2)
    with stack.http() as http, stack.client() as client:
        result = search(http, known_photos[0]).json()
        *_, last = client.watch(result["query_id"], timeout=60)
    assert result["object"] == last.object == known_photos[0].parent.name


def test_the_catalog_and_the_keys_outlive_make_down(stack, known_photos):
    files, key = sorted(stack.folder.glob("admin.key*")), stack.key.read_bytes()
    stack.run("make", "down")
    assert stack.compose("ps", "--all", "--quiet").strip() == ""
    stack.run("make", "up")
    assert (sorted(stack.folder.glob("admin.key*")), stack.key.read_bytes()) == (files, key)
    with stack.client() as client:
        assert client.search(known_photos[0]).object == known_photos[0].parent.name


def test_the_other_tests_get_their_redis_from_the_engine(redis_url):
    ports = subprocess.check_output(["docker", "ps", "--format", "{{.Ports}}"], text=True)
    assert f":{redis_url.rpartition(':')[2]}->6379" in ports
    with Redis.from_url(redis_url) as store:
        assert store.eval("return redis.call('XADD', KEYS[1], '1-1', 'a', 1)", 1, "s") == b"1-1"
