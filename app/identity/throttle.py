"""Limits on guessing passwords and codes, kept in the database so that they hold across workers.

A browser that has signed in with the current password has an allowance of its own. Strangers can use up
the name's and the address's, but never that one, so they cannot lock its owner out.
"""

import math
from datetime import timedelta
from ipaddress import IPv6Address, ip_address, ip_network

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from ..clock import now
from ..errors import ToolboothError
from ..store.models.state import RateWindow
from ..store.store import Store
from .tokens import digest_of

WINDOW = timedelta(minutes=15)
PER_NAME = 10
PER_ADDRESS = 30

_PREFIX = "sign-in:"


def allowances(name: str, address: str, known_browser: str | None) -> dict[str, int]:
    if known_browser:
        return {f"{_of_name(name)}:{known_browser}": PER_NAME}
    return {_of_name(name): PER_NAME, f"{_PREFIX}address:{_network(address)}": PER_ADDRESS}


def charge(store: Store, limits: dict[str, int]) -> None:
    """Count a guess before it is checked, so that guesses made at the same moment all count."""
    with store.read() as session:  # A flood is refused without taking the turn to write.
        _windows_with_room(session, limits)
    with store.write() as session:
        session.execute(
            delete(RateWindow).where(RateWindow.name.startswith(_PREFIX), RateWindow.ends_at <= now())
        )
        used = _windows_with_room(session, limits)
        for name in limits:
            window = used.get(name) or RateWindow(name=name, ends_at=now() + WINDOW, used=0)
            window.used += 1
            session.merge(window)


def refund(store: Store, limits: dict[str, int]) -> None:
    """A right guess is free. It clears no others, or a known password would buy guesses at a code."""
    charged = update(RateWindow).where(RateWindow.name.in_(limits), RateWindow.used > 0)
    with store.write() as session:
        session.execute(charged.values(used=RateWindow.used - 1))


def forgive(session: Session, name: str) -> None:
    session.execute(delete(RateWindow).where(RateWindow.name.startswith(_of_name(name))))


def _windows_with_room(session: Session, limits: dict[str, int]) -> dict[str, RateWindow]:
    current = select(RateWindow).where(RateWindow.name.in_(limits), RateWindow.ends_at > now())
    windows = {window.name: window for window in session.scalars(current)}
    if full := [window.ends_at for name, window in windows.items() if window.used >= limits[name]]:
        minutes = max(1, math.ceil((max(full) - now()) / timedelta(minutes=1)))
        raise ToolboothError(f"Too many failed attempts. Try again in {minutes} min.", "rate_limited")
    return windows


def _of_name(name: str) -> str:
    """A digest, because people type passwords into the wrong field."""
    return f"{_PREFIX}name:{digest_of(name)}"


def _network(address: str) -> str:
    """One IPv6 customer has a whole /64."""
    try:
        parsed = ip_address(address)
    except ValueError:
        return "unknown"
    if isinstance(parsed, IPv6Address):
        return str(parsed.ipv4_mapped or ip_network((int(parsed), 64), strict=False))
    return address
