"""The bodies of the requests that change the catalog, and of their answers."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field

from bestfirst_common.catalog.entries import Entry, Outcome, Source
from bestfirst_common.catalog.export import ExportedFile
from bestfirst_common.catalog.import_history import ImportHistory
from bestfirst_common.catalog.records import PAGE
from bestfirst_common.imaging.stored_photo import Detail
from bestfirst_proto.errors import RequestError, error_from

_Place = Annotated[str, Field(max_length=4096)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)


class Refusal(Body):
    code: str
    message: str


class Addition(Body):
    id: str
    """A new id creates an object, and a known one gives it more views."""
    metadata: str | None = None
    """A JSON object, which replaces the object's metadata."""
    tag: list[str] = []
    """A tag to add. Repeat the field for more."""
    detail: Detail | None = None
    """`high` finds small parts of large photos."""
    focal: float | None = None
    """The 35 mm equivalent focal length, in place of the photos' own."""
    width: float | None = None
    """The object's width in metres, for poses."""
    only_new: bool = False
    """Refuse an id that exists."""


class Patch(Body):
    metadata: dict[str, Any] | None = None
    """Replaces all the metadata."""
    fields: dict[str, Any] = {}
    """Then sets these keys of it. A null deletes its key."""
    tags: list[str] | None = None
    """Replaces all the tags."""


class SentEdit(Body):
    """An `Edit` as the page sends it."""

    id: str
    fields: dict[str, Any] = {}
    expected: dict[str, Any] = {}
    add_tags: list[str] = []
    remove_tags: list[str] = []
    remove_views: list[str] = []
    outlines: dict[str, Any] = {}
    expected_outlines: dict[str, Any] = {}
    is_move: bool = False


class Saving(Body):
    edit: str
    """JSON with `id`, `fields`, `expected`, `add_tags`, `remove_tags`, `remove_views`, `outlines`
    and `expected_outlines`."""


class Outlining(Body):
    corners: list[Any]
    """`[x, y]` for each, in pixels of the upright photo."""


class Tagging(Body):
    ids: list[str]
    add: list[str] = []
    remove: list[str] = []


class Removal(Body):
    ids: list[str]


class Digests(Body):
    digests: Annotated[list[str], Field(max_length=PAGE)]
    """The SHA-256 of each photo's file, in hex."""


class _Source(Body):
    name: _Place | None = None
    origin: _Place | None = None
    exported: ExportedFile | None = None


class SentEntry(Patch):
    """An `Entry` as `bestfirst add` sends it: `photos` describes the files, in their order."""

    id: str
    photos: list[_Source] = []
    more_tags: list[str] = []
    detail: Detail | None = None
    focal_35mm: float | None = None
    named_after: _Place | None = None
    replace: bool = False
    only_new: bool = False
    is_import: bool = False
    overwrite: bool = False
    exported_history: ImportHistory | None = None

    def with_files(self, files: list[bytes]) -> Entry:
        if len(files) != len(self.photos):
            raise RequestError(f"The entry lists {len(self.photos)} photos, not {len(files)}.")
        sources = [
            Source(data, one.name, one.origin, one.exported.exported() if one.exported else None)
            for data, one in zip(files, self.photos, strict=True)
        ]
        return Entry(**{**dict(self), "photos": sources})


class Submission(Body):
    entry: str
    """An entry, as JSON."""
    dry_run: bool = False
    """Only say what would change."""


class Added(Body):
    id: str
    status: str
    """`added`, `updated`, `unchanged`, `no_photos` or `failed`."""
    added: list[str]
    """The names of the new views."""
    replaced: list[str]
    skipped: list[str]
    """The photos that the object already had."""
    warnings: list[str]
    errors: list[Refusal]

    @classmethod
    def of(cls, outcome: Outcome) -> Self:
        errors = [Refusal(code=error.code, message=str(error)) for error in outcome.errors]
        values = {name: getattr(outcome, name) for name in cls.model_fields}
        return cls.model_validate(values | {"errors": errors})


class Submitted(Added):
    """With what only an import has to tell."""

    kept: list[str] = []
    left_out: dict[str, str] = {}
    restored: bool = False

    def outcome(self) -> Outcome:
        errors = [error_from(error.code, error.message) for error in self.errors]
        return Outcome(**{**dict(self), "errors": errors})
