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
