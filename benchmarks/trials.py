"""Queries paired with catalogs held in memory."""

import multiprocessing
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import cycle
from typing import Any

import cv2
import numpy as np

from benchmarks import photo_sets
from benchmarks.drawn_sets import KINDS
from benchmarks.photo_sets import LARGE_SETS, REAL_SETS, Query
from bestfirst_cli.evaluation.memory_catalog import Indexed, StoredObject
from bestfirst_proto.features import Received
from bestfirst_proto.packing import pack, unpack

HALF, ONE_VIEW, WHOLE = "half", "half, one view each", "whole set"
DISTRACTORS, LARGE = "with distractors", "among 17,000"
CatalogKind = int | str
"""One of those, or a number of objects: the query's own, and those most like it."""


@dataclass(frozen=True)
class Trial:
    query: Query
    photo_set: str
    kind: CatalogKind
    present: bool
    """Whether the query's object is in the catalog."""
    group: str
    """What its figures are counted under."""
    for_training: bool = False
    """Then the catalog has no object of the other half."""

    def catalog(self) -> Indexed:
        source, answers = self.source(), self.query.answers
        if isinstance(self.kind, str):
            return source if self.present else source.without(answers.intersection(source.names))
        models = photo_sets.models(self.photo_set)
        names = ([self._own] * self.present + self._look_alikes(source))[: self.kind]
        return Indexed.of({name: models[name] for name in names})

    def source(self) -> Indexed:
        """The catalog that this one is cut from, which many trials share."""
        if self.kind == LARGE:
            return _large_catalog(self.for_training)
        if self.kind not in (HALF, ONE_VIEW):
            kind = self.kind if isinstance(self.kind, str) else WHOLE
            return _catalog(self.photo_set, kind, self.for_training, None)
        is_second = self._own in _alternate(self.photo_set, 1)
        return _catalog(self.photo_set, self.kind, self.for_training, is_second == self.present)

    @property
    def _own(self) -> str:
        return self.query.name.rpartition("/")[0]

    def _look_alikes(self, source: Indexed) -> list[str]:
        """The set's other objects, most like the query first: the hardest company it can have."""
        others = source.without(self.query.answers.intersection(source.names))
        pairs = others.index.nearest(received(self.query, 120), 8).pairs
        farthest = pairs["distance"][np.searchsorted(pairs["feature"], pairs["feature"] + 1) - 1]
        nearness = (1 - pairs["distance"] / (farthest + 1)) ** 2
        votes = np.bincount(pairs["object"], nearness, len(others.names))
        names = [others.names[key] for key in np.argsort(-votes, kind="stable")]
        return [name for name in names if name not in self.query.answers]


def trials_of(
    photo_set: str,
    kind: CatalogKind,
    *,
    tuning: bool,
    queries: Iterable[Query] | None = None,
    group: str | None = None,
) -> list[Trial]:
    """Each query of one half: with its object in the catalog, if it has one, and without."""
    return [
        Trial(query, photo_set, kind, present, group or photo_set, tuning)
        for query in (photo_sets.queries(photo_set) if queries is None else queries)
        for present in (True, False)[not query.answers :]
        if query.tuning == tuning
    ]


def stranger_trials(kind: CatalogKind, *, tuning: bool) -> list[Trial]:
    """Each stranger meets one set, so the trials are independent. A third meet the houses."""
    strangers = [query for query in photo_sets.queries("strangers") if query.tuning == tuning]
    hosts = cycle((*REAL_SETS, "vyronas", "vyronas", "vyronas", "stockholm"))
    return [Trial(query, next(hosts), kind, False, "strangers", tuning) for query in strangers]


def received(query: Query, count: int | None = None) -> Received:
    """The query's first features as a server gets them."""
    return unpack(pack(query.features[:count], "compact"), "compact")


def on_all_cores[T](function: Callable[[Trial], T], trials: Sequence[Trial]) -> list[T]:
    """`function` of each trial. The workers are forked, so they share the catalogs."""
    for trial in trials:
        trial.source()
    cv2.setNumThreads(1)
    _job[:] = function, trials
    first = _work(0)  # compiles once, before the fork
    with multiprocessing.get_context("fork").Pool() as pool:
        return [first, *pool.map(_work, range(1, len(trials)), chunksize=16)]


_job: list[Any] = []


def _work(number: int) -> Any:
    function, trials = _job
    return function(trials[number])


@cache
def _catalog(photo_set: str, kind: str, for_training: bool, parity: int | None) -> Indexed:
    models = _allowed(photo_set, for_training, 1 if kind == ONE_VIEW else None)
    if parity is not None:
        models = {name: models[name] for name in models if name in _alternate(photo_set, parity)}
    return Indexed.of(
        models | (_allowed("distractors", for_training) if kind == DISTRACTORS else {})
    )


@cache
def _large_catalog(for_training: bool) -> Indexed:
    models = {}
    for name in (*REAL_SETS, "distractors"):
        models |= _allowed(name, for_training)
    for name in LARGE_SETS:
        models |= photo_sets.models(name)
    return Indexed.of(models)


def _allowed(
    name: str, for_training: bool, most_views: int | None = None
) -> dict[str, StoredObject]:
    models, tuning = photo_sets.models(name, most_views), photo_sets.tuning_objects(name)
    if not for_training and name not in KINDS:
        return models
    return {own: model for own, model in models.items() if (own in tuning) == for_training}


@cache
def _alternate(photo_set: str, parity: int) -> frozenset[str]:
    """Every second object of each half."""
    names, tuning = photo_sets.models(photo_set), photo_sets.tuning_objects(photo_set)
    halves = ([name for name in names if (name in tuning) == half] for half in (True, False))
    return frozenset(name for half in halves for name in half[parity::2])
