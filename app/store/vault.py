"""Encryption under the secret key, which is never in the database."""

import base64
import hmac
import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from cryptography.fernet import Fernet, InvalidToken

from ..errors import ToolboothError
from ..settings import Settings

KEY_FILE = "secret.key"
SHORTEST_KEY = 16


class Vault:
    def __init__(self, secret_key: str) -> None:
        if len(secret_key) < SHORTEST_KEY:
            raise ToolboothError(
                f"The secret key has under {SHORTEST_KEY} characters. Make one with: openssl rand -hex 32"
            )
        self._secret_key = secret_key.encode()
        self._fernet = Fernet(base64.urlsafe_b64encode(self.derive("encryption")))

    def derive(self, purpose: str) -> bytes:
        """A key for one purpose, which says nothing about the keys for others."""
        return hmac.digest(self._secret_key, purpose.encode(), "sha256")

    def seal(self, plain: bytes) -> bytes:
        return self._fernet.encrypt(plain)

    def unseal(self, sealed: bytes) -> bytes:
        try:
            return self._fernet.decrypt(sealed)
        except InvalidToken:
            raise ToolboothError(
                "The secret key is not the one that this data was encrypted with. "
                f"Set TOOLBOOTH_SECRET_KEY to the right one, or restore {KEY_FILE} in TOOLBOOTH_HOME.",
                "unavailable",
            ) from None


def secret_key(settings: Settings) -> str:
    """The configured key, or else the one in the home folder, which is made on first use."""
    if settings.secret_key:
        return settings.secret_key
    path = settings.home / KEY_FILE
    if not path.exists():
        _publish(path, secrets.token_hex(32))
    return path.read_text("utf-8-sig").strip()


def _publish(path: Path, text: str) -> None:
    """A link appears whole or not at all, so processes that start together agree on one key."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
        print(text, file=draft, flush=True)
        os.fsync(draft.fileno())
        with suppress(FileExistsError):
            os.link(draft.name, path)
