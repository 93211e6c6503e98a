"""Reading objects from the tables, and the bytes that an object's model is stored as."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter

import msgpack
from sqlalchemy import Connection, bindparam, func, select

from bestfirst_common.catalog import schema
from bestfirst_common.catalog.checks import Metadata, as_text
from bestfirst_common.catalog.entries import CatalogObject, Corners, HeldPhoto, View
from bestfirst_common.catalog.finding import Filter
from bestfirst_common.catalog.import_history import ImportHistory
from bestfirst_common.catalog.schema import FINGERPRINT_BANDS, models, objects, photos, tags
from bestfirst_common.sfm.object_model import ObjectModel, uncropped
from bestfirst_proto.arrays import dump_array, load_array
from bestfirst_proto.errors import NotFoundError
from bestfirst_proto.options import composed
from bestfirst_proto.scope import WHOLE, Scope

PAGE = 900  # the most objects read at once; SQLite before 3.32 takes 999 parameters

# The fields of `ObjectModel`, in order, as the catalog format names them.
_STORED_NAMES = ("vectors", "positions", "parts", "tracks", "views", "keypoints", "extents")

_IDS = bindparam("ids", type_=schema.Name, expanding=True)
_OBJECTS = (
    select(objects, models.c.extractor, models.c.codec)
    .join(models, models.c.object == objects.c.id)
    .where(objects.c.id.in_(_IDS))
)
_VIEWS = select(schema.views).where(schema.views.c.object.in_(_IDS)).order_by("object", "number")
_TAGS = select(tags).where(tags.c.object.in_(_IDS)).order_by("object", "tag")
_JPEG = select(photos.c.jpeg).where(
    photos.c.object == bindparam("id"), photos.c.digest == bindparam("digest")
)


@dataclass(frozen=True)
class ViewRecord:
    view: View
    origin: str | None
    stamp: str | None
    fingerprint: tuple[int, ...]

    def outlined(self, outline: Corners | None) -> ViewRecord:
        return replace(self, view=replace(self.view, outline=outline))


@dataclass(frozen=True)
class Record:
    """All that the tables hold about an object, but for its model and its pixels."""

    id: str
    key: int
    metadata: Metadata
    tags: tuple[str, ...]
    views: tuple[ViewRecord, ...]
    points: int
    versions: tuple[int, int]
    """Of the extractor and the codec that made its model."""
    imports: ImportHistory

    def shown(self, scope: Scope) -> Record:
        """Without the tags and fields that are outside the scope."""
        if scope == WHOLE:
            return self
        return replace(
            self,
            metadata=scope.shown_metadata(self.metadata),
            tags=self.tags if scope.tag is None else (scope.tag,),
            imports=self.imports.shown(scope),
        )

    def describe(self) -> CatalogObject:
        views = tuple(one.view for one in self.views)
        return CatalogObject(self.id, self.metadata, self.tags, views, self.points)

    def find_view(self, name: str | int) -> ViewRecord:
        for number, one in enumerate(self.views):
            if name == number or (isinstance(name, str) and composed(name) == one.view.name):
                return one
        names = ", ".join(one.view.name for one in self.views)
        raise NotFoundError(f"The object {self.id} has no view {name!r}: it has {names}.")


def read_records(connection: Connection, ids: Sequence[str]) -> dict[str, Record]:
    """The records of those of up to `PAGE` ids that exist. The ids may be as a user typed them."""
    asked = {"ids": [_typed(id) for id in ids]}
    if not (rows := connection.execute(_OBJECTS, asked).all()):
        return {}
    views, tags_of = defaultdict(list), defaultdict(list)
    for row in connection.execute(_VIEWS, asked):
        size, outline = (row.width, row.height), as_corners(row.outline)
        view = View(row.name, row.digest, size, row.focal, row.detail, outline)
        bands = tuple(row[-len(FINGERPRINT_BANDS) :])
        views[row.object].append(ViewRecord(view, row.origin, row.stamp, bands))
    for id, tag in connection.execute(_TAGS, asked):
        tags_of[id].append(tag)
    return {
        row.id: Record(
            id=row.id,
            key=row.key,
            metadata=row.metadata,
            tags=tuple(tags_of[row.id]),
            views=tuple(views[row.id]),
            points=row.point_count,
            versions=(row.extractor, row.codec),
            imports=ImportHistory(**row.imports or {}),
        )
        for row in rows
    }


def as_corners(stored: Sequence[Sequence[float]] | None) -> Corners | None:
    return None if stored is None else tuple((x, y) for x, y in stored)


def read_record(connection: Connection, id: str) -> Record | None:
    return next(iter(read_records(connection, [id]).values()), None)


def find_record(connection: Connection, id: str, scope: Scope = WHOLE) -> Record:
    """The whole record. An object outside the scope is as missing as one that never was."""
    if (record := read_record(connection, id)) and scope.covers(record.tags):
        return record
    raise NotFoundError(f"There is no object {id!r} in the catalog: `bestfirst list` shows all.")


def had_object(connection: Connection, id: str) -> bool:
    """For an id that no object has: whether one was removed."""
    retired = select(schema.tombstones.c.key).where(schema.tombstones.c.id == id)
    return connection.scalar(retired.limit(1)) is not None


def read_all(
    connection: Connection, wanted: Filter, after: str | None = None, limit: int | None = None
) -> Iterator[Record]:
    """Objects in order of id, as the filter's scope shows them."""
    ids = wanted.ids(connection, after, limit)
    for page in (ids[start : start + PAGE] for start in range(0, len(ids), PAGE)):
        records = read_records(connection, page)
        yield from (records[id].shown(wanted.scope) for id in page)


def count_tags(connection: Connection) -> dict[str, int]:
    counts = select(tags.c.tag, func.count()).group_by(tags.c.tag).order_by(tags.c.tag)
    return {row[0]: row[1] for row in connection.execute(counts)}


def read_jpeg(connection: Connection, id: str, digest: str) -> bytes | None:
    jpeg: bytes | None = connection.scalar(_JPEG, {"id": id, "digest": digest})
    return jpeg


def read_holders(
    connection: Connection, digests: Sequence[str], tag: str | None
) -> list[HeldPhoto]:
    """The views that were made of any of up to `PAGE` source photos."""
    views = schema.views.c
    held = select(views.digest, views.object, views.name, views.origin)
    held = held.where(views.digest.in_([as_text(one) for one in digests]))
    if tag is not None:
        held = held.join(tags, tags.c.object == views.object).where(tags.c.tag == tag)
    return [
        HeldPhoto(*row) for row in connection.execute(held.order_by(views.object, views.number))
    ]


def read_models(connection: Connection, keys: list[int]) -> list[tuple[int, ObjectModel]]:
    """The models of some live keys, in ascending order of key."""
    stored = select(objects.c.key, models.c.data).join(models, models.c.object == objects.c.id)
    rows = connection.execute(stored.where(objects.c.key.in_(keys)).order_by(objects.c.key)).all()
    return [(key, decode_model(data)) for key, data in rows]


def read_uncropped_model(connection: Connection, record: Record) -> ObjectModel:
    """For posing its cameras. The record must be of the same snapshot."""
    [(_, model)] = read_models(connection, [record.key])
    return uncropped(model, [one.view.crop() for one in record.views])


def count_tracks(connection: Connection) -> int:
    return int(connection.scalar(select(func.sum(objects.c.track_count))) or 0)


def _typed(name: str) -> str:
    return as_text(composed(str(name)))


def encode_model(model: ObjectModel) -> bytes:
    """A msgpack map from each field's name to its array's type, shape and bytes."""
    arrays = zip(_STORED_NAMES, vars(model).values(), strict=True)
    return msgpack.packb({name: dump_array(array) for name, array in arrays})


def decode_model(data: bytes) -> ObjectModel:
    """The arrays are read-only. Damaged bytes raise `ValueError`."""
    try:
        arrays = itemgetter(*_STORED_NAMES)(msgpack.unpackb(data))
        return ObjectModel(*(load_array(*dumped) for dumped in arrays))
    except (KeyError, TypeError, SyntaxError) as error:
        raise ValueError("the model is damaged") from error
