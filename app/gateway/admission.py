"""Turning a key or a token, and the user and account that it names, into a caller."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache, partial
from typing import TYPE_CHECKING, NoReturn

from sqlalchemy import true

from ..audit.entry import Entry, Kind, Outcome
from ..errors import ToolboothError
from ..identity.keys import fault_of, find_key, is_working, keys_where
from ..identity.tokens import digest_of
from ..identity.users import existing_user, find_user, stamp_with_user
from ..policy.caller import Caller, User
from ..policy.fields import LONGEST_USER_NAME
from ..policy.snapshot import Snapshot
from ..store.models.access import Key
from ..store.store import Stamp, Store
from ..tools.sensitive import MASK
from ..wording import existing
from .catalog import Selection
from .live import Live
from .redaction import OUR_TOKEN

if TYPE_CHECKING:
    from .gateway import Gateway


@dataclass(slots=True)
class Claim:
    """What a request says about itself."""

    via: str  # json, mcp or console
    token: str = ""
    user: str | None = None
    account: str | None = None
    traceparent: str | None = None
    # In the console, a member of staff stands in for an agent, and may name one of its keys by prefix.
    staff: str | None = None
    agent: str | None = None
    key: str | None = None


@dataclass(slots=True)
class Visit:
    """One admitted request, with the state of things when it arrived."""

    gateway: Gateway
    claim: Claim
    stamp: Stamp
    live: Live
    caller: Caller

    @property
    def snapshot(self) -> Snapshot:
        return self.live.snapshot

    def usable(self) -> Selection:
        return self.gateway.catalogs.usable(self.snapshot, self.caller)

    def renewed(self) -> Visit:
        """The same request as it would be admitted now."""
        return self if self.gateway.store.stamp() == self.stamp else admit(self.gateway, self.claim)


class Directory:
    """Keys and users as they were at one value of the `access` counter. It is replaced, never updated."""

    def __init__(self, store: Store, access: int) -> None:
        self.access = access
        self.key = lru_cache(20_000)(partial(find_key, store))
        self.user = lru_cache(20_000)(partial(find_user, store))


def admit(gateway: Gateway, claim: Claim) -> Visit:
    # These names are logged, and a key is easily pasted into the wrong header.
    claim.user = claim.user and OUR_TOKEN.sub(MASK, claim.user)
    claim.account = claim.account and OUR_TOKEN.sub(MASK, claim.account)
    # A key that delegates may act for more users than any cache holds, so its user is read with the stamp.
    stamp, named = stamp_with_user(gateway.store, claim.user)
    live, directory = gateway.live(stamp), gateway.directory(stamp)
    if claim.staff:
        caller = stand_in(gateway, live.snapshot, claim.agent or "", claim.key, claim.user, claim.account)
    elif claim.token.count(".") == 2 and gateway.issuer:
        caller = _token_caller(gateway, live.snapshot, directory, claim)
    else:
        caller = _key_caller(gateway, live.snapshot, directory, claim, named)
    return Visit(gateway, claim, stamp, live, caller)


def caller_for(
    snapshot: Snapshot, agent: str, key: Key | None, user: User | None, account: str | None
) -> Caller:
    role = snapshot.policy.agents[agent].role
    if key is None:
        return Caller(role, agent, user, account=account)
    accounts = tuple(key.accounts)
    if account is None and len(accounts) == 1:
        account = accounts[0]
    superuser = user is not None and user.superuser and user.name == key.user
    return Caller(role, agent, user, superuser, frozenset(key.scopes), accounts, account, key.prefix)


def stand_in(
    gateway: Gateway,
    snapshot: Snapshot,
    agent: str,
    prefix: str | None,
    user: str | None,
    account: str | None,
) -> Caller:
    """The caller that staff mean by an agent: with the key they name, or its newest that suits the user."""
    existing("agent", agent, snapshot.policy.agents)
    suits = Key.prefix == prefix if prefix else Key.delegates | (Key.user == user) if user else true()
    key = next(iter(keys_where(gateway.store, Key.agent == agent, is_working(), suits, limit=1)), None)
    if prefix and not key:
        raise ToolboothError(f"Agent {agent} has no working key {prefix}.", "not_found")
    name = key.user if key and key.user else user
    return caller_for(snapshot, agent, key, existing_user(gateway.store, name) if name else None, account)


def _key_caller(
    gateway: Gateway, snapshot: Snapshot, directory: Directory, claim: Claim, named: User | None
) -> Caller:
    key = directory.key(digest_of(claim.token)) if claim.token else None
    if key is None or fault_of(key) or key.agent not in snapshot.policy.agents:
        _turn_away(gateway, (key and fault_of(key)) or "unauthenticated", key)
    if key.delegates and not named:
        _forbid(gateway, snapshot, claim, key.agent, "This key must name a known user in X-On-Behalf-Of.")
    user = named if key.delegates else _own_user(gateway, snapshot, directory, claim, key.agent, key.user)
    return caller_for(snapshot, key.agent, key, user, claim.account)


def _token_caller(gateway: Gateway, snapshot: Snapshot, directory: Directory, claim: Claim) -> Caller:
    assert gateway.issuer
    try:
        token = gateway.issuer.claims(claim.token)
    except ToolboothError as error:
        if error.code != "unauthenticated":
            raise
        _turn_away(gateway, "token_invalid", message=error.message)
    if token.agent not in snapshot.policy.agents:
        _turn_away(gateway, "token_invalid", message="The token names no agent that is known here.")
    user = _own_user(gateway, snapshot, directory, claim, token.agent, token.user)
    role = snapshot.policy.agents[token.agent].role
    return Caller(role, token.agent, user, scopes=token.scopes, account=claim.account)


def _own_user(
    gateway: Gateway, snapshot: Snapshot, directory: Directory, claim: Claim, agent: str, name: str | None
) -> User | None:
    """The user, if any, for whom a key was made or a token issued."""
    if claim.user is not None and claim.user != name:
        _forbid(gateway, snapshot, claim, agent, "This key may not name a user in X-On-Behalf-Of.", name)
    if name is None:
        return None
    user = directory.user(name) if len(name) <= LONGEST_USER_NAME else None
    return user or _forbid(gateway, snapshot, claim, agent, "The user is not known here.", name)


def _forbid(
    gateway: Gateway, snapshot: Snapshot, claim: Claim, agent: str, message: str, user: str | None = None
) -> NoReturn:
    entry = Entry(
        kind=Kind.CALL, outcome=Outcome.REFUSED, reason="forbidden", agent=agent, user=claim.user or user
    )
    entry.detail = {"via": claim.via, "message": message}
    gateway.limiter.take(snapshot, agent)
    gateway.log.write(entry)
    raise ToolboothError(message, "forbidden")


def _turn_away(gateway: Gateway, reason: str, key: Key | None = None, message: str = "") -> NoReturn:
    entry = Entry(kind=Kind.CALL, outcome=Outcome.REFUSED, reason=reason)
    if key:
        entry.agent, entry.detail = key.agent, {"key": key.prefix}
    gateway.log.count(entry)
    said = {"key_revoked": "This key has been revoked.", "key_expired": "This key has expired."}
    raise ToolboothError(
        message or said.get(reason, "Send a valid key as `Authorization: Bearer`."), "unauthenticated"
    )
