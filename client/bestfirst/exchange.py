"""Carrying a conversation over a connection, through restarts and overload.

An exchange never blocks. It yields what to wait for, so `Client` and `AsyncClient` share it.
"""

import math
import random
import time
from collections.abc import Callable, Generator
from typing import NamedTuple

import zmq

from bestfirst.connection import Connection
from bestfirst.conversation import Conversation
from bestfirst_proto.errors import (
    AccessError,
    BestfirstError,
    BusyError,
    DeadlineError,
    LostError,
    UnavailableError,
)
from bestfirst_proto.updates import Update

SILENCE_SECONDS = 5.0
"""After this long with no frame, a connection is taken for dead and replaced."""
FIRST_CONTACT_SECONDS = 1.0
"""How long to go on trying an address that turns us away and has never answered."""
BACKOFF_SECONDS = (0.05, 1.0)
"""The first and the longest pause before another attempt."""


class Wait(NamedTuple):
    """Sleep until a frame arrives, or until sending is possible if `writing`."""

    seconds: float
    writing: bool


Step = Update | Wait | Callable[[], object]


class Exchange:
    def __init__(self, connection: Connection, talk: Conversation, timeout: float | None) -> None:
        self._connection, self._talk, self._timeout = connection, talk, timeout
        self._started = self._active_at = time.monotonic()
        self._deadline = math.inf if timeout is None else self._started + timeout
        self._resume_at = 0.0
        self._backoff = BACKOFF_SECONDS[0]
        self._obstacle: BestfirstError | None = None

    def steps(self) -> Generator[Step, None, None]:
        """Updates for the caller, waits, and slow work to run, until the conversation is done."""
        connection, talk = self._connection, self._talk
        try:
            while not talk.done:
                if frame := connection.receive():
                    connection.server.has_answered = True
                    self._active_at, self._obstacle = time.monotonic(), None
                    try:
                        updates = talk.receive(frame)
                    except (BusyError, LostError) as error:
                        self._back_off(error)
                    else:
                        yield from updates
                elif step := self._step():
                    yield step
        finally:
            if not talk.done and (farewell := talk.farewell()):
                connection.send(farewell)

    def _step(self) -> Step | None:
        connection, talk = self._connection, self._talk
        self._notice_events()
        now = time.monotonic()
        self._give_up_if_late(now)
        if now > self._active_at + SILENCE_SECONDS:
            connection.reopen()
            talk.restart()
            self._active_at = now
        due_at = max(talk.due_at(), self._resume_at)
        is_due = due_at <= now
        if is_due and connection.is_writable():
            if work := talk.preparation():
                self._active_at = math.inf
                return work
            connection.send(talk.next_frame())
            self._active_at = now
            due_at = talk.due_at()
            if due_at <= now:
                return None
            is_due = False
        self._active_at = min(self._active_at, now)
        wake_at = min(self._deadline, now + FIRST_CONTACT_SECONDS, math.inf if is_due else due_at)
        return Wait(wake_at - now, writing=is_due)

    def _notice_events(self) -> None:
        server = self._connection.server
        for event in self._connection.events():
            if event == zmq.EVENT_HANDSHAKE_SUCCEEDED:
                if isinstance(self._obstacle, UnavailableError):
                    self._obstacle = None
            elif event == zmq.EVENT_HANDSHAKE_FAILED_AUTH:
                raise AccessError(f"The server at {server.address} does not accept this key.")
            elif event == zmq.EVENT_DISCONNECTED:
                self._talk.restart()
                self._obstacle = UnavailableError(
                    f"The server at {server.address} closed the connection; check that it is "
                    "running, and that you pass its key if and only if it uses keys."
                )
            else:
                self._obstacle = self._obstacle or self._no_server()

    def _back_off(self, error: BestfirstError) -> None:
        if isinstance(error, BusyError) and self._backoff > BACKOFF_SECONDS[0]:
            self._connection.reopen()  # a balancer may have a replica that is not busy
        self._talk.restart()
        self._obstacle = error if isinstance(error, BusyError) else None
        # Jitter, so that clients refused together do not come back together.
        self._resume_at = time.monotonic() + self._backoff * random.uniform(0.5, 1.0)
        self._backoff = min(2 * self._backoff, BACKOFF_SECONDS[1])

    def _give_up_if_late(self, now: float) -> None:
        server = self._connection.server
        is_turned_away = self._obstacle and not server.has_answered
        if now < self._deadline and not (
            is_turned_away and now >= self._started + FIRST_CONTACT_SECONDS
        ):
            return
        if not self._connection.is_writable():
            raise self._obstacle or self._no_server()
        raise self._obstacle or DeadlineError(
            f"The server at {server.address} gave no result within {self._timeout:g} s."
        )

    def _no_server(self) -> UnavailableError:
        address = self._connection.server.address
        return UnavailableError(
            f"No server answers at {address}; start one with `bestfirst serve`."
        )
