"""Arrays: names for their kinds, their form as bytes, and how their memory is kept."""

import json
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Records = NDArray[np.void]


def dump_array(array: Array) -> tuple[str, tuple[int, ...], memoryview]:
    """Its type's name, its shape and its bytes, which msgpack can carry. Catalogs store these."""
    return _name_of(array.dtype), array.shape, array.ravel().view(np.uint8).data


def load_array(dtype: str, shape: Sequence[int], raw: bytes | bytearray | memoryview) -> Array:
    """The array shares the memory of `raw`, and is writable if that is."""
    return np.frombuffer(raw, _dtype_named(dtype)).reshape(shape)


@cache
def _name_of(dtype: np.dtype[Any]) -> str:
    if dtype.names is None:
        return dtype.str
    columns = [(name, dtype[name].base.str, dtype[name].shape) for name in dtype.names]
    return json.dumps([columns, dtype.isalignedstruct])


@cache
def _dtype_named(name: str) -> np.dtype[Any]:
    if not name.startswith("["):
        return np.dtype(name)
    columns, is_aligned = json.loads(name)
    return np.dtype([(column, base, tuple(shape)) for column, base, shape in columns], is_aligned)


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
