"""What a change would have done to past calls."""

from collections.abc import Iterable
from dataclasses import replace

from ..tools.definition import Arguments
from ..tools.paging import limit_page
from ..tools.schemas import is_number
from ..tools.sensitive import MASK
from .caller import Caller
from .decision import LASTING_CHECKS, Check, Decision, Reason, decide
from .rules import broken_rule, holds, requirements, value_at, wording
from .snapshot import Snapshot
from .tool import Tool

# The arguments of a call as the log kept them, or None if it did not keep them whole.
Logged = Arguments | None
_GONE = Decision(Reason.NOT_IN_ROLE, "The agent or its user would no longer exist.")


class Retrial:
    """Past calls of one tool by one caller, decided under a snapshot. The caller is None if it is gone."""

    def __init__(
        self, snapshot: Snapshot, caller: Caller | None, name: str, checks: Iterable[Check] = LASTING_CHECKS
    ) -> None:
        self._role, self._tool = caller.role if caller else "", snapshot.tools.get(name)
        self.decision = decide(snapshot, caller, self._tool, checks) if caller else _GONE
        reached = self._tool if self.decision.allowed else None
        # Unless there are some, the decision does not hang on the arguments.
        self.tests = requirements(snapshot.config_of(self._role), reached) if reached else []
        page_size = reached and reached.method.is_read and reached.definition.page_size
        tests_page_size = any(path == page_size for path, _ in self.tests)
        self._page_limit = reached.settings.page_limit if reached and tests_page_size else None

    def agrees_with(self, other: "Retrial") -> bool:
        """Whether the two allow the same, whatever the arguments."""
        return self.decision.allowed == other.decision.allowed and self._terms() == other._terms()

    def allows(self, arguments: Logged) -> bool | None:
        """None if a rule needs a value that the log masked or cut."""
        if not self.tests:
            return self.decision.allowed
        if arguments is None:
            return None
        arguments, is_known = self._as_sent(arguments), True
        for path, test in self.tests:
            value = value_at(arguments, path)
            if not is_number(value) and test != "any" and _is_masked(arguments, path):
                is_known = False
            elif not holds(test, value):
                return False
        return is_known or None

    def given(self, arguments: Logged) -> Decision | None:
        """As `allows`, with the rule that decides."""
        if (allowed := self.allows(arguments)) is None:
            return None
        if allowed or not (self._tool and self.tests and arguments is not None):
            return self.decision
        known = [(path, test) for path, test in self.tests if not _is_masked(arguments, path)]
        return broken_rule(self._role, self._tool, known, self._as_sent(arguments))

    def _as_sent(self, arguments: Arguments) -> Arguments:
        if self._page_limit and self._tool:
            return limit_page(self._tool.definition, arguments, self._page_limit)
        return arguments

    def _terms(self) -> object:
        return self._page_limit, [(path, wording(test)) for path, test in self.tests]


def with_token_scope(caller: Caller, tool: Tool | None) -> Caller:
    """An OAuth token's scopes are not kept, but one that was not refused for them held the tool's."""
    return (
        replace(caller, scopes=frozenset({tool.scope})) if not caller.key and tool and tool.scope else caller
    )


def _is_masked(arguments: Arguments, path: str) -> bool:
    parts = path.split(".")
    above = (value_at(arguments, ".".join(parts[:end])) for end in range(1, len(parts)))
    return any(value == MASK for value in above) or MASK in str(value_at(arguments, path))
