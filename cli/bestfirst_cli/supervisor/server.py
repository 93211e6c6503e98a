"""What `serve` does: check, start, say where it listens, keep running, and stop in order."""

import os
import signal
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from pydantic import SecretStr

from bestfirst.client import Client
from bestfirst_cli.supervisor.family import Family
from bestfirst_cli.supervisor.private_redis import find_redis, redis_command
from bestfirst_cli.terminal import complain, counted
from bestfirst_common.catalog.database import Database
from bestfirst_proto.errors import DeadlineError, UnavailableError
from bestfirst_proto.updates import ServerStatus
from bestfirst_services.gateway.exposure import check_exposure, listen
from bestfirst_services.keyring import Keyring
from bestfirst_services.rankings.store import check_url
from bestfirst_services.settings import Settings, tcp_address

STAGES = ["quantizer", "geometry", "scorer"]
_WILDCARDS = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_POLL_SECONDS = 0.05
_SLOW_START_SECONDS = 8.0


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


def run_server(settings: Settings, redis_url: str | None) -> None:
    keyring = check_exposure(settings)
    if redis_url:
        check_url(redis_url)
    redis_program = None if redis_url else find_redis()
    with listen(settings.host, settings.port, "--port"):
        listen(settings.host, settings.http_port, "--http-port").close()
    Database(settings.catalog.get_secret_value(), create=True).close()

    signals = _Signals()
    with Family() as family:
        if redis_program:
            redis_socket = family.folder / "redis"
            family.start("redis", redis_command(redis_program, redis_socket), None)
            redis_url = f"unix://{quote(str(redis_socket))}"
        settings = _wired(settings, family.folder, redis_url or "")
        environment = {"BESTFIRST_LOG_LEVEL": "warning", **os.environ, **settings.as_environment()}
        environment.pop("BESTFIRST_HEALTH_PORT", None)  # they could not all have it
        for name in [*STAGES, "ingest", "gateway"]:
            command = [sys.executable, "-P", "-m", "bestfirst_cli", "service", name]
            family.start(name, command, environment)
        if state := _wait_until_ready(family, settings, keyring, signals):
            _announce(settings, state)
            while not signals.is_stopping:
                for name in family.revive():
                    complain(f"The {name} process ended, and has been restarted.")
                time.sleep(_POLL_SECONDS)
            for names in (["gateway"], ["ingest"], STAGES):
                family.stop(names, settings.query_seconds + 1)


def _wired(settings: Settings, folder: Path, redis_url: str) -> Settings:
    links = {f"{name}_link": f"ipc://{folder / name}" for name in [*STAGES, "ingest"]}
    server = tcp_address(_WILDCARDS.get(settings.host, settings.host), settings.port)
    return settings.model_copy(update={**links, "server": server, "redis": SecretStr(redis_url)})


def _wait_until_ready(
    family: Family, settings: Settings, keyring: Keyring | None, signals: _Signals
) -> ServerStatus | None:
    explain_at = time.monotonic() + _SLOW_START_SECONDS
    with Client(settings.server, key=keyring.own if keyring else None, timeout=0.5) as client:
        while not signals.is_stopping:
            if dead := family.dead():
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
