"""An inverted file on disk, to be mapped into memory instead of built again.

After the header come a msgpack table of contents and the raw arrays. The checksum also covers the
catalog's identity and history, the vocabulary, the features' versions and the records' fields, so
a file that was made for anything else looks like a damaged one. Both are passed over.
"""

import logging
import mmap
import os
import uuid
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgpack
import numpy as np
import xxhash

from bestfirst_common.catalog.database import Database, mark_of
from bestfirst_common.catalog.revision import VERSIONS
from bestfirst_common.index.inverted_file import InvertedFile
from bestfirst_common.index.objects import EXTENT, OBJECT, OBSERVATION, SHARED, ObjectTable
from bestfirst_common.index.tree import Tree
from bestfirst_common.index.tree_index import TreeIndex
from bestfirst_common.indexing.cache_folder import (
    CACHE_NAME,
    DRAFTS,
    HEADER_BYTES,
    Header,
    erase_removed,
)
from bestfirst_proto.arrays import dump_array, load_array

log = logging.getLogger(__name__)

ALIGNMENT = 64
LAYOUT = 3
"""Raise it when the arrays change in any way but their records' fields."""


@dataclass(frozen=True)
class Mapped:
    file: InvertedFile
    path: Path
    status: os.stat_result

    def overwritten(self) -> bool:
        """Whether someone has written into the mapped file. We only ever replace or delete it."""
        try:
            now, then = self.path.stat(), self.status
        except OSError:
            return False
        return os.path.samestat(now, then) and now.st_mtime_ns != then.st_mtime_ns


def save(database: Database, index: TreeIndex) -> None:
    """Replace the cache with the index's first file, if the folder is writable and has room."""
    if not index.files:
        return
    tree, file = index.tree, index.files[0]
    table, folder = file.table, database.cache_folder
    arrays = [file.starts, file.vectors, file.postings]
    arrays += [table.objects, table.shared, table.observations, table.extents, table.slots]
    dumped = [dump_array(array) for array in arrays]
    listed = [(dtype, shape, len(raw)) for dtype, shape, raw in dumped]
    contents = msgpack.packb({"arrays": listed, "tags": table.tags})
    body: list[bytes | memoryview] = [contents]
    end = HEADER_BYTES + len(contents)
    for _, _, raw in dumped:
        body += [bytes(-end % ALIGNMENT), raw]
        end += -end % ALIGNMENT + len(raw)
    header = Header(0, file.change, len(table.slots) - 1, len(contents))
    with database.reading(file.change) as connection:
        mark = mark_of(connection, file.change)
    header = header._replace(checksum=_checksum(database, mark, tree, header, body))
    draft = folder / DRAFTS.replace("*", uuid.uuid4().hex)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for abandoned in folder.glob(DRAFTS):
            abandoned.unlink(missing_ok=True)
        with draft.open("xb") as stream:
            stream.writelines([header.pack(), *body])
        draft.replace(folder / CACHE_NAME)
    except OSError as error:
        log.debug("The index is not cached in %s: %s.", folder, error.strerror)
        with suppress(OSError):
            draft.unlink()
    erase_removed(database)  # a removal may have passed by while there was no file to erase


def load(database: Database, tree: Tree) -> Mapped | None:
    """The cache, if there is a sound one for this catalog and vocabulary."""
    erase_removed(database)  # in case a writer was killed just before it did
    path = database.cache_folder / CACHE_NAME
    try:
        with path.open("rb") as stream:
            status = os.fstat(stream.fileno())
            # Nothing is written, but numba would compile everything again for read-only arrays.
            data = memoryview(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_COPY))
    except (OSError, ValueError):
        return None
    header = Header.parse(bytes(data[:HEADER_BYTES]))
    with database.reading() as connection:
        mark = mark_of(connection, header.change)
    if header.checksum != _checksum(database, mark, tree, header, [data[HEADER_BYTES:]]):
        return None
    end = HEADER_BYTES + header.contents_bytes
    contents = msgpack.unpackb(data[HEADER_BYTES:end])
    arrays: list[Any] = []
    for dtype, shape, size in contents["arrays"]:
        end += -end % ALIGNMENT
        arrays.append(load_array(dtype, shape, data[end : end + size]))
        end += size
    starts, vectors, postings, objects, shared, observations, extents, slots = arrays
    table = ObjectTable(objects, shared, observations, extents, slots, contents["tags"])
    return Mapped(InvertedFile(starts, vectors, postings, table, header.change), path, status)


def _checksum(
    database: Database, mark: int | None, tree: Tree, header: Header, body: Iterable[Any]
) -> int:
    types = [np.dtype(kind).descr for kind in (OBJECT, SHARED, OBSERVATION, EXTENT)]
    context = LAYOUT, VERSIONS, types, database.identity, mark, header[1:]
    digest = xxhash.xxh3_64(repr(context).encode())
    for part in (tree.centres.view(np.uint8).data, tree.nodes.view(np.uint8).data, *body):
        digest.update(part)
    return digest.intdigest()
