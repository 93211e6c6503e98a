"""libzmq buffers any number of parts of one message. At this cap ingest ends, not the machine."""

import resource
import sys
from pathlib import Path

from bestfirst_proto.errors import LimitError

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
