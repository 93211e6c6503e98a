"""Matching with no index: the ratio test (Lowe 2004) against each catalog view in turn."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from bestfirst_common.index.inverted_file import InvertedFile
from bestfirst_common.index.matches import MATCH, Matches
from bestfirst_common.index.neighbours import POSTING, pairs_of
from bestfirst_common.index.vectors import query_rows
from bestfirst_common.sfm.matching import squared_distances, two_nearest
from bestfirst_proto.arrays import Floats, Records
from bestfirst_proto.features import Received

RATIO = 0.8
"""Lowe's bound on the nearest distance over the second nearest. Lower keeps fewer, surer ones."""


class Filed(Protocol):
    @property
    def files(self) -> tuple[InvertedFile, ...]: ...


def match_each_view(index: Filed, features: Received, tag: str | None) -> Matches:
    """In every view, each feature's nearest keypoint, if the second nearest is clearly farther."""
    found = [np.empty(0, MATCH)]
    for file in index.files:
        queries = query_rows(features, file.tree.centres)["axes"].astype(np.float32)
        found += [_ratio_test(queries, *view) for view in _views(file, tag)]
    # As bytes: numpy joins records field by field, ten times slower.
    pairs = np.concatenate([rows.view(np.uint8) for rows in found]).view(MATCH)
    counts = [file.table.counts(tag) for file in index.files]
    return Matches(
        features,
        pairs.take(np.lexsort((pairs["object"], pairs["distance"], pairs["feature"]))),
        sum(objects for objects, _ in counts),
        sum(tracks for _, tracks in counts),
    )


def _views(file: InvertedFile, tag: str | None) -> Iterator[tuple[Floats, Records]]:
    """The vectors of each view that has two or more, and a MATCH row for each."""
    postings = file.postings()
    rows = np.argsort(postings)
    keys = np.flatnonzero(file.table.tagged(tag) & (file.table.slots >= 0))
    for start, end in np.searchsorted(postings[rows], np.c_[keys, keys + 1] << 32):
        tracks = np.zeros((end - start, 1, 2), np.int64)
        tracks[:, 0, POSTING] = postings[rows[start:end]]
        observations = pairs_of(tracks, 1, [file.table])
        vectors = file.decoded(rows[start:end]).astype(np.float32)
        for view in np.flatnonzero(np.bincount(observations["view"]) > 1):
            seen = observations.compress(observations["view"] == view)
            yield vectors[seen["track"]], seen


def _ratio_test(queries: Floats, vectors: Floats, observations: Records) -> Records:
    nearest, least, next_least = two_nearest(squared_distances(queries, vectors))
    passes = np.flatnonzero(least < RATIO**2 * next_least)
    pairs: Records = observations.take(nearest[passes])
    pairs["feature"], pairs["distance"] = passes, np.sqrt(least[passes])
    return pairs
