"""Give an empty installation a past. `sizes.installed` runs this with a size and a policy file."""

import secrets
import sys
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from sqlalchemy import insert

from toolbooth import clock
from toolbooth.audit.summaries import fold
from toolbooth.gateway.admission import Claim, admit
from toolbooth.gateway.calls import call_tool
from toolbooth.gateway.changes.commit import commit
from toolbooth.gateway.changes.draft import Draft, Via
from toolbooth.gateway.changes.files import draft_from
from toolbooth.gateway.confirmations.gate import Held
from toolbooth.gateway.gateway import Gateway
from toolbooth.identity.keys import KeyOptions, create_key
from toolbooth.identity.tokens import AGENT_KEY, PREFIX_LENGTH, new_token
from toolbooth.settings import Settings
from toolbooth.store.models.access import Key
from toolbooth.store.models.base import Model
from toolbooth.store.models.confirmations import ConfirmationRow

from .fill_log import BATCH, SPAN, fill_log
from .sizes import SIZES, Size
from .workload import OPERATIONS

_AUTHOR = "cli:benchmark"


def seed(gateway: Gateway, size: Size, policy: Path) -> None:
    """The log comes first, since its entries must be in order of time."""
    names = [f"{source}.{each.resource}.{each.action}" for source in size.sources for each in OPERATIONS]
    starts = {role: tuple(each.rstrip("*") for each in size.patterns(role)) for role in size.agents.values()}
    tools = {role: [name for name in names if name.startswith(starts[role])] for role in starts}
    fill_log(gateway.store, size.entries, size.agents, tools, size.users)
    with draft_from(gateway, policy, _AUTHOR) as draft:
        commit(gateway, draft)
    for number, agent in enumerate(size.agents):
        create_key(gateway.store, gateway.log, agent, KeyOptions(delegates=number % 2 == 0), _AUTHOR)
    for number in range(size.revisions):
        draft = Draft(author=_AUTHOR, via=Via.FILE, comment="Describe a role")
        draft.update(gateway.snapshot(), f"roles.role-{number % size.roles}", description=f"Edit {number}")
        commit(gateway, draft)
    _give_users_keys(gateway, size)
    _finish_confirmations(gateway, size)
    fold(gateway.store, batch=BATCH)  # As `toolbooth apply` does.


def _give_users_keys(gateway: Gateway, size: Size) -> None:
    """Every fifth user has a key of their own to the busiest agent."""
    own = create_key(gateway.store, gateway.log, "agent-0", KeyOptions(user=size.users[0]), _AUTHOR)
    tokens = ((user, new_token(AGENT_KEY)) for user in size.users[5::5])
    others = ({"user": user, "prefix": token.prefix, "digest": token.digest} for user, token in tokens)
    _copy(gateway, Key, own[:PREFIX_LENGTH], others)


def _finish_confirmations(gateway: Gateway, size: Size) -> None:
    """One for every tenth entry, spread over the log's time."""
    visit = admit(gateway, Claim("console", staff=_AUTHOR, agent="bench"))
    held = call_tool(visit, "office0.sales_orders.create", {"status": "paid"})
    assert isinstance(held, Held)
    gateway.confirmations.reject(held.row.id, "approver", "Not now")
    count, agents = size.entries // 10, list(size.agents)
    others = (
        dict.fromkeys(("id", "call_id", "fingerprint"), secrets.token_hex(12))
        | dict.fromkeys(("created_at", "expires_at"), clock.now() - SPAN * (1 - number / count))
        | {"agent": agents[number % len(agents)], "state": "done" if number % 50 else "expired"}
        for number in range(count)
    )
    _copy(gateway, ConfirmationRow, held.row.id, others)


def _copy(gateway: Gateway, model: type[Model], key: str, differences: Iterable[dict]) -> None:
    with gateway.store.write() as session:
        row = session.get_one(model, key)
        fields = {column.name: getattr(row, column.name) for column in model.__table__.columns}
        session.execute(insert(model), [fields | each for each in differences])


if __name__ == "__main__":
    with closing(Gateway(Settings.from_environment())) as opened:
        seed(opened, SIZES[sys.argv[1]], Path(sys.argv[2]))
