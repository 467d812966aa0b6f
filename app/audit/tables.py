"""The few ways in which the log's tables are read and written in bulk."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import cache
from itertools import chain
from typing import Any

from sqlalchemy import Connection, cast

from ..store.database import DatabaseUnavailable
from ..store.models.base import Model
from ..store.store import Store
from .rows import ENTRIES, microseconds

Progress = Callable[[int], object]  # Is told the percentage done.

_ROWS_PER_INSERT = 32
# SQLite lets a script put any type in any column, and an entry that was tampered with must still show.
READABLE = {name: cast(column, column.type).label(name) for name, column in ENTRIES.c.items()}


def unwatched(percent: int) -> None:
    pass


@contextmanager
def snapshot(store: Store) -> Iterator[Connection]:
    """Reads that agree with each other. Keep it short: SQLite cannot recycle its journal meanwhile."""
    with store.read() as session:
        connection = session.connection()
        begin = "BEGIN" if store.database.is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
        connection.exec_driver_sql(begin)
        yield connection


def id_range(connection: Connection, since: datetime | None = None, until: datetime | None = None) -> range:
    """The ids of the entries from `since` to just before `until`. Times follow ids, so they need no index."""
    first, last = connection.exec_driver_sql(
        "SELECT (SELECT min(id) FROM log_entries), (SELECT max(id) FROM log_entries)"
    ).one()
    ids = range(first or 1, (last or 0) + 1)

    def time_of(id: int) -> Any:
        return connection.exec_driver_sql(
            f"SELECT CAST(at AS BIGINT) FROM log_entries WHERE id >= {id:d} ORDER BY id LIMIT 1"
        ).scalar_one()

    if since:
        ids = ids[bisect_left(ids, microseconds(since), key=time_of) :]
    if until:
        ids = ids[: bisect_left(ids, microseconds(until), key=time_of)]
    return ids


def last_folded(connection: Connection) -> int:
    return connection.exec_driver_sql("SELECT last_id FROM log_fold").scalar() or 0


def insert_rows(
    connection: Connection, model: type[Model], rows: Sequence[Sequence[Any]], on_conflict: str = ""
) -> None:
    """Many rows to a statement, since the driver gives up the GIL, and waits for it again, at each one."""
    mark = "?" if connection.dialect.paramstyle == "qmark" else "%s"
    for start in range(0, len(rows), _ROWS_PER_INSERT):
        some = rows[start : start + _ROWS_PER_INSERT]
        statement = _insert(model, mark, len(some), on_conflict)
        stored = connection.exec_driver_sql(statement, tuple(chain.from_iterable(some))).rowcount
        if stored < len(some) and not on_conflict:
            raise DatabaseUnavailable(f"A trigger or rule on {model.__tablename__} is dropping new rows.")


@cache
def _insert(model: type[Model], mark: str, rows: int, on_conflict: str) -> str:
    names = [f'"{column.name}"' for column in model.__table__.columns]
    values = ", ".join([f"({', '.join([mark] * len(names))})"] * rows)
    conflict = on_conflict and f" ON CONFLICT {on_conflict}"
    return f"INSERT INTO {model.__tablename__} ({', '.join(names)}) VALUES {values}{conflict}"
