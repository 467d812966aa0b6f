"""The people whom agents act for. They are kept outside revisions, since there may be very many."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from sqlalchemy import delete, insert, select, update
from sqlalchemy.orm import Session

from .. import jsontext
from ..audit.entry import Entry, Kind, Outcome
from ..audit.log import Log
from ..errors import ToolboothError
from ..policy.caller import User
from ..policy.document import Policy, UserConfig
from ..policy.entries import Change
from ..store.models.access import Key, UserCredential, UserRow
from ..store.sql import batches
from ..store.store import Stamp, Store
from .access import announce_change
from .keys import revoke_where

_MOST_LOOKED_UP = 10_000  # Beyond it, reading all is quicker.
_FIND = (
    "SELECT revision, access, pepper, CAST(permissions AS TEXT), superuser, source FROM state "
    'LEFT JOIN users ON name = ? LEFT JOIN user_credentials ON "user" = name'
)


def stamp_with_user(store: Store, name: str | None) -> tuple[Stamp, User | None]:
    if not name or not name.isprintable():
        return store.stamp(), None
    stamp, rows = store.stamped(_FIND, name)
    *_, permissions, superuser, _ = rows[0]
    if permissions is None:
        return stamp, None
    credentials = frozenset(row[-1] for row in rows if row[-1])
    return stamp, User(name, tuple(jsontext.loads(permissions)), bool(superuser), credentials)


def find_user(store: Store, name: str) -> User | None:
    return stamp_with_user(store, name)[1]


def existing_user(store: Store, name: str) -> User:
    if user := find_user(store, name):
        return user
    raise ToolboothError(f"There is no user {name}.", "not_found")


def load_users(
    session: Session, names: Collection[str] | None = None
) -> Iterator[tuple[str, dict[str, Any]]]:
    """The named users that exist, or all, each as it stands in a policy file."""
    query = select(UserRow.name, UserRow.permissions, UserRow.superuser).execution_options(yield_per=1000)
    is_most = names is None or len(names) > _MOST_LOOKED_UP
    for each in (
        [query] if is_most else [query.where(UserRow.name.in_(part)) for part in batches(names or ())]
    ):
        for name, permissions, superuser in session.connection().execute(each):
            if names is None or name in names:
                yield name, _plain(permissions, superuser)


def _plain(permissions: list[str], superuser: bool) -> dict[str, Any]:
    return ({"permissions": permissions} if permissions else {}) | ({"superuser": True} if superuser else {})


def compare_users(session: Session, users: Mapping[str, UserConfig | None]) -> list[Change]:
    """Of those stored, only the ones that differ are kept in memory."""
    wanted = {name: user and _plain(user.permissions, user.superuser) for name, user in users.items()}
    stored = {name: wanted[name] if old == wanted[name] else old for name, old in load_users(session, users)}
    return [
        Change(f"users.{name}", stored.get(name), new)
        for name, new in wanted.items()
        if stored.get(name) != new
    ]


def digest_of(fields: Mapping[str, object] | None) -> str:
    return jsontext.digest(fields and {key: value for key, value in fields.items() if value})


def still_current(session: Session, changes: list[Change]) -> bool:
    """Whether the users are as they were when the changes were worked out."""
    stored = dict(load_users(session, {change.name for change in changes}))
    return all(change.before == stored.get(change.name) for change in changes)


def save_users(session: Session, log: Log, changes: list[Change], author: str) -> None:
    """A removed user's keys are revoked, so that a new user of the same name does not inherit them."""
    if not changes:
        return
    rows: dict[str, list[dict[str, object]]] = {"added": [], "changed": [], "removed": []}
    for change in changes:
        rows[change.verb].append(
            {"name": change.name, "permissions": [], "superuser": False} | (change.after or {})
        )
    for statement, values in ((insert(UserRow), rows["added"]), (update(UserRow), rows["changed"])):
        if values:
            session.execute(statement, values)
    for names in batches(change.name for change in changes if change.after is None):
        revoke_where(session, log, Key.user.in_(names), author)
        session.execute(delete(UserRow).where(UserRow.name.in_(names)))
    details = ((change, {"before": change.before, "after": change.after}) for change in changes)
    log.append(
        session, *(_entry(f"user_{change.verb}", change.name, author, detail) for change, detail in details)
    )
    announce_change(session)


def set_credential(
    store: Store, log: Log, policy: Policy, user: str, source: str, value: str | None, author: str
) -> None:
    """Store what a source is sent, in place of its shared credentials, for this user. None removes it."""
    if source not in policy.sources:
        raise ToolboothError("There is no such source.", "not_found")
    if value is not None and not policy.sources[source].needs_user_credential:
        raise ToolboothError(f"Source {source} has no user_credential_header, so it would never be sent.")
    if value is not None and not (value.strip() and value.strip().isascii() and value.strip().isprintable()):
        raise ToolboothError("A credential is sent in a header, so it must be one line of ASCII text.")
    with store.write() as session:
        if not user.isprintable() or not session.get(UserRow, user):
            raise ToolboothError(f"There is no user {user}.", "not_found")
        session.execute(delete(UserCredential).filter_by(user=user, source=source))
        if value is not None:
            session.add(
                UserCredential(user=user, source=source, value=store.vault.seal(value.strip().encode()))
            )
        reason = "credential_removed" if value is None else "credential_set"
        log.append(session, _entry(reason, user, author, {"source": source}))
        announce_change(session)


def credential_of(store: Store, user: str, source: str) -> str | None:
    rows = store.database.peek(
        'SELECT value FROM user_credentials WHERE "user" = ? AND source = ?', user, source
    )
    return store.vault.unseal(rows[0][0]).decode() if rows else None


def forget_credentials(session: Session, source: str) -> None:
    session.execute(delete(UserCredential).where(UserCredential.source == source))
    announce_change(session)


def _entry(reason: str, user: str, author: str, detail: Mapping[str, object]) -> Entry:
    return Entry(
        kind=Kind.CHANGE, outcome=Outcome.OK, reason=reason, staff=author, user=user, detail=dict(detail)
    )
