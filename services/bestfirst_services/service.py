"""The loop that every service in the chain runs."""

import gc
import logging
import math
import signal
import time
from abc import ABC, abstractmethod
from typing import Any, ClassVar

import zmq
from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest

from bestfirst_services.health import serve_health
from bestfirst_services.keyring import Keyring
from bestfirst_services.settings import Settings
from bestfirst_services.transport.sockets import READABLE, Link, Sockets

log = logging.getLogger(__name__)

TICK_SECONDS = 0.2
"""How often a service does its housekeeping, and so how soon a lost envelope is noticed."""
STUCK_SECONDS = 30.0
"""A loop that has not turned for this long fails its health check."""


class Service(ABC):
    name: ClassVar[str]
    next_service: ClassVar[str]

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.keyring = Keyring(settings.keys) if settings.keys else None
        self.sockets = Sockets(self.keyring)
        self.registry = CollectorRegistry()
        self.metric: dict[str, Any] = {
            "namespace": f"bestfirst_{self.name}",
            "registry": self.registry,
        }
        ProcessCollector(**self.metric)
        self.stopping_since = math.inf
        self._ticked_at: float | None = None

    def run(self) -> None:
        """Serve until SIGTERM or Ctrl-C, then finish the open queries."""
        try:
            serve_health(self.settings, self.name, self._is_alive, self.is_ready, self.metrics)
            self.link = Link(
                self.sockets,
                self.keyring,
                getattr(self.settings, f"{self.name}_link"),
                getattr(self.settings, f"{self.next_service}_link"),
            )
            self.prepare()
            for number in (signal.SIGTERM, signal.SIGINT):
                signal.signal(number, self._begin_stopping)
            gc.freeze()  # what start-up made need never be traced again
            log.info("Ready")
            self._loop()
            log.info("Stopped")
        finally:
            self.sockets.close()

    @property
    def is_stopping(self) -> bool:
        return self.stopping_since < math.inf

    def metrics(self) -> str:
        return generate_latest(self.registry).decode()

    def inputs(self) -> list[Any]:
        """The sockets and file descriptors that wake the loop."""
        return [self.link.inbox]

    def is_ready(self) -> bool:
        return self._ticked_at is not None and not self.is_stopping

    @abstractmethod
    def prepare(self) -> None:
        """Load and warm whatever the first query needs."""

    @abstractmethod
    def work(self, ready: list[Any]) -> None:
        """Handle a bounded share of what is waiting on the `ready` inputs."""

    @abstractmethod
    def tick(self, now: float) -> None: ...

    @abstractmethod
    def is_finished(self, now: float) -> bool:
        """Whether stopping now would cut no query short."""

    def _loop(self) -> None:
        interests = [(source, READABLE) for source in self.inputs()]
        self._ticked_at = time.monotonic()
        is_over = False
        while not is_over:
            if ready := zmq.zmq_poll(interests, int(500 * TICK_SECONDS)):
                self.work([source for source, _ in ready])
            now = time.monotonic()
            if now >= self._ticked_at + TICK_SECONDS:
                self._ticked_at = now
                self.tick(now)
            is_over = self.is_stopping and (
                self.is_finished(now) or now > self.stopping_since + self.settings.query_seconds
            )
            self.link.flush()

    def _begin_stopping(self, *_: object) -> None:
        self.stopping_since = min(self.stopping_since, time.monotonic())

    def _is_alive(self) -> bool:
        return self._ticked_at is None or time.monotonic() < self._ticked_at + STUCK_SECONDS
