"""How much each match says by appearance alone."""

import numpy as np
from numba import njit

from bestfirst_common.index.matches import Matches
from bestfirst_proto.arrays import Array, Floats, Records

LEAST_WEIGHT = 0.01
"""What a feature's farthest neighbour still weighs, so that geometry can vouch for it."""


def read_only(array: Array) -> Array:
    """Arrays from a socket are read-only, and numba compiles anew for those that are not."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def weigh_matches(matches: Matches) -> Floats:
    """float32 (m,), from 0 to 1. A feature that looks like everything weighs almost nothing."""
    return _weigh(read_only(matches.pairs))


@njit(cache=True, error_model="numpy")
def _weigh(pairs: Records) -> Floats:
    weights = np.empty(len(pairs), np.float32)
    feature, farthest = -1, 1.0
    for row in range(len(pairs) - 1, -1, -1):
        if pairs[row]["feature"] != feature:
            feature, farthest = pairs[row]["feature"], pairs[row]["distance"] + 1.0
        weights[row] = max(1 - pairs[row]["distance"] / farthest, LEAST_WEIGHT)
    return weights
