"""Names for the kinds of array that cross module boundaries, and how their memory is kept."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Records = NDArray[np.void]


def keep_freed_memory() -> None:
    """Stop glibc from returning large arrays to the kernel, and faulting them in again.

    That costs a quarter of the time in SIFT and in the geometry of a long query. Once glibc has
    freed a block this large, it keeps twice as much in hand.
    """
    np.empty(31 << 20, np.uint8)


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
