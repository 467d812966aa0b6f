"""One installation's settings, database and vault, ready for use."""

import secrets
from typing import NamedTuple

from ..errors import ToolboothError
from ..settings import Settings
from .database import Database
from .migrations import migrate
from .models.state import State
from .vault import Vault, secret_key


class Stamp(NamedTuple):
    revision: int
    access: int


class Store:
    def __init__(self, settings: Settings) -> None:
        """Sets the database up, or migrates it, and checks the secret key against it."""
        self.settings = settings
        try:
            self.vault = Vault(secret_key(settings))
            self.database = Database(settings)
        except OSError as error:
            raise ToolboothError(f"Cannot keep data at {error.filename}: {error.strerror}.") from None
        except ModuleNotFoundError:
            raise ToolboothError("PostgreSQL needs its driver: pip install 'psycopg[binary]'") from None
        self.read, self.write = self.database.read, self.database.write
        try:
            migrate(self.database)
            self.pepper = self.vault.unseal(self._state().pepper)
        except BaseException:
            self.close()
            raise

    def _state(self) -> State:
        with self.read() as session:
            if state := session.get(State, 1):
                return state
        with self.write() as session:
            fresh = State(id=1, revision=0, access=0, pepper=self.vault.seal(secrets.token_bytes(32)))
            return session.get(State, 1) or session.merge(fresh)

    def stamp(self) -> Stamp:
        return Stamp(*self.database.peek("SELECT revision, access FROM state")[0])

    def close(self) -> None:
        self.database.close()
