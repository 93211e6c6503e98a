"""The trials that coefficients may be fitted on: every second object, and every second stranger."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from benchmarks.small_targets import PASTED, off_centre_queries
from benchmarks.trials import (
    WHOLE_CATALOGS,
    Trial,
    labelled_trials,
    on_all_cores,
    received,
    stranger_trials,
)
from bestfirst_common.index.matches import Matches
from bestfirst_common.methods.auto import NEIGHBOURS
from bestfirst_proto.arrays import Ints

T = TypeVar("T")


def off_centre(*presences: bool) -> list[Trial]:
    """Objects that fill a tenth of the photo, so that usual framing is never a must."""
    return [
        Trial(query, name, kind, is_present)
        for name in PASTED
        for query in off_centre_queries(name)
        for kind in WHOLE_CATALOGS
        for is_present in presences
        if query.tuning
    ]


def branded() -> list[Trial]:
    return [
        trial
        for kind, is_present in ((1, False), ("set", False), ("set", True))
        for trial in labelled_trials(kind, present=is_present, sets=["branded"])
        if trial.query.tuning
    ]


def case_of(trial: Trial) -> str:
    if trial.photo_set == "branded":
        return "branded"
    return "look-alikes" if trial.query.answers else "strangers"


def present(kinds: Sequence[int | str]) -> list[Trial]:
    return [t for kind in kinds for t in labelled_trials(kind, present=True) if t.query.tuning]


def absent(kinds: Sequence[int | str]) -> list[Trial]:
    cases = (partial(labelled_trials, present=False), stranger_trials)
    return [t for kind in kinds for case in cases for t in case(kind) if t.query.tuning]


def matched(trial: Trial, count: int | None) -> tuple[Matches, list[int]]:
    """The matches of the query's first features, and the keys of its right objects."""
    catalog = trial.catalog()
    answers = [key for key, name in enumerate(catalog.names) if name in trial.query.answers]
    return catalog.index.nearest(received(trial.query, count), NEIGHBOURS), answers


def part_of(matches: Matches, rows: Ints) -> Matches:
    """As if the query had only those of `rows` that it has."""
    rows = rows[rows < len(matches.features)]
    renumbered = np.full(len(matches.features), -1)
    renumbered[rows] = np.arange(len(rows))
    pairs = matches.pairs.compress(renumbered[matches.pairs["feature"]] >= 0)
    pairs["feature"] = renumbered[pairs["feature"]]
    return replace(matches, features=matches.features[rows], pairs=pairs)


def gathered(function: Callable[[Trial], Iterator[T] | list[T]], trials: list[Trial]) -> list[T]:
    return [item for items in on_all_cores(lambda t: list(function(t)), trials) for item in items]
