"""The options of a search.

Frames, their checks and the HTTP form all take their fields from `Options`. A new option also
needs a line in `SearchOptions`, a letter in `frames.KEYS`, and a flag of `bestfirst search`.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Literal, TypedDict

from bestfirst_proto.camera import Camera
from bestfirst_proto.limits import MAX_LABEL, MAX_TOP

Encoding = Literal["compact", "sift"]
Size = tuple[int, int]


def _option[T](default: T, description: str, **bounds: int) -> T:
    """The metadata are arguments for pydantic's `Field`, which only servers load."""
    return field(default=default, metadata={"description": description, **bounds})


@dataclass(frozen=True)
class Options:
    """With the features and the catalog's snapshot, these decide the result."""

    sizes: tuple[Size, ...]
    """Width and height in pixels of each upright photo of the query."""
    encoding: Encoding = _option("compact", "How the features travel.")  # noqa: RUF009
    method: str = _option("auto", "Ours, or a published one.", max_length=MAX_LABEL)
    top: int = _option(5, "How many objects to rank.", ge=1, le=MAX_TOP)
    early_stop: bool = _option(True, "Stop once the answer is sure.")
    find_all: bool = _option(False, "List every known object in view, under `objects`.")
    pairs: bool = _option(False, "Give the point pairs that agree with the match.")
    tag: str | None = _option(None, "Search only the objects with this tag.", max_length=MAX_LABEL)
    pose: bool = _option(False, "Give `camera_from_object`, and go on until it is tight.")
    camera: Camera | None = _option(None, "For the pose: fx, fy, cx, cy, and any distortion.")  # noqa: RUF009
    may_list_tags: bool = True
    """Whether an error may name the catalog's tags. A server says so, never a client."""
    pixel_bytes: int = 0
    """What the client sets aside for the patches that the server may ask for."""
    region_bytes: int = 0
    """With `find_all`: what it sets aside for the features of regions."""

    @property
    def stops_early(self) -> bool:
        return self.early_stop and not self.find_all


OPTION_FIELDS = tuple(one for one in fields(Options) if one.metadata)


class SearchOptions(TypedDict, total=False):
    """The keyword arguments of `search` and `stream`: those of `Options`, then the client's own."""

    encoding: Encoding
    method: str
    top: int
    early_stop: bool
    find_all: bool
    pairs: bool
    tag: str | None
    pose: bool
    camera: str | Sequence[float] | None

    max_bytes: int | None
    pixels: bool
    focal: float | None
    source: str | None
    query_id: str | None
    caller: str | None


def composed(text: str) -> str:
    """One spelling for the é that a keyboard types and the é in a macOS file name."""
    return unicodedata.normalize("NFC", text).strip()
