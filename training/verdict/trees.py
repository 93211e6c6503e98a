"""Boosted trees on the streams' rows, and the bars that are set on whole streams."""

import math
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import lightgbm
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from scipy.special import expit

from benchmarks.drawn_sets import KINDS
from benchmarks.photo_sets import REAL_SETS
from benchmarks.trials import HALF, Trial
from bestfirst_common.scoring.model import DIRECTIONS, certain_for
from bestfirst_common.scoring.verdict import PATIENCE
from bestfirst_proto.arrays import Floats, Ints, Mask, Records
from bestfirst_proto.limits import CHECKPOINTS

ROUNDS = 300
SETTINGS = {
    "objective": "binary",
    "learning_rate": 0.06,
    "max_depth": 5,
    "num_leaves": 24,
    "min_data_in_leaf": 150,
    "lambda_l2": 20,
    "feature_fraction": 0.5,  # so that no one predictor is relied on
    "max_bin": 63,
    "deterministic": True,
    "force_row_wise": True,
    "num_threads": 1,
    "seed": 0,
    "verbose": -1,
}
FOLDS = 4
DRAWN_WEIGHT = 0.6
PARTLY_ALIKE, PARTLY_ALIKE_WEIGHT = ("frames", "labels", "packs"), 0.3
"""These kinds' wrong candidates differ in one place, as real photos with glare do. Half of their
queries are of a missing look-alike, which few real catalogs suffer, so those count for less."""
BLIND_WEIGHT = 0.2
"""They count for less again to a judge without pixels. Features cannot tell most of them, and they
would cost such a client its answers on ordinary catalogs."""
FALSE_ACCEPTS = 0.0125
"""The threshold lets this share of absent objects through, as a mean over the real sets. On other
objects, over twice as many get through. At 0.01, four more known objects in 100 go unnamed."""
GIVEN_UP = 0.003
"""The share of right verdicts that ending a hopeless query may lose, at each of these:"""
HOPELESS_AT = CHECKPOINTS[4:6]


@dataclass(frozen=True)
class Table:
    """The rows of many streams. A trial has one with pixels, and one without."""

    trials: Sequence[Trial]
    rows: Records
    trial_of: Ints
    has_pixels: Mask
    """For each row: whether its stream may ask for pixels."""

    @classmethod
    def of(cls, trials: Sequence[Trial], streams: Sequence[Sequence[Records]]) -> Self:
        """Each trial's stream without pixels, and perhaps the one with."""
        sizes = [(t, p, len(rows)) for t, both in enumerate(streams) for p, rows in enumerate(both)]
        trial_of, has_pixels, counts = np.array(sizes).T
        rows = np.concatenate([rows for both in streams for rows in both])
        return cls(trials, rows, np.repeat(trial_of, counts), np.repeat(has_pixels, counts) > 0)

    @cached_property
    def matrix(self) -> Floats:
        return structured_to_unstructured(self.rows["predictors"])

    @cached_property
    def is_final(self) -> Mask:
        """For each row: whether the judge would neither wait for features nor look closer."""
        counts, last = self.rows["predictors"]["features"], np.zeros(len(self.trials))
        np.maximum.at(last, self.trial_of, counts)
        return (counts >= np.minimum(last[self.trial_of], PATIENCE)) & ~self.rows["has_close_up"]

    def part(self, is_kept: Mask) -> Self:
        columns = (self.rows, self.trial_of, self.has_pixels)
        return type(self)(self.trials, *(column[is_kept] for column in columns))

    def weights(self) -> Floats:
        """A trial counts for more in a small group, and a row at an early checkpoint."""
        sizes = Counter(trial.group for trial in self.trials)
        of_trials = np.array([math.sqrt(1000 / sizes[trial.group]) for trial in self.trials])
        features = np.maximum(self.rows["predictors"]["features"], CHECKPOINTS[0])
        weights = of_trials[self.trial_of] * (CHECKPOINTS[0] / features) ** 0.25
        weights[self.where([trial.group in KINDS for trial in self.trials])] *= DRAWN_WEIGHT
        is_alike = self.where([trial.group in PARTLY_ALIKE for trial in self.trials])
        is_alike &= ~self.rows["is_right"]
        weights[is_alike] *= PARTLY_ALIKE_WEIGHT
        weights[is_alike & ~self.has_pixels & (self.rows["step"] >= 0)] *= BLIND_WEIGHT
        return np.asarray(weights)

    def where(self, is_wanted: Sequence[bool]) -> Mask:
        return np.array(is_wanted)[self.trial_of]


def boost(table: Table, is_used: Mask) -> lightgbm.Booster:
    is_used = is_used & ~table.rows["is_edition"]
    values = table.matrix[is_used]
    labels, weights = table.rows["is_right"][is_used], table.weights()[is_used]
    settings = SETTINGS | {"monotone_constraints": list(DIRECTIONS.values())}
    return lightgbm.train(settings, lightgbm.Dataset(values, labels, weight=weights), ROUNDS)


def folds_of(table: Table) -> Ints:
    """For each row. The queries of one object, or of one drawn family, share a fold."""
    names = (trial.query.name.split("/") for trial in table.trials)
    owners = ("/".join(parts[: 3 if parts[0] in KINDS else 2]) for parts in names)
    return np.array([zlib.crc32(owner.encode()) % FOLDS for owner in owners])[table.trial_of]


def cross_validated(table: Table) -> Floats:
    """Each row's confidence, from trees that saw nothing of its fold."""
    folds, confidences = folds_of(table), np.empty(len(table.rows))
    for fold in range(FOLDS):
        trees = boost(table, folds != fold)
        confidences[folds == fold] = trees.predict(table.matrix[folds == fold], num_threads=1)
    return confidences


def log_loss(table: Table, confidences: Floats) -> float:
    likelihoods = np.where(table.rows["is_right"], confidences, 1 - confidences)
    is_counted = ~table.rows["is_edition"]
    return float(np.average(-np.log(likelihoods), weights=table.weights() * is_counted))


def accepted_rows(table: Table, confidences: Floats, threshold: float, pixels: bool = True) -> Ints:
    """For each trial, the most confident row of the first step that reaches `threshold`, or -1."""
    steps = table.rows["step"]
    bars = np.where(table.is_final, threshold, certain_for(threshold))
    rows = np.flatnonzero((confidences >= bars) & (steps >= 0) & (table.has_pixels == pixels))
    rows = rows[np.lexsort((-confidences[rows], steps[rows], table.trial_of[rows]))]
    trials, firsts = np.unique(table.trial_of[rows], return_index=True)
    accepted = np.full(len(table.trials), -1)
    accepted[trials] = rows[firsts]
    return accepted


def rates(table: Table, accepted: Ints, is_counted: Sequence[bool]) -> tuple[float, float, float]:
    """The shares of known objects that are accepted rightly and wrongly, and of absent ones."""
    present = np.array([trial.present for trial in table.trials])
    is_right = (table.rows["is_right"] | table.rows["is_edition"])[accepted] & (accepted >= 0)
    is_wrong = ~is_right & (accepted >= 0)
    cases = (is_right, present), (is_wrong, present), (is_wrong, ~present)
    return tuple(
        flags[where & is_counted].sum() / max((where & is_counted).sum(), 1)
        for flags, where in cases
    )


def real_rates(table: Table, accepted: Ints) -> Floats:
    """`rates` with every second object left out, for each real set."""
    masks = ([t.group == name and t.kind == HALF for t in table.trials] for name in REAL_SETS)
    return np.array([rates(table, accepted, mask) for mask in masks])


def threshold_of(table: Table, confidences: Floats) -> float:
    """Every checkpoint is another chance to be wrong, so it is set on whole streams."""
    masks = [[t.group == name for t in table.trials] for name in REAL_SETS]
    for threshold in expit(np.arange(0, 6, 0.05)).round(4).tolist():
        accepted = accepted_rows(table, confidences, threshold)
        if np.mean([rates(table, accepted, mask)[2] for mask in masks]) <= FALSE_ACCEPTS:
            return float(threshold)
    raise ValueError("No threshold keeps the false accepts down.")


def hopeless_bars(table: Table, confidences: Floats, threshold: float) -> dict[int, float]:
    accepted, counts = (
        accepted_rows(table, confidences, threshold),
        table.rows["predictors"]["features"],
    )
    is_right = (accepted >= 0) & table.rows["is_right"][accepted]
    bars = {}
    for checkpoint in HOPELESS_AT:
        best, here = np.zeros(len(accepted)), (counts == checkpoint) & table.has_pixels
        np.maximum.at(best, table.trial_of[here], confidences[here])
        later = np.sort(best[is_right & (counts[accepted] > checkpoint)])
        affordable = int(GIVEN_UP * is_right.sum())
        bars[checkpoint] = (
            round(float(later[affordable]), 4) if affordable < len(later) else threshold
        )
    return bars


def stored(trees: lightgbm.Booster) -> list[Any]:
    """As `Model.of` reads them."""

    def node(tree: dict[str, Any]) -> Any:
        if "leaf_value" in tree:
            return round(tree["leaf_value"], 4)
        name, threshold = list(DIRECTIONS)[tree["split_feature"]], float(f"{tree['threshold']:.6g}")
        unknown_is_below = tree["default_left"] if tree["missing_type"] == "NaN" else threshold >= 0
        return [
            name,
            threshold,
            int(unknown_is_below),
            node(tree["left_child"]),
            node(tree["right_child"]),
        ]

    return [node(tree["tree_structure"]) for tree in trees.dump_model()["tree_info"]]
