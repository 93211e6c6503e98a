"""Positions along the Hilbert curve, by Skilling's method ("Programming the Hilbert curve")."""

import numpy as np
from numba import njit

from bestfirst_proto.arrays import Ints


@njit(cache=True, nogil=True)
def hilbert_keys(points: Ints, bits: int) -> Ints:
    """uint64 (n,): how far along the curve each of (n, d) points lies. Needs d × bits <= 64."""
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
