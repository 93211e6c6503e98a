"""Each feature's nearest tracks, while an index is looking for them."""

import numpy as np
from numba import njit

from bestfirst_common.index.simd import FAR
from bestfirst_proto.arrays import Ints

TIE_ROOM = 4
"""Tracks as near as the last are kept too, up to this many times the count asked for."""

DISTANCE, POSTING = 0, 1
"""The two columns. A posting is an object's key in its high half and a track in its low half."""


def no_neighbours(features: int, room: int) -> Ints:
    """int64 (features, room, 2): squared distances and postings, in order of both.

    That order is total, so the result does not depend on the order of the offers.
    """
    return np.full((features, room, 2), FAR, np.int64)


@njit(cache=True, nogil=True, inline="always")
def found(neighbours: Ints, feature: int, count: int) -> int:
    """How many of a feature's rows count: `count` and any ties, or as many as there are."""
    limit = min(neighbours[feature, count - 1, DISTANCE], FAR - 1)
    end = count
    while end < neighbours.shape[1] and neighbours[feature, end, DISTANCE] <= limit:
        end += 1
    while end and neighbours[feature, end - 1, DISTANCE] > limit:
        end -= 1
    return end


@njit(cache=True, nogil=True, inline="always")
def offer(neighbours: Ints, feature: int, count: int, distance: int, posting: int) -> None:
    """Put a track that is no farther than the feature's `count`-th in its place."""
    room = neighbours.shape[1]
    place = found(neighbours, feature, count)
    while place:
        before = neighbours[feature, place - 1, DISTANCE]
        if before < distance or (
            before == distance and neighbours[feature, place - 1, POSTING] < posting
        ):
            break
        if place < room:
            neighbours[feature, place, DISTANCE] = before
            neighbours[feature, place, POSTING] = neighbours[feature, place - 1, POSTING]
        place -= 1
    if place < room:
        neighbours[feature, place, DISTANCE] = distance
        neighbours[feature, place, POSTING] = posting
