"""Choosing the nearest few of many distances, without sorting them."""

import numpy as np
from numba import njit

from bestfirst_common.index.simd import FAR
from bestfirst_proto.arrays import Ints


@njit(cache=True, nogil=True)
def least_bound(distances: Ints, weights: Ints, count: int, wanted: int) -> int:
    """A bound within which just the nearest of `distances[:count]` that weigh `wanted` lie.

    If all weigh less, it is the greatest. Bisection has no branch for each distance, as a sort has.
    """
    low, high = np.int32(FAR), np.int32(0)
    for place in range(count):
        low, high = min(low, distances[place]), max(high, distances[place])
    while low < high:
        middle, weight = np.int32((low + high) >> 1), np.int32(0)
        for place in range(count):
            weight = np.int32(weight + (weights[place] & -np.int32(distances[place] <= middle)))
        if weight == wanted:
            return int(middle)
        low, high = (np.int32(middle + 1), high) if weight < wanted else (low, middle)
    return int(high)
