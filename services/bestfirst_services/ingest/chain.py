"""Ingest's two ends of the chain. Parcels come back in order, so a gap proves a loss."""

import time
from collections import deque
from collections.abc import Iterator
from typing import Any, Generic, TypeVar

from bestfirst_proto.errors import LostError
from bestfirst_services.transport.envelopes import Opening, Parcel, Probe, Progress, Stop
from bestfirst_services.transport.sockets import Link

Sender = TypeVar("Sender")

LOST = Stop(LostError.code, "A service restarted and lost this query; send it again.")


class Chain(Generic[Sender]):
    def __init__(self, link: Link) -> None:
        self._link = link
        self._serial = time.time_ns()  # above any that an earlier ingest left in the chain
        self._under_way: deque[tuple[int, Sender]] = deque()
        self._closed: list[int] = []
        self._leaving: list[Parcel] = []

    def __len__(self) -> int:
        return len(self._under_way)

    def next_number(self) -> int:
        self._serial += 1
        return self._serial

    def send(self, sender: Sender, opening: Opening, progress: Progress, body: Any) -> None:
        self._under_way.append((self._dispatch(opening, progress, body), sender))

    def probe(self, *, wants_metrics: bool) -> None:
        self._dispatch(None, None, Probe(wants_metrics))

    def close(self, ticket: int) -> None:
        """Have the stages forget a query."""
        self._closed.append(ticket)

    def flush(self) -> None:
        """Send off what `send` and `probe` have gathered."""
        self._link.send(self._leaving)
        self._leaving = []

    def returns(self) -> Iterator[tuple[Sender | None, Any]]:
        """What became of each sender's parcel: its body, or `LOST`. A probe has no sender."""
        under_way = self._under_way
        for parcel in self._link.receive():
            while under_way and under_way[0][0] <= parcel.serial:
                serial, sender = under_way.popleft()
                yield sender, parcel.body if serial == parcel.serial else LOST
            if isinstance(parcel.body, Probe):
                yield None, parcel.body

    def _dispatch(self, opening: Opening | None, progress: Progress | None, body: Any) -> int:
        parcel = Parcel(self.next_number(), tuple(self._closed), opening, progress, body)
        self._closed.clear()
        self._leaving.append(parcel)
        return parcel.serial
