"""Which features of two views show the same point."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from bestfirst_common.sfm.cameras import PIXEL, Observations, View, sum_by
from bestfirst_common.sfm.two_view import MIN_INLIERS, fit_essential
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


NEIGHBOURS = 4
"""How many others each view is matched with. Bounds the time for objects with many views."""
GLANCE_FEATURES = 100
"""How many features of each view are compared to choose those neighbours."""


def link_tracks(views: Sequence[View]) -> Observations:
    """One observation for each feature, view after view. A track has at most one in each view."""
    counts = [len(view.features) for view in views]
    starts = np.cumsum([0, *counts])
    view_of = np.repeat(np.arange(len(views)), counts)
    forest = _Forest(view_of.tolist())
    for first, second, pairs in _overlaps(views):
        for one, other in (pairs + starts[[first, second]]).tolist():
            forest.join(one, other)
    roots = np.array([forest.root(feature) for feature in range(len(view_of))], int)
    tracks = np.unique(roots, return_inverse=True)[1]
    return Observations(tracks, view_of, np.vstack([view.xy for view in views]))


def representatives(tracks: Ints, descriptors: Ints, track_count: int) -> Ints:
    """Each track's mean descriptor, which is nearer to a new view's than any one of them."""
    sizes = np.bincount(tracks, minlength=track_count)
    merged = np.zeros((track_count, descriptors.shape[1]), np.uint8)
    merged[tracks] = descriptors
    shared = sizes[tracks] > 1
    several, groups = np.unique(tracks[shared], return_inverse=True)
    sums = sum_by(groups, descriptors[shared].astype(float), len(several))
    merged[several] = np.rint(sums / sizes[several, None])
    return merged


class _Forest:
    """Disjoint sets whose members all have different labels."""

    def __init__(self, labels: Sequence[int]) -> None:
        self._parents = list(range(len(labels)))
        self._labels = [1 << label for label in labels]

    def root(self, member: int) -> int:
        parents = self._parents
        while parents[member] != member:
            parents[member] = parents[parents[member]]
            member = parents[member]
        return member

    def join(self, one: int, other: int) -> None:
        one, other = sorted((self.root(one), self.root(other)))
        if not self._labels[one] & self._labels[other]:
            self._parents[other] = one
            self._labels[one] |= self._labels[other]


def _overlaps(views: Sequence[View]) -> Iterator[tuple[int, int, Ints]]:
    """Pairs of views that overlap, with the (k, 2) rows of their corresponding features.

    Each view tries its likeliest neighbours, and as many more that would join separate groups.
    """
    groups = _Forest(range(len(views)))
    tries = [0] * len(views)
    for first, second in _likeliest_first(views):
        apart = groups.root(first) != groups.root(second)
        if min(tries[first], tries[second]) >= NEIGHBOURS * (3 if apart else 1):
            continue
        tries[first] += 1
        tries[second] += 1
        pairs = correspondences(views[first], views[second])
        if len(pairs):
            groups.join(first, second)
            yield first, second, pairs


def _likeliest_first(views: Sequence[View]) -> list[tuple[int, int]]:
    glances = [view.roots[:GLANCE_FEATURES] for view in views]
    return sorted(
        combinations(range(len(views)), 2),
        key=lambda pair: -clear_match_count(glances[pair[0]], glances[pair[1]]),
    )
