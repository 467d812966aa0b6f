"""Connections and transactions, on SQLite or PostgreSQL."""

import sqlite3
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DatabaseError, InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout
from sqlalchemy.orm import Session

from .. import jsontext
from ..errors import ToolboothError
from ..settings import Settings

PATIENCE = 10  # Seconds to wait for a connection or for the turn to write.
_POSTGRES_TURN = "SELECT pg_advisory_xact_lock(7401, 1)"


class DatabaseUnavailable(ToolboothError):
    def __init__(self, cause: object) -> None:
        private = str(getattr(cause, "orig", cause)).strip().partition("\n")[0]
        super().__init__(
            "The database cannot be used just now. Try again shortly.", "unavailable", private=private
        )


class Database:
    """Writers take turns on both databases, so a check made inside `write()` holds until it commits.

    That costs little: nearly every write appends to the log, whose chain is serial anyway.
    """

    def __init__(self, settings: Settings) -> None:
        url = _url(settings)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        if self.is_sqlite:
            path = Path(url.database or "")
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not path.exists():  # Closing a file that this process has open would drop SQLite's locks.
                path.touch(mode=0o600)
        self._timeouts: dict[str, Any] = {"timeout": PATIENCE} if self.is_sqlite else _POSTGRES_TIMEOUTS
        self.engine = create_engine(
            url,
            connect_args=self._timeouts,
            pool_size=8,
            max_overflow=12,
            pool_timeout=PATIENCE,
            pool_use_lifo=True,
            pool_pre_ping=not self.is_sqlite,
            hide_parameters=True,
            json_serializer=lambda value: jsontext.dumps(value).decode(),
            json_deserializer=jsontext.loads,
        )
        if self.is_sqlite:
            event.listen(self.engine, "connect", _prepare_sqlite)
        self._turn = threading.Lock()
        self._peeking = threading.Semaphore(4)
        self._peekers: deque[Any] = deque()

    @contextmanager
    def read(self) -> Iterator[Session]:
        with _reported(), Session(self.engine, expire_on_commit=False) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """A transaction that is durable once the block ends. Never nest two, or wait on a network in one."""
        with self.transaction() as connection, Session(connection, expire_on_commit=False) as session:
            yield session
            session.flush()

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """`write()` without the ORM."""
        if not self._turn.acquire(timeout=PATIENCE):
            raise DatabaseUnavailable("Another write has held the database for too long.")
        try:
            with _reported(), self.engine.begin() as connection:
                connection.exec_driver_sql("BEGIN IMMEDIATE" if self.is_sqlite else _POSTGRES_TURN)
                yield connection
        finally:
            self._turn.release()

    def peek(self, sql: str, *values: str) -> list[Any]:
        """The rows of a fixed query with `?` for each value, by the shortest way. For the call path only."""
        sql = sql if self.is_sqlite else sql.replace("?", "%s")
        with self._peeking:
            while True:
                try:
                    connection, reused = self._peekers.pop(), True
                except IndexError:
                    connection, reused = self._connect_peeker(), False
                try:
                    rows: list[Any] = connection.execute(sql, values).fetchall()
                except self.engine.dialect.loaded_dbapi.Error as error:
                    connection.close()
                    if not reused:  # A reused connection may only have outlived a restart of the server.
                        raise DatabaseUnavailable(error) from None
                else:
                    self._peekers.append(connection)
                    return rows

    def _connect_peeker(self) -> Any:
        arguments, options = self.engine.dialect.create_connect_args(self.engine.url)
        try:
            connection: Any = self.engine.dialect.connect(*arguments, **{**options, **self._timeouts})
        except self.engine.dialect.loaded_dbapi.Error as error:
            raise DatabaseUnavailable(error) from None
        if not self.is_sqlite:
            connection.autocommit = True
        return connection

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._peekers.pop().close()
        self.engine.dispose()


_POSTGRES_TIMEOUTS = {
    "connect_timeout": PATIENCE,
    "tcp_user_timeout": PATIENCE * 1000,
    # A replica that freezes in its turn to write must not stop the others for good.
    "options": f"-c lock_timeout={PATIENCE}s -c idle_in_transaction_session_timeout={PATIENCE * 3}s",
}


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except (DatabaseError, InterfaceError, PoolTimeout) as error:
        outage = (
            isinstance(error, OperationalError | InterfaceError | PoolTimeout) or type(error) is DatabaseError
        )
        if outage or getattr(error, "connection_invalidated", False):
            raise DatabaseUnavailable(error) from None
        raise


def _url(settings: Settings) -> URL:
    if not settings.database_url:
        return URL.create("sqlite", database=str(settings.home / "toolbooth.db"))
    with suppress(ArgumentError, ValueError):
        url = make_url(settings.database_url)
        if url.get_backend_name() in ("postgres", "postgresql"):
            return url.set(drivername="postgresql+psycopg")
        if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
            return url
    raise ToolboothError(
        "TOOLBOOTH_DATABASE_URL must be like postgresql://user@host/name or sqlite:////a/file."
    )


def _prepare_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # Transactions begin where `transaction()` says, and nowhere else.
    for pragma in ("synchronous=FULL", "foreign_keys=ON", "journal_size_limit=16777216"):
        connection.execute(f"PRAGMA {pragma}")
