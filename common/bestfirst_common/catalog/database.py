"""The catalog's database: snapshots to read, and numbered changes that commit in order."""

import os
import secrets
import sqlite3
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from sqlalchemy import Connection, bindparam, inspect, select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from bestfirst_common.catalog import engines
from bestfirst_common.catalog.engines import Location
from bestfirst_common.catalog.schema import FORMAT, catalog, history, tables, vocabulary
from bestfirst_proto.errors import CatalogError

# Change numbers rise by random steps, so that a catalog restored from a backup does not come
# to the same number with other contents.
LONGEST_STEP = 2**20

_CHANGE = select(catalog.c.change)
_LOCK = _CHANGE.with_for_update()
_RAISE = (
    catalog.update().values(change=catalog.c.change + bindparam("step")).returning(catalog.c.change)
)


class MissingCatalogError(CatalogError):
    """Nothing has been added there yet."""


class Database:
    """An open catalog, which threads may share. Every failure is a `CatalogError`."""

    def __init__(self, location: str | os.PathLike[str], *, create: bool = False) -> None:
        self._location = Location.parse(location)
        self.name = self._location.name
        """What to call the catalog in messages. It holds no password."""
        self._engine = engines.open_engine(self._location)
        try:
            self.identity = self._open(create)
            """A random name, given when the catalog was created."""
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

    def reading(self) -> AbstractContextManager[Connection]:
        """A connection that sees one snapshot, from its first statement on."""
        return self._transaction(engines.begin_reading, "read")

    @contextmanager
    def locked(self) -> Iterator[Connection]:
        """The only writer's transaction, for bookkeeping that no follower needs to hear of."""
        with self._transaction(engines.begin_writing, "write to") as connection:
            connection.execute(_LOCK)
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """The only writer's transaction, in which `change_of` gives a new change number."""
        with self._transaction(engines.begin_writing, "write to") as connection:
            step = {"step": 1 + secrets.randbelow(LONGEST_STEP)}
            _record(connection, connection.execute(_RAISE, step).scalar_one())
            yield connection

    def change(self) -> int:
        """The number of the last committed change."""
        with self.reading() as connection:
            return change_of(connection)

    def scrub(self) -> bool:
        """Wipe what was deleted from the files. False if a long reader has put that off."""
        with self._explained("write to"):
            return engines.scrub(self._location)

    def close(self) -> None:
        self._engine.dispose()

    def _open(self, create: bool) -> str:
        if not self._exists():
            if not create:
                raise MissingCatalogError(
                    f"There is no catalog at {self.name}: make one with `bestfirst add`."
                )
            self._create()
        with self.reading() as connection:
            found = connection.execute(select(catalog.c.format)).scalar_one()
            if found > FORMAT:
                raise CatalogError(
                    f"The catalog {self.name} has format {found}, and this release reads up to "
                    f"format {FORMAT}: upgrade bestfirst."
                )
            return str(connection.execute(select(catalog.c.identity)).scalar_one())

    def _exists(self) -> bool:
        with self._explained("open"):
            if self._location.file and not self._location.file.exists():
                return False
        with self._transaction(engines.begin_reading, "open") as connection:
            return inspect(connection).has_table(catalog.name)

    def _create(self) -> None:
        if self._location.file:
            with self._explained("create"):
                self._location.file.parent.mkdir(parents=True, exist_ok=True)
        with self._transaction(engines.begin_creating, "create") as connection:
            if inspect(connection).has_table(catalog.name):
                return
            tables.create_all(connection, checkfirst=False)
            connection.execute(catalog.insert().values(format=FORMAT, identity=uuid.uuid4().hex))
            connection.execute(vocabulary.insert())
            _record(connection, 0)

    @contextmanager
    def _transaction(self, begin: Callable[[Connection], None], verb: str) -> Iterator[Connection]:
        with self._explained(verb), self._engine.connect() as connection:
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


def change_of(connection: Connection) -> int:
    """The change that a reader's snapshot ends with, or that a writer is making."""
    return int(connection.execute(_CHANGE).scalar_one())


def mark_of(connection: Connection, change: int) -> int | None:
    """A change's random mark. A cache that noted another one is from another history."""
    mark = connection.scalar(select(history.c.mark).where(history.c.change == change))
    return None if mark is None else int(mark)


def _record(connection: Connection, change: int) -> None:
    connection.execute(history.insert(), {"change": change, "mark": secrets.randbits(63)})
