"""Which features of two views show the same point."""

import numpy as np

from bestfirst_common.vision.cameras import PIXEL
from bestfirst_common.vision.epipolar import MIN_INLIERS, fit_essential
from bestfirst_common.vision.views import View
from bestfirst_proto.arrays import Floats, Ints, Mask

CLEAR_RATIO = 0.8
DOUBTFUL_RATIO = 0.96
"""Lowe's ratios. A match between the two counts only if it turns and zooms as most others do.
Higher links more of a façade's repeated windows, and more of them wrongly."""
MAX_TURN = 0.5
MAX_ZOOM = 0.6
"""In radians, and as a logarithm."""
TYPICAL_AMONG = 50
"""The typical turn and zoom are those of one of this many clearest matches."""


def correspondences(one: View, other: View) -> Ints:
    """The (k, 2) rows of matching features that obey one epipolar geometry, if there is one."""
    pairs, ratios = _mutual_matches(one.roots, other.roots)
    if len(pairs) < MIN_INLIERS:
        return pairs[:0]
    unmoved = np.hypot(*(one.xy[pairs[:, 0]] - other.xy[pairs[:, 1]]).T) < PIXEL
    if unmoved.all():  # copies of one photo, which fix no essential matrix
        return pairs
    typical = _typical(one.features.keypoints[pairs[:, 0]], other.features.keypoints[pairs[:, 1]])
    pairs = pairs[typical | (ratios < CLEAR_RATIO)]
    fit = fit_essential(one.xy[pairs[:, 0]] / one.focal, other.xy[pairs[:, 1]] / other.focal)
    return pairs[fit[1]] if fit else pairs[:0]


def clear_match_count(first: Floats, second: Floats) -> int:
    """How many of two sets of `View.roots` match beyond doubt."""
    return int(np.count_nonzero(_mutual_matches(first, second)[1] < CLEAR_RATIO))


def _mutual_matches(first: Floats, second: Floats) -> tuple[Ints, Floats]:
    """The (k, 2) rows that are each other's nearest, the clearest first, and their ratios."""
    if min(len(first), len(second)) < 2:
        return np.empty((0, 2), int), np.empty(0)
    # Half the squared distances, negated, built in place: this matrix is most of the cost.
    closeness = first @ second.T
    closeness -= (first**2).sum(axis=1, keepdims=True) / 2
    closeness -= (second**2).sum(axis=1) / 2
    rows, nearest = np.arange(len(first)), closeness.argmax(axis=1)
    best = closeness[rows, nearest]
    mutual = best >= closeness.max(axis=0)[nearest]
    closeness[rows, nearest] = -np.inf
    ratios = np.sqrt((best - 1) / (closeness.max(axis=1) - 1))
    kept = np.flatnonzero(mutual & (ratios < DOUBTFUL_RATIO))
    kept = kept[np.argsort(ratios[kept], kind="stable")]
    return np.column_stack([kept, nearest[kept]]), ratios[kept]


def _typical(first: Floats, second: Floats) -> Mask:
    """Which pairs of (k, 4) keypoints turn and zoom like the most others."""
    turns, zooms = second[:, 3] - first[:, 3], np.log(second[:, 2] / first[:, 2])
    alike = np.cos(turns[:TYPICAL_AMONG, None] - turns) > np.cos(MAX_TURN)
    alike &= np.abs(zooms[:TYPICAL_AMONG, None] - zooms) < MAX_ZOOM
    return np.asarray(alike[alike.sum(axis=1).argmax()])
