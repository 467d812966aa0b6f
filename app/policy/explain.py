"""The decision, check by check."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from .. import jsontext
from ..errors import ToolboothError
from ..tools.definition import Arguments
from .caller import Caller
from .decision import CHECKS, Decision, decide
from .rules import auto_approval, judge
from .snapshot import Snapshot

_DEEPEST = 64


class Step(NamedTuple):
    title: str
    refusal: Decision | None


@dataclass(frozen=True)
class Explanation:
    decision: Decision
    steps: list[Step]  # Every check, also those after the one that decided, since they would refuse next.
    confirmation: str | None = None  # For a write: the role's way of confirming, or `auto_approve`.

    def plain(self) -> dict[str, Any]:
        checks = [
            {"check": title, "passed": refusal is None, "rule": refusal and refusal.rule}
            for title, refusal in self.steps
        ]
        verdict = {"allowed": self.decision.allowed, **self.decision._asdict()}
        return verdict | {"confirmation": self.confirmation, "checks": checks}


def explain(snapshot: Snapshot, caller: Caller, name: str, arguments: Arguments | None = None) -> Explanation:
    tool = snapshot.tools.get(name)
    decision = decide(snapshot, caller, tool)
    steps = [Step("The tool exists", None if tool else decision)]
    if tool is None:
        return Explanation(decision, steps)
    steps += [Step(title, check(snapshot, caller, tool)) for check, title in CHECKS.items()]
    role = snapshot.role(caller.role).config
    confirmation = None if tool.method.is_read or tool.built_in else str(role.confirmation)
    if arguments is not None:
        verdict = judge(snapshot, caller, tool, arguments)
        refusal = verdict if isinstance(verdict, Decision) else None
        steps.append(Step("The arguments fit the schema and the role's rules", refusal))
        decision = refusal if refusal and decision.allowed else decision
        if confirmation and auto_approval(role, tool, arguments):
            confirmation = "auto_approve"
    return Explanation(decision, steps, confirmation)


def parse_arguments(text: str) -> Arguments:
    """Arguments as a person types them to ask about a call."""
    arguments = jsontext.loads(text)
    if not isinstance(arguments, dict) or jsontext.nested_beyond(arguments, _DEEPEST):
        raise ToolboothError('The arguments must be a JSON object, such as {"id": 17}.')
    return arguments
