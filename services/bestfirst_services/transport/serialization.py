"""Dataclasses of arrays as msgpack. Each is a map of one entry, from its type to its data."""

from dataclasses import fields, is_dataclass
from functools import cache, lru_cache
from importlib import import_module
from typing import Any

import msgpack
import numpy as np

from bestfirst_proto.arrays import dump_array, load_array
from bestfirst_services.transport.envelopes import Opening

_ARRAY, _OPENING = "array", "opening"
_OUR_PACKAGES = ("bestfirst_proto.", "bestfirst_common.", "bestfirst_services.transport.")


def dumps(value: Any) -> bytes:
    return msgpack.packb(value, default=_flattened)


def loads(data: bytes) -> Any:
    return msgpack.unpackb(data, object_pairs_hook=_rebuilt, use_list=False)


def _flattened(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return {_ARRAY: dump_array(value)}
    if isinstance(value, np.generic):
        return value.item()
    kind: type = type(value)
    if kind is Opening:
        return {_OPENING: _opening_bytes(value)}
    name, field_names = _layout(kind)
    return {name: [getattr(value, field) for field in field_names]}


def _rebuilt(entries: Any) -> Any:
    ((kind, data),) = entries
    if kind == _OPENING:
        return _opening_from(data)
    if kind != _ARRAY:
        return _class_named(kind)(*data)
    dtype, shape, raw = data
    # A writable copy: numba would compile every kernel again for read-only arrays.
    return load_array(dtype, shape, bytearray(raw))


# Every envelope of a query has the same opening, and it is most of a small one's work.
@lru_cache(256)
def _opening_bytes(opening: Opening) -> bytes:
    return dumps(list(vars(opening).values()))


@lru_cache(256)
def _opening_from(data: bytes) -> Opening:
    return Opening(*loads(data))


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
