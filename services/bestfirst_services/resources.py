"""Room for a service that holds a connection for each client."""

import resource
import sys
from pathlib import Path

from bestfirst_proto.errors import LimitError


def allow_many_open_files() -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 10_240 if most == resource.RLIM_INFINITY else min(most, 65_536)
    resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))


MEMORY_CAP = 2 * 1024**3


def cap_memory() -> None:
    allowed, most = resource.getrlimit(resource.RLIMIT_DATA)
    if sys.platform == "linux" and not 0 <= allowed <= MEMORY_CAP:
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, most))


def check_memory() -> None:
    """libzmq survives the cap but keeps the memory, and would then drop other clients' frames."""
    if sys.platform == "linux":
        resident_pages = int(Path("/proc/self/statm").read_bytes().split()[1])
        if resident_pages * resource.getpagesize() > 0.75 * MEMORY_CAP:
            raise LimitError("Ingest is near its memory cap, and ends so as to be restarted.")
