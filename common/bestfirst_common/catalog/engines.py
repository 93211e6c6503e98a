"""Where a catalog is, and all that differs between SQLite and PostgreSQL."""

import os
import re
import sqlite3
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from bestfirst_proto.errors import CatalogError

FILE_NAME = "catalog.sqlite"
WRITER_WAIT_SECONDS = 60  # how long a write waits for its turn before it gives up
SCRUB_WAIT_SECONDS = 5  # how long a removal waits for readers, holding up other writers
CONNECT_SECONDS = 5
_CREATION_LOCK = 0x6265_7374

_DRIVERS = {"postgres", "postgresql", "postgresql+psycopg"}
# Taken for a folder, these would put a password in messages and on the disk.
_MISTYPED = re.compile(r"\bpassword=|^postgres\S*//|:.+:.*@|^\w\w+:.+@")
_FORMS = "give a folder, or a URL such as postgresql://user:password@host/database"


@dataclass(frozen=True, repr=False)
class Location:
    url: URL
    name: str
    """What messages call the catalog. It holds no password."""
    file: Path | None = None
    """The SQLite file, if it is one."""

    @classmethod
    def parse(cls, text: str | os.PathLike[str]) -> Self:
        text = os.fspath(text)
        if not text or _MISTYPED.search(text.partition("://")[0]):
            raise CatalogError(f"That is not a catalog's address: {_FORMS}.")
        if "://" not in text:
            return cls._of_file(Path(text).expanduser() / FILE_NAME, text)
        try:
            url = make_url(text)
        except (ArgumentError, ValueError):
            raise CatalogError(f"The catalog's URL cannot be read: {_FORMS}.") from None
        if url.drivername == "sqlite" and url.database:
            return cls._of_file(Path(url.database), text)
        if url.drivername not in _DRIVERS:
            raise CatalogError(f"Cannot open a {url.drivername}:// catalog here: {_FORMS}.")
        # Part of a password with a bare @ would be taken for the host, and shown in messages.
        if text.count("@") > 1:
            raise CatalogError("The catalog's URL has a stray @: write it as %40 in a password.")
        name = URL.create("postgresql", url.username, None, url.host, url.port, url.database)
        return cls(url.set(drivername="postgresql+psycopg"), str(name))

    @classmethod
    def _of_file(cls, file: Path, name: str) -> Self:
        file = file.absolute()
        return cls(URL.create("sqlite", database=str(file)), name, file)


def open_engine(location: Location) -> Engine:
    if location.file is None:
        return _open_postgres(location)
    arguments = {"isolation_level": None, "timeout": WRITER_WAIT_SECONDS}
    engine = create_engine(location.url, connect_args=arguments, max_overflow=-1)
    event.listen(engine, "connect", _configure_sqlite)
    return engine


def _open_postgres(location: Location) -> Engine:
    url = location.url.set(query={"connect_timeout": str(CONNECT_SECONDS), **location.url.query})
    try:
        return create_engine(url, pool_pre_ping=True)
    except ImportError:
        raise CatalogError(
            f"The catalog {location.name} needs a driver: pip install 'bestfirst[postgres]'."
        ) from None


def _configure_sqlite(connection: sqlite3.Connection, _: Any) -> None:
    connection.execute("PRAGMA synchronous = FULL")  # what was acknowledged survives a power cut
    connection.execute("PRAGMA secure_delete = ON")  # deleted photos are overwritten
    connection.execute("PRAGMA journal_size_limit = 0")  # and do not linger in the log's tail


def begin_reading(connection: Connection) -> None:
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN")
    else:
        connection.execution_options(isolation_level="REPEATABLE READ")


def begin_writing(connection: Connection) -> None:
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    else:
        connection.execution_options(isolation_level="READ COMMITTED")
        connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{WRITER_WAIT_SECONDS}s'")


def begin_creating(connection: Connection) -> None:
    """Start the transaction that creates the tables. Of several at once, one goes at a time."""
    if connection.dialect.name == "sqlite":
        _use_write_ahead_log(connection.connection.driver_connection)
        begin_writing(connection)
    else:
        begin_writing(connection)
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_CREATION_LOCK})")


def _use_write_ahead_log(connection: Any) -> None:
    # SQLite does not wait for the lock that this needs.
    deadline = time.monotonic() + WRITER_WAIT_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def scrub(location: Location) -> bool:
    """Empty SQLite's log, which holds old copies of pages. False if a reader still needs it."""
    if location.file is None:
        return True
    with closing(sqlite3.connect(location.file, timeout=SCRUB_WAIT_SECONDS)) as connection:
        busy, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    return not busy
