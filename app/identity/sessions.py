"""Signing in, and the sessions that follow. They live in the database: the cookie only names one."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import ColumnElement, delete, select, update

from ..audit.entry import Entry, Kind, Outcome
from ..audit.log import Log
from ..clock import now
from ..errors import ToolboothError
from ..store.models.staff import StaffSession
from ..store.store import Store
from . import throttle, totp
from .passwords import password_matches
from .staff import Staff, find, log_change, plain_name
from .tokens import digest_of

IDLE_LIFE = timedelta(hours=2)
LONGEST_LIFE = timedelta(hours=12)
_SEEN_PRECISION = timedelta(minutes=1)  # So that most pages write nothing.


@dataclass(frozen=True)
class Visitor:
    address: str
    browser: str
    known_as: str  # Tells this browser from others.
    knew: str  # The mark of the password that it last signed in with, if any.


def password_mark(staff: Staff) -> str:
    """Changes with the password, and so voids whatever the old one earned."""
    return digest_of(staff.password_hash or staff.subject or "")


def check_password(store: Store, log: Log, name: str, password: str, visitor: Visitor) -> Staff:
    def is_right(staff: Staff | None) -> bool:
        return password_matches(staff.password_hash if staff else None, password)

    if staff := _guess(store, log, name, visitor, is_right, "wrong_password"):
        return staff
    raise ToolboothError("The name or the password is wrong.", "unauthenticated", field="password")


def check_code(store: Store, log: Log, name: str, code: str, visitor: Visitor) -> Staff:
    if staff := _guess(store, log, name, visitor, lambda _: totp.spend(store, name, code), "wrong_code"):
        return staff
    raise ToolboothError("That code is wrong, or has been used already.", "unauthenticated", field="code")


def _guess(
    store: Store,
    log: Log,
    name: str,
    visitor: Visitor,
    is_right: Callable[[Staff | None], bool],
    failure: str,
) -> Staff | None:
    with store.read() as session:
        staff = find(session, name)
    known_browser = visitor.known_as if staff and visitor.knew == password_mark(staff) else None
    limits = throttle.allowances(plain_name(name), visitor.address, known_browser)
    known_name = staff.name if staff else None  # An unknown one may be a password in the wrong field.
    try:
        throttle.charge(store, limits)
    except ToolboothError as error:
        if error.code == "rate_limited":
            log.count(sign_in_entry(Outcome.REFUSED, "rate_limited", known_name, visitor))
        raise
    if is_right(staff):
        throttle.refund(store, limits)
        return staff
    log.write(sign_in_entry(Outcome.REFUSED, failure if staff else "unknown_name", known_name, visitor))
    return None


def sign_in_entry(outcome: Outcome, reason: str, name: str | None, visitor: Visitor, **more: str) -> Entry:
    detail = {"address": visitor.address, **more}
    return Entry(kind=Kind.SIGN_IN, outcome=outcome, reason=reason, staff=name, detail=detail)


def start(store: Store, log: Log, staff: Staff, visitor: Visitor) -> str:
    """The secret of a new session for someone who has just proved who they are."""
    secret, at = secrets.token_urlsafe(32), now()
    with store.write() as session:
        current = find(session, staff.name)
        if not current or password_mark(current) != password_mark(staff):
            raise ToolboothError("Your sign-in changed a moment ago. Try again.", "unauthenticated")
        current.signed_in_at = at
        session.execute(delete(StaffSession).where(~_is_live()))
        session.add(
            StaffSession(
                digest=digest_of(secret),
                staff=staff.name,
                address=visitor.address,
                browser=visitor.browser,
                created_at=at,
                seen_at=at,
            )
        )
        entry = sign_in_entry(Outcome.OK, "signed_in", staff.name, visitor, method=staff.signs_in_with)
        log.append(session, entry)
    return secret


def resume(store: Store, secret: str, *, active: bool) -> Staff | None:
    """Whose session this is. A page that refreshes itself is not `active`, and keeps nobody signed in."""
    this = StaffSession.digest == digest_of(secret)
    holder = select(Staff, StaffSession.seen_at).join(StaffSession).where(this, _is_live())
    with store.read() as session:
        staff, seen_at = session.execute(holder).first() or (None, now())
    if active and now() - seen_at > _SEEN_PRECISION:
        with store.write() as session:
            session.execute(update(StaffSession).where(this).values(seen_at=now()))
    return staff


def sessions_of(store: Store, name: str) -> list[StaffSession]:
    live = select(StaffSession).where(StaffSession.staff == name, _is_live())
    with store.read() as session:
        return list(session.scalars(live.order_by(StaffSession.seen_at.desc())))


def sign_out(store: Store, log: Log, name: str, secret: str, visitor: Visitor) -> None:
    with store.write() as session:
        session.execute(delete(StaffSession).where(StaffSession.digest == digest_of(secret)))
        log.append(session, sign_in_entry(Outcome.OK, "signed_out", name, visitor))


def end(store: Store, log: Log, name: str, digest: str, author: str) -> None:
    with store.write() as session:
        for each in session.scalars(select(StaffSession).where(StaffSession.staff == name)).all():
            if each.digest == digest:
                session.delete(each)
                message = f"Ended the session of {name} at {each.address}."
                log_change(session, log, "session_ended", message, name, author)


def _is_live() -> ColumnElement[bool]:
    return (StaffSession.seen_at > now() - IDLE_LIFE) & (StaffSession.created_at > now() - LONGEST_LIFE)
