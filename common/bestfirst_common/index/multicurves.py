"""Multicurves (Valle, Cord and Philipp-Foliguet), the index of the second paper.

Each curve sorts the tracks along a Hilbert curve through one slice of the vector. A search compares
a feature with the tracks on both sides of its place in every list.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numba import njit

from bestfirst_common.index.encoding import IndexedObject
from bestfirst_common.index.inverted_file import InvertedFile
from bestfirst_common.index.matches import Matches
from bestfirst_common.index.neighbours import (
    DISTANCE,
    POSTING,
    TIE_ROOM,
    found,
    no_neighbours,
    offer,
    pairs_of,
)
from bestfirst_common.index.simd import prefetch, squared_distance
from bestfirst_common.index.tree_index import TreeIndex
from bestfirst_common.index.vectors import query_rows
from bestfirst_proto.arrays import Ints, Records
from bestfirst_proto.features import Received

SLICE_AXES = 16
"""Axes for each curve. Fewer make more curves, each of which knows less."""
KEY_BITS = 64
PROBE_DEPTH = 512
"""Tracks compared in each list: time against recall."""


@dataclass(frozen=True)
class Multicurves:
    """An unchanging index of objects in memory."""

    tracks: InvertedFile
    """With a single word, as this index has no vocabulary."""
    postings: Ints
    levels: Ints
    """uint8 (axes, 256): each value's step on the curves' grid. The steps are equally full."""
    probe_depth: int = PROBE_DEPTH
    change: int = 0
    _lists: dict[str | None, tuple[Ints, Ints]] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, entries: Sequence[IndexedObject]) -> Self:
        tracks = TreeIndex.exhaustive(entries).files[0]
        values = tracks.vectors["axes"].view(np.uint8) ^ 0x80
        counts = np.array([np.bincount(axis, minlength=256) for axis in values.T])
        share_below = (counts.cumsum(axis=1) - counts) / (len(values) + 1)
        levels = (share_below * 2 ** (KEY_BITS // SLICE_AXES)).astype(np.uint8)
        index = cls(tracks, tracks.postings(), levels)
        index._sorted_lists(None)
        return index

    @property
    def files(self) -> tuple[InvertedFile, ...]:
        return (self.tracks,)

    @property
    def object_count(self) -> int:
        return self.tracks.table.counts(None)[0]

    def nearest(self, features: Received, count: int, tag: str | None = None) -> Matches:
        vectors, postings, table = self.tracks.vectors, self.postings, self.tracks.table
        queries = query_rows(features, vectors)
        neighbours = no_neighbours(len(queries), TIE_ROOM * count)
        for keys, rows, wanted in zip(*self._sorted_lists(tag), self._keys(queries), strict=True):
            depth = min(self.probe_depth, len(rows))
            starts = np.clip(np.searchsorted(keys, wanted) - depth // 2, 0, len(rows) - depth)
            _probe(queries, starts, depth, rows, vectors, postings, count, neighbours)
        return Matches(features, pairs_of(neighbours, count, [table]), *table.counts(tag))

    def _sorted_lists(self, tag: str | None) -> tuple[Ints, Ints]:
        """(curves, n) each: the keys of the tagged objects' tracks in order, and their rows."""
        if tag not in self._lists:
            rows = np.flatnonzero(self.tracks.table.tagged(tag)[self.postings >> 32])
            keys = self._keys(self.tracks.vectors.take(rows))
            order = keys.argsort(axis=1, kind="stable")
            self._lists[tag] = np.take_along_axis(keys, order, axis=1), rows[order]
        return self._lists[tag]

    def _keys(self, vectors: Records) -> Ints:
        """uint64 (curves, n)."""
        steps = self.levels[np.arange(len(self.levels)), vectors["axes"].view(np.uint8) ^ 0x80]
        curves = len(self.levels) // SLICE_AXES
        slices = (np.ascontiguousarray(steps[:, curve::curves]) for curve in range(curves))
        return np.array([hilbert_keys(points, KEY_BITS // SLICE_AXES) for points in slices])


@njit(cache=True, nogil=True)
def _probe(
    queries: Records,
    starts: Ints,
    depth: int,
    rows: Ints,
    vectors: Records,
    postings: Ints,
    count: int,
    neighbours: Ints,
) -> None:
    for query in range(len(queries)):
        for place in range(starts[query], starts[query] + depth):
            prefetch(vectors, rows[place])
        for place in range(starts[query], starts[query] + depth):
            distance = squared_distance(queries, query, vectors, rows[place])
            if distance <= neighbours[query, count - 1, DISTANCE]:
                posting, is_new = postings[rows[place]], True
                for rank in range(found(neighbours, query, count)):
                    is_new &= neighbours[query, rank, POSTING] != posting
                if is_new:
                    offer(neighbours, query, count, distance, posting)


@njit(cache=True, nogil=True)
def hilbert_keys(points: Ints, bits: int) -> Ints:
    """uint64 (n,): how far along the curve each of (n, d) points lies. Needs d × bits <= 64.

    After Skilling, "Programming the Hilbert curve" (2004).
    """
    keys = np.empty(len(points), np.uint64)
    point = np.empty(points.shape[1], np.int64)
    for row in range(len(points)):
        for axis in range(len(point)):
            point[axis] = points[row, axis]
        key, parity = np.uint64(0), 0
        for level in range(bits - 1, -1, -1):
            lower_bits = (1 << level) - 1
            for axis in range(len(point)):
                bit = point[axis] >> level & 1
                parity ^= bit  # from Gray code to binary
                key = key << np.uint64(1) | np.uint64(parity)
                # Turn the finer levels into this cell's frame: mirror them, or swap two axes.
                swapped = (point[0] ^ point[axis]) & lower_bits & (bit - 1)
                point[0] ^= swapped | (lower_bits & -bit)
                point[axis] ^= swapped
        keys[row] = key
    return keys
