"""Bounds on how much is going on, and on how often one visitor may ask."""

import time
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from bestfirst_proto.errors import BusyError
from bestfirst_services.gateway import limits
from bestfirst_services.gateway.refusals import RateError


class Slots:
    """Things in progress. Visitors get half in all, so that they cannot shut out key holders."""

    def __init__(self, what: str, most: int, most_for_a_visitor: int = 0) -> None:
        self._what, self._most, self._most_for_a_visitor = what, most, most_for_a_visitor
        self._by_address: Counter[str | None] = Counter()
        self._taken = 0

    def taken(self) -> int:
        return self._taken

    def check(self, address: str | None, amount: int = 1) -> None:
        """Raise unless there is room. Only a visitor has an `address`."""
        if address and self._by_address[address] + amount > self._most_for_a_visitor:
            raise RateError(f"Your address has too many {self._what} open; try again shortly.")
        if self._taken + amount > (self._most // 2 if address else self._most):
            raise BusyError(f"The server has too many {self._what} open; try again shortly.")

    def take(self, address: str | None, amount: int = 1) -> None:
        self.check(address, amount)
        self._taken += amount
        self._by_address[address] += amount

    def give_back(self, address: str | None, amount: int = 1) -> None:
        self._taken -= amount
        self._by_address[address] -= amount
        if not self._by_address[address]:
            del self._by_address[address]

    @contextmanager
    def holding(self, address: str | None) -> Iterator[None]:
        self.take(address)
        try:
            yield
        finally:
            self.give_back(address)


class RateLimit:
    """A token bucket for each address. When the table is full, the longest silent is forgotten."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._full_at: OrderedDict[str, float] = OrderedDict()

    def __len__(self) -> int:
        return len(self._full_at)

    def spend(self, address: str, searches: float) -> None:
        now, rate = self._clock(), limits.VISITOR_SEARCHES_A_SECOND
        full_at = self._full_at[address] = max(self._full_at.pop(address, now), now)
        if len(self._full_at) > limits.MAX_ADDRESSES:
            self._full_at.popitem(last=False)
        if (full_at - now) * rate + searches > limits.VISITOR_BURST:
            raise RateError(f"Without a key you may search {rate:g} times a second; slow down.")
        self._full_at[address] = full_at + searches / rate
