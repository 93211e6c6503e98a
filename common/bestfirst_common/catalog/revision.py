"""One change to one object: prepared outside any transaction, and then committed whole."""

import json
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from sqlalchemy import Connection, Table, bindparam, select

from bestfirst_common.catalog import schema
from bestfirst_common.catalog.checks import Metadata
from bestfirst_common.catalog.database import Database
from bestfirst_common.catalog.finding import text_of
from bestfirst_common.catalog.import_history import ImportHistory
from bestfirst_common.catalog.records import Record, ViewRecord, encode_model, read_record
from bestfirst_common.catalog.schema import FINGERPRINT_BANDS, catalog, objects
from bestfirst_common.features.view import EXTRACTOR_VERSION
from bestfirst_common.sfm.object_model import ObjectModel
from bestfirst_proto import codec

VERSIONS = (EXTRACTOR_VERSION, codec.VERSION)

_NEW_KEY = catalog.update().values(
    last_key=catalog.c.last_key + 1, tracks_added=catalog.c.tracks_added + bindparam("n")
)
_LAST_KEY = select(catalog.c.last_key, catalog.c.change)


class WriteConflictError(Exception):
    """Another writer changed the object meanwhile. Prepare the revision again."""


@dataclass
class Revision:
    id: str
    before: Record | None
    metadata: Metadata = field(default_factory=dict)
    tags: tuple[str, ...] = ()
    views: list[ViewRecord] = field(default_factory=list)
    imports: ImportHistory = field(default_factory=ImportHistory)
    jpegs: dict[str, bytes] = field(default_factory=dict)
    """The photos to store, by their source's digest."""
    model: ObjectModel | None = None
    """None keeps the model that the object has."""

    @classmethod
    def of(cls, record: Record) -> Self:
        """A revision that changes nothing yet."""
        return cls(record.id, record, record.metadata, record.tags, [*record.views], record.imports)

    def needs_model(self) -> bool:
        if not self.before or self.jpegs or self.before.versions != VERSIONS:
            return True
        return _geometry(self.views) != _geometry(list(self.before.views))

    def is_visible(self) -> bool:
        """False when at most the notes on its files and imports have changed."""
        return (
            self.before is None
            or self.needs_model()
            or self.tags != self.before.tags
            or [one.view for one in self.views] != [one.view for one in self.before.views]
            or json.dumps(self.metadata) != json.dumps(self.before.metadata)  # as 1 == True
        )

    def changed_digests(self) -> set[str]:
        """The views that have a new photo or another outline."""
        views = self.before.views if self.before else ()
        had = {one.view.digest: one.view.outline for one in views}
        outlined = (one.view for one in self.views if one.view.outline != had.get(one.view.digest))
        return {*self.jpegs, *(view.digest for view in outlined)}

    def dropped_digests(self) -> set[str]:
        """The stored photos that go."""
        had = {one.view.digest for one in self.before.views} if self.before else set()
        return had - ({one.view.digest for one in self.views} - self.jpegs.keys())


def _geometry(views: list[ViewRecord]) -> list[tuple[object, ...]]:
    return [(one.view.digest, one.view.focal, one.view.outline) for one in views]


def commit(database: Database, revision: Revision) -> None:
    is_visible, before = revision.is_visible(), revision.before
    notes = tuple(revision.views), revision.imports
    if not is_visible and before and notes == (before.views, before.imports):
        return
    with database.writing() if is_visible else database.locked() as connection:
        if read_record(connection, revision.id) != revision.before:
            raise WriteConflictError
        write(connection, revision)


def write(connection: Connection, revision: Revision) -> None:
    _write_object(connection, revision)
    _write_details(connection, revision)


def delete(connection: Connection, record: Record) -> None:
    _retire(connection, record)
    connection.execute(objects.delete().where(objects.c.id == record.id))
    for table in (schema.models, schema.tags, schema.views, schema.photos, schema.texts):
        _clear(connection, table, record.id)


def _write_object(connection: Connection, revision: Revision) -> None:
    before, model = revision.before, revision.model
    row: dict[str, object] = {"metadata": revision.metadata, "imports": revision.imports.stored()}
    if model or (before and before.tags != revision.tags):
        tracks = len(model.vectors) if model else 0
        connection.execute(_NEW_KEY, {"n": tracks})
        row["key"], row["change"] = connection.execute(_LAST_KEY).one()
        if before:
            _retire(connection, before)
    if model:
        row["track_count"] = len(model.vectors)
        row["point_count"] = int(np.isfinite(model.positions[:, 0]).sum())
    if before:
        connection.execute(objects.update().where(objects.c.id == revision.id), row)
    else:
        connection.execute(objects.insert(), {"id": revision.id, **row})


def _write_details(connection: Connection, revision: Revision) -> None:
    rows_of: dict[Table, list[dict[str, object]]] = {
        schema.tags: [{"tag": tag} for tag in revision.tags],
        schema.texts: [{"text": text_of(revision.id, revision.metadata)}],
        schema.views: [_view_row(number, one) for number, one in enumerate(revision.views)],
    }
    if revision.model:
        data = encode_model(revision.model)
        rows_of[schema.models] = [{"extractor": VERSIONS[0], "codec": VERSIONS[1], "data": data}]
    if revision.before:
        for table in rows_of:
            _clear(connection, table, revision.id)
    if dropped := revision.dropped_digests():
        gone = schema.photos.c.object == revision.id, schema.photos.c.digest.in_(dropped)
        connection.execute(schema.photos.delete().where(*gone))
    rows_of[schema.photos] = [{"digest": key, "jpeg": jpeg} for key, jpeg in revision.jpegs.items()]
    for table, rows in rows_of.items():
        if rows:
            connection.execute(table.insert(), [{"object": revision.id, **row} for row in rows])


def _view_row(number: int, record: ViewRecord) -> dict[str, object]:
    view = record.view
    return {
        "number": number,
        "name": view.name,
        "digest": view.digest,
        "width": view.size[0],
        "height": view.size[1],
        "focal": view.focal,
        "detail": view.detail,
        "outline": view.outline,
        "origin": record.origin,
        "stamp": record.stamp,
        **dict(zip(FINGERPRINT_BANDS, record.fingerprint, strict=True)),
    }


def _retire(connection: Connection, record: Record) -> None:
    views = [(one.view.name, *one.view.size, one.view.outline) for one in record.views]
    change = catalog.select().with_only_columns(catalog.c.change).scalar_subquery()
    row = {"key": record.key, "id": record.id, "views": views}
    connection.execute(schema.tombstones.insert().values(change=change), row)


def _clear(connection: Connection, table: Table, id: str) -> None:
    connection.execute(table.delete().where(table.c.object == id))
