"""Linking the features of several views into tracks, each one physical point."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from bestfirst_common.vision.cameras import Observations, sum_by
from bestfirst_common.vision.correspondences import clear_match_count, correspondences
from bestfirst_common.vision.views import View
from bestfirst_proto.arrays import Ints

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
