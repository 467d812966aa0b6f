"""Sending a write: logged before it goes, sent once, and logged again with what came of it."""

from collections.abc import Callable

from sqlalchemy.orm import Session

from ..audit.entry import Outcome
from ..errors import ToolboothError, UncertainError
from ..policy.tool import Tool
from ..tools.definition import Arguments
from .call import Call, Result, with_remark

# Both run in the transaction that writes the log entry, so the two always agree.
Begin = Callable[[Session], str]  # Claims the right to send, and says on what grounds.
Finish = Callable[[Session, Result | ToolboothError], None]


def write(
    call: Call,
    tool: Tool,
    arguments: Arguments,
    begin: Begin,
    finish: Finish | None = None,
    if_match: str | None = None,
) -> Result:
    gateway, context = call.visit.gateway, call.context(tool, if_match)
    outcome: Result | ToolboothError
    with call.visit.live.lines[tool.source] as source:
        with gateway.store.write() as session:
            gateway.log.append(session, call.entry(Outcome.STARTED, begin(session)))
        call.detail["closes"], call.ended = True, True
        try:
            outcome = call.result(tool, call.send(source, tool, arguments, context))
        except ToolboothError as error:
            outcome = error
            if if_match and error.details.get("upstream_status") == 412:
                message = "The record changed just before the write. Nothing ran."
                outcome = ToolboothError(message, "record_changed")
        except Exception as error:  # Its text may hold anything, so only its type is kept.
            message = "The answer could not be handled."
            outcome = UncertainError(message, "internal_error", private=type(error).__name__)
    if isinstance(outcome, UncertainError):
        outcome = with_remark(outcome, "The write may have taken effect, so do not repeat it.")
    try:
        with gateway.store.write() as session:
            if finish:
                finish(session, outcome)
            entry = call.entry(Outcome.OK) if isinstance(outcome, Result) else call.failure(outcome)
            gateway.log.append(session, entry)
    except ToolboothError:
        # A 503 would invite the agent to try again.
        message = "The write was sent, but its outcome could not be recorded. Do not repeat it."
        raise ToolboothError(message, "outcome_unknown") from None
    if isinstance(outcome, ToolboothError):
        raise outcome
    return outcome
