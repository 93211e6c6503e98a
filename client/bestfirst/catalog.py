"""A catalog in this process: add, correct and search objects with no server."""

import os
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from copy import copy
from dataclasses import replace
from functools import cached_property
from io import IOBase
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from bestfirst.query import Query
from bestfirst.searcher import Searcher
from bestfirst_common.catalog import records
from bestfirst_common.catalog.database import Database, change_of
from bestfirst_common.catalog.directory import Directory
from bestfirst_common.catalog.editor import Editor
from bestfirst_common.catalog.edits import Edit
from bestfirst_common.catalog.entries import (
    CatalogObject,
    Entry,
    HeldPhoto,
    Outcome,
    Outline,
    Source,
)
from bestfirst_common.catalog.finding import Filter
from bestfirst_common.catalog.workers import Workers, dask_workers
from bestfirst_common.imaging.patches import corners_of
from bestfirst_common.imaging.photo import PhotoSource
from bestfirst_common.imaging.stored_photo import THUMBNAIL_PIXELS, Detail, thumbnail_of
from bestfirst_common.indexing.vocabulary import keep_trained
from bestfirst_common.review.auditing import Auditor, Finding
from bestfirst_proto.errors import RequestError
from bestfirst_proto.scope import WHOLE, Scope
from bestfirst_proto.updates import Update
from bestfirst_proto.widths import width_fields

if TYPE_CHECKING:
    from bestfirst_common.indexing.live_index import LiveIndex


class Catalog(Searcher):
    """A folder, or a PostgreSQL URL. Threads may share one, and processes may each open it."""

    def __init__(self, location: str | os.PathLike[str], *, create: bool = True) -> None:
        self._database = Database(location, create=create)
        self._directory = Directory(self._database)
        self._editor = Editor(self._database, keep_trained)
        self._scope = WHOLE

    @property
    def database(self) -> Database:
        """For the gateway, which keeps Review's records there."""
        return self._database

    @property
    def editor(self) -> Editor:
        """For the gateway, which also makes the page's kinds of change."""
        return self._editor

    def within(self, scope: Scope) -> Self:
        """For the gateway: the same catalog, to read and change as a limited key does.

        Searching it is not limited: a server's searches are limited by its ingest service.
        """
        part = copy(self)
        part._scope, part._editor = scope, replace(self._editor, scope=scope)
        return part

    def add(
        self,
        id: str,
        photos: PhotoSource | Source | Iterable[PhotoSource | Source],
        *,
        metadata: Mapping[str, Any] | None = None,
        tags: Sequence[str] = (),
        detail: Detail | None = None,
        focal_35mm: float | None = None,
        width: float | None = None,
        replace: bool = False,
        only_new: bool = False,
    ) -> Outcome:
        """Create an object, or give one more views and tags. On any error, nothing changes.

        A photo that the object has is skipped. A file that has changed replaces its view if it
        shows the same thing, or with `replace`. `metadata` replaces the object's. `focal_35mm`
        overrides the photos' own focal length. `width` is in metres, for poses. `only_new` refuses
        an id that exists.
        """
        is_one = isinstance(photos, str | bytes | bytearray | memoryview | np.ndarray | IOBase)
        listed: Iterable[Any] = photos if isinstance(photos, Iterable) and not is_one else [photos]
        sources = [one if isinstance(one, Source) else Source(one) for one in listed]
        if not sources:
            raise RequestError(f"There is no photo to add to {id!r}: give at least one.")
        entry = Entry(
            id,
            sources,
            metadata,
            fields=width_fields(width),
            more_tags=tags,
            detail=detail,
            focal_35mm=focal_35mm,
            replace=replace,
            only_new=only_new,
        )
        return self._editor.add(entry)

    def add_many(
        self, entries: Iterable[Entry], *, dry_run: bool = False, dask: str | None = None
    ) -> Iterator[Outcome]:
        """Add on all cores, or on the Dask cluster at `dask`, as the outcomes are iterated.

        A bad photo or entry is listed in its outcome, and stops no other.
        """
        with nullcontext(Workers()) if dask is None else dask_workers(dask) as workers:
            yield from replace(self._editor, workers=workers, dry_run=dry_run).add_many(entries)

    def edit(
        self,
        id: str,
        *,
        metadata: Mapping[str, Any] | None = None,
        tags: Sequence[str] | None = None,
    ) -> CatalogObject:
        """Replace an object's metadata, its tags, or both."""
        self._editor.add(Entry(self.get(id).id, metadata=metadata, tags=tags))
        return self.get(id)

    def retag(self, *ids: str, add: Sequence[str] = (), remove: Sequence[str] = ()) -> None:
        """Add and remove these tags, and leave the others. If one id is unknown, none changes."""
        self._editor.retag(ids, add, remove)

    def remove(self, *ids: str) -> None:
        """Remove these objects and wipe their photos. If one id is unknown, none is removed."""
        self._editor.remove(ids)

    def remove_view(self, id: str, view: str) -> CatalogObject:
        """Remove the view with this name."""
        self._editor.remove_view(id, view)
        return self.get(id)

    def outline(self, id: str, view: str | int = 0) -> Outline:
        """Where the object is in a view, given by name or number."""
        with self._database.reading() as connection:
            record, change = records.find_record(connection, id, self._scope), change_of(connection)
        chosen = record.find_view(view)
        found = self._directory.automatic_outline(record.key, record.views.index(chosen), change)
        size, by_hand = chosen.view.size, chosen.view.outline
        corners = corners_of(*size) if found is None else (found * max(size)).clip(0, size)
        automatic = tuple(map(tuple, corners.round(1).tolist()))
        return Outline(by_hand or automatic, by_hand is not None, automatic)

    def set_outline(self, id: str, view: str | int, corners: ArrayLike | None) -> Outcome:
        """Let only what lies within the corners count as the object in this view.

        Each is x and y in pixels of the upright photo. None goes back to the automatic outline.
        """
        with self._database.reading() as connection:
            digest = records.find_record(connection, id, self._scope).find_view(view).view.digest
        return self._editor.edit(Edit(id, outlines={digest: corners}))

    def get(self, id: str) -> CatalogObject:
        with self._database.reading() as connection:
            return records.find_record(connection, id, self._scope).shown(self._scope).describe()

    def list(
        self,
        *,
        after: str | None = None,
        limit: int | None = None,
        tag: str | None = None,
        find: str | None = None,
    ) -> Sequence[CatalogObject]:
        """Objects in order of id. To page, pass the last id of one page as `after`.

        Each word of `find` must be part of the id or of a value, whatever the case or accents.
        """
        if limit is not None and limit < 0:
            raise RequestError(f"The limit {limit} is negative: give a count of objects.")
        with self._database.reading() as connection:
            found = records.read_all(connection, Filter(self._scope, tag, find), after, limit)
            return [one.describe() for one in found]

    def count(self, *, tag: str | None = None, find: str | None = None) -> int:
        with self._database.reading() as connection:
            return Filter(self._scope, tag, find).count(connection)

    def tags(self) -> dict[str, int]:
        """Every tag in use, with how many objects have it."""
        if (own := self._scope.tag) is not None:
            return {own: count} if (count := self.count()) else {}
        with self._database.reading() as connection:
            return records.count_tags(connection)

    def holders(self, digests: Sequence[str]) -> Sequence[HeldPhoto]:
        """The views that were made of the photos with these SHA-256 digests, up to 900."""
        with self._database.reading() as connection:
            return records.read_holders(connection, digests, self._scope.tag)

    def release(self, photo: HeldPhoto) -> None:
        """For imports: take a view from its object, because another has the photo now."""
        self._editor.edit(Edit(photo.id, remove_views=[photo.digest], is_move=True))

    def photo(self, id: str, view: str | int = 0) -> bytes:
        """The JPEG that a view, given by name or number, is stored as."""
        with self._database.reading() as connection:
            record = records.find_record(connection, id, self._scope)
            jpeg = records.read_jpeg(connection, record.id, record.find_view(view).view.digest)
        assert jpeg is not None  # the same snapshot lists the view
        return jpeg

    def thumbnail(self, id: str, view: str | int = 0, *, longest: int = THUMBNAIL_PIXELS) -> bytes:
        """A small JPEG of a view."""
        return thumbnail_of(self.photo(id, view), longest)

    def export(self, folder: str | os.PathLike[str]) -> int:
        """Write photos and metadata that `bestfirst add` reads back. Returns how many objects."""
        from bestfirst_common.catalog.export import export

        return export(self._database, Path(folder), self._scope)

    def audit(
        self, *, tag: str | None = None, advance: Callable[[], object] = lambda: None
    ) -> Sequence[Finding]:
        """Search with the catalog's own photos, for objects that may be missed or mistaken.

        `advance` is called after each object.
        """

        def search(photo: PhotoSource, without: Sequence[int]) -> Update:
            *_, result = self._run(Query(photo, tag=tag), without)
            return result

        self._live_index.refresh()  # once, before the threads all ask for it
        return Auditor(self._database, search, tag).findings(advance)

    def close(self) -> None:
        self._database.close()

    @cached_property
    def _live_index(self) -> LiveIndex:
        # Only now, so that listing a catalog does not wait for numba.
        from bestfirst_common.indexing.live_index import LiveIndex

        return LiveIndex(self._database)

    def _run(self, query: Query, without: Sequence[int] = ()) -> Generator[Update]:
        from bestfirst_common.pipeline import findings

        self._live_index.refresh()
        snapshot = self._live_index.snapshot
        snapshot = snapshot.without(without) if without else snapshot
        for scored in query.run_in_process(snapshot, self._directory.picture):
            frame = findings(scored, query.options, self._directory)
            frame.update(t="update", query_id=query.id, source=query.source, time=time.time())
            yield from query.receive(frame | query.progress())
