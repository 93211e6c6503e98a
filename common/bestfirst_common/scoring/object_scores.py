"""Scores that are sums over matches."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bestfirst_proto.arrays import Array, Floats, Ints


@dataclass(frozen=True)
class ObjectScores:
    """Objects and their scores, best first."""

    objects: Ints
    scores: Floats

    @classmethod
    def summed(cls, objects: Ints, earnings: Array) -> Self:
        """Add up each object's earnings. Among equals, the one that earned more often leads."""
        keys, owners, counts = np.unique(objects, return_inverse=True, return_counts=True)
        scores = np.bincount(owners, earnings).astype(float)
        order = np.lexsort((-counts, -scores))
        return cls(keys[order], scores[order])


def shared_words(features: Ints, objects: Ints) -> tuple[Ints, Ints, Ints]:
    """For each feature and object that these matches join: the object, how many matches join
    them, and how many objects that feature has."""
    keys, counts = np.unique(features.astype(np.int64) << 32 | objects, return_counts=True)
    return keys & 0xFFFFFFFF, counts, np.bincount(keys >> 32)[keys >> 32]
