"""Dataclasses of arrays as msgpack. Each is a map of one entry, from its type to its data."""

import json
from dataclasses import fields, is_dataclass
from functools import cache
from importlib import import_module
from typing import Any

import msgpack
import numpy as np

_OUR_PACKAGES = ("bestfirst_proto.", "bestfirst_common.", "bestfirst_services.transport.")


def dumps(value: Any) -> bytes:
    return msgpack.packb(value, default=_flattened)


def loads(data: bytes) -> Any:
    return msgpack.unpackb(data, object_pairs_hook=_rebuilt, use_list=False)


def _flattened(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return {_dtype_name(value.dtype): (value.shape, value.tobytes())}
    if isinstance(value, np.generic):
        return value.item()
    kind: type = type(value)
    name, field_names = _layout(kind)
    return {name: [getattr(value, field) for field in field_names]}


def _rebuilt(entries: Any) -> Any:
    ((kind, data),) = entries
    if isinstance(kind, str):
        return _class_named(kind)(*data)
    # A writable copy: numba would compile every kernel again for read-only arrays.
    return np.ndarray(data[0], _dtype_named(kind), bytearray(data[1]))


@cache
def _layout(kind: type) -> tuple[str, list[str]]:
    return f"{kind.__module__}:{kind.__name__}", [field.name for field in fields(kind)]


@cache
def _class_named(name: str) -> type:
    module, _, class_name = name.partition(":")
    kind = getattr(import_module(module), class_name) if module.startswith(_OUR_PACKAGES) else None
    if not (isinstance(kind, type) and is_dataclass(kind)):
        raise ValueError(f"{name} is not one of our dataclasses")
    return kind


@cache
def _dtype_name(dtype: np.dtype[Any]) -> bytes:
    if dtype.names is None:
        return json.dumps(dtype.str).encode()
    columns = [(name, dtype[name].base.str, dtype[name].shape) for name in dtype.names]
    return json.dumps([columns, dtype.isalignedstruct]).encode()


@cache
def _dtype_named(name: bytes) -> np.dtype[Any]:
    spec = json.loads(name)
    dtype: np.dtype[Any] = (
        np.dtype(spec)
        if isinstance(spec, str)
        else np.dtype([(column, base, tuple(shape)) for column, base, shape in spec[0]], spec[1])
    )
    if dtype.hasobject:
        raise ValueError("an array of objects cannot cross a socket")
    return dtype
