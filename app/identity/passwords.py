"""Staff passwords, kept as Argon2id hashes."""

import threading
import unicodedata

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from ..errors import ToolboothError

SHORTEST = 12
LONGEST = 1024

_hasher = PasswordHasher()
_hashing = threading.Semaphore(2)  # A hash takes 64 MiB, and a worker has hundreds of threads.


def hash_password(password: str) -> str:
    if not SHORTEST <= len(password) <= LONGEST:
        raise ToolboothError(f"A password needs {SHORTEST} to {LONGEST:,} characters.", field="password")
    with _hashing:
        return _hasher.hash(_encoded(password))


def password_matches(password_hash: str | None, password: str) -> bool:
    """Takes as long without a hash as with one, so that the time does not tell which names exist."""
    with _hashing:
        if password_hash is None:
            _hasher.hash(_encoded(password))
            return False
        try:
            return _hasher.verify(password_hash, _encoded(password))
        except VerificationError:
            return False


def _encoded(password: str) -> bytes:
    """Keyboards differ in how they spell an accented letter."""
    return unicodedata.normalize("NFKC", password).encode(errors="surrogatepass")
