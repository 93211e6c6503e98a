"""Ingest's two ends of the chain. Envelopes come back in order, so a gap proves a loss."""

import time
from collections import deque
from collections.abc import Iterator
from typing import Any

from bestfirst_proto.errors import LostError
from bestfirst_services.transport.envelopes import Envelope, Opening, Probe, Progress, Stop
from bestfirst_services.transport.sockets import Link

LOST = Stop(LostError.code, "A service restarted and lost this query; send it again.")


class Chain[Sender]:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._serial = time.time_ns()  # above any that an earlier ingest left in the chain
        self._under_way: deque[tuple[int, Sender]] = deque()
        self._closed: list[int] = []

    def __len__(self) -> int:
        return len(self._under_way)

    def next_number(self) -> int:
        self._serial += 1
        return self._serial

    def send(self, sender: Sender, opening: Opening, progress: Progress, body: Any) -> None:
        self._under_way.append((self._dispatch(opening, progress, body), sender))

    def probe(self, *, wants_metrics: bool, tag: str | None = None) -> None:
        self._dispatch(None, None, Probe(wants_metrics, tag=tag))

    def close(self, ticket: int) -> None:
        """Have the stages forget a query."""
        self._closed.append(ticket)

    def returns(self) -> Iterator[tuple[Sender | None, Any]]:
        """What became of each sender's envelope: its body, or `LOST`. A probe has no sender."""
        under_way = self._under_way
        for envelope in self._link.receive():
            while under_way and under_way[0][0] <= envelope.serial:
                serial, sender = under_way.popleft()
                yield sender, envelope.body if serial == envelope.serial else LOST
            if isinstance(envelope.body, Probe):
                yield None, envelope.body

    def _dispatch(self, opening: Opening | None, progress: Progress | None, body: Any) -> int:
        envelope = Envelope(self.next_number(), tuple(self._closed), opening, progress, body)
        self._closed.clear()
        self._link.send([envelope])
        return envelope.serial
