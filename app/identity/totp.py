"""Codes from an authenticator app (RFC 6238), as a second step after a password."""

import secrets
import time
import unicodedata

from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP

from ..audit.log import Log
from ..errors import ToolboothError
from ..store.store import Store
from .staff import find, log_change, named

STEP = 30


def new_secret() -> bytes:
    return secrets.token_bytes(20)


def provisioning_uri(secret: bytes, name: str) -> str:
    return _generator(secret).get_provisioning_uri(name, "Toolbooth")


def enable(store: Store, log: Log, name: str, secret: bytes, code: str) -> None:
    """The code shows that the app really has the secret, so that nobody locks themselves out."""
    if not (step := _step_of(secret, code)):
        raise ToolboothError("That code is wrong. Check that the device's clock is right.", field="code")
    with store.write() as session:
        staff = named(session, name)
        staff.totp_secret, staff.totp_step = store.vault.seal(secret), step
        log_change(session, log, "totp_enabled", f"Turned on two-step sign-in for {name}.", name, name)


def disable(store: Store, log: Log, name: str, author: str) -> None:
    with store.write() as session:
        staff = named(session, name)
        if staff.totp_secret:
            staff.totp_secret = None
            message = f"Turned off two-step sign-in for {staff.name}."
            log_change(session, log, "totp_disabled", message, staff.name, author)


def spend(store: Store, name: str, code: str) -> bool:
    """Accept a code once. Any code from before it is spent too."""
    with store.write() as session:
        staff = find(session, name)
        if not staff or not staff.totp_secret:
            return False
        step = _step_of(store.vault.unseal(staff.totp_secret), code)
        if step <= staff.totp_step:
            return False
        staff.totp_step = step
        return True


def _step_of(secret: bytes, code: str) -> int:
    """The time step that the code belongs to, allowing for a clock that is one step out; or else 0."""
    typed = "".join(unicodedata.normalize("NFKC", code).split()).encode(errors="replace")
    current, generate = int(time.time()) // STEP, _generator(secret).generate
    nearby = (current + 1, current, current - 1)
    return next((step for step in nearby if secrets.compare_digest(generate(step * STEP), typed)), 0)


def _generator(secret: bytes) -> TOTP:
    return TOTP(secret, 6, SHA1(), STEP)  # The only parameters that every app understands.
