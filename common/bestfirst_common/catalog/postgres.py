"""A catalog in PostgreSQL, which may stand behind PgBouncer, or stop answering."""

import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

import psycopg
from psycopg.errors import ConnectionTimeout
from sqlalchemy import Connection, create_engine, event

from bestfirst_common.catalog.location import WRITER_WAIT_SECONDS, Location
from bestfirst_proto.errors import CatalogError

CONNECT_SECONDS = 5
PROBE_SECONDS = 0.2  # between attempts to reach a server that has gone silent
POLLS_A_SECOND = 10  # psycopg's, while it waits for an answer

_DEFAULTS = {
    "connect_timeout": str(CONNECT_SECONDS),
    "keepalives_idle": "60",  # or a firewall silently drops the pool's idle connections
}
_ENCODINGS = ("UTF8", "SQL_ASCII")  # the second keeps whatever bytes it is given
_TABLES_LOCK = 0x6265_7374

_timeout: ContextVar[float] = ContextVar("timeout", default=CONNECT_SECONDS)


class Postgres:
    """Once the server has kept one caller waiting too long, all fail at once until it is back."""

    def __init__(self, location: Location) -> None:
        self._name = location.name
        url = location.url.set(query={**_DEFAULTS, **location.url.query, "client_encoding": "utf8"})
        # PgBouncer gives each transaction any server connection, with others' prepared statements.
        arguments = {"prepare_threshold": None}
        self._engine = create_engine(url, pool_pre_ping=True, connect_args=arguments)
        event.listen(self._engine, "do_connect", self._connect)
        self._silent = threading.Lock()
        self._is_closed = False

    @contextmanager
    def connection(self, seconds: float) -> Iterator[Connection]:
        """It fails if the server says nothing for `seconds` while an answer is due."""
        self._check_not_silent()
        token = _timeout.set(seconds)
        try:
            with self._engine.connect() as connection:
                yield connection
        finally:
            _timeout.reset(token)

    def begin_reading(self, connection: Connection) -> None:
        connection.execution_options(isolation_level="REPEATABLE READ")

    def begin_writing(self, connection: Connection) -> None:
        connection.execution_options(isolation_level="READ COMMITTED")
        connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{WRITER_WAIT_SECONDS}s'")

    def begin_changing_tables(self, connection: Connection) -> None:
        self.begin_writing(connection)
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_TABLES_LOCK})")

    def prepare_new(self) -> None:
        with self.connection(CONNECT_SECONDS) as connection:
            encoding = connection.exec_driver_sql("SHOW server_encoding").scalar_one()
        if encoding not in _ENCODINGS:
            raise CatalogError(
                f"The database {self._name} is in {encoding}, which cannot hold every id: make one "
                "with `createdb --encoding UTF8 --template template0`."
            )

    # Roles, backups and wiping are the server's business.

    def is_read_only(self) -> bool:
        return False

    def allow_upgrades(self) -> None:
        pass

    def keep_copy(self, format: int) -> None:
        pass

    def scrub(self) -> bool:
        return True

    def close_idle_connections(self) -> None:
        self._engine.dispose()

    def renew_locks(self) -> None:
        self._silent = threading.Lock()

    def close(self) -> None:
        self._is_closed = True
        self._engine.dispose()

    def _check_not_silent(self) -> None:
        if self._silent.locked():
            raise TimeoutError("the server does not answer")

    def _connect(self, _dialect: Any, _record: Any, _: Any, options: dict[str, Any]) -> Any:
        self._check_not_silent()
        try:
            connection = _WatchedConnection.connect(**options)
        except ConnectionTimeout:
            self._start_probing(options)
            raise
        connection.on_silence = lambda: self._start_probing(options)
        return connection

    def _start_probing(self, options: dict[str, Any]) -> None:
        def probe() -> None:
            while not self._is_closed and _is_silent(options):
                time.sleep(PROBE_SECONDS)
            self._silent.release()

        if self._silent.acquire(blocking=False):
            threading.Thread(target=probe, name="bestfirst-probe", daemon=True).start()


def _is_silent(options: dict[str, Any]) -> bool:
    with suppress(psycopg.Error):  # a refusal keeps nobody waiting
        try:
            with _WatchedConnection.connect(**options) as connection:
                connection.execute("SELECT 1")  # PgBouncer accepts connections by itself
        except ConnectionTimeout:
            return True
    return False


class _WatchedConnection(psycopg.Connection[Any]):
    """libpq limits only the wait for a connection, and a frozen server's kernel keeps TCP alive."""

    on_silence: Callable[[], None] | None = None

    def wait(self, gen: Any, *arguments: Any, **options: Any) -> Any:
        return super().wait(self._until_silent(gen), *arguments, **options)

    def _until_silent(self, steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        # After each poll, psycopg sends in what the socket is ready for, which may be nothing.
        # Counting polls, and not seconds, keeps a pause of this process from counting as silence.
        idle_polls, ready = 0, None
        while True:
            try:
                awaited = steps.send(ready)
            except StopIteration as end:
                return end.value
            ready = yield awaited
            idle_polls = 0 if ready else idle_polls + 1
            if idle_polls > POLLS_A_SECOND * _timeout.get():
                self.pgconn.finish()
                if self.on_silence:
                    self.on_silence()
                raise ConnectionTimeout("the server does not answer")
