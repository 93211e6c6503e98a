"""Where the pure functions of `add` run: on local threads, or on a Dask cluster."""

import logging
import os
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from operator import call
from typing import Any
from uuid import uuid4

from bestfirst_common.catalog.revision import VERSIONS
from bestfirst_proto.errors import UnavailableError

MOST_THREADS = 16  # more would only wait for the GIL, each holding a photo

# For Dask:
CONNECT_SECONDS = 10
WORKER_WAIT_SECONDS = 60
TASKS_A_THREAD = 2  # one runs while the next is on its way
MOST_TASKS = 256  # each holds a local thread and a photo

_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()

Runner = Callable[..., Any]
"""Calls a pure function with arguments, here or on a cluster."""


@dataclass(frozen=True)
class Workers:
    """By default, this machine's cores. OpenCV and Pillow release the GIL, so threads suffice."""

    run: Runner = call
    count: int = min(_CORES or 1, MOST_THREADS)


@contextmanager
def dask_workers(address: str) -> Iterator[Workers]:
    try:
        import dask.config
        from distributed import Client, KilledWorker
    except ImportError:
        raise UnavailableError("--dask needs an extra: pip install 'bestfirst[dask]'.") from None
    # It may log a traceback, at INFO, for a connection that we closed on purpose.
    logging.getLogger("distributed.batched").setLevel(logging.WARNING)
    # It warns when it fetches a result again, which threads that fetch at once can cause.
    logging.getLogger("distributed.client").setLevel(logging.ERROR)

    def run(function: Callable[..., Any], *arguments: Any) -> Any:
        # The scheduler keeps the arguments, so it gives a lost worker's task to another.
        task = _Task(function, arguments, VERSIONS)
        try:
            return client.submit(task, key=f"{function.__name__}-{uuid4().hex}").result()
        except (KilledWorker, CancelledError, OSError, ImportError) as error:
            raise UnavailableError(
                f"The Dask cluster at {address} failed ({type(error).__name__}): check that its "
                "workers run and have bestfirst, and add again to carry on."
            ) from None

    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError, ValueError:
        raise UnavailableError(f"No Dask scheduler answers at {address}: start it first.") from None
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "2GB"}):
        try:
            client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
        except TimeoutError:
            raise UnavailableError(
                f"The Dask cluster at {address} has no worker: start one."
            ) from None
        tasks = TASKS_A_THREAD * sum(client.nthreads().values())
        yield Workers(run, min(max(tasks, Workers().count), MOST_TASKS))


@dataclass(frozen=True)
class _Task:
    """Hides its arguments from Dask, which would look for keys and tasks in them."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    versions: tuple[int, int]

    def __call__(self) -> Any:
        if self.versions != VERSIONS:
            raise UnavailableError(
                "A Dask worker has another release of bestfirst: install this one."
            )
        return self.function(*self.arguments)
