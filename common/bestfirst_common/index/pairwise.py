"""Matching with no index: Lowe's ratio test against each catalog view in turn."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from bestfirst_common.index.inverted_file import InvertedFile
from bestfirst_common.index.matches import MATCH, Matches
from bestfirst_common.index.neighbours import POSTING, pairs_of
from bestfirst_common.index.vectors import query_rows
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
        queries = query_rows(features, file.vectors)["axes"].astype(np.float32)
        found += [_contrasting(queries, *view) for view in _views(file, tag)]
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
    rows = np.argsort(file.postings)
    keys = np.flatnonzero(file.table.tagged(tag) & (file.table.slots >= 0))
    for start, end in np.searchsorted(file.postings[rows], np.c_[keys, keys + 1] << 32):
        tracks = np.zeros((end - start, 1, 2), np.int64)
        tracks[:, 0, POSTING] = file.postings[rows[start:end]]
        observations = pairs_of(tracks, 1, [file.table])
        vectors = file.vectors.take(rows[start:end])["axes"].astype(np.float32)
        for view in np.flatnonzero(np.bincount(observations["view"]) > 1):
            seen = observations.compress(observations["view"] == view)
            yield vectors[seen["track"]], seen


def _contrasting(queries: Floats, vectors: Floats, observations: Records) -> Records:
    # Squared distances less each query's own length. All are whole numbers that float32 holds.
    table = queries @ (-2 * vectors).T
    table += np.einsum("ij,ij->i", vectors, vectors)
    lengths, features = np.einsum("ij,ij->i", queries, queries), np.arange(len(queries))
    nearest = table.argmin(axis=1)
    first = table[features, nearest] + lengths
    table[features, nearest] = np.inf
    passes = first < RATIO**2 * (table[features, table.argmin(axis=1)] + lengths)
    pairs: Records = observations.take(nearest[passes])
    pairs["feature"], pairs["distance"] = features[passes], np.sqrt(first[passes])
    return pairs
