"""The catalog's database: snapshots to read, and numbered changes that commit in order."""

import logging
import os
import secrets
import sqlite3
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakSet

from sqlalchemy import Connection, bindparam, exists, inspect, select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from bestfirst_common.catalog.location import WRITER_WAIT_SECONDS, Location, MissingCatalogError
from bestfirst_common.catalog.migrations import FORMAT, migrate
from bestfirst_common.catalog.schema import catalog, history, tables, vocabulary
from bestfirst_common.catalog.sqlite import SQLite
from bestfirst_proto.errors import BusyError, CatalogError

if TYPE_CHECKING:
    from bestfirst_common.catalog.postgres import Postgres

log = logging.getLogger(__name__)

# Change numbers rise by random steps, so that another catalog, or this one restored from a
# backup, does not come to the same number with other contents.
LONGEST_STEP = 2**32

# How long a database server may say nothing before it counts as down.
URGENT_SECONDS = 3  # other searches wait meanwhile; less would mistake load for an outage
READING_SECONDS = 30
WRITING_SECONDS = READING_SECONDS + WRITER_WAIT_SECONDS
MIGRATING_SECONDS = 3600

_CHANGE = select(catalog.c.change)
_LOCK = _CHANGE.with_for_update()
_RAISE = catalog.update().values(change=catalog.c.change + bindparam("step"))
_FORMAT = select(catalog.c.format)
_HEAD = _FORMAT.add_columns(catalog.c.identity, exists().where(history.c.change == bindparam("at")))

_Begin = Callable[[Connection], None]


class ReplacedError(BusyError):
    """The catalog is another one now, or a restored backup, so keys from before mean nothing."""


class Database:
    """An open catalog, which threads may share. Every failure is a `CatalogError`.

    It follows its location: each transaction is on the catalog that is there at the time.
    """

    def __init__(self, location: str | os.PathLike[str], *, create: bool = False) -> None:
        self._location = Location.parse(location)
        self.name = self._location.name
        """What to call the catalog in messages. It holds no password."""
        self.identity = ""
        """A random name, given when the catalog was created."""
        self._backend = _backend_for(self._location)
        _backends.add(self._backend)
        try:
            if not self._exists():
                if not create:
                    raise self._location.missing()
                self._create()
            self._upgrade()
            self.change()  # which learns the identity
        except BaseException:
            self.close()
            raise

    @property
    def cache_folder(self) -> Path:
        """Where files that can be rebuilt belong. It may not exist yet."""
        if self._location.file:
            return self._location.file.parent / "cache"
        home = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
        return home / "bestfirst" / self.identity

    def reading(
        self, after: int = 0, *, urgent: bool = False
    ) -> AbstractContextManager[Connection]:
        """A connection that sees one snapshot.

        Whoever holds keys passes the change that they are from as `after`, and gets a
        `ReplacedError` if that is not in this catalog's past. A search's reads are `urgent`.
        """
        seconds = URGENT_SECONDS if urgent else READING_SECONDS
        return self._current(self._backend.begin_reading, "read", seconds, after)

    @contextmanager
    def locked(self) -> Iterator[Connection]:
        """The only writer's transaction, for changes that the index need not follow."""
        with self._current(self._backend.begin_writing, "write to", WRITING_SECONDS) as connection:
            connection.execute(_LOCK)
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """The only writer's transaction, in which `change_of` gives a new change number."""
        with self.locked() as connection:
            connection.execute(_RAISE, {"step": 1 + secrets.randbelow(LONGEST_STEP)})
            _record(connection, change_of(connection))
            yield connection

    def change(self) -> int:
        """The number of the last committed change."""
        with self.reading() as connection:
            return change_of(connection)

    def check_writable(self) -> None:
        """Call it before a user's change, which must not go to the copy of `allow_upgrades`."""
        with self._explained("write to"):
            if self._backend.is_read_only():
                raise OSError("its folder or file is read-only")

    def allow_upgrades(self) -> None:
        """Let a read-only catalog be brought up to date, in a temporary copy."""
        with self._explained("copy"):
            self._backend.allow_upgrades()

    def scrub(self) -> bool:
        """Wipe what was deleted from the files. False if a long reader has put that off."""
        with self._explained("write to"):
            return self._backend.scrub()

    def close(self) -> None:
        self._backend.close()

    def _exists(self) -> bool:
        try:
            with self._transaction(self._backend.begin_reading, "open") as connection:
                return inspect(connection).has_table(catalog.name)
        except MissingCatalogError:
            return False

    def _create(self) -> None:
        with self._explained("create"):
            self._backend.prepare_new()
        begin = self._backend.begin_changing_tables
        with self._transaction(begin, "create", WRITING_SECONDS) as connection:
            if inspect(connection).has_table(catalog.name):
                return
            tables.create_all(connection, checkfirst=False)
            connection.execute(catalog.insert().values(format=FORMAT, identity=uuid.uuid4().hex))
            connection.execute(vocabulary.insert())
            _record(connection, 0)

    def _upgrade(self) -> None:
        with self._transaction(self._backend.begin_reading, "open") as connection:
            found = connection.execute(_FORMAT).scalar_one()
        if found > FORMAT:
            raise CatalogError(
                f"The catalog {self.name} has format {found}, and this release reads up to "
                f"format {FORMAT}: upgrade bestfirst."
            )
        if found == FORMAT:
            return
        self.allow_upgrades()
        begin = self._backend.begin_changing_tables
        with self._transaction(begin, "upgrade", MIGRATING_SECONDS) as connection:
            if connection.scalar(_FORMAT.with_for_update()) == found:  # unless another process has
                log.info("Upgrading the catalog %s to format %d.", self.name, FORMAT)
                self._backend.keep_copy(found)
                migrate(connection, found)

    @contextmanager
    def _current(
        self, begin: _Begin, verb: str, seconds: float, after: int = 0
    ) -> Iterator[Connection]:
        """A transaction in this release's format, which a restored backup may not have."""
        while True:
            with self._transaction(begin, verb, seconds) as connection:
                found, self.identity, follows = connection.execute(_HEAD, {"at": after}).one()
                if not follows:
                    raise ReplacedError(
                        f"The catalog {self.name} was just replaced or restored: try again."
                    )
                if found == FORMAT:
                    yield connection
                    return
            self._upgrade()

    @contextmanager
    def _transaction(
        self, begin: _Begin, verb: str, seconds: float = READING_SECONDS
    ) -> Iterator[Connection]:
        with self._explained(verb), self._backend.connection(seconds) as connection:
            begin(connection)
            yield connection
            connection.commit()

    @contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, PoolTimeoutError, sqlite3.Error, OSError) as error:
            cause = getattr(error, "orig", None) or getattr(error, "strerror", None) or error
            line = str(cause).partition("\n")[0].rstrip(".")
            raise CatalogError(f"Cannot {verb} the catalog {self.name}: {line}.") from None


_backends: WeakSet[SQLite | Postgres] = WeakSet()


def _before_fork() -> None:
    """A child would share PostgreSQL's sockets, and believe that it held SQLite's locks."""
    for backend in list(_backends):
        backend.close_idle_connections()


def _after_fork() -> None:
    """The threads that may hold a backend's locks stay with the parent."""
    for backend in _backends:
        backend.renew_locks()


os.register_at_fork(before=_before_fork, after_in_child=_after_fork)


def _backend_for(location: Location) -> SQLite | Postgres:
    if location.file:
        return SQLite(location, location.file)
    try:
        from bestfirst_common.catalog.postgres import Postgres
    except ImportError:
        raise CatalogError(
            f"The catalog {location.name} needs a driver: pip install 'bestfirst[postgres]'."
        ) from None
    return Postgres(location)


def change_of(connection: Connection) -> int:
    """The change that a reader's snapshot ends with, or that a writer is making."""
    return int(connection.execute(_CHANGE).scalar_one())


def mark_of(connection: Connection, change: int) -> int | None:
    """A change's random mark. A cache that noted another one is from another history."""
    mark = connection.scalar(select(history.c.mark).where(history.c.change == change))
    return None if mark is None else int(mark)


def _record(connection: Connection, change: int) -> None:
    connection.execute(history.insert(), {"change": change, "mark": secrets.randbits(63)})
