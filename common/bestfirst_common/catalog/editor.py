"""Every change to a catalog. Each object is committed once, whole, or not at all."""

import logging
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import batched, islice
from typing import get_args

from bestfirst_common.catalog.checks import check_metadata, check_name, check_tags
from bestfirst_common.catalog.database import Database
from bestfirst_common.catalog.edits import Edit, retagged
from bestfirst_common.catalog.entries import Entry, Outcome
from bestfirst_common.catalog.merging import Merger, detail_of
from bestfirst_common.catalog.records import (
    PAGE,
    Record,
    find_record,
    had_object,
    read_jpeg,
    read_record,
    read_records,
)
from bestfirst_common.catalog.reimporting import history_after, keep_edits
from bestfirst_common.catalog.revision import Revision, WriteConflictError, commit, delete, write
from bestfirst_common.catalog.scoping import narrow, widen, withdrawn
from bestfirst_common.catalog.warnings import find_warnings
from bestfirst_common.catalog.workers import Runner, Workers
from bestfirst_common.imaging.cropping import Crop
from bestfirst_common.imaging.stored_photo import Detail, StoredPhoto
from bestfirst_common.sfm.object_model import ObjectModel, build_model
from bestfirst_proto.errors import RequestError
from bestfirst_proto.options import composed
from bestfirst_proto.scope import WHOLE, Scope

log = logging.getLogger(__name__)

OBJECTS_AHEAD = 4  # for each thread: more take memory, fewer leave threads idle
OBJECTS_BETWEEN_TRAININGS = 2000  # how stale a long run may leave a live server's vocabulary

_Prepared = tuple[Outcome, Revision | None]


@dataclass(frozen=True)
class Editor:
    database: Database
    after_changes: Callable[[Database], None]
    """Retrains the vocabulary if that is due. A long run also calls it now and then."""
    workers: Workers = field(default_factory=Workers)
    dry_run: bool = False
    scope: Scope = WHOLE

    def add(self, entry: Entry) -> Outcome:
        """Apply all of an entry, or raise its first error and change nothing."""
        outcome = self._commit_all_of(partial(self._prepare_afresh, entry))
        self._tidy(scrub=bool(outcome.replaced))
        return outcome

    def edit(self, edit: Edit) -> Outcome:
        """Apply all of an edit, or raise its first error and change nothing."""

        def prepare() -> _Prepared:
            with self.database.reading() as connection:
                record = find_record(connection, edit.id, self.scope)
            entry = edit.entry_for(record.shown(self.scope))
            outcome, revision = self._prepare(entry, record, edit)
            if outcome.status == "no_photos":
                raise RequestError(f"{record.id} must keep a photo: add one, or remove the object.")
            return outcome, revision

        outcome = self._commit_all_of(prepare)
        self._tidy(scrub=bool(edit.remove_views))
        return outcome

    def retag(self, ids: Iterable[str], add: Sequence[str], remove: Sequence[str]) -> None:
        """Change the tags of all the objects or, on any error, of none."""
        self.database.check_writable()
        with self.database.writing() as connection:
            for id in ids:
                before = find_record(connection, id, self.scope)
                revision = Revision.of(before.shown(self.scope))
                revision.tags = retagged(revision.tags, add, remove)
                widen(revision, before, self.scope)
                if revision.tags != before.tags:
                    write(connection, revision)
        self._tidy(scrub=False)

    def add_many(self, entries: Iterable[Entry]) -> Iterator[Outcome]:
        """Prepare in parallel and commit in order, so the catalog does not depend on timing."""
        if not self.dry_run:
            self.database.check_writable()
        return self._apply(entries)

    def extract_again(self, ids: Sequence[str]) -> None:
        """Give these objects this release's features, from their stored photos."""
        for outcome in self._apply([Entry(id) for id in ids]):
            if outcome.errors:
                raise outcome.errors[0]

    def remove(self, ids: Iterable[str]) -> None:
        """Remove all the objects or, if one is unknown, none."""
        self.database.check_writable()
        with self.database.writing() as connection:
            found = [find_record(connection, id, self.scope) for id in ids]
            for record in {record.id: record for record in found}.values():
                if revision := withdrawn(record, self.scope):
                    write(connection, revision)
                else:
                    delete(connection, record)
        self._tidy(scrub=True)

    def remove_view(self, id: str, name: str) -> None:
        with self.database.reading() as connection:
            record = find_record(connection, id, self.scope)
        digest = record.find_view(name).view.digest
        if len(record.views) == 1:
            raise RequestError(f"{name} is the only view of {id}: remove the object instead.")
        self.edit(Edit(id, remove_views=[digest]))

    def _apply(self, entries: Iterable[Entry]) -> Iterator[Outcome]:
        pool = ThreadPoolExecutor(self.workers.count, "bestfirst-add")
        jobs = _prefetched(self._start(pool, entries), OBJECTS_AHEAD * self.workers.count)
        replaced = False
        try:
            for count, (entry, prepared) in enumerate(jobs, 1):
                outcome = self._commit(prepared, partial(self._prepare_afresh, entry))
                replaced |= bool(outcome.replaced)
                yield outcome
                if count % OBJECTS_BETWEEN_TRAININGS == 0:
                    self._tidy(scrub=False)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        self._tidy(scrub=replaced)

    def _start(
        self, pool: ThreadPoolExecutor, entries: Iterable[Entry]
    ) -> Iterator[tuple[Entry, Callable[[], _Prepared]]]:
        # Reading records by the page makes a run with little to do several times quicker.
        # A generator's entries are not taken early, as each may hold pixels.
        size = PAGE if isinstance(entries, Sequence) else 1
        seen = set()
        for page in batched(entries, size, strict=False):
            with self.database.reading() as connection:
                records = read_records(connection, [entry.id for entry in page])
            for entry in page:
                if (id := composed(str(entry.id))) in seen:  # it must see the earlier one's work
                    yield entry, partial(self._prepare_afresh, entry)
                else:
                    yield entry, pool.submit(self._prepare, entry, records.get(id)).result
                seen.add(id)

    def _prepare_afresh(self, entry: Entry) -> _Prepared:
        with self.database.reading() as connection:
            record = read_record(connection, entry.id)
        return self._prepare(entry, record)

    def _prepare(self, entry: Entry, before: Record | None, edit: Edit | None = None) -> _Prepared:
        outcome = Outcome(entry.id)
        try:
            shown = narrow(before, self.scope)
            if entry.tags is not None and self.scope.tag is not None:  # which always stays
                entry = replace(entry, tags=[*check_tags(entry.tags), self.scope.tag])
            if revision := plan(self.database, shown, entry, outcome, self.workers.run, edit):
                widen(revision, before, self.scope)
        except RequestError as error:
            return Outcome(outcome.id, "failed", errors=[*outcome.errors, error]), None
        if revision is None:
            outcome.status = "failed" if outcome.errors else "no_photos"
            return outcome, None
        if revision.is_visible():
            outcome.status = "updated" if revision.before else "added"
        if entry.is_import and not before:
            with self.database.reading() as connection:
                outcome.restored = had_object(connection, revision.id)
        if self.dry_run:
            return outcome, None
        remodel(self.database, revision, self.workers.run)
        return outcome, revision

    def _commit_all_of(self, prepare: Callable[[], _Prepared]) -> Outcome:
        self.database.check_writable()

        def strictly() -> _Prepared:
            outcome, revision = prepare()
            if outcome.errors:
                raise outcome.errors[0]
            return outcome, revision

        return self._commit(strictly, strictly)

    def _commit(self, prepare: Callable[[], _Prepared], again: Callable[[], _Prepared]) -> Outcome:
        while True:
            with suppress(WriteConflictError):
                outcome, revision = prepare()
                if revision and revision.changed_digests():
                    with self.database.reading() as connection:
                        outcome.warnings.extend(find_warnings(connection, revision, self.scope.tag))
                if revision:
                    commit(self.database, revision)
                return outcome
            prepare = again

    def _tidy(self, *, scrub: bool) -> None:
        if self.dry_run:
            return
        if scrub and not self.database.scrub():
            log.warning(
                "A reader of %s kept removed photos from being wiped: the next removal, or the "
                "last program to close the catalog, wipes them.",
                self.database.name,
            )
        self.after_changes(self.database)


def plan(
    database: Database,
    before: Record | None,
    entry: Entry,
    outcome: Outcome,
    run: Runner,
    edit: Edit | None = None,
) -> Revision | None:
    """The object as the entry would leave it, without its model. None if it would have no view.

    If the entry is part of an edit, that removes its views first, and sets its outlines last.
    """
    _check_options(entry)
    outcome.id = id = check_name(entry.id)
    if before and entry.only_new:
        raise RequestError(f"There is an object {id!r} already; choose another id.")
    revision = Revision.of(before) if before else Revision(id, None)
    if entry.metadata is not None:
        revision.metadata = check_metadata(entry.metadata, id)
    if entry.fields:
        outcome.cleared = entry.cleared_from(before.metadata if before else {})
        cleared = {key for key, value in entry.fields.items() if value is None}
        merged = {**revision.metadata, **entry.fields}.items()
        revision.metadata = check_metadata({k: v for k, v in merged if k not in cleared}, id)
    tags = revision.tags if entry.tags is None else check_tags(entry.tags)
    revision.tags = check_tags(tags + check_tags(entry.more_tags))
    if before and entry.keeps_edits:
        keep_edits(revision, before, entry, outcome)
    if edit:
        gone = {one.view.digest for one in revision.views} & {*edit.remove_views}
        revision.views = [one for one in revision.views if one.view.digest not in gone]
        revision.imports = revision.imports.after_removing(() if edit.is_move else gone)
    Merger(entry, revision, outcome, run, partial(_stored_jpeg, database, id)).merge()
    if edit:
        revision.views = edit.outlined(revision.views)
    imports = history_after(entry, before) if entry.is_import else revision.imports
    is_back = {one.view.digest for one in revision.views}
    revision.imports = replace(imports, removed=sorted({*imports.removed} - is_back))
    return revision if revision.views else None


def remodel(database: Database, revision: Revision, run: Runner) -> None:
    """Give the revision a new model, if its views have changed."""
    if not revision.needs_model():
        return
    stored = []
    for one in revision.views:
        digest = one.view.digest
        jpeg = revision.jpegs.get(digest) or _stored_jpeg(database, revision.id, digest)
        stored.append(StoredPhoto(jpeg, one.view.size, one.view.focal))
    crops = [one.view.crop() for one in revision.views]
    revision.model = run(model_of, stored, detail_of(revision.views), crops)


def _stored_jpeg(database: Database, id: str, digest: str) -> bytes:
    with database.reading() as connection:
        if (jpeg := read_jpeg(connection, id, digest)) is None:
            raise WriteConflictError
    return jpeg


def model_of(
    photos: Sequence[StoredPhoto], detail: Detail, crops: Sequence[Crop | None] = ()
) -> ObjectModel:
    """The pure function that a thread or a Dask worker runs for each object."""
    return build_model([photo.decode() for photo in photos], detail, crops)


def _check_options(entry: Entry) -> None:
    if entry.detail not in (None, *get_args(Detail)):
        raise RequestError(f"There is no detail level {entry.detail!r}: choose normal or high.")
    if entry.focal_35mm is not None and not 0 < entry.focal_35mm < math.inf:
        raise RequestError(f"The focal length {entry.focal_35mm} must be millimetres above zero.")


def _prefetched[Item](items: Iterator[Item], count: int) -> Iterator[Item]:
    """The same items, each taken `count` turns before it is given."""
    taken = deque(islice(items, count))
    for item in items:
        taken.append(item)
        yield taken.popleft()
    yield from taken
