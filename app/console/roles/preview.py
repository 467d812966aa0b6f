"""What a role would be, while it is being typed. The checks that enforce it work this out."""

from typing import Any

from ...front import current_gateway
from ...gateway.catalog import Selection
from ...gateway.changes.conflicts import Conflict
from ...gateway.changes.proposal import prepare
from ...policy.advice import anatomy
from ...policy.decision import granted
from ...policy.document import Role
from ...policy.entries import with_entries
from ...policy.impact import shift
from ...policy.problems import InvalidPolicy, validated
from ...policy.snapshot import Snapshot
from ..changes.drafts import base_of, new_draft, rebase
from ..forms import stripped
from .form import RULES, RoleForm
from .rule_form import arguments_of, mistyped

MOST_TOOLS = 128  # Some model APIs take no more in one request.
_BYTES_PER_TOKEN = 4
_OVERTAKEN = "Someone else changed this meanwhile. Their change is included, and the review will show it."


def preview_of(form: RoleForm, name: str) -> dict[str, Any]:
    before = current_gateway().snapshot()
    after, problems = _tried(form, name, before)
    role, tools = after.role(name).config, granted(after, name)
    listed = Selection(after, name, tools).listed().tools
    size = sum(tool.size for tool in listed)
    patterns = {stripped(rule.tool.data) for kind in RULES for rule in form[kind]}
    offered = {pattern: arguments_of(after, pattern) for pattern in patterns}
    rules = (*role.require, *role.auto_approve)
    return {
        "problems": problems,
        "doubts": [doubt for rule in rules for doubt in mistyped(rule, offered.get(rule.tool, {}))],
        "role": role,
        "tools": [tool for tool in tools if not tool.system],
        "writes": [tool for tool in tools if not tool.system and not tool.method.is_read],
        "system": [tool for tool in tools if tool.system],
        "listed": len(listed),
        "most": MOST_TOOLS,
        "size": size,
        "tokens": size // _BYTES_PER_TOKEN,
        "anatomy": anatomy(after, name),
        "shift": shift(f"roles.{name}", granted(before, name), tools),
        "offered": offered,
    }


def _tried(form: RoleForm, name: str, before: Snapshot) -> tuple[Snapshot, list[str]]:
    """A role that could not be saved as it stands still shows what its patterns do."""
    entry, saved = f"roles.{name}", before.policy.roles.get(name) or Role()
    try:
        draft = new_draft(base_of(form.data), entries={entry: form.entry(("roles", name), saved)})
        try:
            return prepare(current_gateway(), draft).after, []
        except Conflict as conflict:
            rebase(draft, conflict)
            return prepare(current_gateway(), draft).after, [_OVERTAKEN]
    except InvalidPolicy as error:
        problems = [problem.message for problem in error.problems]
    policy = with_entries(before.policy, {entry: validated(Role, form.reach(saved))})
    return Snapshot(before.revision + 1, policy, before.discoveries, before), problems
