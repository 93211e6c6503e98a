"""Many connections from one process, cheap enough to leave the cores to the server."""

import itertools
import os
import random
import selectors
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import msgpack
import zmq

from bestfirst_services.transport.sockets import Socket, is_readable


@dataclass
class Tally:
    seconds: float = 0.0
    answers: list[tuple[int, float]] = field(default_factory=list)
    """The connection and the wait of each answered query."""
    refusals: list[float] = field(default_factory=list)
    offered: int = 0

    @property
    def rate(self) -> float:
        return len(self.answers) / self.seconds


class Traffic:
    """Each query is one of `frames`, under a new id, and gets one reply."""

    def __init__(self, address: str, connections: int, frames: Sequence[dict[str, Any]]) -> None:
        self._frames = itertools.cycle(frames)
        self._context = zmq.Context()
        self._selector = selectors.DefaultSelector()
        self._sockets: list[Socket] = []
        for number in range(connections):
            socket = self._context.socket(zmq.DEALER)
            socket.connect(address)
            self._sockets.append(socket)
            self._selector.register(socket.fileno(), selectors.EVENT_READ, number)

    def __enter__(self) -> Self:
        self.run(0.3)
        return self

    def __exit__(self, *_: object) -> None:
        self._context.destroy(0)

    def run(self, seconds: float, rate: float | None = None) -> Tally:
        """Poisson arrivals at `rate`, timed from when each was due; else as fast as answered."""
        tally, rng = Tally(), random.Random(0)
        idle, due_at = deque(range(len(self._sockets))), dict[int, float]()
        started = next_due = time.perf_counter()
        while (now := time.perf_counter()) < started + seconds or due_at:
            news = []
            while idle and next_due <= now < started + seconds:
                number = idle.popleft()
                due_at[number] = next_due if rate else now
                next_due += rng.expovariate(rate) if rate else 0
                self._sockets[number].send(
                    msgpack.packb(next(self._frames) | {"q": os.urandom(12)})
                )
                tally.offered += 1
                news += [number] * is_readable(self._sockets[number])
            pause = 0 if news else max(next_due - now, 0) if idle and rate else 0.05
            for number in {*news, *(key.data for key, _ in self._selector.select(pause))}:
                if is_readable(self._sockets[number]):
                    reply = msgpack.unpackb(self._sockets[number].recv())
                    wait = time.perf_counter() - due_at.pop(number)
                    idle.append(number)
                    if reply["t"] == "error":
                        tally.refusals.append(wait)
                    else:
                        tally.answers.append((number, wait))
        tally.seconds = time.perf_counter() - started
        return tally
