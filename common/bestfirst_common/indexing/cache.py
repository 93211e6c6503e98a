"""The encoded objects on disk, so that a start or a rebuild need not encode them again.

A record's checksum also covers the vocabulary, the features' versions and the layout, so one that
was made for anything else looks like a damaged one. Both are passed over.
"""

import logging
import os
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from heapq import merge
from typing import BinaryIO

import msgpack
import numpy as np
import xxhash

from bestfirst_common.catalog.database import Database
from bestfirst_common.catalog.revision import VERSIONS
from bestfirst_common.index.encoding import EncodedObject, vector_type
from bestfirst_common.index.inverted_file import InvertedFile
from bestfirst_common.index.tree import Tree
from bestfirst_common.indexing.cache_folder import (
    CACHE_NAME,
    DRAFTS,
    HEADER_BYTES,
    PLACE,
    RECORD_HEAD,
    RETIRED,
    Header,
    erase_removed,
)
from bestfirst_common.indexing.changeset import Changeset

log = logging.getLogger(__name__)

LAYOUT = 4
"""Raise it when the bytes of an EncodedObject change their meaning."""


@dataclass(frozen=True)
class Cache:
    file: BinaryIO
    header: Header
    missing: set[int] = field(default_factory=set)
    """The keys whose records have been found wiped or damaged."""

    def entries(self) -> Iterator[EncodedObject]:
        """The sound records. Raises ValueError if the directory is cut short."""
        descriptor = self.file.fileno()
        length, size = os.fstat(descriptor).st_size, self.header.objects * PLACE.size
        if len(directory := os.pread(descriptor, size, HEADER_BYTES)) < size:
            raise ValueError("The cache is cut short.")
        for key, offset, size in PLACE.iter_unpack(directory):
            record = os.pread(descriptor, size, offset) if offset + size <= length else b""
            head, body = record[: RECORD_HEAD.size], memoryview(record)[RECORD_HEAD.size :]
            if head == _head(self.header, key, body) and key not in self.missing:
                yield EncodedObject(*msgpack.unpackb(body))
            else:
                self.missing.add(key)


def load(database: Database, tree: Tree) -> InvertedFile | None:
    """The cached objects, if the cache is sound and for this catalog and vocabulary."""
    erase_removed(database)  # in case a writer was killed just before it did
    with ExitStack() as stack, suppress(OSError, ValueError):
        cache = _open(database, tree, stack)
        file = InvertedFile.of(tree, cache.entries, cache.header.change)
        with database.reading(file.change) as connection:
            if cache.missing <= set(connection.scalars(RETIRED, {"after": file.change})):
                return file
    return None


def rebuild(changeset: Changeset, tree: Tree) -> InvertedFile:
    """All of a catalog's objects, which replace the cache if it can be written."""
    database = changeset.database
    with ExitStack() as stack:
        entries: Callable[[], Iterable[EncodedObject]] = partial(changeset.encoded, tree)
        with suppress(OSError, ValueError):
            entries = _reusing(_open(database, tree, stack), changeset, tree)
        try:
            entries = save(changeset, tree, entries(), stack).entries
        except OSError as error:
            log.debug("The index is not cached in %s: %s.", database.cache_folder, error.strerror)
        return InvertedFile.of(tree, entries, changeset.change)


def _open(database: Database, tree: Tree, stack: ExitStack) -> Cache:
    file = stack.enter_context((database.cache_folder / CACHE_NAME).open("rb"))
    with database.reading() as connection:
        header = Header.read(file, database, connection)
    if header.encoding != _encoding(tree):
        raise ValueError("The cache is for another vocabulary.")
    return Cache(file, header)


def _reusing(old: Cache, changeset: Changeset, tree: Tree) -> Callable[[], Iterable[EncodedObject]]:
    """The changeset's objects in order of key, from the old cache as far as it has them."""
    reused = {one.key for one in old.entries()}.intersection(changeset.added)
    rest = replace(changeset, added=[key for key in changeset.added if key not in reused])
    return lambda: merge((one for one in old.entries() if one.key in reused), rest.encoded(tree))


def save(
    changeset: Changeset, tree: Tree, entries: Iterable[EncodedObject], stack: ExitStack
) -> Cache:
    """Replace the cache. The new one stays open, and readable, for as long as `stack`."""
    database, folder = changeset.database, changeset.database.cache_folder
    header = Header(_encoding(tree), changeset.change, changeset.change, len(changeset.added))
    with database.reading(header.change) as connection:
        start = header.pack(database, connection)
    folder.mkdir(parents=True, exist_ok=True)
    for abandoned in folder.glob(DRAFTS):
        abandoned.unlink(missing_ok=True)
    draft = folder / DRAFTS.replace("*", uuid.uuid4().hex)
    rows = {key: row for row, key in enumerate(changeset.added)}
    file = stack.enter_context(draft.open("x+b", buffering=0))
    try:
        end = _append(file, start + b"".join(PLACE.pack(key, 0, 0) for key in rows))
        for one in entries:
            body = msgpack.packb(one)
            record = _head(header, one.key, body) + body
            # Its place first, so that no record is ever where a removal would not find it.
            place = PLACE.pack(one.key, end, len(record))
            os.pwrite(file.fileno(), place, HEADER_BYTES + rows[one.key] * PLACE.size)
            end += _append(file, record)
        os.fsync(file.fileno())  # or the next removal would wait for all of it
        with suppress(FileNotFoundError):  # another process has begun a draft of its own
            draft.replace(folder / CACHE_NAME)
    finally:
        draft.unlink(missing_ok=True)
    erase_removed(database)
    return Cache(file, header)


def _append(file: BinaryIO, data: bytes) -> int:
    written = 0
    while written < len(data):
        written += file.write(data[written:])
    return written


def _head(header: Header, key: int, body: bytes | memoryview) -> bytes:
    return RECORD_HEAD.pack(key, xxhash.xxh3_64_intdigest(body, header.encoding))


def _encoding(tree: Tree) -> int:
    digest = xxhash.xxh3_64(repr((LAYOUT, VERSIONS, vector_type(tree))).encode())
    for part in (tree.centres, tree.nodes):
        digest.update(part.view(np.uint8).data)
    return digest.intdigest()
