"""Recall for the bytes, and the verdict's errors.

`python -m benchmarks.accuracy`, followed by `recall` or `verdict` for one part alone.
"""

import sys
from collections.abc import Sequence
from statistics import median

from benchmarks.photo_sets import SETS
from benchmarks.served import print_table, ready
from benchmarks.trials import (
    CATALOGS,
    WHOLE_CATALOGS,
    Trial,
    labelled_trials,
    on_all_cores,
    stranger_trials,
)
from bestfirst_cli.evaluation.figures import Share
from bestfirst_cli.evaluation.memory_catalog import SearchResult

BUDGETS = (512, 1024, 2048, 4096)
HALVES = {"tuning half": True, "other half": False}


def recall() -> None:
    def firsts(trial: Trial) -> list[bool]:
        catalog, features = trial.catalog(), ready(trial.query)
        found = (catalog.search(features, max_bytes=b, early_stop=False) for b in BUDGETS)
        return [outcome.first in trial.query.answers for outcome in found]

    rows = []
    for kind in WHOLE_CATALOGS:
        trials = list(labelled_trials(kind, present=True))
        for budget, *right in zip(BUDGETS, *on_all_cores(firsts, trials), strict=True):
            rows.append([kind, budget, *_shares(trials, right)])
    print_table(["Catalog", "Bytes", *SETS, *HALVES], rows)


def verdict() -> None:
    present, absent = [], []
    for kind in CATALOGS:
        trials = list(labelled_trials(kind, present=True))
        outcomes = on_all_cores(_search, trials)
        both = list(zip(trials, outcomes, strict=True))
        right = [outcome.answer in trial.query.answers for trial, outcome in both]
        wrong = [outcome.answer not in (None, *trial.query.answers) for trial, outcome in both]
        sizes = [median(o.bytes_sent for t, o in both if t.photo_set == name) for name in SETS]
        sized = " / ".join(f"{size:.0f}" for size in sizes)
        present.append([kind, *_shares(trials, right), *_counts(trials, wrong), sized])
    print_table(
        ["Catalog", *SETS, *HALVES, *(f"Wrong, {half}" for half in HALVES), "Median bytes"], present
    )
    for kind in CATALOGS:
        cases = {
            "strangers": stranger_trials(kind),
            "look-alikes": labelled_trials(kind, present=False),
            "shared mark": labelled_trials(kind, present=False, sets=["branded"]),
        }
        if kind == WHOLE_CATALOGS[1]:
            del cases["shared mark"]  # the marks are drawn on distractors, which would match
        for case, its_trials in cases.items():
            trials = list(its_trials)
            accepted = [outcome.answer is not None for outcome in on_all_cores(_search, trials)]
            absent.append([case, kind, *_counts(trials, accepted)])
    absent.sort(key=lambda row: str(row[0]))
    print_table(["Not in the catalog", "Catalog", *(f"`match`, {half}" for half in HALVES)], absent)


def _search(trial: Trial) -> SearchResult:
    return trial.catalog().search(ready(trial.query))


def _shares(trials: Sequence[Trial], flags: Sequence[bool]) -> list[str]:
    """For each set, then for each half of them all."""
    both = list(zip(trials, flags, strict=True))
    groups = [[flag for trial, flag in both if trial.photo_set == name] for name in SETS]
    groups += [[flag for t, flag in both if t.query.tuning == half] for half in HALVES.values()]
    return [f"{sum(group) / len(group):.3f}" for group in groups]


def _counts(trials: Sequence[Trial], flags: Sequence[bool]) -> list[str]:
    """For each half: the count, and its exact 95% interval in per cent."""
    cells = []
    for half in HALVES.values():
        group = [flag for t, flag in zip(trials, flags, strict=True) if t.query.tuning == half]
        cells.append(str(Share.of(group)))
    return cells


def main() -> None:
    for table in (recall, verdict):
        if sys.argv[1:] in ([], [table.__name__]):
            table()


if __name__ == "__main__":
    main()
