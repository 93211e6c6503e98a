"""The catalog's public types: what goes into `add`, what comes of it, and what is kept."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from bestfirst_common.catalog.import_history import ImportHistory
from bestfirst_common.imaging.cropping import Crop
from bestfirst_common.imaging.photo import PhotoSource
from bestfirst_common.imaging.stored_photo import Detail
from bestfirst_proto.errors import BestfirstError
from bestfirst_proto.options import Size

Corners = tuple[tuple[float, float], ...]
"""A polygon, clockwise, in pixels of a view's upright source."""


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
    outline: Corners | None = None
    """The one that was set by hand. Nothing outside it counts as the object."""

    def crop(self) -> Crop | None:
        return None if self.outline is None else Crop(self.outline, self.size)


@dataclass(frozen=True)
class Outline:
    """Where the object is in a view."""

    corners: Corners
    """What a result's `object_outline` is made from."""
    by_hand: bool
    automatic: Corners


@dataclass(frozen=True)
class Exported:
    """What an export says of one of its photos."""

    view: View
    jpeg_digest: str
    """While the file still has this SHA-256, it is stored as it is."""


@dataclass(frozen=True)
class Source:
    """A photo to add. A path brings its own name and origin."""

    photo: PhotoSource
    name: str | None = None
    origin: str | None = None
    """Where it comes from. A new photo of the same thing from there replaces this one."""
    exported: Exported | None = None


@dataclass(frozen=True)
class Entry:
    """An object to create, or changes to one. What is left out stays as it is."""

    id: str
    photos: Sequence[Source] = ()
    metadata: Mapping[str, Any] | None = None
    """Replaces all the metadata."""
    fields: Mapping[str, Any] = field(default_factory=dict)
    """Then sets these keys of it. None deletes a key."""
    tags: Sequence[str] | None = None
    """Replaces all the tags."""
    more_tags: Sequence[str] = ()
    detail: Detail | None = None
    focal_35mm: float | None = None
    named_after: str | None = None
    """The origin of the file or folder whose name gave the id, when nobody chose it. The entry
    is refused if the id belongs to an object that has no photo in common with that place."""
    replace: bool = False
    """Let a changed file replace its view even if it shows something else."""
    only_new: bool = False
    """Refuse the entry if the object exists."""
    is_import: bool = False
    """It comes from files that may be added again. What they said last time is then no news, and
    does not undo later edits."""
    overwrite: bool = False
    """Apply all of an import, even if that undoes edits."""
    exported_history: ImportHistory | None = None
    """Set if it comes from an export."""

    @property
    def keeps_edits(self) -> bool:
        return self.is_import and not self.overwrite

    def cleared_from(self, metadata: Mapping[str, Any]) -> list[str]:
        """The keys of `metadata` that `fields` deletes."""
        return [key for key, value in self.fields.items() if value is None and key in metadata]


@dataclass
class Outcome:
    """What `add` did, or would do, with one entry."""

    id: str
    status: Literal["added", "updated", "unchanged", "no_photos", "failed"] = "unchanged"
    added: list[str] = field(default_factory=list)
    """The names of the new views."""
    replaced: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """The photos that the object already had."""
    warnings: list[str] = field(default_factory=list)
    errors: list[BestfirstError] = field(default_factory=list)
    """One for each photo that could not be read, and one if the whole entry was refused."""
    cleared: list[str] = field(default_factory=list)
    """The keys of the metadata that the entry's `fields` deleted."""
    photos: dict[str, str | None] = field(default_factory=dict)
    """The SHA-256 of each of the entry's photos that could be read, with its origin."""
    kept: list[str] = field(default_factory=list)
    """The fields, and perhaps "tags", in which an import left an edit in place."""
    left_out: dict[str, str] = field(default_factory=dict)
    """By SHA-256, the names of an import's photos that someone had removed from the object."""
    restored: bool = False
    """An import brought back an object that had been removed."""


@dataclass(frozen=True)
class CatalogObject:
    id: str
    metadata: dict[str, Any]
    tags: tuple[str, ...]
    views: tuple[View, ...]
    points: int
    """How many 3D points were reconstructed."""


@dataclass(frozen=True)
class HeldPhoto:
    """A source photo, and a view that was made of it."""

    digest: str
    id: str
    view: str
    origin: str | None
