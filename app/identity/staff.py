"""The people who sign in to the console, and their tokens for the API.

Each change is logged in its own transaction. `author` is whoever made it, as the log names them.
"""

import re
import secrets
import unicodedata
from datetime import timedelta

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from ..audit.entry import Entry, Kind, Outcome
from ..audit.log import Log
from ..clock import now
from ..errors import ToolboothError
from ..store.models.staff import SetupToken, StaffSession, StaffToken
from ..store.models.staff import Staff as Staff
from ..store.models.staff import StaffRole as StaffRole
from ..store.store import Store
from . import throttle
from .passwords import hash_password
from .tokens import STAFF_TOKEN, digest_of, new_token

TOKEN_LIFE = timedelta(days=90)
GROUPS_LIFE = timedelta(days=7)  # Only a sign-in shows that someone is still in their group.

_NAME = re.compile(r"\w[\w.@+-]{0,99}")  # No colon, so nobody can pass for `cli:` in the log.


def plain_name(typed: str) -> str:
    return unicodedata.normalize("NFKC", typed).strip().lower()


def all_staff(store: Store) -> list[Staff]:
    with store.read() as session:
        return list(session.scalars(select(Staff).order_by(Staff.name)))


def find(session: Session, name: str) -> Staff | None:
    name = plain_name(name)
    return session.get(Staff, name) if _NAME.fullmatch(name) else None


def named(session: Session, name: str) -> Staff:
    if staff := find(session, name):
        return staff
    raise ToolboothError(f"No member of staff is called {name!r}.", "not_found")


def log_change(session: Session, log: Log, reason: str, message: str, name: str, author: str) -> None:
    detail = {"message": message, "member": name}
    log.append(
        session, Entry(kind=Kind.CHANGE, outcome=Outcome.OK, reason=reason, staff=author, detail=detail)
    )


def add_staff(store: Store, log: Log, name: str, role: StaffRole, password: str, author: str) -> Staff:
    staff = Staff(name=plain_name(name), role=role, password_hash=hash_password(password))
    with store.write() as session:
        return insert(session, log, staff, author)


def check_new_name(session: Session, name: str) -> None:
    if not _NAME.fullmatch(plain_name(name)):
        raise ToolboothError(
            "A name is up to 100 letters, digits and . @ + - _ with no spaces.", field="name"
        )
    if taken := find(session, name):
        raise ToolboothError(
            f"There is already a member of staff called {taken.name}.", "conflict", field="name"
        )


def insert(session: Session, log: Log, staff: Staff, author: str) -> Staff:
    check_new_name(session, staff.name)
    staff.created_at = now()
    session.add(staff)
    _close_setup(session, staff)
    log_change(session, log, "staff_added", f"Added {staff.name} as {staff.role}.", staff.name, author)
    return staff


def set_role(store: Store, log: Log, name: str, role: StaffRole, author: str) -> None:
    with store.write() as session:
        staff = named(session, name)
        if staff.subject:
            raise ToolboothError(f"The role of {staff.name} follows their groups at the identity provider.")
        if role != StaffRole.ADMIN:
            _keep_an_admin(session, staff)
        assign_role(session, log, staff, role, author)


def assign_role(session: Session, log: Log, staff: Staff, role: StaffRole, author: str) -> None:
    if role != staff.role:
        message = f"Changed {staff.name} from {staff.role} to {role}."
        staff.role = role
        _end_sessions(session, staff)
        _close_setup(session, staff)
        log_change(session, log, "staff_role_changed", message, staff.name, author)


def set_password(store: Store, log: Log, name: str, password: str, author: str) -> Staff:
    password_hash = hash_password(password)
    with store.write() as session:
        staff = named(session, name)
        if staff.subject:
            raise ToolboothError(f"{staff.name} uses single sign-on and has no password here.")
        staff.password_hash = password_hash
        _end_sessions(session, staff)
        throttle.forgive(session, staff.name)
        message = f"Changed the password of {staff.name}."
        log_change(session, log, "password_changed", message, staff.name, author)
    return staff


def remove_staff(store: Store, log: Log, name: str, author: str) -> None:
    with store.write() as session:
        staff = named(session, name)
        _keep_an_admin(session, staff)
        discard(session, log, staff, author)


def discard(session: Session, log: Log, staff: Staff, author: str) -> None:
    session.delete(staff)  # The database takes their sessions and tokens along.
    log_change(session, log, "staff_removed", f"Removed {staff.name}.", staff.name, author)


def _end_sessions(session: Session, staff: Staff) -> None:
    session.execute(delete(StaffSession).where(StaffSession.staff == staff.name))


def _admins(session: Session) -> int:
    return session.scalar(select(func.count()).where(Staff.role == StaffRole.ADMIN)) or 0


def _keep_an_admin(session: Session, leaving: Staff) -> None:
    if leaving.role == StaffRole.ADMIN and _admins(session) == 1:
        raise ToolboothError(
            f"{leaving.name} is the last admin. Make someone else an admin first.", "conflict"
        )


def setup_token(store: Store) -> str | None:
    """The secret of the link that creates the first admin: the same on every worker, and None once used."""
    with store.write() as session:
        if _admins(session):
            return None
        fresh = SetupToken(id=1, secret=store.vault.seal(secrets.token_hex(24).encode()))
        return store.vault.unseal((session.get(SetupToken, 1) or session.merge(fresh)).secret).decode()


def check_setup_token(store: Store, session: Session, token: str) -> None:
    row = session.get(SetupToken, 1)
    if not row or not secrets.compare_digest(store.vault.unseal(row.secret), token.encode(errors="replace")):
        raise ToolboothError("This set-up link is wrong, or has been used already.", "not_found")


def add_first_admin(store: Store, log: Log, token: str, name: str, password: str) -> Staff:
    staff = Staff(name=plain_name(name), role=StaffRole.ADMIN, password_hash=hash_password(password))
    with store.write() as session:
        check_setup_token(store, session, token)
        return insert(session, log, staff, staff.name)


def _close_setup(session: Session, staff: Staff) -> None:
    if staff.role == StaffRole.ADMIN:
        session.execute(delete(SetupToken))


def create_token(store: Store, log: Log, name: str, author: str, life: timedelta = TOKEN_LIFE) -> str:
    """The secret, which cannot be had again. It carries whatever role its holder has when it is used."""
    if life <= timedelta(0):
        raise ToolboothError("A token must last longer than that.", field="expires")
    secret, prefix, digest = new_token(STAFF_TOKEN)
    with store.write() as session:
        name, at = named(session, name).name, now()
        session.add(StaffToken(prefix=prefix, digest=digest, staff=name, created_at=at, expires_at=at + life))
        log_change(session, log, "token_created", f"Made the token {prefix} for {name}.", name, author)
    return secret


def tokens_of(store: Store, name: str) -> list[StaffToken]:
    live = select(StaffToken).where(StaffToken.staff == name, StaffToken.expires_at > now())
    with store.read() as session:
        return list(session.scalars(live.order_by(StaffToken.created_at.desc())))


def staff_for_token(store: Store, secret: str) -> Staff | None:
    vouched_for = Staff.subject.is_(None) | (Staff.signed_in_at > now() - GROUPS_LIFE)
    holder = select(Staff).join(StaffToken).where(vouched_for, StaffToken.expires_at > now())
    with store.read() as session:
        return session.scalar(holder.where(StaffToken.digest == digest_of(secret)))


def revoke_token(store: Store, log: Log, secret_or_prefix: str, author: str) -> bool:
    """False if there is no such token."""
    given = secret_or_prefix.strip()
    if not given.isprintable():
        return False
    meant = (StaffToken.prefix == given) | (StaffToken.digest == digest_of(given))
    with store.write() as session:
        if token := session.scalar(select(StaffToken).where(meant)):
            session.delete(token)
            message = f"Revoked the token {token.prefix} of {token.staff}."
            log_change(session, log, "token_revoked", message, token.staff, author)
    return token is not None
