"""The one scheme for bearer secrets: agents' keys (`tb_…`) and staff tokens (`tbs_…`)."""

import hashlib
import secrets
import string
from typing import NamedTuple

AGENT_KEY = "tb"
STAFF_TOKEN = "tbs"
PREFIX_LENGTH = 12

# Letters and digits only, so that a double click selects the whole secret.
_ALPHABET = string.ascii_letters + string.digits


class Token(NamedTuple):
    secret: str  # Shown once, never stored.
    prefix: str  # Names the token in pages and the log.
    digest: str


def new_token(kind: str) -> Token:
    """`kind` is the word that the secret starts with. Over 230 random bits follow the prefix."""
    secret = f"{kind}_{''.join(secrets.choice(_ALPHABET) for _ in range(48))}"
    return Token(secret, secret[:PREFIX_LENGTH], digest_of(secret))


def digest_of(secret: str) -> str:
    """A random secret cannot be guessed, so it needs neither salt nor a slow hash."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
