"""One installation's settings, database and vault, ready for use."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from ..errors import ToolboothError
from ..settings import Settings
from .database import Database
from .key_file import KeyFile
from .migrations import migrate
from .models.state import State
from .vault import Vault


class Stamp(NamedTuple):
    revision: int
    access: int


class Store:
    def __init__(self, settings: Settings) -> None:
        """Sets the database up, or migrates it, and checks the secret key against it."""
        self.settings = settings
        with file_errors():
            self.database = Database(settings)
            self.read = self.database.read
            try:
                migrate(self.database)
                self.vault, self._sealed_pepper = self._unlock()
                self.pepper = self.vault.unseal(self._sealed_pepper)
            except BaseException:
                self.close()
                raise

    def _unlock(self) -> tuple[Vault, bytes]:
        key, key_file = self.settings.secret_key, KeyFile(self.settings.home)
        with self.read() as session:
            settled = session.get(State, 1) and (key or not key_file.has_next())
        with self.read() if settled else self.database.write() as session:
            sealed = session.scalar(select(State.pepper))
            vault = Vault(key) if key else key_file.vault(sealed)
            if sealed is None:
                sealed = vault.seal(secrets.token_bytes(32))
                session.add(State(id=1, revision=0, access=0, pepper=sealed))
        return vault, sealed

    @contextmanager
    def write(self) -> Iterator[Session]:
        """As `Database.write`, but never with a key that has been rotated away."""
        with self.database.write() as session:
            self._check_key(session.connection().exec_driver_sql("SELECT pepper FROM state").scalar_one())
            yield session

    def stamp(self) -> Stamp:
        return self.stamped("SELECT revision, access, pepper FROM state")[0]

    def stamped(self, sql: str, *values: str) -> tuple[Stamp, list[Any]]:
        """The stamp and the rows of a query that joins something to it, which saves a call a second read."""
        rows = self.database.peek(sql, *values)
        revision, access, sealed_pepper = rows[0][:3]
        self._check_key(sealed_pepper)
        return Stamp(revision, access), rows

    def _check_key(self, sealed_pepper: bytes) -> None:
        if sealed_pepper != self._sealed_pepper:
            raise ToolboothError(
                "The secret key has been changed. This server must be restarted with the new one.",
                "unavailable",
            )

    def close(self) -> None:
        self.database.close()


@contextmanager
def file_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ToolboothError(f"Cannot keep data at {error.filename}: {error.strerror}.") from None
