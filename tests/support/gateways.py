"""Talking to a gateway, and running one by itself."""

import itertools
import json
import subprocess
from contextlib import contextmanager, suppress

import httpx
import msgpack
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from tests.support.processes import COMMAND, environment, free_port, is_listening, wait_for

_numbers = itertools.count()


def new_address():
    """For X-Forwarded-For, so that a visitor has an allowance of their own."""
    return "10.0.{}.{}".format(*divmod(next(_numbers), 256))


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


class Stream:
    def __init__(self, socket):
        self.socket = socket

    def send(self, **frame):
        self.socket.send(msgpack.packb(frame))

    def receive(self):
        return msgpack.unpackb(self.socket.recv(timeout=60))

    def ask(self, **frame):
        self.send(**frame)
        return self.receive()

    def last_words(self):
        """The last frame before the server closes the connection."""
        frame = None
        with suppress(ConnectionClosed):
            while True:
                frame = self.receive()
        return frame


@contextmanager
def stream_to(url, headers=(), **hello):
    """As a visitor from a new address, unless the arguments say otherwise."""
    headers = {"X-Forwarded-For": new_address(), **dict(headers)}
    with connect(f"ws{url[4:]}/v1/stream", additional_headers=headers, proxy=None) as socket:
        stream = Stream(socket)
        if hello:
            stream.send(t="h", **hello)
        yield stream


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
