"""Doing a long job without neglecting a regular duty."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

T = TypeVar("T")


def run_meanwhile(job: Callable[[], T], duty: Callable[[], object], every_seconds: float) -> T:
    """The result of `job`, which runs on a thread while this one keeps calling `duty`."""
    future: Future[T] = Future()

    def work() -> None:
        try:
            future.set_result(job())
        except BaseException as error:
            future.set_exception(error)

    # A daemon, unlike an executor's thread, lets Ctrl-C end the program in the middle of the job.
    threading.Thread(target=work, name="bestfirst-index", daemon=True).start()
    while not wait([future], every_seconds).done:
        duty()
    return future.result()
