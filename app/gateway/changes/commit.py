"""Saving a draft: all of it with its log entry in one transaction, or nothing."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sqlalchemy import delete
from sqlalchemy.orm import Session

from ... import clock
from ...audit.entry import Entry, Kind, Outcome
from ...errors import ToolboothError
from ...identity.keys import revoke_where
from ...identity.users import forget_credentials, save_users, still_current
from ...policy.entries import split
from ...store import jobs
from ...store.discoveries import keep_upload, save_discovery
from ...store.models.access import Key
from ...store.models.policy import Revision
from ...store.models.state import Job, State
from ...store.secrets import replace_secrets
from ...store.sql import batches
from .conflicts import mark_edits
from .draft import Draft
from .proposal import DISCOVERIES, SECRETS, Proposal, Readings, prepare

if TYPE_CHECKING:
    from ..gateway import Gateway

_TRIES = 50
_MOST_LOGGED = 50


def commit(gateway: Gateway, draft: Draft) -> Proposal:
    """If another change lands first, the draft is worked out again on top of it."""
    readings: Readings = {}
    for _ in range(_TRIES):
        proposal = prepare(gateway, draft, readings)
        with gateway.store.write() as session:
            state = session.get_one(State, 1)
            if state.revision == proposal.before.revision and still_current(session, proposal.user_changes):
                _save(gateway, session, state, proposal)
                return proposal
    raise ToolboothError(
        "The policy is being changed too fast for this change to land. Try again.", "conflict"
    )


def refresh_job(source: str) -> str:
    """The job whose time and error say how the source's last reading went."""
    return f"refresh {source}"


def _save(gateway: Gateway, session: Session, state: State, proposal: Proposal) -> None:
    draft, changed, following = proposal.draft, proposal.changed, proposal.after.revision
    for name in proposal.read:
        jobs.record(session, refresh_job(name), None)
    if changed:
        state.revision = following
        _save_revision(gateway, session, proposal)
    save_users(session, gateway.log, proposal.user_changes, draft.author)
    edited = [entry for entry in changed if not entry.startswith(f"{DISCOVERIES}.")]
    mark_edits(session, draft, edited + [change.entry for change in proposal.user_changes], following)


def _save_revision(gateway: Gateway, session: Session, proposal: Proposal) -> None:
    draft, before, after, changed = proposal.draft, proposal.before, proposal.after, proposal.changed
    for name in proposal.rediscovered:
        save_discovery(session, name, after.discoveries[name])
    for source in proposal.sources.values():
        keep_upload(session, source.revealed.location)
    session.add(
        Revision(
            id=after.revision,
            at=clock.now(),
            author=draft.author,
            via=draft.via,
            comment=draft.comment.strip(),
            changed=[*changed, *(f"{SECRETS}.{name}" for name in proposal.new_secrets)],
            discoveries={name: discovery.id for name, discovery in after.discoveries.items()},
            document=after.policy.plain(),
        )
    )
    detail = {
        "changed": changed[:_MOST_LOGGED],
        "changes": len(changed),
        "comment": draft.comment.strip(),
        "via": draft.via,
    }
    entry = Entry(
        kind=Kind.CHANGE,
        outcome=Outcome.OK,
        reason="policy_changed",
        staff=draft.author,
        revision=after.revision,
        detail=detail,
    )
    if len(changed) == 1:  # So that the log of a role, an agent or a tool shows its own changes.
        section, name = split(changed[0])
        entry.role, entry.agent, entry.tool = (
            name if section == each else None for each in ("roles", "agents", "tools")
        )
    gateway.log.append(session, entry)

    for name in proposal.new_secrets:
        replace_secrets(session, gateway.store.vault, name, proposal.sources[name].values)
    gone = before.policy.sources.keys() - after.policy.sources.keys()
    for name in gone:
        replace_secrets(session, gateway.store.vault, name, {})
        session.execute(delete(Job).where(Job.name == refresh_job(name)))
    for name in gone | {name for name, source in proposal.sources.items() if source.moved}:
        forget_credentials(session, name)
    for agents in batches(before.policy.agents.keys() - after.policy.agents.keys()):
        revoke_where(session, gateway.log, Key.agent.in_(agents), draft.author)
