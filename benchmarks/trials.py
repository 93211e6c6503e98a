"""Queries paired with catalogs held in memory, and searched through the product's own stages."""

import multiprocessing
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self, TypeVar, Unpack, cast

import numpy as np

from benchmarks import photo_sets
from benchmarks.photo_sets import SETS, Query
from bestfirst import query as client
from bestfirst.query_features import QueryFeatures
from bestfirst_common.index.tree_index import TreeIndex
from bestfirst_common.scoring.standing import Standing
from bestfirst_common.stages import Geometry, Quantizer, Scorer
from bestfirst_common.vision.object_model import ObjectModel
from bestfirst_proto.requests import Open, parse

T = TypeVar("T")

CatalogKind = int | str
"""A number of objects, or one of WHOLE_CATALOGS."""
WHOLE_CATALOGS = ("set", "set + distractors")
CATALOGS: tuple[CatalogKind, ...] = (1, 2, 10, *WHOLE_CATALOGS)


@dataclass(frozen=True)
class Indexed:
    """A catalog in memory. An object's key is its place in `names`."""

    names: list[str]
    index: TreeIndex

    @classmethod
    def of(cls, models: Mapping[str, ObjectModel]) -> Self:
        entries = [(key, model, ()) for key, model in enumerate(models.values())]
        return cls(list(models), TreeIndex.of(entries))

    def without(self, names: Collection[str]) -> Self:
        keys = np.array([self.names.index(name) for name in names], np.int64)
        files = tuple(file.without(keys) for file in self.index.files)
        return replace(self, index=replace(self.index, files=files))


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
        others = [name for name in models if name not in answers]
        np.random.default_rng(zlib.crc32(self.query.name.encode())).shuffle(others)
        own = [self.query.name.rsplit("/", 1)[0]] if self.present else []
        return Indexed.of({name: models[name] for name in (own + others)[: self.kind]})


@dataclass(frozen=True)
class Outcome:
    standing: Standing
    first: str | None
    """The object that ranks first."""
    answer: str | None
    """The object of a `match`."""
    bytes_sent: int


@cache
def whole_catalog(photo_set: str, kind: str) -> Indexed:
    extra = photo_sets.models("distractors") if kind == WHOLE_CATALOGS[1] else {}
    return Indexed.of(photo_sets.models(photo_set) | extra)


def labelled_trials(kind: CatalogKind, *, present: bool) -> Iterator[Trial]:
    for name in SETS:
        for query in photo_sets.queries(name):
            yield Trial(query, name, kind, present)


def stranger_trials(kind: CatalogKind) -> Iterator[Trial]:
    """Each stranger meets one set, so the trials are independent. Half meet the houses."""
    hosts = ("vyronas", "stockholm", "vyronas", "covers", "vyronas", "ukbench")
    for number, query in enumerate(photo_sets.queries("strangers")):
        yield Trial(query, hosts[number // 2 % len(hosts)], kind, present=False)


def search(catalog: Indexed, query: Query, **options: Unpack[client.SearchOptions]) -> Outcome:
    """What `Catalog.search` would find, without the database."""
    sender = client.Query(QueryFeatures([query.size], [query.features]), **options)
    stated = cast(Open, parse(sender.next_frame())).options()
    quantizer, geometry, scorer = Quantizer(catalog.index, stated), Geometry(stated), Scorer(stated)
    while (scored := scorer(geometry(quantizer(sender.last_batch)))).verdict == "searching":
        sender.next_frame()
    standing = scored.standing
    return Outcome(
        standing,
        catalog.names[standing.objects[0]] if standing.objects else None,
        catalog.names[standing.sightings[0].object] if standing.sightings else None,
        sender.progress()["bytes_sent"],
    )


def on_all_cores(function: Callable[[Trial], T], trials: Sequence[Trial]) -> list[T]:
    """`function` of each trial. The workers are forked, so they share the catalogs."""
    for trial in trials:
        if isinstance(trial.kind, str):
            whole_catalog(trial.photo_set, trial.kind)
        photo_sets.models(trial.photo_set)
    _job[:] = function, trials
    first = _work(0)  # compiles once, before the fork
    with multiprocessing.get_context("fork").Pool() as pool:
        return [first, *pool.map(_work, range(1, len(trials)), chunksize=16)]


_job: list[Any] = []


def _work(number: int) -> Any:
    function, trials = _job
    return function(trials[number])
