"""What `serve` does: check, start, say where it listens, keep running, and stop in order."""

import gc
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NoReturn, Self
from urllib.parse import quote

from pydantic import SecretStr
from setproctitle import setproctitle

from bestfirst.client import Client
from bestfirst_cli.terminal import complain, counted
from bestfirst_common.catalog.database import Database
from bestfirst_proto.errors import BestfirstError, DeadlineError, UnavailableError
from bestfirst_proto.updates import ServerStatus
from bestfirst_services.gateway.exposure import check_exposure, listen
from bestfirst_services.keyring import Keyring
from bestfirst_services.launch import run_service, service_class
from bestfirst_services.rankings.store import check_server
from bestfirst_services.settings import Settings, tcp_address

STAGES = ["quantizer", "geometry", "scorer"]
_WILDCARDS = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_POLL_SECONDS = 0.05
_SLOW_START_SECONDS = 8.0
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def run_server(settings: Settings, redis_url: str | None) -> None:
    keyring = check_exposure(settings)
    if redis_url:
        check_server(redis_url)
    redis_program = None if redis_url else find_redis()
    with listen(settings.host, settings.port, "--port"):
        listen(settings.host, settings.http_port, "--http-port").close()
    Database(settings.catalog.get_secret_value(), create=True).close()

    with Supervisor() as supervisor:
        if redis_program:
            redis_socket = supervisor.folder / "redis"
            supervisor.start(
                "redis",
                partial(os.execv, redis_program, redis_command(redis_program, redis_socket)),
            )
            redis_url = f"unix://{quote(str(redis_socket))}"
        settings = _for_children(settings, supervisor.folder, redis_url or "")
        for name in ("ingest", "gateway"):  # they need none of what the stages load
            command = [sys.executable, "-P", "-m", "bestfirst_cli", "service", name]
            environment = os.environ | settings.as_environment()
            supervisor.start(name, partial(os.execve, command[0], command, environment))
        _load_stages()
        signals = _Signals()
        for name in STAGES:
            supervisor.start(name, partial(_run_stage, name, settings, supervisor.folder))
        if state := _wait_until_ready(supervisor, settings, keyring, signals):
            _announce(settings, state)
            while not signals.is_stopping:
                for name in supervisor.revive():
                    complain(f"The {name} process ended, and has been restarted.")
                time.sleep(_POLL_SECONDS)
            for names in (["gateway"], ["ingest"], STAGES):
                supervisor.stop(names, settings.query_seconds + 1)


def _for_children(settings: Settings, folder: Path, redis_url: str) -> Settings:
    links = {f"{name}_link": f"ipc://{folder / name}" for name in [*STAGES, "ingest"]}
    server = tcp_address(_WILDCARDS.get(settings.host, settings.host), settings.port)
    level = settings.log_level if "log_level" in settings.model_fields_set else "warning"
    changes = {"server": server, "redis": SecretStr(redis_url), "log_level": level}
    # They could not all have the health port.
    return settings.model_copy(update={**links, **changes, "health_port": None})


def _load_stages() -> None:
    """Forked from here, the stages share their code's 120 MB, and restart at once."""
    from bestfirst_services.stage_service import prepare_process

    excuse = "Still starting: the first start compiles the search code, once."
    timer = threading.Timer(_SLOW_START_SECONDS, complain, [excuse])
    timer.start()
    try:
        for name in STAGES:
            service_class(name)
        prepare_process()
    finally:
        timer.cancel()
        timer.join()
    gc.freeze()  # or a child's collector would write to every shared page


def _run_stage(name: str, settings: Settings, folder: Path) -> None:
    setproctitle(f"bestfirst service {name}")
    tempfile.tempdir = str(folder)  # a forked child runs no exit handlers, and this folder goes
    run_service(name, settings)


def _wait_until_ready(
    supervisor: Supervisor, settings: Settings, keyring: Keyring | None, signals: _Signals
) -> ServerStatus | None:
    with Client(settings.server, key=keyring.own if keyring else None, timeout=0.5) as client:
        while not signals.is_stopping:
            if dead := supervisor.dead():
                raise UnavailableError(f"The {dead[0]} process could not start.")
            with suppress(UnavailableError, DeadlineError):
                if (state := client.status()).objects is not None and _gateway_listens(settings):
                    return state
                time.sleep(_POLL_SECONDS)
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
        for number in _STOP_SIGNALS:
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
    run: Callable[[], object]
    pid: int
    started: float
    has_ended: bool = False

    def is_dead(self) -> bool:
        self.has_ended = self.has_ended or os.waitpid(self.pid, os.WNOHANG)[0] > 0
        return self.has_ended

    def send(self, number: int) -> None:
        if not self.is_dead():  # until it is waited for, no other process can get its id
            os.kill(self.pid, number)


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
            child.send(signal.SIGKILL)
            if not child.has_ended:
                os.waitpid(child.pid, 0)
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self, name: str, run: Callable[[], object]) -> None:
        """Call `run` in a forked child."""
        if not (pid := os.fork()):
            self._be_child(run)
        self._children[name] = _Child(run, pid, time.monotonic())

    def _be_child(self, run: Callable[[], object]) -> NoReturn:
        status = 1
        try:
            os.setpgid(0, self._reaper.pid)
            assert self._reaper.stdin
            self._reaper.stdin.close()
            for number in _STOP_SIGNALS:
                if callable(signal.getsignal(number)):
                    signal.signal(number, signal.SIG_DFL)
            nothing = os.open(os.devnull, os.O_RDWR)
            for stream in (0, 1):
                os.dup2(nothing, stream)
            run()
            status = 0
        except BestfirstError as error:
            complain(str(error))
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(status)  # unwinding would run the parent's clean-up

    def dead(self) -> list[str]:
        return [name for name, child in self._children.items() if child.is_dead()]

    def revive(self) -> list[str]:
        """Restart the dead children that are due, and return their names."""
        due = time.monotonic() - RESTART_SECONDS
        names = [name for name in self.dead() if self._children[name].started < due]
        for name in names:
            self.start(name, self._children[name].run)
        return names

    def stop(self, names: list[str], timeout: float) -> None:
        """Ask these children to finish, and wait for them a while."""
        deadline = time.monotonic() + timeout
        for name in names:
            self._children[name].send(signal.SIGTERM)
        while not set(names).issubset(self.dead()) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS / 5)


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
