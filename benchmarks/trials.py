"""Queries paired with catalogs held in memory."""

import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import numpy as np

from benchmarks import photo_sets
from benchmarks.photo_sets import SETS, Query
from bestfirst_cli.evaluation.memory_catalog import Indexed
from bestfirst_proto.features import Received
from bestfirst_proto.packing import pack, unpack

T = TypeVar("T")

CatalogKind = int | str
"""A number of objects, or one of WHOLE_CATALOGS."""
WHOLE_CATALOGS = ("set", "set + distractors")
CATALOGS: tuple[CatalogKind, ...] = (1, 2, 10, *WHOLE_CATALOGS)


@dataclass(frozen=True)
class Trial:
    query: Query
    photo_set: str
    kind: CatalogKind
    present: bool
    """Whether the query's object is in the catalog."""

    def catalog(self) -> Indexed:
        answers = self.query.answers
        if isinstance(self.kind, str):
            whole = whole_catalog(self.photo_set, self.kind)
            return whole if self.present else whole.without(answers)
        models = photo_sets.models(self.photo_set)
        own = [self.query.name.rsplit("/", 1)[0]] if self.present else []
        names = (own + self._look_alikes())[: self.kind]
        return Indexed.of({name: models[name] for name in names})

    def _look_alikes(self) -> list[str]:
        """The set's other objects, most like the query first: the hardest company it can have."""
        whole = whole_catalog(self.photo_set, "set").without(self.query.answers)
        pairs = whole.index.nearest(received(self.query, 120), 8).pairs
        farthest = pairs["distance"][np.searchsorted(pairs["feature"], pairs["feature"] + 1) - 1]
        nearness = (1 - pairs["distance"] / (farthest + 1)) ** 2
        votes = np.bincount(pairs["object"], nearness, len(whole.names))
        names = [whole.names[key] for key in np.argsort(-votes, kind="stable")]
        return [name for name in names if name not in self.query.answers]


def received(query: Query, count: int | None = None) -> Received:
    """The query's first features as a server gets them."""
    return unpack(pack(query.features[:count], "compact"), "compact")


@cache
def whole_catalog(photo_set: str, kind: str) -> Indexed:
    extra = photo_sets.models("distractors") if kind == WHOLE_CATALOGS[1] else {}
    return Indexed.of(photo_sets.models(photo_set) | extra)


def labelled_trials(
    kind: CatalogKind, *, present: bool, sets: Sequence[str] = SETS
) -> Iterator[Trial]:
    for name in sets:
        for query in photo_sets.queries(name):
            yield Trial(query, name, kind, present)


def stranger_trials(kind: CatalogKind) -> Iterator[Trial]:
    """Each stranger meets one set, so the trials are independent. Half meet the houses."""
    hosts = ("vyronas", "stockholm", "vyronas", "covers", "vyronas", "ukbench")
    for number, query in enumerate(photo_sets.queries("strangers")):
        yield Trial(query, hosts[number // 2 % len(hosts)], kind, present=False)


def on_all_cores(function: Callable[[Trial], T], trials: Sequence[Trial]) -> list[T]:
    """`function` of each trial. The workers are forked, so they share the catalogs."""
    for trial in trials:
        whole_catalog(trial.photo_set, trial.kind if isinstance(trial.kind, str) else "set")
    _job[:] = function, trials
    first = _work(0)  # compiles once, before the fork
    with multiprocessing.get_context("fork").Pool() as pool:
        return [first, *pool.map(_work, range(1, len(trials)), chunksize=16)]


_job: list[Any] = []


def _work(number: int) -> Any:
    function, trials = _job
    return function(trials[number])
