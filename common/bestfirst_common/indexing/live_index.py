"""An index that follows a catalog, as a series of unchanging snapshots."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import replace

from sqlalchemy import select

from bestfirst_common.catalog.database import Database, ReplacedError, mark_of
from bestfirst_common.catalog.location import MissingCatalogError
from bestfirst_common.catalog.schema import catalog, history, vocabulary
from bestfirst_common.index.inverted_file import InvertedFile
from bestfirst_common.index.tree import Tree
from bestfirst_common.index.tree_index import TreeIndex
from bestfirst_common.indexing import cache
from bestfirst_common.indexing.cache_folder import erase_removed
from bestfirst_common.indexing.changeset import Changeset
from bestfirst_common.indexing.vocabulary import (
    LEASE_SECONDS,
    OF_EARLIER_CODEC,
    TRACKS_UNSEEN,
    WITH_VOCABULARY,
    keep_trained,
    run_in_background,
)
from bestfirst_proto import codec
from bestfirst_proto.errors import BusyError, CatalogError

CATCH_UP_SECONDS = 0.2
"""How often changes are applied to the old snapshot while a new one is being built."""
MERGE_SHARE = 1 / 2
"""Files are merged with the one before them at this share of its size: fewer files to search,
against more merging."""
QUICK_MERGE_TRACKS = 200_000
"""The largest merge that is done during a long job. Changes wait for it."""
REBUILD_SHARE = 1 / 16
"""MERGE_SHARE for the first file, which is the cached one. It bounds what a restart must index."""
REST_FACTOR = 10
"""After a rebuild, one that can wait does so for this many times as long as that took."""
NEGLECTED_TRACKS, NEGLECTED_GROWTH = 50_000, 3
"""A vocabulary this far behind has lost its writer and slows searches, so a reader trains it."""

_STATE = select(
    history.c.mark,
    vocabulary.c.generation,
    (NEGLECTED_TRACKS + NEGLECTED_GROWTH * vocabulary.c.trained_on < TRACKS_UNSEEN)
    | OF_EARLIER_CODEC,
).select_from(WITH_VOCABULARY.join(history, history.c.change == catalog.c.change))


class LiveIndex:
    def __init__(self, database: Database) -> None:
        self._snapshot: TreeIndex | None = None
        self._database = database
        self._lock = threading.Lock()
        self._mark: int | None = None
        self._generation: int | None = None
        self._is_deleted = False
        self._rest_until = self._no_training_until = 0.0

    @property
    def snapshot(self) -> TreeIndex:
        """The latest. Any thread may take it at any time after the first `refresh`."""
        if (snapshot := self._snapshot) is None:
            if self._is_deleted:
                raise CatalogError(
                    "The catalog was deleted: restore it, or add photos to a new one."
                )
            raise BusyError("The catalog's index is being built: try again shortly.")
        return snapshot

    @property
    def object_count(self) -> int:
        """How many objects can be found just now."""
        return snapshot.object_count if (snapshot := self._snapshot) else 0

    def refresh(self) -> None:
        """Catch up with the catalog. If that takes long, `snapshot` keeps following meanwhile."""
        with self._lock:
            while True:
                try:
                    return self._refresh()
                except ReplacedError:
                    self._forget()
                except MissingCatalogError:
                    self._is_deleted = True
                    self._forget()
                    raise

    def _refresh(self) -> None:
        generation, neglected = self._catch_up()
        self._is_deleted = False
        if neglected and time.monotonic() > self._no_training_until:
            self._while_following(lambda: keep_trained(self._database))
            self._no_training_until = time.monotonic() + LEASE_SECONDS
            generation, _ = self._catch_up()
        if generation != self._generation:
            self._take_vocabulary()
        if self._snapshot and (kept := self._files_to_keep()) is not None:
            self._reindex(self.snapshot.first(kept))

    def _catch_up(self) -> tuple[int, bool]:
        """Apply new changes. Gives the vocabulary's generation, and whether it is neglected."""
        with self._database.reading(urgent=True) as connection:
            mark, generation, neglected = connection.execute(_STATE).one()
            if self._mark in (mark, None):
                return generation, neglected
            if mark_of(connection, self.snapshot.change) != self._mark:
                raise ReplacedError
        self._publish(self.snapshot)
        erase_removed(self._database)  # the writer may be on another machine
        return generation, neglected

    def _forget(self) -> None:
        self._snapshot = self._mark = self._generation = None

    def _take_vocabulary(self) -> None:
        with self._database.reading() as connection:
            generation, data, version = connection.execute(
                select(vocabulary.c.generation, vocabulary.c.tree, vocabulary.c.codec)
            ).one()
        try:
            is_usable = data and version == codec.VERSION
            tree = Tree.from_bytes(data) if is_usable else Tree.one_word(codec.AXES)
        except ValueError:
            raise self._damaged("vocabulary") from None
        del data
        if file := self._while_following(lambda: cache.load(self._database, tree)):
            self._publish(TreeIndex(tree).plus(file))
        else:
            self._reindex(TreeIndex(tree))
        self._generation = generation

    def _files_to_keep(self) -> int | None:
        """How many files stay as they are while the rest are merged, or None if all do."""
        files = self.snapshot.files
        sizes = [len(file.numbers) for file in files]
        changed = sum(sizes) - files[0].table.counts(None)[1] if files else 0
        if changed and changed > REBUILD_SHARE * sizes[0] and time.monotonic() > self._rest_until:
            return 0
        return _first_to_merge(sizes)

    def _reindex(self, start: TreeIndex) -> None:
        """Put all the objects that came after `start` in one file."""
        began = time.monotonic()
        index, _ = self._while_following(lambda: self._extended(start, cached=not start.files))
        # So much may have come meanwhile that it is a long job too.
        self._publish(self._while_following(lambda: self._extended(index))[0])
        if not start.files:
            self._rest_until = time.monotonic() + REST_FACTOR * (time.monotonic() - began)

    def _publish(self, index: TreeIndex) -> None:
        """Bring `index` up to date and make it the snapshot."""
        mark = None
        while mark is None:
            index, mark = self._extended(index)
        self._snapshot, self._mark = index, mark

    def _extended(self, index: TreeIndex, *, cached: bool = False) -> tuple[TreeIndex, int | None]:
        """`index` with its changeset, and the last change's mark. None if a removal overtook it."""
        changeset = Changeset.since(self._database, index.change)
        index, tree = index.without(changeset.retired), index.tree
        if not changeset.added:
            return replace(index, change=changeset.change), changeset.mark
        try:
            if cached:
                file = cache.rebuild(changeset, tree)
            else:
                file = InvertedFile.of(tree, lambda: changeset.encoded(tree), changeset.change)
        except ValueError:
            raise self._damaged("object") from None
        complete = file.table.counts(None)[0] == len(changeset.added)
        return index.plus(file), changeset.mark if complete else None

    def _while_following[T](self, job: Callable[[], T]) -> T:
        def follow() -> None:
            self._catch_up()
            sizes = [len(file.numbers) for file in self._snapshot.files] if self._snapshot else []
            if (kept := _first_to_merge(sizes, QUICK_MERGE_TRACKS)) is not None:
                self._publish(self.snapshot.first(kept))

        return run_in_background(job, follow, CATCH_UP_SECONDS)

    def _damaged(self, part: str) -> CatalogError:
        return CatalogError(
            f"The catalog {self._database.name} has a damaged {part}: restore it from a backup, or "
            "export it and add the photos to a new catalog."
        )


def _first_to_merge(sizes: list[int], most_tracks: float = math.inf) -> int | None:
    """The earliest file but the first that is due to take in all the later ones."""
    for first in range(1, len(sizes) - 1):
        later = sum(sizes[first + 1 :])
        if MERGE_SHARE * sizes[first] <= later <= most_tracks - sizes[first]:
            return first
    return None
