"""Whether an agent or a role may use a tool, as staff ask it in the console, the API or a command."""

from collections.abc import Mapping

from ..errors import ToolboothError
from ..identity.users import existing_user
from ..policy.caller import Caller
from ..policy.explain import Explanation, explain, parse_arguments
from ..policy.snapshot import Snapshot
from ..wording import existing
from .admission import stand_in
from .gateway import Gateway

FIELDS = ("tool", "agent", "role", "key", "user", "account", "arguments")


def answer(
    gateway: Gateway, snapshot: Snapshot, question: Mapping[str, str | None]
) -> tuple[Caller, Explanation]:
    tool, agent, role, key, user, account, text = (
        (question.get(name) or "").strip() or None for name in FIELDS
    )
    if not tool or bool(agent) == bool(role):
        raise ToolboothError("Give a tool, and either an agent or a role.")
    if role:
        existing("role", role, snapshot.policy.roles)
        caller = Caller(role, user=existing_user(gateway.store, user) if user else None)
    else:
        caller = stand_in(gateway, snapshot, agent or "", key, user, account)
    return caller, explain(snapshot, caller, tool, parse_arguments(text) if text else None)
