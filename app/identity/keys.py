"""Agents' keys. Only a digest of each is kept."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import ColumnElement, bindparam, func, select
from sqlalchemy.orm import Session

from .. import clock
from ..audit.entry import Entry, Kind, Outcome
from ..audit.log import Log
from ..errors import ToolboothError
from ..store.models.access import Key, UserRow
from ..store.models.policy import Revision
from ..store.models.state import State
from ..store.store import Store
from ..wording import existing
from .access import announce_change
from .tokens import AGENT_KEY, PREFIX_LENGTH, new_token

DEFAULT_LIFE = timedelta(days=90)
_FIND = select(Key).where((Key.digest == bindparam("name")) | (Key.prefix == bindparam("name")))


@dataclass(frozen=True)
class KeyOptions:
    scopes: Iterable[str] = ()
    accounts: Iterable[str] = ()
    user: str | None = None
    delegates: bool = False
    life: timedelta = DEFAULT_LIFE


def create_key(store: Store, log: Log, agent: str, options: KeyOptions, author: str) -> str:
    """Gives the secret, which cannot be had again."""
    if options.user is not None and options.delegates:
        raise ToolboothError("A key acts for one user or delegates, not both.")
    if not options.life:
        raise ToolboothError("A key must live for some time.")
    token, now = new_token(AGENT_KEY), clock.now()
    key = Key(
        prefix=token.prefix,
        digest=token.digest,
        agent=agent,
        scopes=_words(options.scopes, "a scope"),
        accounts=_words(options.accounts, "an account"),
        user=options.user,
        delegates=options.delegates,
        created_by=author,
        created_at=now,
        expires_at=now + options.life,
    )
    with store.write() as session:
        # Read in this transaction, so that no key is made for an agent that is being removed.
        document = session.scalar(select(Revision.document).join(State, State.revision == Revision.id)) or {}
        existing("agent", agent, document.get("agents", {}))
        # An empty name, as an unset variable gives, must not make a key that needs no permissions.
        if key.user is not None and not session.get(UserRow, key.user):
            raise ToolboothError(f"There is no user {key.user or 'with an empty name'}.", "not_found")
        session.add(key)
        grants = {"scopes": key.scopes, "accounts": key.accounts, "delegates": key.delegates}
        log.append(session, _entry(key, "key_created", author, expires_at=key.expires_at, **grants))
        announce_change(session)
    return token.secret


def _words(given: Iterable[str], what: str) -> list[str]:
    words = list(dict.fromkeys(word.strip() for word in given))
    for word in words:
        if not re.fullmatch(r"[!-~][ -~]{0,199}", word):
            raise ToolboothError(f"{word!r} will not do as {what}. Use 1 to 200 ASCII characters.")
    return words


def revoke_key(store: Store, log: Log, secret_or_prefix: str, author: str) -> Key | None:
    prefix = secret_or_prefix.strip()[:PREFIX_LENGTH]
    with store.write() as session:
        revoke_where(session, log, Key.prefix == prefix, author)
        return session.get(Key, prefix)


def revoke_where(session: Session, log: Log, condition: ColumnElement[bool], author: str) -> None:
    if keys := session.scalars(select(Key).where(condition, Key.revoked_at.is_(None))).all():
        for key in keys:
            key.revoked_at = clock.now()
        log.append(session, *(_entry(key, "key_revoked", author) for key in keys))
        announce_change(session)


def _entry(key: Key, reason: str, author: str, **detail: object) -> Entry:
    return Entry(
        kind=Kind.CHANGE,
        outcome=Outcome.OK,
        reason=reason,
        staff=author,
        agent=key.agent,
        user=key.user,
        detail={"key": key.prefix, **detail},
    )


def find_key(store: Store, digest_or_prefix: str) -> Key | None:
    with store.read() as session:
        return session.scalar(_FIND, {"name": digest_or_prefix})


def keys_where(
    store: Store, *conditions: ColumnElement[bool], limit: int | None = None, skip: int = 0
) -> list[Key]:
    """Those that work come first, and then the newest. An agent may have one for each of very many users."""
    query = select(Key).where(*conditions).order_by(~is_working(), Key.created_at.desc())
    with store.read() as session:
        return list(session.scalars(query.limit(limit).offset(skip)))


def count_keys(store: Store, *conditions: ColumnElement[bool]) -> Counter[str]:
    """By agent."""
    query = select(Key.agent, func.count()).where(*conditions).group_by(Key.agent)
    with store.read() as session:
        return Counter(dict(session.execute(query).all()))


def is_among_newest(count: int) -> ColumnElement[bool]:
    """Of its agent's working keys."""
    rank = func.row_number().over(partition_by=Key.agent, order_by=Key.created_at.desc())
    ranked = select(Key.prefix, rank.label("rank")).where(is_working()).subquery()
    return Key.prefix.in_(select(ranked.c.prefix).where(ranked.c.rank <= count))


def is_working() -> ColumnElement[bool]:
    return Key.revoked_at.is_(None) & (Key.expires_at > clock.now())


def fault_of(key: Key) -> str | None:
    """Why the key no longer works: `key_revoked` or `key_expired`."""
    if key.revoked_at:
        return "key_revoked"
    return "key_expired" if key.expires_at <= clock.now() else None
