"""What a change would have done to past calls."""

from collections.abc import Hashable
from dataclasses import replace

from ..tools.definition import Arguments
from ..tools.paging import limit_page
from ..tools.sensitive import MASK
from .caller import Caller
from .decision import LASTING_CHECKS, Decision, Reason, decide
from .rules import broken_rule, requirements, value_at, wording
from .snapshot import Snapshot
from .tool import Tool

# The arguments of a call as the log kept them, or None if it did not keep them whole.
Logged = Arguments | None
NO_AGENT = Decision(Reason.NOT_IN_ROLE, "The agent would no longer exist.")


class Retrial:
    """Past calls of one tool by one caller, decided under a snapshot. Without a caller, the agent is gone."""

    def __init__(self, snapshot: Snapshot, caller: Caller | None, name: str) -> None:
        self._role, self._tool = caller.role if caller else "", snapshot.tools.get(name)
        self.decision = decide(snapshot, caller, self._tool, LASTING_CHECKS) if caller else NO_AGENT
        reached = self._tool if self.decision.allowed else None
        # Unless there are some, the decision does not hang on the arguments.
        self.tests = requirements(snapshot.config_of(self._role), reached) if reached else []

    def question(self) -> Hashable:
        """Retrials that ask the same allow the same arguments."""
        tool, paths = self._tool, {path.partition(".")[0] for path, _ in self.tests}
        paged = tool if tool and tool.definition.page_size in paths else None
        return self.decision.allowed, paged, *((path, wording(test)) for path, test in self.tests)

    def given(self, arguments: Logged) -> Decision | None:
        """None if a rule needs a value that the log masked or cut."""
        tool = self._tool
        if tool is None or not self.tests:
            return self.decision
        if arguments is None:
            return None
        if tool.definition.page_size and tool.method.is_read:
            arguments = limit_page(tool.definition, arguments, tool.settings.page_limit)
        known = self.tests
        if MASK in str(arguments):
            known = [(path, test) for path, test in known if test == "any" or not _is_masked(arguments, path)]
        return broken_rule(self._role, tool, known, arguments) or (
            self.decision if len(known) == len(self.tests) else None
        )


def with_token_scope(caller: Caller, tool: Tool | None) -> Caller:
    """An OAuth token's scopes are not kept, but one that was not refused for them held the tool's."""
    return (
        replace(caller, scopes=frozenset({tool.scope})) if not caller.key and tool and tool.scope else caller
    )


def _is_masked(arguments: Arguments, path: str) -> bool:
    parts = path.split(".")
    above = (value_at(arguments, ".".join(parts[:end])) for end in range(1, len(parts)))
    return any(value == MASK for value in above) or MASK in str(value_at(arguments, path))
