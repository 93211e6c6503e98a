"""Where the pure functions of `add` run, and how many at once."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from operator import call
from typing import Any

MOST_THREADS = 16  # more would only wait for the GIL, each holding a photo

_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()

Run = Callable[..., Any]
"""Calls a pure function with arguments, here or on a cluster."""


@dataclass(frozen=True)
class Workers:
    """By default, this machine's cores. OpenCV and Pillow release the GIL, so threads suffice."""

    run: Run = call
    count: int = min(_CORES or 1, MOST_THREADS)
