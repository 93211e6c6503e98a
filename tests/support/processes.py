"""Running the command and whole servers as a user would."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

COMMAND = [sys.executable, "-m", "bestfirst_cli"]

_ports_given = set()


def free_port():
    """Never the same twice: the system may offer a port again until its server has bound it."""
    while True:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
        if port not in _ports_given:
            _ports_given.add(port)
            return port


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_for(condition, seconds=60, pause=0.02):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"{condition} did not come true"
        time.sleep(pause)
    return value


def environment(**variables):
    """Ours, without the developer's own BESTFIRST_* settings."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("BESTFIRST_")}
    return kept | {name: str(value) for name, value in variables.items()}


def bestfirst(*arguments, cwd=None, **variables):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, cwd=cwd, env=environment(**variables)
    )


class Server:
    """`bestfirst serve` on free loopback ports. Keyword arguments are environment variables."""

    def __init__(self, catalog, *arguments, command=COMMAND, **variables):
        self.port, self.http_port = free_port(), free_port()
        self.address = f"tcp://127.0.0.1:{self.port}"
        self.url = f"http://127.0.0.1:{self.http_port}"
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name) / "log"
        ports = ["--port", self.port, "--http-port", self.http_port]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*command, *map(str, ["serve", "--catalog", catalog, *ports, *arguments])],
                stdout=log,
                stderr=log,
                env=environment(**variables),
            )

    def __enter__(self):
        try:
            wait_for(lambda: "Ctrl-C stops" in self.output or self.process.poll() is not None, 280)
            assert self.process.poll() is None, self.output
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.kill()  # its children go with it
        self.process.wait()
        self._folder.cleanup()

    @property
    def output(self):
        return self._log.read_text()

    def children(self):
        """The live processes, by service name, and "redis"."""
        found = {}
        for child in psutil.Process(self.process.pid).children():
            with suppress(psutil.Error):
                words = " ".join(child.cmdline()).split()
                if "service" in words:
                    found[words[-1]] = child
                elif "-server" in child.name():
                    found["redis"] = child
        return found

    def redis_url(self):
        """The address of the server's private Redis."""
        return wait_for(lambda: self.children().get("ingest")).environ()["BESTFIRST_REDIS"]

    def signal(self, name, number=signal.SIGKILL):
        wait_for(lambda: self.children().get(name)).send_signal(number)
