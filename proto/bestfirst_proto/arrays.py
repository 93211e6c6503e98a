"""Arrays: names for their kinds, and their form as bytes."""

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
