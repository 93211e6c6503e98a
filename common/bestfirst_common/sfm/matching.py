"""Matching views in pairs, and joining the matches into tracks.

A match passes the ratio test (Lowe 2004) and obeys the pair's epipolar geometry. Tracks are the
connected sets of matches, found by union-find (Moulon and Monasse 2012).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from bestfirst_common.imaging.photo import Photo
from bestfirst_common.sfm.cameras import PIXEL, Observations, sum_by
from bestfirst_common.sfm.two_view import MIN_INLIERS, fit_essential
from bestfirst_proto.arrays import Floats, Ints, Mask
from bestfirst_proto.codec import root_sift
from bestfirst_proto.features import Features

USUAL_FOCAL = 0.9
"""Assumed where a photo states none: between a phone's 26 mm and a compact camera's 36 mm."""
MATCHED_FEATURES = 1500
"""Only a view's best features are matched with other views. The time grows with the square."""
NEIGHBOURS = 4
"""How many others each view is matched with. Bounds the time for objects with many views."""
PREEMPTIVE_FEATURES = 100
"""How many features of each view choose those neighbours: preemptive matching (Wu 2013)."""
STRICT_RATIO = 0.8
LOOSE_RATIO = 0.96
"""A match between these ratios counts only if its rotation and scale are like most others'.
Higher matches more of a façade's repeated windows, and more of them wrongly."""
MAX_ROTATION = 0.5
MAX_LOG_SCALE = 0.6
"""How far a match may be from the typical rotation, in radians, and from the typical scale."""
TYPICAL_AMONG = 50
"""The typical rotation and scale are those of one of this many most distinctive matches."""


@dataclass(frozen=True)
class DescribedPhoto:
    """A view as reconstruction needs it."""

    photo: Photo
    features: Features
    """Best first."""

    @property
    def extent(self) -> Floats:
        return np.divide(self.photo.size, max(self.photo.size))

    @property
    def focal(self) -> float:
        return self.photo.focal or USUAL_FOCAL

    @cached_property
    def xy(self) -> Floats:
        """The keypoints from the photo's centre."""
        return self.features.keypoints[:, :2] - self.extent / 2

    @cached_property
    def descriptors(self) -> Floats:
        """RootSIFT descriptors, as whole numbers: their products are exact on any machine."""
        return root_sift(self.features.descriptors[:MATCHED_FEATURES])


def build_tracks(views: Sequence[DescribedPhoto]) -> Observations:
    """One observation for each feature, view after view. A track has at most one in each view."""
    counts = [len(view.features) for view in views]
    starts = np.cumsum([0, *counts])
    view_of = np.repeat(np.arange(len(views)), counts)
    sets = _UnionFind(view_of.tolist())
    for first, second, pairs in _overlaps(views):
        for one, other in (pairs + starts[[first, second]]).tolist():
            sets.join(one, other)
    roots = np.array([sets.root(feature) for feature in range(len(view_of))], int)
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


def correspondences(one: DescribedPhoto, other: DescribedPhoto) -> Ints:
    """The (k, 2) rows of matching features that obey one epipolar geometry, if there is one."""
    pairs, ratios = _mutual_matches(one.descriptors, other.descriptors)
    if len(pairs) < MIN_INLIERS:
        return pairs[:0]
    unmoved = np.hypot(*(one.xy[pairs[:, 0]] - other.xy[pairs[:, 1]]).T) < PIXEL
    if unmoved.all():  # copies of one photo, which fix no essential matrix
        return pairs
    typical = _typical(one.features.keypoints[pairs[:, 0]], other.features.keypoints[pairs[:, 1]])
    pairs = pairs[typical | (ratios < STRICT_RATIO)]
    fit = fit_essential(one.xy[pairs[:, 0]] / one.focal, other.xy[pairs[:, 1]] / other.focal)
    return pairs[fit[1]] if fit else pairs[:0]


def squared_distances(first: Floats, second: Floats) -> Floats:
    """float32 (m, n), between rows of small whole numbers, for which it is exact."""
    # As one product, since passes over this matrix are most of the cost of matching.
    left = [first, (first**2).sum(axis=1), np.ones(len(first), np.float32)]
    right = [-2 * second, np.ones(len(second), np.float32), (second**2).sum(axis=1)]
    return np.asarray(np.column_stack(left) @ np.column_stack(right).T)


def two_nearest(squares: Floats) -> tuple[Ints, Floats, Floats]:
    """For the ratio test: each row's nearest column, its value, and that of the second nearest."""
    rows, nearest = np.arange(len(squares)), squares.argmin(axis=1)
    least = squares[rows, nearest]
    squares[rows, nearest] = np.inf
    second = squares[rows, squares.argmin(axis=1)]
    squares[rows, nearest] = least
    return nearest, least, second


def _mutual_matches(first: Floats, second: Floats) -> tuple[Ints, Floats]:
    """The (k, 2) rows that are each other's nearest, and their ratios, the lowest first."""
    if min(len(first), len(second)) < 2:
        return np.empty((0, 2), int), np.empty(0)
    squares = squared_distances(first, second)
    nearest, least, next_least = two_nearest(squares)
    ratios = np.sqrt((least + 2) / (next_least + 2))  # equal descriptors give 1, and not 0 / 0
    kept = np.flatnonzero((least <= squares.min(axis=0)[nearest]) & (ratios < LOOSE_RATIO))
    kept = kept[np.argsort(ratios[kept], kind="stable")]
    return np.column_stack([kept, nearest[kept]]), ratios[kept]


def _typical(first: Floats, second: Floats) -> Mask:
    """Which pairs of (k, 4) keypoints have a rotation and scale like the most others."""
    rotations, scales = second[:, 3] - first[:, 3], np.log(second[:, 2] / first[:, 2])
    alike = np.cos(rotations[:TYPICAL_AMONG, None] - rotations) > np.cos(MAX_ROTATION)
    alike &= np.abs(scales[:TYPICAL_AMONG, None] - scales) < MAX_LOG_SCALE
    return np.asarray(alike[alike.sum(axis=1).argmax()])


def _overlaps(views: Sequence[DescribedPhoto]) -> Iterator[tuple[int, int, Ints]]:
    """Pairs of views that overlap, with the (k, 2) rows of their corresponding features.

    Each view tries its likeliest neighbours, and as many more that would join separate groups.
    """
    groups = _UnionFind(range(len(views)))
    tries = [0] * len(views)
    best = [view.descriptors[:PREEMPTIVE_FEATURES] for view in views]
    likeness = {
        (a, b): np.count_nonzero(_mutual_matches(best[a], best[b])[1] < STRICT_RATIO)
        for a, b in combinations(range(len(views)), 2)
    }
    for first, second in sorted(likeness, key=lambda pair: -likeness[pair]):
        apart = groups.root(first) != groups.root(second)
        if min(tries[first], tries[second]) >= NEIGHBOURS * (3 if apart else 1):
            continue
        tries[first] += 1
        tries[second] += 1
        pairs = correspondences(views[first], views[second])
        if len(pairs):
            groups.join(first, second)
            yield first, second, pairs


class _UnionFind:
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
