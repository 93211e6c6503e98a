"""The one model behind every verdict: boosted trees from named evidence to a probability."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numba import njit

from bestfirst_common.geometry.evidence import Evidence
from bestfirst_common.geometry.primitives import adjugate, project
from bestfirst_proto.arrays import Floats, Ints, Mask, Records

MODEL_FILE = Path(__file__).with_name("model.json")

# Each predictor, and which way it may move the probability: up, down, or either (0).
FROM_FEATURES = {
    "features": 0,
    "objects": 0,  # in the catalog, up to SMALL_CATALOG
    "area": 0,  # that the object fills in the photo
    # As in a CANDIDATE.
    "llr": 1,
    "distinctness": 1,
    "residual": 0,
    "triangulated": 0,
    "inner": 1,
    "beyond_mark": 1,
    "agreeing": 1,
    "unexplained": -1,
    # Ratios to its rivals.
    "lead": 1,  # in llr, over the best
    "field_lead": 1,  # in llr, over the mean of the next FIELD
    "vote_lead": 1,
}
FROM_PIXELS = {
    # As in an Agreement.
    **dict.fromkeys(("likeness", "detail", "colour"), 1),
    **dict.fromkeys(("worst_cell", "differing", "colour_error"), -1),
    "colourfulness": 0,
    "differing_lead": 1,  # over the best rival that explains the same features
}
FROM_CLOSE_UP = {
    "close_ups": 0,  # how many
    "close_likeness": 1,
    "close_differing": -1,
}
DIRECTIONS = FROM_FEATURES | FROM_PIXELS | FROM_CLOSE_UP
PREDICTORS = np.dtype([(name, np.float64) for name in DIRECTIONS])
"""NaN is not known: all of FROM_PIXELS without a patch, and FROM_CLOSE_UP without a second."""

SMALL_CATALOG = 8
"""In a smaller one a lead says little. The model is not told larger sizes, since it would learn to
recognise each training set by its size."""
FIELD = 4
ANOTHER_OBJECT = 6.0
"""A candidate with this llr elsewhere in the photo is a further object in view, and no rival."""

EARLY_ODDS = 4.0
"""While more evidence can be had, a verdict needs this many times the threshold's odds, since each
look is another chance to be wrong. More costs bytes and time."""

_WIDTH = len(DIRECTIONS)
_NODE = np.dtype(
    [
        ("predictor", np.int32),  # -1 in a leaf
        ("value", np.float64),  # the threshold, or a leaf's log odds
        ("below", np.int32),
        ("above", np.int32),
        ("unknown", np.int32),
    ],
    align=True,
)


@dataclass(frozen=True)
class Model:
    """`python -m training.verdict` learns it."""

    nodes: Records
    roots: Ints
    threshold: float
    """The confidence that makes a verdict."""
    hopeless: dict[int, float]
    """For some checkpoints, the confidence below which more features are unlikely to help."""

    @classmethod
    def of(cls, stored: dict[str, Any]) -> Self:
        """A tree is a leaf's value, or [predictor, threshold, unknown is below, below, above]."""
        nodes: list[tuple[int, float, int, int, int]] = []
        columns = {name: column for column, name in enumerate(DIRECTIONS)}

        def add(tree: Any) -> int:
            if isinstance(tree, list):
                name, threshold, unknown_is_below, *children = tree
                below, above = map(add, children)
                nodes.append(
                    (columns[name], threshold, below, above, below if unknown_is_below else above)
                )
            else:
                nodes.append((-1, tree, 0, 0, 0))
            return len(nodes) - 1

        roots = np.array([add(tree) for tree in stored["trees"]], np.int64)
        hopeless = {int(count): bar for count, bar in stored["hopeless"].items()}
        return cls(np.array(nodes, _NODE), roots, stored["threshold"], hopeless)

    @classmethod
    def read(cls) -> Self:
        return cls.of(json.loads(MODEL_FILE.read_bytes()))

    @property
    def certain(self) -> float:
        return certain_for(self.threshold)

    def __call__(self, predictors: Records) -> Floats:
        """For each row of PREDICTORS, the probability that the photo shows that candidate."""
        return _predict(self.nodes, self.roots, predictors.view(np.float64))


def certain_for(threshold: float) -> float:
    """The confidence that makes a verdict before all the evidence is in."""
    return EARLY_ODDS * threshold / (1 + (EARLY_ODDS - 1) * threshold)


def predictors_of(evidence: Evidence, rows: Ints, exempt: Mask) -> Records:
    """The PREDICTORS of some candidates, without pixels. `exempt[n]` are no rivals of `rows[n]`."""
    counts = evidence.feature_count, min(evidence.object_count, SMALL_CATALOG)
    return _predictors(evidence.candidates, rows, exempt, *counts, evidence.unmirrored_llr)


@njit(cache=True, error_model="numpy")
def _predictors(
    candidates: Records,
    rows: Ints,
    exempt: Mask,
    feature_count: int,
    object_count: int,
    unmirrored_llr: float,
) -> Records:
    predictors = np.empty(len(rows), PREDICTORS)
    predictors.view(np.float64)[:] = np.nan
    for number, row in enumerate(rows):
        one, own = candidates[row], predictors[number]
        own["features"], own["objects"] = feature_count, object_count
        own["area"], own["distinctness"] = _area(one), one["distinctness"]
        own["llr"] = one["llr"]
        own["residual"], own["triangulated"] = one["residual"], one["triangulated"]
        own["inner"], own["beyond_mark"] = one["inner"], one["beyond_mark"]
        own["agreeing"], own["unexplained"] = one["agreeing"], one["unexplained"]

        view_from_query, extent = adjugate(one["query_from_view"]), one["view_extent"]
        best, most_votes, total, counted = max(unmirrored_llr, 0.0), 0.0, 0.0, 0
        for other_row, other in enumerate(candidates):
            point = project(view_from_query, other["centroid"])
            is_here = other["photo"] != one["photo"] or other["place"] == one["place"]
            is_here |= 0 <= point.real <= extent[0] and 0 <= point.imag <= extent[1]
            is_rival = is_here or other["llr"] < ANOTHER_OBJECT
            if is_rival and other_row != row and not exempt[number, other_row]:
                best, most_votes = max(best, other["llr"]), max(most_votes, other["votes"])
                total, counted = total + other["llr"] * (counted <= FIELD), counted + 1
        own["lead"] = (one["llr"] + 1) / (best + 1)
        own["field_lead"] = (one["llr"] + 1) / (max(total - best, 0.0) / FIELD + 1)
        own["vote_lead"] = (one["votes"] + 1) / (most_votes + 1)
    return predictors


@njit(cache=True)
def _area(candidate: np.void) -> float:
    low, high, fit = candidate["shown_from"], candidate["shown_to"], candidate["query_from_view"]
    diagonal = project(fit, high) - project(fit, low)
    other = project(fit, complex(low.real, high.imag)) - project(fit, complex(high.real, low.imag))
    return abs((diagonal.conjugate() * other).imag) / 2


@njit(cache=True)
def _predict(nodes: Records, roots: Ints, values: Floats) -> Floats:
    probabilities = np.empty(len(values) // _WIDTH, np.float64)
    for row in range(len(probabilities)):
        log_odds = 0.0
        for root in roots:
            node = nodes[root]
            while node["predictor"] >= 0:
                value = values[row * _WIDTH + node["predictor"]]
                side = node["below"] if value <= node["value"] else node["above"]
                node = nodes[node["unknown"] if math.isnan(value) else side]
            log_odds += node["value"]
        probabilities[row] = 1 / (1 + math.exp(-log_odds))
    return probabilities
