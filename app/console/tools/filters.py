"""Which tools a URL asks for. Bulk changes act on the answer, so it is exact and never a best guess."""

from collections.abc import Mapping

from ...policy.decision import Reason, granted
from ...policy.snapshot import Snapshot
from ...policy.tool import Tool
from ...tools.methods import READS, Method
from .lookup import obstacles

NAMES = ("q", "source", "resource", "method", "state", "category", "role")
METHODS = {"reads": READS, "writes": frozenset(Method) - READS} | {str(each): {each} for each in Method}
STATES = {
    "enabled": "Enabled",
    Reason.DISABLED: "Disabled",
    Reason.UNREVIEWED: "Unreviewed",
    Reason.METHOD_RESTRICTED: "Restricted",
    Reason.RIGHTS_UNDECLARED: "Rights undeclared",
    "locked": "Locked on",
}
_MOST_WORDS = 20


def matching(snapshot: Snapshot, given: Mapping[str, str]) -> list[Tool]:
    query, source, resource, method, state, category, role = (given.get(name, "").lower() for name in NAMES)
    tools = _of_role(snapshot, given["role"], state) if role else list(snapshot.tools)
    if source:
        tools = [tool for tool in tools if tool.source.lower() == source]
    if resource:
        tools = [tool for tool in tools if tool.resource.lower() == resource]
    if method:
        tools = [tool for tool in tools if tool.method in METHODS.get(method, ())]
    if category:
        tools = [tool for tool in tools if not tool.categories or category in map(str.lower, tool.categories)]
    if query:
        tools = _found(snapshot, tools, query)
    return [tool for tool in tools if _is_in(snapshot, tool, state)] if state else tools


def _of_role(snapshot: Snapshot, name: str, state: str) -> list[Tool]:
    """What the role can call. Asked for a state, also what it could call if that state allowed."""
    if name not in snapshot.policy.roles:
        return []
    if state in ("", "enabled", "locked"):
        return granted(snapshot, name)
    role = snapshot.role(name)
    return [tool for tool in snapshot.tools if tool.key in role.allowed and tool.key not in role.denied]


def _found(snapshot: Snapshot, tools: list[Tool], query: str) -> list[Tool]:
    """By a pattern, or else by having every word. Those that have them all in their name come first."""
    if "*" in query:
        keys = {tool.key for tool in snapshot.tools.matching(query)}
        return [tool for tool in tools if tool.key in keys]
    words = query.split()[:_MOST_WORDS]
    for word in words:
        tools = [tool for tool in tools if word in tool.key or word in _text(tool)]
    return sorted(tools, key=lambda tool: not all(word in tool.key for word in words))


def _text(tool: Tool) -> str:
    found = tool.definition
    return f"{found.wire_name} {found.origin} {found.description} {tool.config.description}".lower()


def _is_in(snapshot: Snapshot, tool: Tool, state: str) -> bool:
    if state == "locked":
        return tool.system
    reasons = [each.reason for each in obstacles(snapshot, tool)]
    return not reasons if state == "enabled" else state in reasons
