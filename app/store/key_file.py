"""The secret key in the home folder, for installations that set none.

The database says which key is right, so these files are changed only during the turn to write.
"""

import secrets
from pathlib import Path

from .. import clock
from ..errors import ToolboothError
from .files import replacing
from .vault import KEY_FILE, Vault


class KeyFile:
    def __init__(self, home: Path) -> None:
        self.path = home / KEY_FILE
        self._next = home / f"{KEY_FILE}.next"

    def vault(self, sealed: bytes | None) -> Vault:
        """`sealed` is something from the database, or None if that is new. Only then is a key made."""
        if sealed is None and not self.path.exists():
            _generate(self.path)
        if sealed is not None and self.has_next() and _load(self._next).opens(sealed):
            self._advance()
        if not self.path.exists():
            raise ToolboothError(
                f"The database is encrypted with a secret key, and there is none at {self.path}. "
                "Set TOOLBOOTH_SECRET_KEY to that key, or restore the file.",
                "unavailable",
            )
        return _load(self.path)

    def has_next(self) -> bool:
        return self._next.exists()

    def prepare_next(self) -> Vault:
        """A new key, safe on disk before it is used. Whoever finds the database under it puts it in force."""
        _generate(self._next)
        return _load(self._next)

    def _advance(self) -> None:
        if self.path.exists():  # Earlier backups need it.
            self.path.replace(self.path.with_name(f"{KEY_FILE}.until-{clock.now():%Y%m%dT%H%M%S.%fZ}"))
        self._next.replace(self.path)


def _generate(path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with replacing(path) as draft:
        draft.write_text(f"{secrets.token_hex(32)}\n")


def _load(path: Path) -> Vault:
    return Vault(path.read_text("utf-8-sig", "surrogateescape").strip())
