"""What the quantizer finds: for each query feature, the catalog features that look like it."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from bestfirst_proto.arrays import Records
from bestfirst_proto.features import Received

# One row for each observation of a matched track, ordered by feature and then by distance.
MATCH = np.dtype(
    [
        ("feature", np.int32),  # the query feature's row
        ("object", np.int32),  # the object's key in the catalog
        ("track", np.int32),  # the track's row in its ObjectModel
        ("view", np.uint8),
        ("component", np.int8),
        ("rank", np.uint16),  # 0 for the feature's nearest track
        ("distance", np.float32),  # Euclidean, between the vectors
        ("keypoint", np.float32, (4,)),
        ("position", np.float32, (3,)),
        ("extent", np.float32, (2,)),
        ("norm", np.float32),  # from `same_word` only: the L2 norm of the object's tf-idf vector
        ("witness", np.bool_),  # set by the published methods, on rows that only confirm
        ("object_tracks", np.uint16),  # how many tracks the object has, or 65535 if more
    ],
    align=True,
)


@dataclass(frozen=True)
class Matches:
    """Some features of a query, and their matches."""

    features: Received
    pairs: Records
    """MATCH (m,)."""
    object_count: int
    """How many objects were searched: the papers' K."""
    track_count: int
    """How many tracks they have."""


def between(matches: Matches, start: int, end: int) -> Matches:
    """As if the query had only those features."""
    if (start, end) == (0, len(matches.features)):
        return matches
    pairs = matches.pairs[slice(*np.searchsorted(matches.pairs["feature"], (start, end)))]
    if start:
        pairs = pairs.view(np.uint8).copy().view(MATCH)
        pairs["feature"] -= start
    return replace(matches, features=matches.features[start:end], pairs=pairs)


def joined(batches: list[Matches]) -> Matches:
    if len(batches) == 1:
        return batches[0]
    # As bytes: numpy joins records field by field, ten times slower.
    pairs = np.concatenate([one.pairs.view(np.uint8) for one in batches]).view(MATCH)
    starts = np.cumsum([0, *(len(one.features) for one in batches[:-1])], dtype=np.int32)
    pairs["feature"] += np.repeat(starts, [len(one.pairs) for one in batches])
    features = Received.join([one.features for one in batches])
    return replace(batches[-1], features=features, pairs=pairs)


class Index(Protocol):
    """One unchanging snapshot of the catalog, searchable by descriptor."""

    def nearest(self, features: Received, count: int, tag: str | None = None) -> Matches:
        """Each feature's `count` nearest tracks, among the objects that have `tag`.

        Further tracks exactly as near as the last come too, up to `neighbours.TIE_ROOM` times
        `count`. Ties are ordered by object and track.
        """
        ...


class WordIndex(Index, Protocol):
    """An index with a vocabulary."""

    def same_word(self, features: Received, tag: str | None = None) -> Matches:
        """Every track in each feature's one word, with its first observation only."""
        ...
