"""Recall against datarate for two-photo queries: Wu, Li and Flierl's comparison, and `auto`."""

import math
from collections.abc import Sequence
from functools import cache
from statistics import median
from typing import Any
from unittest.mock import patch

from benchmarks.pair_sets import PAIR_SETS, Pair, first_photos, pair_models, pairs
from benchmarks.served import print_table
from bestfirst_cli.evaluation.memory_catalog import Indexed
from bestfirst_common.methods.wu_li_flierl import Training, embedded
from bestfirst_common.pipeline import METHODS

BUDGETS = (512, 1024, 3000, 6000, 12200)
COMPARED = ("visual", "rerank3d", "embedded", "auto")
READINGS = {
    **{f"T = {length}": Training(length=length) for length in (8, 16, 32, 64, 128)},
    "C = 0.03": Training(precision=0.03),
    "J = 8": Training(least_matches=8),
    "no gate": Training(length=2048, least_matches=0, precision=math.inf),
}
READING_BUDGETS = (("compact", 1024), ("sift", 3000), ("sift", 12200))


@cache
def catalog(name: str) -> Indexed:
    return Indexed.of(pair_models(name))


def has_3d(pair: Pair) -> bool:
    return math.isfinite(pair.features.positions[0, 0])


def hits(name: str, queries: Sequence[Pair], method: str, **options: Any) -> list[bool]:
    """Whether each query's object ranks first. A method that refuses a query misses it."""
    return [
        (has_3d(pair) or not METHODS[method].needs_3d)
        and pair.is_right(
            catalog(name).search(pair.ready(), method=method, early_stop=False, **options).first
        )
        for pair in queries
    ]


def share(flags: Sequence[bool]) -> str:
    return f"{sum(flags) / len(flags):.3f}"


def compare_methods(name: str) -> None:
    placed = [has_3d(pair) for pair in pairs(name)]
    rows = []
    for encoding in ("compact", "sift"):
        for method in COMPARED:
            cells = []
            for budget in BUDGETS:
                flags = hits(name, pairs(name), method, encoding=encoding, max_bytes=budget)
                with_3d = [flag for flag, kept in zip(flags, placed, strict=True) if kept]
                cells.append(f"{share(flags)} ({share(with_3d)})")
            rows.append([f"`{method}`, `{encoding}`", *cells])
    alone = first_photos(name)
    cells = [share(hits(name, alone, "auto", max_bytes=budget)) for budget in BUDGETS]
    rows.insert(len(COMPARED), ["`auto`, `compact`, first photo alone", *cells])
    title = f"{name}: all {len(placed)} pairs (the {sum(placed)} with 3D)"
    print_table([title, *(f"{budget} B" for budget in BUDGETS)], rows)


def compare_readings() -> None:
    columns = [(name, *budget) for name in PAIR_SETS for budget in READING_BUDGETS]
    placed = {name: [pair for pair in pairs(name) if has_3d(pair)] for name in PAIR_SETS}
    rows = []
    for label, training in READINGS.items():
        with patch.dict(METHODS, embedded=embedded(training)):
            cells = [
                share(hits(name, placed[name], "embedded", encoding=encoding, max_bytes=budget))
                for name, encoding, budget in columns
            ]
        rows.append([label, *cells])
    print_table(["`embedded`, pairs with 3D", *(f"{n}, `{e}`, {b} B" for n, e, b in columns)], rows)


def verdicts() -> None:
    rows = []
    for name in PAIR_SETS:
        found = [(pair, catalog(name).search(pair.ready())) for pair in pairs(name)]
        right = sum(pair.is_right(outcome.answer) for pair, outcome in found)
        wrong = sum(outcome.answer is not None for _, outcome in found) - right
        accepted = 0
        for pair in pairs(name):
            others = catalog(name).without(list(filter(pair.is_right, catalog(name).names)))
            accepted += others.search(pair.ready()).answer is not None
        sent = round(median(outcome.bytes_sent for _, outcome in found))
        rows.append([name, len(found), right, wrong, sent, accepted])
    header = ["`auto`, early stop", "Pairs", "Right", "Wrong", "Median bytes"]
    print_table([*header, "Matched with their object taken out"], rows)


def main() -> None:
    for name in PAIR_SETS:
        compare_methods(name)
    compare_readings()
    verdicts()


if __name__ == "__main__":
    main()
