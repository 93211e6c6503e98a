"""The frames that a client sends. Their keys are one letter, since every byte counts."""

from dataclasses import dataclass
from typing import Any

import msgpack

from bestfirst_proto.limits import VERSION
from bestfirst_proto.options import OPTION_FIELDS, Options

Frame = dict[str, Any]

OPEN, BATCH, CANCEL, WATCH, STATUS = "o", "b", "c", "w", "s"

KEYS = {
    "type": "t",
    "version": "v",
    "query_id": "q",
    "attempt": "a",
    "sides": "d",
    "encoding": "c",
    "method": "m",
    "top": "k",
    "early_stop": "x",
    "find_all": "l",
    "pairs": "r",
    "tag": "g",
    "pose": "o",
    "camera": "j",
    "pixel_bytes": "y",
    "region_bytes": "w",
    "source": "s",
    "caller": "u",
    "number": "n",
    "features": "f",
    "positions": "p",
    "photos": "i",
    "last": "e",
    "pixels": "z",
    "region": "b",
}


@dataclass(frozen=True)
class Batch:
    """Some packed features of a query."""

    number: int
    features: bytes
    positions: bytes = b""
    photos: bytes = b""
    last: bool = False
    pixels: bytes = b""
    """The patch that the server asked for."""
    region: tuple[int, int, int, int] | None = None
    """The box that the server asked for, if the features are of that."""


def encode(kind: str, **values: Any) -> bytes:
    """A frame of type `kind`, without the values that are None."""
    stated = {KEYS.get(name, name): value for name, value in values.items() if value is not None}
    return msgpack.packb({KEYS["type"]: kind, **stated})


def opening_values(options: Options) -> Frame:
    """What an `open` frame says about `options`: the sizes, and whatever is not the default."""
    stated = vars(options)
    changed = {f.name: stated[f.name] for f in OPTION_FIELDS if stated[f.name] != f.default}
    sides = [side for size in options.sizes for side in size]
    return {
        "version": VERSION,
        "sides": sides,
        "pixel_bytes": options.pixel_bytes or None,
        "region_bytes": options.region_bytes or None,
        **changed,
    }


def encode_batch(batch: Batch, opening: Frame) -> bytes:
    """The frame that carries `batch`. The first one also opens the query."""
    values = {name: value for name, value in vars(batch).items() if value}
    return encode(BATCH, **values) if batch.number else encode(OPEN, **opening, **values)
