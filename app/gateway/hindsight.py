"""Deciding anew on a call that was made earlier, without running or logging anything."""

from dataclasses import replace
from functools import lru_cache

from ..audit.rows import ARGUMENTS_CUT, Record
from ..identity.keys import find_key
from ..identity.users import find_user
from ..policy.caller import Caller, User
from ..policy.explain import Explanation, Step, explain
from ..policy.replay import Retrial, with_token_scope
from ..policy.snapshot import Snapshot
from ..store.models.confirmations import ConfirmationRow as Row
from ..store.revisions import load_snapshot
from ..store.store import Store
from ..tools.sensitive import MASK
from .admission import Claim, Visit, caller_for
from .call import Call
from .confirmations.gate import why_stale
from .gateway import Gateway


@lru_cache(maxsize=2)
def past_snapshot(gateway: Gateway, revision: int) -> Snapshot:
    """A revision never changes, and whoever looks at one, or compares two, goes on to the next page."""
    today = gateway.snapshot()
    with gateway.store.read() as session:
        return load_snapshot(session, revision, today)


def obstacle(gateway: Gateway, row: Row) -> str | None:
    """Why a held write would not run if its agent came back for it now."""
    stamp = gateway.store.stamp()
    live = gateway.live(stamp)
    if row.agent not in live.snapshot.policy.agents:
        return f"Agent {row.agent} has been removed."
    if row.user and not find_user(gateway.store, row.user):
        return f"User {row.user} has been removed."
    caller = _caller(gateway.store, live.snapshot, row, row.key, has_scope=True)
    arguments = gateway.confirmations.content(row).arguments
    decision = explain(live.snapshot, caller, row.tool, arguments).decision
    if not decision.allowed:
        return decision.rule
    return why_stale(Call(Visit(gateway, Claim("console"), stamp, live, caller), row.tool, arguments), row)


def retrace(store: Store, snapshot: Snapshot, entry: Record) -> Explanation | None:
    """A logged call under any revision that has its agent. Users have no revisions, so they are today's."""
    if not entry.tool or entry.agent not in snapshot.policy.agents:
        return None
    caller = _caller(
        store, snapshot, entry, entry.detail.get("key"), has_scope=entry.reason != "missing_scope"
    )
    if has_whole_arguments(entry):
        return explain(snapshot, caller, entry.tool, entry.arguments)
    found = explain(snapshot, caller, entry.tool)
    verdict = Retrial(snapshot, caller, entry.tool).given(None if _is_cut(entry) else entry.arguments)
    if found.decision.allowed and verdict and not verdict.allowed:
        return replace(found, decision=verdict, steps=[*found.steps, Step("The role's rules hold", verdict)])
    return found


def has_whole_arguments(entry: Record) -> bool:
    return not _is_cut(entry) and MASK not in str(entry.arguments)


def _is_cut(entry: Record) -> bool:
    return ARGUMENTS_CUT in entry.detail or not isinstance(entry.arguments, dict)


def _caller(
    store: Store, snapshot: Snapshot, call: Row | Record, prefix: str | None, *, has_scope: bool
) -> Caller:
    key = find_key(store, prefix) if prefix else None
    user = find_user(store, call.user) or User(call.user) if call.user else None
    caller = caller_for(snapshot, call.agent or "", key, user, call.account)
    return with_token_scope(caller, snapshot.tools.get(call.tool or "")) if has_scope else caller
