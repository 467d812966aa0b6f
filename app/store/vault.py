"""Encryption under the secret key, which is never in the database."""

import base64
import hmac

from cryptography.fernet import Fernet, InvalidToken

from ..errors import ToolboothError

KEY_FILE = "secret.key"
SHORTEST_KEY = 16


class Vault:
    def __init__(self, secret_key: str) -> None:
        if len(secret_key) < SHORTEST_KEY:
            raise ToolboothError(
                f"The secret key has under {SHORTEST_KEY} characters. Make one with: openssl rand -hex 32"
            )
        self._secret_key = secret_key.encode(errors="surrogateescape")
        self._fernet = Fernet(base64.urlsafe_b64encode(self.derive("encryption")))

    def derive(self, purpose: str) -> bytes:
        """A key for one purpose, which says nothing about the keys for others."""
        return hmac.digest(self._secret_key, purpose.encode(), "sha256")

    def seal(self, plain: bytes) -> bytes:
        return self._fernet.encrypt(plain)

    def opens(self, sealed: bytes) -> bool:
        try:
            self._fernet.decrypt(sealed)
        except InvalidToken:
            return False
        return True

    def unseal(self, sealed: bytes) -> bytes:
        try:
            return self._fernet.decrypt(sealed)
        except InvalidToken:
            raise ToolboothError(
                "The secret key is not the one that this data was encrypted with. "
                f"Set TOOLBOOTH_SECRET_KEY to the right one, or restore {KEY_FILE} in TOOLBOOTH_HOME.",
                "unavailable",
            ) from None
