"""A catalog in a SQLite file, which may be read-only, or be replaced while it is open."""

import fcntl
import os
import shutil
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from sqlalchemy import Connection, QueuePool, create_engine

from bestfirst_common.catalog.location import WRITER_WAIT_SECONDS, Location
from bestfirst_proto.errors import CatalogError

OLDEST_VERSION = (3, 26)
SCRUB_WAIT_SECONDS = 5  # how long a removal waits for readers, holding up other writers

# How a file is opened. SQLite's locks need two files beside it, which a reader may be unable to
# make. They are missing only while nobody writes, so such a reader can do without locks.
_WRITABLE = "mode=rw"
_BESIDE_A_WRITER = "mode=ro"
_WITHOUT_LOCKS = "mode=ro&vfs=unix-none"
_WITHOUT_LOG = "immutable=1"


class _FileState(NamedTuple):
    """Open connections are good for as long as this stays the same."""

    inode: tuple[int, int]
    access: str
    written: tuple[int, int] = (0, 0)
    """For a read-only catalog: when the file and its log last changed."""


class SQLite:
    def __init__(self, location: Location, file: Path) -> None:
        if sqlite3.sqlite_version_info < OLDEST_VERSION:
            raise CatalogError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and a catalog needs "
                f"{'.'.join(map(str, OLDEST_VERSION))}: install a newer Python, or use PostgreSQL."
            )
        self._location, self._file = location, file
        self._engine = create_engine(
            "sqlite://", creator=self._connect, poolclass=QueuePool, max_overflow=-1
        )
        self._lock = threading.Lock()
        self._state: _FileState | None = None
        self._private: TemporaryDirectory[str] | None = None

    @contextmanager
    def connection(self, seconds: float) -> Iterator[Connection]:
        """To the file that is at the path now. A local file needs no limit on `seconds`."""
        with self._lock:
            if self._read_state() != self._state:
                self.close()
                self._state = self._read_state()
            if (before := self._state) is None:
                raise self._location.missing()
            connection = self._engine.connect()
        with connection:
            yield connection
        is_unlocked = before.access in (_WITHOUT_LOCKS, _WITHOUT_LOG)
        if is_unlocked and self._file.stat().st_mtime_ns != before.written[0]:
            raise OSError("its owner changed it meanwhile, so try again")

    def begin_reading(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN")

    def begin_writing(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    begin_changing_tables = begin_writing

    def prepare_new(self) -> None:
        self._file.parent.mkdir(parents=True, exist_ok=True)
        folder = os.open(self._file.parent, os.O_RDONLY)
        try:
            with suppress(OSError):  # not every file system locks folders
                fcntl.flock(folder, fcntl.LOCK_EX)
            if not self._file.exists():
                # A server that had a deleted catalog open would share its log with the new one.
                self._beside("-wal").unlink(missing_ok=True)
                self._beside("-shm").unlink(missing_ok=True)
            with closing(sqlite3.connect(self._file)) as connection:
                _use_write_ahead_log(connection)
        finally:
            os.close(folder)

    def is_read_only(self) -> bool:
        return (state := self._read_state()) is not None and state.access != _WRITABLE

    def allow_upgrades(self) -> None:
        """Of a read-only catalog, use a temporary copy from now until the original changes."""
        with self._lock:
            if self._state and self._state.access != _WRITABLE and not self._private:
                private = TemporaryDirectory(prefix="bestfirst-")
                self._copy_to(Path(private.name, self._file.name))
                self._engine.dispose()
                self._private = private

    def keep_copy(self, format: int) -> None:
        """Call it while holding the writer's lock, so that the copy misses no change."""
        if self._private:
            return
        draft = self._beside(".draft")
        draft.unlink(missing_ok=True)
        try:
            draft.touch()
            shutil.copymode(self._file, draft)
            self._copy_to(draft)
            if format > 1:
                _wipe_missed_photos(draft)
            draft.replace(self._beside(f".format-{format}"))
        finally:
            draft.unlink(missing_ok=True)

    def scrub(self) -> bool:
        """Empty the log, which holds old copies of pages. False if a reader still needs it."""
        with closing(self._connect()) as connection:
            for copy in self._file.parent.glob(f"{self._file.name}.format-*[0-9]"):
                _wipe_from_copy(connection, copy)
            connection.execute(f"PRAGMA busy_timeout = {1000 * SCRUB_WAIT_SECONDS}")
            busy, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        return not busy

    def close_idle_connections(self) -> None:
        self._engine.dispose()

    def renew_locks(self) -> None:
        self._lock = threading.Lock()

    def close(self) -> None:
        self._engine.dispose()
        if self._private:
            self._private.cleanup()
        self._state = self._private = None

    def _read_state(self) -> _FileState | None:
        try:
            status = self._file.stat()
        except FileNotFoundError, NotADirectoryError:
            return None
        inode = status.st_dev, status.st_ino
        if os.access(self._file, os.W_OK) and os.access(self._file.parent, os.W_OK):
            return _FileState(inode, _WRITABLE)
        with suppress(FileNotFoundError):
            written = status.st_mtime_ns, self._beside("-wal").stat().st_mtime_ns
            has_locks = self._beside("-shm").exists()
            return _FileState(inode, _BESIDE_A_WRITER if has_locks else _WITHOUT_LOCKS, written)
        return _FileState(inode, _WITHOUT_LOG, (status.st_mtime_ns, 0))

    def _connect(self) -> sqlite3.Connection:
        file, access = self._file, self._state.access if self._state else _WRITABLE
        if self._private:
            file, access = Path(self._private.name, file.name), _WRITABLE
        connection = sqlite3.connect(
            f"{file.as_uri()}?{access}",
            timeout=WRITER_WAIT_SECONDS,
            isolation_level=None,
            check_same_thread=False,
            uri=True,
        )
        if access == _WITHOUT_LOCKS:
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")  # indexes the log in memory
        connection.execute("PRAGMA synchronous = FULL")  # a commit survives a power cut
        connection.execute("PRAGMA secure_delete = ON")  # deleted photos are overwritten
        connection.execute("PRAGMA journal_size_limit = 0")  # and do not linger in the log's tail
        return connection

    def _copy_to(self, target: Path) -> None:
        with closing(self._connect()) as source, closing(sqlite3.connect(target)) as copy:
            source.backup(copy)

    def _beside(self, suffix: str) -> Path:
        return self._file.with_name(self._file.name + suffix)


def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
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


def _wipe_missed_photos(copy: Path) -> None:
    """They are kept for a limited time, which would not run out in a copy."""
    with closing(sqlite3.connect(copy)) as connection:
        connection.executescript(
            "PRAGMA secure_delete = ON; DELETE FROM misses; DELETE FROM missed_photos"
        )


def _wipe_from_copy(connection: sqlite3.Connection, copy: Path) -> None:
    """Drop from a migration's copy each object of which the catalog has wiped a photo."""
    connection.execute("ATTACH ? AS copy", [str(copy)])
    is_ours = "(SELECT identity FROM copy.catalog) = (SELECT identity FROM main.catalog)"
    gone = connection.execute(
        f"SELECT DISTINCT object FROM copy.photos AS old WHERE {is_ours} AND NOT EXISTS "
        "(SELECT 1 FROM main.photos WHERE object = old.object AND digest = old.digest)"
    ).fetchall()
    connection.execute("BEGIN")
    connection.executemany("DELETE FROM copy.objects WHERE id = ?", gone)
    present = {name for [name] in connection.execute("SELECT name FROM copy.sqlite_master")}
    for table in present & {"models", "tags", "views", "photos", "texts"}:
        connection.executemany(f"DELETE FROM copy.{table} WHERE object = ?", gone)
    connection.execute("COMMIT")
    connection.execute("DETACH copy")
