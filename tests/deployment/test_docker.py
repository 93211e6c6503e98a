"""The real image and the real Compose stack. These need a Docker engine."""

import json
import os
import secrets
from unittest.mock import patch

import httpx
import pytest
from testcontainers.compose import DockerCompose

from bestfirst import Client
from tests.deployment.manifests import DOCKER
from tests.support.processes import bestfirst, environment, free_port, wait_for
from tests.support.redis_servers import docker_answers

pytestmark = [pytest.mark.cluster, pytest.mark.timeout(1800)]


@pytest.fixture
def compose():
    if not docker_answers():
        pytest.skip("no Docker engine answers")
    variables = environment(
        COMPOSE_PROJECT_NAME=f"bestfirst-test-{secrets.token_hex(4)}",  # its volumes are deleted
        BESTFIRST_PORT=free_port(),
        BESTFIRST_HTTP_PORT=free_port(),
    )
    with patch.dict(os.environ, variables, clear=True), DockerCompose(DOCKER, build=True) as stack:
        yield stack


def test_the_stack_adds_searches_and_subscribes(compose, sample, known_photos, tmp_path):
    def inside(*command):
        return compose.exec_in_container(list(command), "quantizer")[0].strip()

    key, photo = tmp_path / "admin.key", known_photos[0]
    key.write_text(compose.exec_in_container(["cat", "/keys/admin.key"], "ingest")[0])
    url = f"http://127.0.0.1:{os.environ['BESTFIRST_HTTP_PORT']}"
    added = bestfirst("add", sample / "catalog", "--catalog", url, "--key", key)
    assert added.returncode == 0, added.stderr

    with Client(f"127.0.0.1:{os.environ['BESTFIRST_PORT']}", key=key) as client:
        wait_for(lambda: client.status().objects == 6)
        *_, last = client.watch(client.search(photo).query_id, timeout=60)
    assert last.object == photo.parent.name
    headers = {"Authorization": f"Bearer {json.loads(key.read_text())['token']}"}
    reply = httpx.post(f"{url}/v1/search", headers=headers, files={"photo": photo.read_bytes()})
    assert reply.json()["object"] == photo.parent.name

    assert inside("id", "-u") == "10001"
    assert inside("find", "/tmp/bestfirst-kernels", "-type", "f") == ""  # nothing was compiled
