"""The time that work takes, and the CPU that it costs here and in the processes started here."""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from benchmarks.served import children_cpu_seconds


@dataclass(frozen=True)
class Spent:
    seconds: float = 0.0
    cpu: float = 0.0

    def __add__(self, other: Spent) -> Spent:
        return Spent(self.seconds + other.seconds, self.cpu + other.cpu)

    def __truediv__(self, count: int) -> Spent:
        return Spent(self.seconds / count, self.cpu / count)

    def __str__(self) -> str:
        return f"{1000 * self.seconds:.1f}"

    def times(self, other: Spent) -> str:
        """The ratio of the times, and that of the CPU, which a busy machine changes less."""
        return f"**{self.seconds / other.seconds:.1f}** ({self.cpu / other.cpu:.1f})"


class Stopwatch:
    def __init__(self) -> None:
        self._total, self._count = Spent(), 0

    @property
    def mean(self) -> Spent:
        return self._total / self._count

    def time[T, R](self, work: Callable[[T], R], items: Sequence[T]) -> list[R]:
        others = _others_cpu()
        started, cpu_started = time.perf_counter(), time.process_time()
        results = [work(item) for item in items]
        self._total += Spent(time.perf_counter() - started, time.process_time() - cpu_started)
        self._total += Spent(cpu=_others_cpu() - others)
        self._count += len(items)
        return results


def _others_cpu() -> float:
    ended = os.times()
    return children_cpu_seconds() + ended.children_user + ended.children_system
