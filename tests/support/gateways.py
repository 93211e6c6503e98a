"""Talking to a gateway, and running one by itself."""

import json
import subprocess
from contextlib import contextmanager

import httpx

from tests.support.processes import COMMAND, environment, free_port, is_listening, wait_for


def browser_of(url, token=None, headers=(), **options):
    headers = {**dict(headers), **({"Authorization": f"Bearer {token}"} if token else {})}
    return httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False, **options)


def uploads(*photos):
    return [("photo", (photo.name, photo.read_bytes())) for photo in photos]


def search(http, *photos, **fields):
    return http.post("/v1/search", files=uploads(*photos), data=fields)


def refused(answer):
    """The status and the code."""
    assert answer.json()["message"].endswith(".")
    return answer.status_code, answer.json()["code"]


@contextmanager
def events(http, path, **headers):
    """Yields an iterator over each event's id and update."""
    with http.stream("GET", path, headers=headers) as answer:
        assert answer.status_code == 200, answer.read()
        assert answer.headers["Content-Type"].startswith("text/event-stream")
        lines = (line for line in answer.iter_lines() if line.startswith(("id: ", "data: ")))
        yield ((id[4:], json.loads(data[6:])) for id, data in zip(lines, lines, strict=True))


@contextmanager
def lone_gateway(command=COMMAND, **settings):
    """`bestfirst service gateway`, as a container runs it. The process gets a `port`."""
    port = free_port()
    variables = {f"BESTFIRST_{name}".upper(): value for name, value in settings.items()}
    with subprocess.Popen(
        [*command, "service", "gateway"],
        env=environment(BESTFIRST_HTTP_PORT=port, **variables),
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            wait_for(lambda: is_listening(port) or process.poll() is not None)
            assert process.poll() is None, process.stderr.read()
            process.port = port
            yield process
        finally:
            process.kill()
