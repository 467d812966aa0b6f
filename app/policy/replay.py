"""What a change would have done to past calls."""

from ..tools.definition import Arguments
from ..tools.paging import limit_page
from ..tools.sensitive import MASK
from .caller import Caller
from .decision import LASTING_CHECKS, Decision, Reason, decide
from .rules import broken_rule, requirements, value_at
from .snapshot import Snapshot

# The arguments of a call as the log kept them, or None if it did not keep them whole.
Logged = Arguments | None
NO_AGENT = Decision(Reason.NOT_IN_ROLE, "The agent would no longer exist.")


def replayed(
    snapshot: Snapshot, caller: Caller | None, name: str, arguments: Logged = None
) -> Decision | None:
    """The decision on a past call. None if a rule needs a value that the log masked or cut."""
    if caller is None:
        return NO_AGENT
    tool = snapshot.tools.get(name)
    decision = decide(snapshot, caller, tool, LASTING_CHECKS)
    role = snapshot.role(caller.role).config
    if tool is None or not decision.allowed or not (tests := requirements(role, tool)):
        return decision
    if arguments is None:
        return None
    if tool.method.is_read:
        arguments = limit_page(tool.definition, arguments, tool.settings.page_limit)
    known = [(path, test) for path, test in tests if test == "any" or not _is_masked(arguments, path)]
    return broken_rule(caller.role, tool, known, arguments) or (
        decision if len(known) == len(tests) else None
    )


def _is_masked(arguments: Arguments, path: str) -> bool:
    parts = path.split(".")
    above = (value_at(arguments, ".".join(parts[:end])) for end in range(1, len(parts)))
    return any(value == MASK for value in above) or MASK in str(value_at(arguments, path))
