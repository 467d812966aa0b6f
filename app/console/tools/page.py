"""One tool: what it is, and who can call it."""

from typing import NamedTuple

from flask import render_template

from ...front import current_gateway
from ...gateway.admission import caller_for
from ...gateway.gateway import Gateway
from ...identity.keys import is_among_newest, keys_where
from ...identity.staff import StaffRole
from ...policy.caller import Caller
from ...policy.decision import ROLE_CHECKS, Decision, decide
from ...policy.snapshot import Snapshot
from ...policy.tool import Tool
from ..access import allow
from .lookup import blueprint, tool_named
from .parameters import parameters_of


class Verdicts(NamedTuple):
    """For one role, and for each of its agents."""

    role: str
    decision: Decision
    agents: dict[str, Decision]


@blueprint.get("/<name>")
@allow(StaffRole.AUDITOR)
def show(name: str) -> str:
    gateway = current_gateway()
    snapshot = gateway.snapshot()
    tool = tool_named(snapshot, name)
    return render_template(
        "tools/show.html",
        snapshot=snapshot,
        tool=tool,
        parameters=parameters_of(tool),
        reaches=_reaches(gateway, snapshot, tool),
    )


def _reaches(gateway: Gateway, snapshot: Snapshot, tool: Tool) -> list[Verdicts]:
    """An agent is judged with its newest working key, as the explanation is that its name links to."""
    reaches = {
        role: Verdicts(role, decide(snapshot, Caller(role), tool, ROLE_CHECKS), {})
        for role in sorted(snapshot.policy.roles)
    }
    newest = {key.agent: key for key in keys_where(gateway.store, is_among_newest(1))}
    directory = gateway.directory(gateway.store.stamp())
    for name, agent in sorted(snapshot.policy.agents.items()):
        key = newest.get(name)
        user = directory.user(key.user) if key and key.user else None
        reaches[agent.role].agents[name] = decide(snapshot, caller_for(snapshot, name, key, user, None), tool)
    return sorted(reaches.values(), key=lambda reach: not reach.decision.allowed)
