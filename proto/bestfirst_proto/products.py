"""Small matrix products that leave BLAS's threads asleep."""

import numpy as np

from bestfirst_proto.arrays import Array, Floats

_ONE_THREAD = 2**18
"""Up to this many multiplications OpenBLAS uses one thread. Its others, once woken, spin for
longer than a whole search takes, in an application whose thread settings are not ours to change."""


def product(rows: Array, weights: Floats) -> Floats:
    """`rows @ weights`, a few rows at a time."""
    block = max(_ONE_THREAD // weights.size, 2)
    whole = len(rows) - len(rows) % block
    if not whole:
        return np.asarray(rows @ weights)
    blocks = rows[:whole].reshape(-1, block, len(weights)) @ weights
    return np.concatenate([blocks.reshape(whole, -1), rows[whole:] @ weights])
