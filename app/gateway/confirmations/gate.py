"""The agent's side of a confirmation: holding a write, and running it as approved and at most once."""

import hmac
import secrets
from dataclasses import dataclass
from functools import partial

from sqlalchemy import ColumnElement, func, or_, select
from sqlalchemy.orm import Session

from ... import clock, jsontext
from ...audit.entry import Outcome
from ...errors import ToolboothError
from ...identity.keys import fault_of
from ...policy import system
from ...policy.sources import SENT_UPSTREAM
from ...policy.tool import Tool
from ...store.models.confirmations import ConfirmationRow as Row
from ...tools.sensitive import is_connection_string, mask_secrets
from ..admission import Visit
from ..call import Call, Result
from ..writing import write
from .ledger import PULSE, Content, State, not_found
from .outcomes import RECORD_CHANGED, refusal, store_outcome, stored_result
from .preview import View
from .previewing import agent_view, make_preview, preview_again

_OPEN = (State.PENDING, State.APPROVED)


@dataclass(frozen=True)
class Held:
    """A confirmation as its agent may see it."""

    row: Row
    view: View


class _Overtaken(Exception):
    """Another request changed the confirmation first."""


def hold(call: Call, tool: Tool) -> Result | Held:
    """Ask for confirmation, or go on with the one that the same call asked for earlier."""
    visit, ledger = call.visit, call.visit.gateway.confirmations
    fingerprint = _fingerprint(call)
    rows = ledger.find(*_standing(fingerprint), limit=1)
    row = _still_valid(call, rows[0]) if rows else None
    if row is None or row.state in (State.STALE, State.EXPIRED):
        row = _ask(call, tool, fingerprint)
        if call.ended:  # It is new, and no equal call came first.
            return _held(visit, tool, row)
    call.id, call.detail["confirmation"] = row.call_id, row.id
    if row.state != State.PENDING:
        return _proceed(call, tool, row)
    call.end(call.entry(Outcome.HELD, "confirmation_pending"))
    return _held(visit, tool, row)


def look(visit: Visit, confirmation_id: str, wait: float = 0) -> Held:
    row = _own(visit, confirmation_id)
    Call(visit, row.tool, {}).allowed_tool()
    row = visit.gateway.confirmations.wait(row, (State.PENDING, State.RUNNING), wait)
    visit = visit.renewed()
    return _held(visit, Call(visit, row.tool, {}).allowed_tool(), row)


def run(visit: Visit, confirmation_id: str) -> Result:
    with Call(visit, system.RUN, {"confirmation_id": confirmation_id}):
        row = _own(visit, confirmation_id)
    with Call(visit, row.tool, visit.gateway.confirmations.content(row).arguments, row.call_id) as call:
        call.detail["confirmation"] = row.id
        tool, _ = call.checked()
        return _proceed(call, tool, _still_valid(call, row))


def _own(visit: Visit, confirmation_id: str) -> Row:
    row, caller = visit.gateway.confirmations.get(confirmation_id), visit.caller
    if (row.agent, row.user, row.account) != (caller.agent, caller.user_name, caller.account):
        raise not_found()
    return row


def _held(visit: Visit, tool: Tool, row: Row) -> Held:
    content = visit.gateway.confirmations.content(row)
    return Held(row, agent_view(visit, tool, content.arguments, content.preview))


def _fingerprint(call: Call) -> str:
    caller = call.visit.caller
    return _digest(call, caller.agent, caller.user_name, caller.account, call.name, call.arguments)


def _binding(call: Call) -> str:
    """A header or a variable may choose a tenant or a database. Only a new secret is no other upstream."""
    assert call.tool
    config = call.visit.live.lines[call.tool.source].config
    sent = config.model_dump(include={*SENT_UPSTREAM, "env", "cwd"})
    addressing = {setting: _addressing(value) for setting, value in sent.items()}
    place = config.upstream or config.location
    return _digest(call, call.tool.definition.digest, call.tool.method, place, addressing)


def _addressing(setting: object) -> object:
    """A connection string is a secret, but it names its database too."""
    if not isinstance(setting, dict):
        return setting
    return mask_secrets(setting) | {key: each for key, each in setting.items() if is_connection_string(key)}


def _digest(call: Call, *parts: object) -> str:
    return hmac.new(call.visit.gateway.store.pepper, jsontext.canonical(list(parts)), "sha256").hexdigest()


def _standing(fingerprint: str) -> list[ColumnElement[bool]]:
    """Conditions for the one confirmation, if any, that answers a repeat of a call."""
    unexpired = Row.state.in_((*_OPEN, State.REJECTED)) & (Row.expires_at > clock.now())
    return [Row.fingerprint == fingerprint, or_(unexpired, Row.state.in_((State.RUNNING, State.UNKNOWN)))]


def _needs(visit: Visit) -> int:
    return visit.snapshot.role(visit.caller.role).config.confirmation.approvals


def _ask(call: Call, tool: Tool, fingerprint: str) -> Row:
    """Ends the call with a new confirmation, unless an equal call has just made one."""
    visit, gateway, caller = call.visit, call.visit.gateway, call.visit.caller
    with gateway.store.read() as session:
        _check_room(session, visit)
    preview, now = make_preview(call, tool, call.arguments), clock.now()
    row = Row(
        id=secrets.token_hex(12),
        call_id=call.id,
        fingerprint=fingerprint,
        state=State.PENDING,
        agent=caller.agent,
        user=caller.user_name,
        account=caller.account,
        role=caller.role,
        key=caller.key,
        started_by=visit.claim.staff,
        tool=tool.name,
        method=tool.method,
        needs=_needs(visit),
        approvers=[],
        note="",
        created_at=now,
        expires_at=now + gateway.settings.confirmation_life,
        summary=gateway.store.vault.seal(preview.staff.summary.encode()),
        content=gateway.store.vault.seal(jsontext.dumps(Content(call.arguments, preview, _binding(call)))),
    )
    with gateway.store.write() as session:
        if earlier := session.scalars(select(Row).where(*_standing(fingerprint))).first():
            return earlier
        _check_room(session, visit)
        session.add(row)
        gateway.log.append(session, call.entry(Outcome.HELD, confirmation=row.id))
    call.ended = True
    if row.needs:
        gateway.confirmations.webhook.announce(row)
    return row


def _check_room(session: Session, visit: Visit) -> None:
    settings = visit.gateway.settings
    pending = (Row.state == State.PENDING, Row.expires_at > clock.now(), Row.agent == visit.caller.agent)
    count = session.scalars(select(func.count()).select_from(Row).where(*pending)).one()
    if count >= settings.max_pending_confirmations:
        limit = settings.limit("max_pending_confirmations")
        message = f"The agent is at its limit of {limit} pending confirmations."
        raise ToolboothError(message, "rate_limited", retry_after=60)


def _still_valid(call: Call, row: Row) -> Row:
    """The row, made stale if what it was bound to has gone, or pending again if the role asks for more."""
    visit, ledger = call.visit, call.visit.gateway.confirmations
    if row.state not in _OPEN:
        return row
    if why := why_stale(call, row):
        return _make_stale(call, row, why)
    if _needs(visit) > row.needs:
        with visit.gateway.store.write() as session:
            row = ledger.fetch(session, row.id)
            if row.state in _OPEN:
                row.needs = _needs(visit)
                row.state = State.PENDING if len(row.approvers) < row.needs else row.state
    return row


def why_stale(call: Call, row: Row) -> str | None:
    gateway = call.visit.gateway
    key = gateway.directory(call.visit.stamp).key(row.key) if row.key else None
    if key and fault_of(key):
        return "The key that asked for it no longer works."
    if gateway.confirmations.content(row).binding != _binding(call):
        return "The tool or its upstream has changed since it was asked for."
    return None


def _make_stale(call: Call, row: Row, why: str) -> Row:
    ledger = call.visit.gateway.confirmations
    with call.visit.gateway.store.write() as session:
        row = ledger.fetch(session, row.id)
        if row.state in _OPEN:
            ledger.close(session, row, State.STALE, why)
    return row


def _cleared(row: Row) -> bool:
    return row.state == State.APPROVED or (row.state == State.PENDING and not row.needs)


def _proceed(call: Call, tool: Tool, row: Row) -> Result:
    ledger = call.visit.gateway.confirmations
    if _cleared(row):
        try:
            return _send(call, tool, row)
        except _Overtaken:
            row = ledger.get(row.id)
    row = ledger.wait(row, (State.RUNNING,), PULSE.total_seconds() + 2)
    if row.state not in (State.DONE, State.FAILED):
        raise refusal(row)
    result = stored_result(call, tool, row)
    call.end(call.entry(Outcome.OK, "stored_answer"))
    return result


def _send(call: Call, tool: Tool, row: Row) -> Result:
    ledger = call.visit.gateway.confirmations
    unchanged, etag = preview_again(call, tool, ledger.content(row).preview)
    if not unchanged:
        _make_stale(call, row, RECORD_CHANGED)
        raise _Overtaken
    # The read took time, in which a key may have been revoked or the policy changed.
    call.renew()
    tool, arguments = call.checked()
    if not _cleared(_still_valid(call, row)):
        raise _Overtaken
    claimed = False

    def claim(session: Session) -> str:
        nonlocal claimed
        current = ledger.fetch(session, row.id)
        if not _cleared(current) or current.expires_at <= clock.now():
            raise _Overtaken
        current.state, current.expires_at, claimed = State.RUNNING, clock.now() + PULSE, True
        ledger.running.add(row.id)
        return "approved" if current.approvers else "confirmed_by_caller"

    finish = partial(store_outcome, call.visit.gateway.store, row.id)
    try:
        return write(call, tool, arguments, claim, finish, etag)
    finally:
        if claimed:
            ledger.running.discard(row.id)
