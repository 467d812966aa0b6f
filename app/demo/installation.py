"""What the demo's admin has done so far: staff, the policy with a few edits, and keys."""

import secrets
from pathlib import Path
from typing import Any

from ..gateway.changes.commit import commit
from ..gateway.changes.draft import Draft, Via
from ..gateway.changes.files import draft_from
from ..gateway.gateway import Gateway
from ..identity import staff
from ..identity.keys import KeyOptions, create_key

_AUTHOR = "cli:demo"
# None leaves an entry of the policy file changed, so the file can be edited and applied again.
_EDITS: list[tuple[str, str, dict[str, Any]]] = [
    ("Say which currency prices are in", "tools.shop.products.list", {"description": "Prices are in euros."}),
    ("Pause the warehouse agent for the stocktake", "agents.warehouse", {"paused": True}),
    ("The stocktake is over", "agents.warehouse", {"paused": None}),
]
_KEYS = {
    "helpdesk": KeyOptions(),
    "portal": KeyOptions(delegates=True),
    "warehouse": KeyOptions(),
    "reporting": KeyOptions(),
}


def add_staff(gateway: Gateway) -> dict[str, str]:
    """One of each kind, named for it. Gives their passwords."""
    passwords = {role.value: secrets.token_hex(8) for role in staff.StaffRole}
    for name, password in passwords.items():
        staff.add_staff(gateway.store, gateway.log, name, staff.StaffRole(name), password, _AUTHOR)
    return passwords


def write_history(gateway: Gateway, policy: Path, environment: dict[str, str]) -> None:
    with draft_from(gateway, policy, _AUTHOR, environment=environment) as draft:
        commit(gateway, draft)
    for comment, entry, fields in _EDITS:
        draft = Draft(author="admin", via=Via.CONSOLE, comment=comment)
        draft.update(gateway.snapshot(), entry, **fields)
        commit(gateway, draft)


def make_keys(gateway: Gateway) -> dict[str, str]:
    """By the name of an agent, or of a member of staff who may approve."""
    store, log = gateway.store, gateway.log
    keys = {agent: create_key(store, log, agent, options, "admin") for agent, options in _KEYS.items()}
    return keys | {name: staff.create_token(store, log, name, _AUTHOR) for name in ("admin", "approver")}
