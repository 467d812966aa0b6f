"""The one call path. The JSON API, the MCP endpoint and the console are thin fronts on it."""

from typing import NoReturn

from ..audit.entry import Outcome
from ..errors import ToolboothError
from ..policy import system
from ..policy.rules import auto_approval
from ..policy.tool import Tool
from ..sources.base import Answer
from ..tools.definition import Arguments
from .admission import Visit
from .call import Call, Result
from .catalog import search
from .confirmations import gate
from .confirmations.gate import Held
from .writing import write


def call_tool(visit: Visit, name: str, arguments: Arguments) -> Result | Held:
    visit.gateway.limiter.take(visit.snapshot, visit.caller.agent or "")
    return _call(visit, name, arguments)


def run_confirmation(visit: Visit, confirmation_id: str) -> Result:
    visit.gateway.limiter.take(visit.snapshot, visit.caller.agent or "")
    return gate.run(visit, confirmation_id)


def refuse_unread(visit: Visit, name: str, error: ToolboothError) -> NoReturn:
    """A call whose arguments could not even be read counts and is logged like any other."""
    visit.gateway.limiter.take(visit.snapshot, visit.caller.agent or "")
    with Call(visit, name, {}):
        raise error


def _call(visit: Visit, name: str, given: Arguments) -> Result | Held:
    with Call(visit, name, given) as call:
        tool, arguments = call.checked()
        if tool.built_in:
            return _built_in(call, tool, arguments)
        if tool.method.is_read:
            return _answered(call, tool, call.read(tool, arguments))
        if auto_approval(visit.snapshot.role(visit.caller.role).config, tool, arguments):
            return write(call, tool, arguments, lambda session: "auto_approved")
        return gate.hold(call, tool)


def _answered(call: Call, tool: Tool, answer: Answer) -> Result:
    result = call.result(tool, answer)
    call.end(call.entry(Outcome.OK))
    return result


def _built_in(call: Call, tool: Tool, arguments: Arguments) -> Result | Held:
    if tool.name == system.SEARCH:
        return _answered(call, tool, Answer({"tools": search(call.visit.usable(), arguments["query"])}))
    if tool.name == system.CALL and call.visit.snapshot.tools.get(arguments["name"]) is tool:
        raise ToolboothError("name: give the name of another tool.", "invalid_arguments")
    call.ended = True  # What follows is decided and logged under the real tool's name.
    if tool.name == system.RUN:
        return gate.run(call.visit, arguments["confirmation_id"])
    return _call(call.visit, arguments["name"], arguments.get("arguments", {}))
