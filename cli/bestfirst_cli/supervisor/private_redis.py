"""A Redis of our own, on a Unix socket that only this user can reach."""

import shutil
import sys
from pathlib import Path

from bestfirst_proto.errors import UnavailableError

MEMORY = "128mb"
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
        "maxmemory": MEMORY,
        "maxmemory-policy": "volatile-ttl",
    }
    return [program, *(word for name, value in settings.items() for word in (f"--{name}", value))]
