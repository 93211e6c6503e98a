"""Keypoint scores, and the best-first order that they give.

A score is a logarithm, so that preferences for the centre and for an even spread add to it.
"""

import json
from pathlib import Path

import numpy as np

from bestfirst_common.features.sift import Extraction
from bestfirst_proto.arrays import Floats, Ints, Mask
from bestfirst_proto.codec import root_sift

CENTRE_SPREAD = 0.36
"""People aim at what they ask about. Smaller trusts them more. A share of width and height."""
CELL_PIXELS = 72
"""Features in one square of this side crowd each other."""
SECOND_ANGLE_COST = 1.0
"""SIFT gives some points several angles. A second one seldom matches where the first fails."""
ONE_THREAD_MULTIPLICATIONS = 2**18
"""Up to this many, OpenBLAS uses one thread. Its others, once woken, spin for longer than a whole
search takes, in an application whose thread settings are not ours to change."""

_CONSTANTS = json.loads(Path(__file__).with_name("matchability.json").read_bytes())
_HIDDEN_WEIGHTS, _HIDDEN_BIASES, _WEIGHTS, _BIASES = (
    np.array(_CONSTANTS[name], np.float32)
    for name in ("hidden_weights", "hidden_biases", "weights", "biases")
)


def best_first(extraction: Extraction, scores: Floats, crowding: float) -> Ints:
    """The rows of `extraction` in order. The higher `crowding`, the more evenly they spread."""
    points = extraction.features.keypoints[:, :2] * extraction.side
    scores = scores - crowding * np.log1p(_ranks_in_groups(points // CELL_PIXELS, scores))
    return np.argsort(-scores, kind="stable")


def matchability(extraction: Extraction) -> Floats:
    """The log of the learned chance that each feature is matched rightly, and stands out.

    After Hartmann, Havlena and Schindler, "Predicting matchability" (2014).
    """
    inputs = predictors(extraction)
    hidden = np.maximum(_product(inputs, _HIDDEN_WEIGHTS) + _HIDDEN_BIASES, 0)
    odds = _product(np.hstack([inputs, hidden]), _WEIGHTS) + _BIASES
    return np.asarray(-np.logaddexp(0, -odds[:, 0]))


def predictors(extraction: Extraction) -> Floats:
    """float32 (n, 133): the inputs of `matchability`, each of about unit spread."""
    keypoints = extraction.features.keypoints
    points, sizes = keypoints[:, :2], keypoints[:, 2]
    contrast = 2 * np.log(extraction.responses / 0.03)
    _, place, angles = np.unique(
        points[:, 0] + 1j * points[:, 1], return_inverse=True, return_counts=True
    )
    margin = np.minimum(points, extraction.extent - points).min(axis=1) / sizes
    columns = [
        root_sift(extraction.features.descriptors) / 20 - 1,
        2 * np.log(extraction.pixel_sizes / 5),
        contrast,
        contrast - contrast.sum() / max(len(contrast), 1),
        angles[place] - 1,
        np.minimum(margin, 6) / 2 - 3,
    ]
    return np.column_stack(columns).astype(np.float32)


def centrality(extraction: Extraction) -> Floats:
    """A score for lying near the centre: the logarithm of a Gaussian."""
    offsets = (extraction.features.keypoints[:, :2] / extraction.extent - 0.5) / CENTRE_SPREAD
    return np.asarray(-0.5 * (offsets**2).sum(axis=1))


def demote_second_angles(extraction: Extraction, scores: Floats) -> Floats:
    """`scores`, lowered for all but the best angle of each point."""
    return scores - SECOND_ANGLE_COST * _ranks_in_groups(
        extraction.features.keypoints[:, :2], scores
    )


def repeats(keypoints: Floats, earlier: Floats) -> Mask:
    """Which keypoints are among `earlier`, as found again in the same photo at another scale."""
    dx, dy = keypoints[:, :1] - earlier[:, 0], keypoints[:, 1:2] - earlier[:, 1]
    rows, others = np.nonzero(dx * dx + dy * dy < (0.4 * earlier[:, 2]) ** 2)
    same = np.abs(np.log(keypoints[rows, 2] / earlier[others, 2])) < 0.35
    same &= np.cos(keypoints[rows, 3] - earlier[others, 3]) > 0.85
    return np.bincount(rows[same], minlength=len(keypoints)) > 0


def _ranks_in_groups(groups: Floats, scores: Floats) -> Ints:
    """For each row, how many better ones have the same (x, y) in `groups`."""
    order = np.lexsort((-scores, groups[:, 0], groups[:, 1]))
    steps = np.arange(len(order))
    starts = np.diff(groups[order], axis=0, prepend=np.nan).any(axis=1)
    ranks = np.empty_like(order)
    ranks[order] = steps - np.maximum.accumulate(steps * starts)
    return ranks


def _product(rows: Floats, weights: Floats) -> Floats:
    """`rows @ weights`, in blocks small enough for one thread."""
    block = ONE_THREAD_MULTIPLICATIONS // weights.size
    return np.vstack([part @ weights for part in np.split(rows, range(block, len(rows), block))])
