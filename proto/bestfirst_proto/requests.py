"""Checking the frames that arrive from clients."""

from dataclasses import replace
from typing import Annotated, Any, Self

import msgpack
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    create_model,
    field_validator,
    model_validator,
)

from bestfirst_proto import frames, limits
from bestfirst_proto.camera import checked_camera
from bestfirst_proto.errors import LimitError, RequestError
from bestfirst_proto.options import OPTION_FIELDS, Options, composed

Label = Annotated[str, Field(max_length=limits.MAX_LABEL)]
QueryId = Annotated[
    str,
    Field(pattern=limits.QUERY_ID_PATTERN),
    BeforeValidator(lambda value: value.hex() if isinstance(value, bytes) else value),
]
Side = Annotated[int, Field(ge=1, le=limits.MAX_SIDE)]
Edge = Annotated[int, Field(ge=0, le=limits.MAX_SIDE)]

_FIELDS: dict[str, Any] = {f.name: (f.type, Field(f.default, **f.metadata)) for f in OPTION_FIELDS}
StatedOptions: Any = create_model("StatedOptions", **_FIELDS)
"""A base for models that check the fields of `Options`."""


class Request(BaseModel):
    model_config = ConfigDict(
        strict=True, frozen=True, alias_generator=lambda name: frames.KEYS.get(name, name)
    )


class WithFeatures(Request):
    features: bytes = b""
    positions: bytes = b""
    photos: bytes = b""
    last: bool = False

    def batch(self, number: int) -> frames.Batch:
        return frames.Batch(number, self.features, self.positions, self.photos, self.last)


class Open(WithFeatures, StatedOptions):  # type: ignore[misc]
    version: int
    query_id: QueryId
    attempt: Annotated[int, Field(ge=0)] = 0
    sides: Annotated[tuple[Side, ...], Field(min_length=2, max_length=2 * limits.MAX_PHOTOS)]
    pixel_bytes: Annotated[int, Field(ge=0)] = 0
    region_bytes: Annotated[int, Field(ge=0)] = 0
    source: Label | None = None
    caller: Label | None = None

    @field_validator("version")
    @classmethod
    def _is_ours(cls, version: int) -> int:
        if version != limits.VERSION:
            raise ValueError(f"this server speaks version {limits.VERSION}, not {version}")
        return version

    @field_validator("sides")
    @classmethod
    def _come_in_pairs(cls, sides: tuple[int, ...]) -> tuple[int, ...]:
        if len(sides) % 2:
            raise ValueError("it takes a width and a height for each photo")
        return sides

    @model_validator(mode="after")
    def _camera_fits(self) -> Self:
        if self.camera is not None:
            checked_camera(self.camera, self.options().sizes)
        return self

    def options(self) -> Options:
        sizes = tuple(zip(self.sides[::2], self.sides[1::2], strict=True))
        stated: frames.Frame = {one.name: getattr(self, one.name) for one in OPTION_FIELDS}
        stated["tag"] = self.tag and composed(self.tag)
        stated |= {"pixel_bytes": self.pixel_bytes, "region_bytes": self.region_bytes}
        return Options(sizes, **stated)


class More(WithFeatures):
    number: Annotated[int, Field(ge=1, lt=limits.MAX_BATCHES)]
    pixels: Annotated[bytes, Field(max_length=limits.MAX_PATCH_BYTES)] = b""
    region: tuple[Edge, Edge, Side, Side] | None = None

    @field_validator("region")
    @classmethod
    def _has_an_area(cls, box: tuple[int, ...] | None) -> tuple[int, ...] | None:
        if box and not (box[0] < box[2] and box[1] < box[3]):
            raise ValueError("it takes the left, top, right and bottom of the box")
        return box

    def batch(self, number: int) -> frames.Batch:
        return replace(super().batch(number), pixels=self.pixels, region=self.region)


class Cancel(Request):
    query_id: QueryId
    caller: Label | None = None


class Watch(Request):
    query_id: QueryId | None = None
    source: Label | None = None
    caller: Label | None = None
    after: Annotated[str, Field(pattern=r"^[0-9]{1,18}(-[0-9]{1,18})?$")] | None = None
    age: Annotated[int, Field(ge=0)] = 0

    @model_validator(mode="after")
    def _cursor_fits(self) -> Self:
        if self.query_id and self.after and "-" in self.after:
            raise ValueError("that cursor belongs to the feed, not to one query")
        return self


class Status(Request):
    metrics: bool = False
    caller: Label | None = None


_KINDS: dict[Any, type[Request]] = {
    frames.OPEN: Open,
    frames.BATCH: More,
    frames.CANCEL: Cancel,
    frames.WATCH: Watch,
    frames.STATUS: Status,
}
_NAMES: dict[Any, str] = {key: name for name, key in frames.KEYS.items()}
_MAX_ITEMS = 256  # in any map or array, so that a small frame cannot reserve much memory


def parse(data: bytes) -> Request:
    """The checked request in a frame. Raises `RequestError` with the cause."""
    if len(data) > limits.MAX_FRAME_BYTES:
        raise LimitError(f"A frame may hold {limits.MAX_FRAME_BYTES} bytes, not {len(data)}.")
    try:
        frame = msgpack.unpackb(
            data, use_list=False, max_array_len=_MAX_ITEMS, max_map_len=_MAX_ITEMS
        )
        kind = _KINDS[frame[frames.KEYS["type"]]]
    except ValueError, TypeError, KeyError, OverflowError, msgpack.UnpackException:
        raise RequestError("A frame must be one msgpack map with a known type under `t`.") from None
    try:
        return kind.model_validate(frame)
    except ValidationError as error:
        fault = error.errors(include_url=False, include_input=False)[0]
        key = fault["loc"][0] if fault["loc"] else "after"
        cause = fault["msg"].removeprefix("Value error, ")
        raise RequestError(
            f"The frame's {_NAMES.get(key, key)} (`{key}`) is wrong: {cause}."
        ) from None
