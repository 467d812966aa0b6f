"""Alembic migrations. Each file in `versions` starts with its four-digit id."""

import sqlite3
import time
from pathlib import Path

from sqlalchemy import Connection, inspect

from ...errors import ToolboothError
from ..database import PATIENCE, Database, DatabaseUnavailable

FOLDER = Path(__file__).parent


def migrate(database: Database) -> None:
    """Bring the database up to date. Processes that start together take turns."""
    known = sorted(path.name[:4] for path in FOLDER.glob("versions/[0-9]*.py"))
    with database.read() as session:
        if database.is_sqlite:  # Every time, since a restored copy has lost the setting.
            _use_write_ahead_log(session.connection())
        version = _version(session.connection())
        if version == known[-1]:
            return
        if version is not None and version not in known:
            raise ToolboothError(
                "A newer release of Toolbooth has migrated this database. Upgrade to use it."
            )

    from alembic import command, config  # Slow to import, and seldom needed.

    with database.transaction() as connection:
        alembic = config.Config(attributes={"connection": connection})
        alembic.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
        command.upgrade(alembic, "head")


def _version(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def _use_write_ahead_log(connection: Connection) -> None:
    """SQLite does not wait for the lock that this switch needs, so the waiting is done here."""
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            connection.connection.cursor().execute("PRAGMA journal_mode=WAL")
        except sqlite3.DatabaseError as error:
            if time.monotonic() > deadline or not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise DatabaseUnavailable(error) from None
            time.sleep(0.05)
        else:
            return
