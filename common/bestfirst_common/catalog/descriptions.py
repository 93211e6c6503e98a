"""Objects and views as applications see them."""

from dataclasses import dataclass
from typing import Any

from bestfirst_common.vision.view_features import Detail
from bestfirst_proto.options import Size


@dataclass(frozen=True)
class View:
    name: str
    digest: str
    """The SHA-256 of the source, in hex."""
    size: Size
    """Width and height of the upright source."""
    focal: float | None
    """In units of the longer side."""
    detail: Detail


@dataclass(frozen=True)
class CatalogObject:
    id: str
    metadata: dict[str, Any]
    tags: tuple[str, ...]
    views: tuple[View, ...]
    points: int
    """How many 3D points were reconstructed."""
