"""Recall for the bytes, and the verdict's errors, on objects that training never saw.

`python -m benchmarks.accuracy`, followed by `recall`, `verdict` or `sizes` for one part alone.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from statistics import mean, median

import numpy as np

from benchmarks import photo_sets
from benchmarks.drawn_sets import KINDS
from benchmarks.photo_sets import REAL_SETS, SETS
from benchmarks.served import print_table
from benchmarks.trials import (
    DISTRACTORS,
    HALF,
    LARGE,
    WHOLE,
    Trial,
    on_all_cores,
    stranger_trials,
    trials_of,
)
from bestfirst_cli.evaluation.memory_catalog import SearchResult

BUDGETS = (512, 1024, 2048, 4096)
CONFIDENCES = (0, 0.1, 0.5, 0.8, 0.95, 0.99, 1.01)
Searched = list[tuple[Trial, SearchResult]]
_COLUMNS = (
    "First",
    "Right",
    "Wrong",
    "Ambiguous",
    "Absent accepted",
    "Bytes, known",
    "Bytes, absent",
)


def recall() -> None:
    def firsts(trial: Trial) -> list[bool]:
        catalog, features = trial.catalog(), trial.query.ready()
        found = (catalog.search(features, max_bytes=b, early_stop=False) for b in BUDGETS)
        return [outcome.first in trial.query.answers for outcome in found]

    rows = []
    for kind in (WHOLE, DISTRACTORS):
        trials = [t for name in REAL_SETS for t in trials_of(name, kind, tuning=False) if t.present]
        right = np.array(on_all_cores(firsts, trials))
        groups = [*([name] for name in REAL_SETS), SETS]
        shares = np.array(
            [right[[t.group in names for t in trials]].mean(axis=0) for names in groups]
        )
        rows += [
            [kind, b, *(f"{s:.3f}" for s in row)] for b, row in zip(BUDGETS, shares.T, strict=True)
        ]
    print_table(["Catalog", "Bytes", *REAL_SETS, "First four, pooled"], rows)


def verdict() -> None:
    trials = [t for name in (*REAL_SETS, *KINDS) for t in trials_of(name, HALF, tuning=False)]
    trials += stranger_trials(HALF, tuning=False)
    for name in KINDS:
        trials += trials_of(name, 1, tuning=False, group=f"{name}, one in the catalog")
    for name in ("covers", "beers"):
        flipped = photo_sets.mirrored_queries(name)
        trials += trials_of(name, HALF, tuning=False, queries=flipped, group=f"{name}, mirrored")
    for pixels in (True, False):
        searched = _searched(trials, pixels=pixels)
        figures = _by_group(searched, lambda trial: trial.group)
        for label, names in (("Mean of the first four", SETS), ("Mean of the eight", REAL_SETS)):
            figures[label] = np.mean([figures[name] for name in names], axis=0).tolist()
        _print("Default options" if pixels else "`--no-pixels`", figures)
        _calibration([(trial, result) for trial, result in searched if trial.group in REAL_SETS])


def sizes() -> None:
    kinds = (1, 4, WHOLE, DISTRACTORS, LARGE)
    trials = [
        t for kind in kinds for name in REAL_SETS for t in trials_of(name, kind, tuning=False)
    ]
    trials += [trial for kind in kinds for trial in stranger_trials(kind, tuning=False)]
    figures = _by_group(_searched(trials, pixels=True), lambda trial: f"{trial.kind}/{trial.group}")
    means = {
        str(k): np.mean([figures[f"{k}/{name}"] for name in REAL_SETS], 0).tolist() for k in kinds
    }
    _print(
        "Catalog, mean of the eight",
        means | {f"{k}, strangers": figures[f"{k}/strangers"] for k in kinds},
    )


def _searched(trials: Sequence[Trial], *, pixels: bool) -> Searched:
    return list(zip(trials, on_all_cores(partial(_search, pixels=pixels), trials), strict=True))


def _search(trial: Trial, *, pixels: bool) -> SearchResult:
    return trial.catalog().search(trial.query.ready(), pixels=pixels)


def _by_group(searched: Searched, group_of: Callable[[Trial], str]) -> dict[str, list[float]]:
    groups = defaultdict(list)
    for trial, result in searched:
        groups[group_of(trial)].append((trial, result))
    return {group: _figures(its) for group, its in groups.items()}


def _figures(searched: Searched) -> list[float]:
    """Those of _COLUMNS."""
    known = [(trial.query.answers, result) for trial, result in searched if trial.present]
    absent = [result for trial, result in searched if not trial.present]
    return [
        _average(mean, (result.first in answers for answers, result in known)),
        _average(mean, (result.answer in answers for answers, result in known)),
        _average(mean, (result.answer not in (None, *answers) for answers, result in known)),
        _average(mean, (result.ranked.verdict == "ambiguous" for _, result in known)),
        _average(mean, (result.answer is not None for result in absent)),
        _average(median, (result.bytes_sent for _, result in known)),
        _average(median, (result.bytes_sent for result in absent)),
    ]


def _average(kind: Callable[[list[float]], float], values: Iterable[float]) -> float:
    return kind(listed) if (listed := list(values)) else np.nan


def _print(title: str, figures: dict[str, list[float]]) -> None:
    rows = (
        [name, *("" if np.isnan(v) else f"{v:.3f}" if v <= 1 else f"{v:,.0f}" for v in values)]
        for name, values in figures.items()
    )
    print_table([title, *_COLUMNS], rows)


def _calibration(searched: Searched) -> None:
    stated = np.array([result.ranked.confidence for _, result in searched])
    right = np.array([(r.answer or r.first) in trial.query.answers for trial, r in searched])
    rows = []
    for number, low in enumerate(CONFIDENCES[:-1]):
        if (here := np.digitize(stated, CONFIDENCES) == number + 1).any():
            rows.append(
                [low, here.sum(), f"{stated[here].mean():.3f}", f"{right[here].mean():.3f}"]
            )
    print_table(["Confidence from", "Results", "Mean confidence", "Right"], rows)


def main() -> None:
    for table in (recall, verdict, sizes):
        if sys.argv[1:] in ([], [table.__name__]):
            table()


if __name__ == "__main__":
    main()
