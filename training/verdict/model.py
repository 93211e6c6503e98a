"""python -m training.verdict.model [--report]: learn model.json under the shipped calibration."""

import argparse
import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from benchmarks.photo_sets import REAL_SETS
from benchmarks.served import print_table
from benchmarks.trials import Trial, on_all_cores
from bestfirst_common.geometry.evidence import Evidence
from bestfirst_common.scoring.model import DIRECTIONS, MODEL_FILE, Model
from bestfirst_proto.arrays import Floats, Records
from training.verdict import trees
from training.verdict.streams import evidence_of, rows_of
from training.verdict.trees import Table
from training.verdict.tuning_half import training_trials

_NEVER = 1.001
FIGURES = ("Right", "Wrong", "Absent accepted")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--report", action="store_true", help="also leave out each set and input")
    is_reported = parser.parse_args().report
    table = table_of(training_trials())
    confidences = trees.cross_validated(table)
    write(table, confidences)
    if is_reported:
        report_unseen_sets(table, confidences)
        report_inputs(table)


def table_of(trials: Sequence[Trial]) -> Table:
    """Which candidates get a look depends on the model, so a first one is learned without any."""
    never_looks = _unbounded([-math.inf])

    def screened(trial: Trial) -> tuple[list[Evidence], Records]:
        evidence = evidence_of(trial, catalog := trial.catalog())
        return evidence, rows_of(trial, catalog, evidence, never_looks, pixels=False)

    found = on_all_cores(screened, trials)
    evidence = {id(trial): its for trial, (its, _) in zip(trials, found, strict=True)}
    table = Table.of(trials, [[rows] for _, rows in found])
    first = _unbounded(trees.stored(trees.boost(table, np.ones(len(table.rows), np.bool_))))

    def streams(trial: Trial) -> list[Records]:
        catalog = trial.catalog()
        return [
            rows_of(trial, catalog, evidence[id(trial)], first, pixels=p) for p in (False, True)
        ]

    return Table.of(trials, on_all_cores(streams, trials))


def write(table: Table, confidences: Floats) -> None:
    """The bars are set on `confidences`, which come from trees that never saw their rows."""
    threshold = trees.threshold_of(table, confidences)
    stored = {
        "threshold": threshold,
        "hopeless": trees.hopeless_bars(table, confidences, threshold),
        "trees": trees.stored(trees.boost(table, np.ones(len(table.rows), np.bool_))),
    }
    MODEL_FILE.write_text(json.dumps(stored, separators=(",", ":")) + "\n")
    print(f"Wrote {MODEL_FILE}, with the threshold {threshold}", flush=True)


def report_unseen_sets(table: Table, confidences: Floats) -> None:
    threshold = trees.threshold_of(table, confidences)
    seen = trees.real_rates(table, trees.accepted_rows(table, confidences, threshold))
    rows = []
    for number, name in enumerate(REAL_SETS):
        is_own = table.where([trial.photo_set == name for trial in table.trials])
        unseen = np.zeros(len(is_own))
        unseen[is_own] = trees.boost(table, ~is_own).predict(table.matrix[is_own], num_threads=1)
        rates = trees.real_rates(table, trees.accepted_rows(table, unseen, threshold))[number]
        rows.append([name, *(f"{rate:.3f}" for rate in (*seen[number], *rates))])
    print_table(["Set", *FIGURES, *(f"{name}, set unseen" for name in FIGURES)], rows)


def report_inputs(table: Table) -> None:
    """An input's worth is how much the loss on unseen objects rises when it is shuffled."""
    is_held_out = trees.folds_of(table) == 0
    boosted, held_out = trees.boost(table, ~is_held_out), table.part(is_held_out)
    random, rises = np.random.default_rng(0), {}

    def loss(values: Floats) -> float:
        return trees.log_loss(held_out, np.asarray(boosted.predict(values, num_threads=1)))

    usual = loss(held_out.matrix)
    for column, name in enumerate(DIRECTIONS):
        values = held_out.matrix.copy()
        known = np.flatnonzero(np.isfinite(values[:, column]))
        values[known, column] = values[random.permutation(known), column]
        rises[name] = loss(values) / usual - 1
    ranked = sorted(rises, key=lambda name: -rises[name])
    print_table(["Input", "Rise in log loss"], [[name, f"{rises[name]:.1%}"] for name in ranked])


def _unbounded(stored_trees: list[Any]) -> Model:
    return Model.of({"trees": stored_trees, "threshold": _NEVER, "hopeless": {}})


if __name__ == "__main__":
    main()
