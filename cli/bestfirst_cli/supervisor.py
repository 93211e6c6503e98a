"""What `serve` does: check, start, say where it listens, keep running, and stop in order."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import quote

from pydantic import SecretStr

from bestfirst.client import Client
from bestfirst_cli.terminal import complain, counted
from bestfirst_common.catalog.database import Database
from bestfirst_proto.errors import DeadlineError, UnavailableError
from bestfirst_proto.updates import ServerStatus
from bestfirst_services.gateway.exposure import check_exposure, listen
from bestfirst_services.keyring import Keyring
from bestfirst_services.rankings.store import check_server
from bestfirst_services.settings import Settings, tcp_address

STAGES = ["quantizer", "geometry", "scorer"]
_WILDCARDS = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_POLL_SECONDS = 0.05
_SLOW_START_SECONDS = 8.0


def run_server(settings: Settings, redis_url: str | None) -> None:
    keyring = check_exposure(settings)
    if redis_url:
        check_server(redis_url)
    redis_program = None if redis_url else find_redis()
    with listen(settings.host, settings.port, "--port"):
        listen(settings.host, settings.http_port, "--http-port").close()
    Database(settings.catalog.get_secret_value(), create=True).close()

    signals = _Signals()
    with Supervisor() as supervisor:
        if redis_program:
            redis_socket = supervisor.folder / "redis"
            supervisor.start("redis", redis_command(redis_program, redis_socket), None)
            redis_url = f"unix://{quote(str(redis_socket))}"
        settings = _with_links(settings, supervisor.folder, redis_url or "")
        environment = {"BESTFIRST_LOG_LEVEL": "warning", **os.environ, **settings.as_environment()}
        environment.pop("BESTFIRST_HEALTH_PORT", None)  # they could not all have it
        for name in [*STAGES, "ingest", "gateway"]:
            command = [sys.executable, "-P", "-m", "bestfirst_cli", "service", name]
            supervisor.start(name, command, environment)
        if state := _wait_until_ready(supervisor, settings, keyring, signals):
            _announce(settings, state)
            while not signals.is_stopping:
                for name in supervisor.revive():
                    complain(f"The {name} process ended, and has been restarted.")
                time.sleep(_POLL_SECONDS)
            for names in (["gateway"], ["ingest"], STAGES):
                supervisor.stop(names, settings.query_seconds + 1)


def _with_links(settings: Settings, folder: Path, redis_url: str) -> Settings:
    links = {f"{name}_link": f"ipc://{folder / name}" for name in [*STAGES, "ingest"]}
    server = tcp_address(_WILDCARDS.get(settings.host, settings.host), settings.port)
    return settings.model_copy(update={**links, "server": server, "redis": SecretStr(redis_url)})


def _wait_until_ready(
    supervisor: "Supervisor", settings: Settings, keyring: Keyring | None, signals: "_Signals"
) -> ServerStatus | None:
    explain_at = time.monotonic() + _SLOW_START_SECONDS
    with Client(settings.server, key=keyring.own if keyring else None, timeout=0.5) as client:
        while not signals.is_stopping:
            if dead := supervisor.dead():
                raise UnavailableError(f"The {dead[0]} process could not start.")
            try:
                if (state := client.status()).objects is not None and _gateway_listens(settings):
                    return state
                time.sleep(_POLL_SECONDS)
            except (UnavailableError, DeadlineError):
                if time.monotonic() > explain_at:
                    complain("Still starting: the first start compiles the search code, once.")
                    explain_at = float("inf")
    return None


def _gateway_listens(settings: Settings) -> bool:
    address = (_WILDCARDS.get(settings.host, settings.host), settings.http_port)
    with suppress(OSError), socket.create_connection(address, timeout=1):
        return True
    return False


def _announce(settings: Settings, state: ServerStatus) -> None:
    objects = counted(state.objects or 0, "object")
    print(f"Ready: {objects} on {tcp_address(settings.host, settings.port)}")
    host = _WILDCARDS.get(settings.host, settings.host)
    url = tcp_address(host, settings.http_port).replace(
        "tcp", "https" if settings.tls_cert else "http", 1
    )
    print(f"The web page and the HTTP API: {url}")
    print(*state.problems, "Ctrl-C stops the server.", sep="\n", flush=True)


class _Signals:
    """The first signal asks for a clean stop, and a second for one at once."""

    def __init__(self) -> None:
        self.is_stopping = False
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                signal.signal(number, self._receive)

    def _receive(self, *_: object) -> None:
        if self.is_stopping:
            raise SystemExit(1)
        self.is_stopping = True


RESTART_SECONDS = 1.0
"""The least time between two starts of one child, so that a broken one does not spin."""

# It leads the children's process group. Its input closes however the parent ends, even by SIGKILL.
_REAPER = 'trap "" INT TERM HUP; read -r _; rm -rf -- "$0"; kill -KILL 0'


@dataclass
class _Child:
    command: list[str]
    environment: Mapping[str, str] | None
    process: subprocess.Popen[bytes]
    started: float


class Supervisor:
    """Child processes that can be restarted, and that never outlive this one."""

    def __enter__(self) -> Self:
        # A Unix socket's path holds about 100 bytes, which a long TMPDIR would use up.
        parent = None if len(tempfile.gettempdir()) < 60 else "/tmp"
        self.folder = Path(tempfile.mkdtemp(prefix="bestfirst-", dir=parent))
        self._reaper = subprocess.Popen(
            ["/bin/sh", "-c", _REAPER, self.folder], stdin=subprocess.PIPE, process_group=0
        )
        self._children: dict[str, _Child] = {}
        return self

    def __exit__(self, *_: object) -> None:
        self._reaper.communicate()
        for child in self._children.values():
            child.process.kill()
            child.process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self, name: str, command: list[str], environment: Mapping[str, str] | None) -> None:
        process = subprocess.Popen(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            process_group=self._reaper.pid,
        )
        self._children[name] = _Child(command, environment, process, time.monotonic())

    def dead(self) -> list[str]:
        return [name for name, child in self._children.items() if child.process.poll() is not None]

    def revive(self) -> list[str]:
        """Restart the dead children that are due, and return their names."""
        due = time.monotonic() - RESTART_SECONDS
        names = [name for name in self.dead() if self._children[name].started < due]
        for name in names:
            self.start(name, self._children[name].command, self._children[name].environment)
        return names

    def stop(self, names: list[str], timeout: float) -> None:
        """Ask these children to finish, and wait for them a while."""
        processes = [self._children[name].process for name in names if name in self._children]
        deadline = time.monotonic() + timeout
        for process in processes:
            process.terminate()
        for process in processes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(deadline - time.monotonic())


REDIS_MEMORY = "128mb"
"""When it is full, the rankings nearest their expiry go first."""


def find_redis() -> str:
    for name in ("redis-server", "valkey-server"):
        # Beside the interpreter too, where `make` links it for an environment that isn't active.
        if program := shutil.which(name) or shutil.which(name, path=Path(sys.executable).parent):
            return program
    raise UnavailableError(
        "Redis is not installed; get it with `apt install redis-server`, `brew install redis` or "
        "`conda install -c conda-forge redis-server`, or pass --redis URL."
    )


def redis_command(program: str, socket: Path) -> list[str]:
    settings = {
        "port": "0",
        "unixsocket": str(socket),
        "unixsocketperm": "700",
        "dir": str(socket.parent),
        "save": "",
        "maxmemory": REDIS_MEMORY,
        "maxmemory-policy": "volatile-ttl",
    }
    return [program, *(word for name, value in settings.items() for word in (f"--{name}", value))]
