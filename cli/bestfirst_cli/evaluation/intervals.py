"""Counted shares, and how far to trust them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from scipy.special import betaincinv

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Share:
    count: int
    total: int

    @classmethod
    def of(cls, successes: Iterable[object]) -> Self:
        flags = [bool(success) for success in successes]
        return cls(sum(flags), len(flags))

    @property
    def value(self) -> float:
        return self.count / max(self.total, 1)

    @property
    def interval(self) -> tuple[float, float]:
        """Clopper and Pearson's exact interval, which holds for counts near zero too."""
        tail, failures = (1 - CONFIDENCE) / 2, self.total - self.count
        low = betaincinv(self.count, failures + 1, tail) if self.count else 0
        high = betaincinv(self.count + 1, failures, 1 - tail) if failures else 1
        return float(low), float(high)

    def __str__(self) -> str:
        low, high = self.interval
        return f"{self.count}/{self.total} = {self.value:.1%} ({100 * low:.1f}–{100 * high:.1f})"
