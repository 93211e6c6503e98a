"""The file of the index cache: its layout, and wiping a removed object from it.

After the header comes a directory in order of key, and then one record for each object. So all
that the file knows of an object is one run of bytes, which can be overwritten in place.
"""

import logging
import os
import struct
from bisect import bisect_left
from pathlib import Path
from typing import BinaryIO, NamedTuple, Self

import xxhash
from sqlalchemy import Connection, bindparam, select

from bestfirst_common.catalog.database import Database, change_of, mark_of
from bestfirst_common.catalog.schema import tombstones

log = logging.getLogger(__name__)

CACHE_NAME = "index"
DRAFTS = f"{CACHE_NAME}.*.draft"

_HEADER, _CHECKSUM = struct.Struct("<QqqI"), struct.Struct("<Q")
HEADER_BYTES = _HEADER.size + _CHECKSUM.size
PLACE = struct.Struct("<IQI")
"""A row of the directory: a key, and its record's offset and size."""
RECORD_HEAD = struct.Struct("<IQ")
"""A record's key, and the checksum of the rest."""

RETIRED = select(tombstones.c.key).where(tombstones.c.change > bindparam("after"))


class Header(NamedTuple):
    encoding: int
    """A digest of all that the records depend on, besides their objects."""
    change: int
    """The file was made of the objects that the catalog had at this change."""
    wiped: int
    """Those removed up to this change have been wiped."""
    objects: int

    @classmethod
    def read(cls, file: BinaryIO, database: Database, connection: Connection) -> Self:
        """Raises ValueError if it is damaged, or not from this catalog's past."""
        data = os.pread(file.fileno(), HEADER_BYTES, 0)
        header = cls(*_HEADER.unpack_from(data.ljust(HEADER_BYTES)))
        if header.pack(database, connection) != data:
            raise ValueError("The cache is damaged or foreign.")
        return header

    def pack(self, database: Database, connection: Connection) -> bytes:
        context = database.identity, mark_of(connection, self.wiped), tuple(self)
        return _HEADER.pack(*self) + _CHECKSUM.pack(
            xxhash.xxh3_64_intdigest(repr(context).encode())
        )


def place_of(file: BinaryIO, header: Header, key: int) -> tuple[int, int]:
    """The offset and size of a key's record, which is empty if there is none."""

    def place(row: int) -> tuple[int, ...]:
        data = os.pread(file.fileno(), PLACE.size, HEADER_BYTES + row * PLACE.size)
        return PLACE.unpack(data.ljust(PLACE.size, b"\0"))

    row = bisect_left(range(header.objects), key, key=lambda row: place(row)[0])
    found, offset, size = place(row)
    return (offset, size) if row < header.objects and found == key else (0, 0)


def erase_removed(database: Database) -> None:
    """Wipe removed objects from the cache and its drafts. A file that cannot be wiped goes."""
    folder = database.cache_folder
    try:
        for path in (*folder.glob(DRAFTS), folder / CACHE_NAME):
            try:
                _wipe(path, database)
            except FileNotFoundError, NotADirectoryError:
                continue
            except OSError, ValueError:
                path.unlink(missing_ok=True)
    except OSError as error:
        log.warning("Cannot clear the index cache in %s: %s.", folder, error.strerror)


def _wipe(path: Path, database: Database) -> None:
    with path.open("r+b" if os.access(path, os.W_OK) else "rb", buffering=0) as file:
        if not (length := os.fstat(file.fileno()).st_size):
            return  # a draft that has only just been opened
        with database.reading() as connection:
            header = Header.read(file, database, connection)
            retired = connection.scalars(RETIRED, {"after": header.wiped}).all()
            done = header._replace(wiped=change_of(connection)).pack(database, connection)
        places = [(key, *place) for key in retired if (place := place_of(file, header, key))[1]]
        for key, offset, size in places:
            head = os.pread(file.fileno(), RECORD_HEAD.size, min(offset, length))
            owner, _ = RECORD_HEAD.unpack(head.ljust(RECORD_HEAD.size, b"\0"))
            if owner not in (key, 0) or (owner and offset + size > length):
                raise ValueError("The cache's directory is damaged.")
            if offset + size <= length:
                os.pwrite(file.fileno(), bytes(size), offset)
        if places:
            os.fsync(file.fileno())
        # A draft may yet get a record that was read before its removal.
        if retired and path.name == CACHE_NAME and file.writable():
            os.pwrite(file.fileno(), done, 0)
