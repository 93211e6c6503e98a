"""The files of the index cache: their names, their header, and when they must go."""

import logging
import struct
from pathlib import Path
from typing import NamedTuple, Self

from sqlalchemy import exists, select

from bestfirst_common.catalog.database import Database
from bestfirst_common.catalog.schema import tombstones

log = logging.getLogger(__name__)

CACHE_NAME = "index"
DRAFTS = f"{CACHE_NAME}.*.draft"

_HEADER = struct.Struct("<QqiI")
HEADER_BYTES = _HEADER.size


class Header(NamedTuple):
    checksum: int
    change: int
    """The file holds the objects that the catalog had at this change."""
    last_key: int
    contents_bytes: int

    @classmethod
    def parse(cls, data: bytes) -> Self:
        """Any bytes will do: the checksum tells later whether they meant anything."""
        return cls(*_HEADER.unpack(data[:HEADER_BYTES].ljust(HEADER_BYTES, b"\0")))

    def pack(self) -> bytes:
        return _HEADER.pack(*self)


def erase_removed(database: Database) -> None:
    """Delete any cache that holds the features of a removed object. Its readers carry on."""
    folder = database.cache_folder
    try:
        for path in (*folder.glob(DRAFTS), folder / CACHE_NAME):
            if _holds_removed(path, database):
                path.unlink(missing_ok=True)
    except OSError as error:
        log.warning("Cannot clear the index cache in %s: %s.", folder, error.strerror)


def _holds_removed(path: Path, database: Database) -> bool:
    try:
        with path.open("rb") as file:
            header = Header.parse(file.read(HEADER_BYTES))
    except (FileNotFoundError, NotADirectoryError):
        return False
    removed = exists().where(
        tombstones.c.change > header.change, tombstones.c.key <= header.last_key
    )
    with database.reading() as connection:
        return bool(connection.scalar(select(removed)))
