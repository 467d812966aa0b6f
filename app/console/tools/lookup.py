"""What the tool pages share."""

from flask import Blueprint

from ...errors import ToolboothError
from ...policy.caller import Caller
from ...policy.decision import ROLE_CHECKS, Decision, Reason
from ...policy.snapshot import Snapshot
from ...policy.tool import Tool

blueprint = Blueprint("tools", __name__, url_prefix="/tools")

_ANYONE = Caller("")  # No role has this name, so it denies nothing and restricts nothing.


def tool_named(snapshot: Snapshot, name: str) -> Tool:
    if tool := snapshot.tools.get(name):
        return tool
    raise ToolboothError(f"There is no tool {name}. Its source may have dropped it.", "not_found")


@blueprint.app_template_global()
def obstacles(snapshot: Snapshot, tool: Tool) -> list[Decision]:
    """Why no role can have the tool, whatever its patterns."""
    refusals = [check(snapshot, _ANYONE, tool) for check in ROLE_CHECKS]
    return [each for each in refusals if each and each.reason is not Reason.NOT_IN_ROLE]
