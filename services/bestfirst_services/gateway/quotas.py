"""Bounds on how much is going on, and on how often one visitor may ask."""

import math
import time
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from bestfirst_proto.errors import BusyError
from bestfirst_proto.scope import WHOLE, Scope
from bestfirst_services.gateway import limits
from bestfirst_services.gateway.refusals import RateError
from bestfirst_services.keyring import Role


@dataclass(frozen=True)
class Caller:
    """Who sent a request."""

    role: Role
    owner: str | None = None
    """What every frame to ingest must name as its caller. None on a server with no keys."""
    name: str | None = None
    token: str | None = field(default=None, repr=False)
    account: str = ""
    """What its quotas are counted by: a visitor's address, or a key."""
    scope: Scope = WHOLE


ADMIN = Caller("admin")


class Slots:
    """Things in progress. Neither one `search` key nor the visitors can take more than half."""

    def __init__(self, what: str, most: int, most_for_a_visitor: int = 0) -> None:
        self._what = what
        self._most_in_all = {"admin": most, "search": most, "visitor": most // 2}
        self._most_for_one = {"admin": math.inf, "search": most // 2, "visitor": most_for_a_visitor}
        self._by_account: Counter[str] = Counter()
        self._taken = 0

    def taken(self) -> int:
        return self._taken

    def check(self, caller: Caller, amount: int = 1) -> None:
        """Raise unless there is room."""
        if self._by_account[caller.account] + amount > self._most_for_one[caller.role]:
            raise RateError(f"You have too many {self._what} open; try again shortly.")
        if self._taken + amount > self._most_in_all[caller.role]:
            raise BusyError(f"The server has too many {self._what} open; try again shortly.")

    def take(self, caller: Caller, amount: int = 1) -> None:
        self.check(caller, amount)
        self._taken += amount
        self._by_account[caller.account] += amount

    def give_back(self, caller: Caller, amount: int = 1) -> None:
        self._taken -= amount
        self._by_account[caller.account] -= amount
        if not self._by_account[caller.account]:
            del self._by_account[caller.account]

    @contextmanager
    def holding(self, caller: Caller) -> Iterator[None]:
        self.take(caller)
        try:
            yield
        finally:
            self.give_back(caller)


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

    @contextmanager
    def timing(self, caller: Caller) -> Iterator[None]:
        """Charge a visitor for slow work, since a small file can hold a huge photo."""
        started = self._clock()
        try:
            yield
        finally:
            if caller.account in self._full_at:
                searches = (self._clock() - started) // limits.SECONDS_IN_A_SEARCH
                self._full_at[caller.account] += searches / limits.VISITOR_SEARCHES_A_SECOND
