"""Connections and transactions, on SQLite or PostgreSQL."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DatabaseError, InterfaceError, InternalError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout
from sqlalchemy.orm import Session

from .. import jsontext
from ..errors import ToolboothError
from ..settings import Settings
from .files import replacing

PATIENCE = 10  # Seconds to wait for a connection or for the turn to write.
_HASTE = 0.02  # The same, for a second after a write has failed.
_PEEKERS = 4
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
        self._options = {"timeout": PATIENCE} if self.is_sqlite else _postgres_options(url)
        self.engine = create_engine(
            url,
            connect_args=self._options,
            pool_size=8,
            max_overflow=12,
            pool_timeout=PATIENCE,
            pool_use_lifo=True,
            pool_pre_ping=not self.is_sqlite,
            hide_parameters=True,
            json_serializer=lambda value: jsontext.dumps(value).decode(),
            json_deserializer=jsontext.loads,
        )
        event.listen(self.engine, "handle_error", lambda about: _refuse_unstorable(about.original_exception))
        if self.is_sqlite:
            event.listen(self.engine, "connect", _prepare_sqlite)
        self._turn = threading.Lock()
        self._hasty_until = 0.0
        self._peekers: SimpleQueue[Any] = SimpleQueue()  # Connections, or None for one yet to be made.
        for _ in range(_PEEKERS):
            self._peekers.put(None)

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
        has_turn = self._turn.acquire(timeout=_HASTE if self._is_hasty() else PATIENCE)
        try:
            if not has_turn:
                raise DatabaseUnavailable("Another write has held the database for too long.")
            with _reported(), self.engine.begin() as connection:
                self._begin(connection)
                yield connection
            self._hasty_until = 0.0
        except DatabaseUnavailable:
            self._hasty_until = time.monotonic() + 1
            raise
        finally:
            if has_turn:
                self._turn.release()

    def _is_hasty(self) -> bool:
        """Writes that queued behind one that waited in vain must not each wait as long again."""
        return time.monotonic() < self._hasty_until

    def _begin(self, connection: Connection) -> None:
        run = connection.exec_driver_sql
        if not self._is_hasty():
            run("BEGIN IMMEDIATE" if self.is_sqlite else _POSTGRES_TURN)
        elif self.is_sqlite:
            run(f"PRAGMA busy_timeout={_HASTE * 1000:.0f}")
            try:
                run("BEGIN IMMEDIATE")
            finally:
                run(f"PRAGMA busy_timeout={PATIENCE * 1000:.0f}")
        else:
            run(f"SET LOCAL lock_timeout={_HASTE * 1000:.0f}")
            run(_POSTGRES_TURN)

    def peek(self, sql: str, *values: str) -> list[Any]:
        """The rows of a fixed query with `?` for each value, by the shortest way. For the call path only."""
        sql = sql if self.is_sqlite else sql.replace("?", "%s")
        try:
            connection = self._peekers.get(timeout=PATIENCE)
        except Empty:
            raise DatabaseUnavailable("The database is not answering.") from None
        try:
            while True:
                reused, connection = connection is not None, connection or self._connect_peeker()
                try:
                    rows: list[Any] = connection.execute(sql, values).fetchall()
                except self.engine.dialect.loaded_dbapi.Error as error:
                    connection = connection.close()
                    _refuse_unstorable(error)
                    if not reused:  # A reused connection may only have outlived a restart of the server.
                        raise DatabaseUnavailable(error) from None
                else:
                    return rows
        finally:
            self._peekers.put(connection)

    def _connect_peeker(self) -> Any:
        arguments, options = self.engine.dialect.create_connect_args(self.engine.url)
        try:
            connection: Any = self.engine.dialect.connect(*arguments, **{**options, **self._options})
        except self.engine.dialect.loaded_dbapi.Error as error:
            raise DatabaseUnavailable(error) from None
        if not self.is_sqlite:
            connection.autocommit = True
        return connection

    def copy_to(self, path: Path) -> None:
        """A consistent copy of a SQLite database, made while others write."""
        with replacing(path) as draft, self.read() as session:
            session.connection().exec_driver_sql("VACUUM INTO ?", (str(draft),))

    def close(self) -> None:
        with suppress(Empty):
            for _ in range(self._peekers.qsize()):
                connection = self._peekers.get_nowait()
                self._peekers.put(connection and connection.close())
        self.engine.dispose()


def _postgres_options(url: URL) -> dict[str, Any]:
    # A replica that freezes in its turn to write must not stop the others for good.
    timeouts = f"-c lock_timeout={PATIENCE}s -c idle_in_transaction_session_timeout={PATIENCE * 3}s"
    return {
        "connect_timeout": PATIENCE,
        "tcp_user_timeout": PATIENCE * 1000,
        "client_encoding": "utf8",
        "options": " ".join([timeouts, *url.normalized_query.get("options", ())]),
    }


def _refuse_unstorable(error: BaseException) -> None:
    """A value that no column can hold is the sender's fault, whichever statement it has reached."""
    too_long_to_index = getattr(error, "sqlstate", None) == "54000"
    bad_data = any(kind.__name__ == "DataError" for kind in type(error).__mro__)  # Each driver has its own.
    if too_long_to_index or bad_data or isinstance(error, OverflowError | UnicodeEncodeError):
        raise ToolboothError("A value is too large, or holds a character that cannot be stored.") from None


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except (OperationalError, InterfaceError, InternalError, PoolTimeout) as error:
        raise DatabaseUnavailable(error) from None
    except DatabaseError as error:
        not_permitted = getattr(error.orig, "sqlstate", None) == "42501"
        if not_permitted or type(error) is DatabaseError or error.connection_invalidated:
            raise DatabaseUnavailable(error) from None
        raise


def _url(settings: Settings) -> URL:
    if not settings.database_url:
        return URL.create("sqlite", database=str(settings.home / "toolbooth.db"))
    with suppress(ArgumentError, ValueError):
        url = make_url(settings.database_url)
        if url.get_backend_name() in ("postgres", "postgresql"):
            if not find_spec("psycopg"):
                raise ToolboothError("PostgreSQL needs its driver: pip install 'psycopg[binary]'")
            return url.set(drivername="postgresql+psycopg")
        if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
            return url
    raise ToolboothError(
        "TOOLBOOTH_DATABASE_URL must be like postgresql://user@host/name or sqlite:////a/file."
    )


def _prepare_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # Transactions begin where `transaction()` says, and nowhere else.
    for pragma in ("synchronous=FULL", "foreign_keys=ON", "cache_size=-16384", "journal_size_limit=16777216"):
        connection.execute(f"PRAGMA {pragma}")
