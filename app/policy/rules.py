"""Argument rules: what a role requires of a call, and which writes it lets run unconfirmed."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

from .. import jsontext
from ..errors import ToolboothError
from ..tools.definition import Arguments
from ..tools.schemas import is_number
from .caller import Caller
from .decision import Decision, Reason
from .document import ArgumentRule, ArgumentTest, Role
from .patterns import first_match, matches
from .snapshot import Snapshot
from .tool import Tool

Test = ArgumentTest | Literal["any"]

ABSENT = object()
_UNREACHABLE = object()  # The path runs into something that has no such part, such as a string.
_PHRASES = {
    "equals": "exactly",
    "one_of": "one of",
    "at_least": "at least",
    "at_most": "at most",
    "matches": "text like",
}


def judge(snapshot: Snapshot, caller: Caller, tool: Tool, arguments: Arguments) -> Arguments | Decision:
    """The arguments as they would be sent, or why they are refused."""
    try:
        arguments = tool.checked(arguments)
    except ToolboothError as error:
        return Decision(Reason.INVALID_ARGUMENTS, error.message, f"tools.{tool.name}")
    tests = requirements(snapshot.role(caller.role).config, tool)
    return broken_rule(caller.role, tool, tests, arguments) or arguments


def requirements(role: Role, tool: Tool) -> list[tuple[str, Test]]:
    """Each argument path that the role bounds for this tool, with its test."""
    if tool.built_in or not role.require:  # What they run in the end is tested under its own name.
        return []
    rules = (rule for rule in role.require if first_match([rule.tool], tool.name))
    return [pair for rule in rules for pair in (rule.arguments or {}).items()]


def broken_rule(
    role: str, tool: Tool, tests: list[tuple[str, Test]], arguments: Arguments
) -> Decision | None:
    for path, test in tests:
        if not holds(test, value_at(arguments, path)):
            rule = f"Role {role} requires of {tool.name} that {path} {wording(test)}."
            return Decision(Reason.RULE_FAILED, rule, f"roles.{role}")
    return None


def auto_approval(role: Role, tool: Tool, arguments: Arguments) -> ArgumentRule | None:
    """The entry that lets this write run unconfirmed, if one does."""
    rules = (rule for rule in role.auto_approve if rule.tool.lower() == tool.key)
    return next(
        (rule for rule in rules if rule.arguments is None or _covers(rule.arguments, arguments)), None
    )


def _covers(tests: Mapping[str, Test], arguments: Arguments) -> bool:
    named = {tuple(path.split(".")) for path in tests}
    return all(holds(test, value_at(arguments, path)) for path, test in tests.items()) and all(
        _all_named(value, (key,), named) for key, value in arguments.items()
    )


def _all_named(value: Any, path: tuple[str, ...], named: set[tuple[str, ...]]) -> bool:
    """Paths are compared part by part, so a key that holds a dot cannot pose as a nested value."""
    if path in named:
        return True
    parts = list(_parts(value))
    return bool(parts) and all(_all_named(item, (*path, key), named) for key, item in parts)


def _parts(value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        yield from value.items()
    elif isinstance(value, list):
        yield from ((str(index), item) for index, item in enumerate(value))


def value_at(arguments: Arguments, path: str) -> Any:
    value: Any = arguments
    for part in path.split("."):
        if isinstance(value, list) and part.isdecimal():
            value = dict(_parts(value))
        if not isinstance(value, dict):
            return _UNREACHABLE
        if part not in value:
            return ABSENT
        value = value[part]
    return value


def holds(test: Test, value: Any) -> bool:
    if test == "any":
        return True
    if value is ABSENT or value is _UNREACHABLE:
        return test.optional and value is ABSENT
    return (
        (test.equals is None or jsontext.same(value, test.equals))
        and (test.one_of is None or any(jsontext.same(value, choice) for choice in test.one_of))
        and (test.at_least is None or (is_number(value) and value >= test.at_least))
        and (test.at_most is None or (is_number(value) and value <= test.at_most))
        and (test.matches is None or (isinstance(value, str) and matches(test.matches, value)))
    )


def wording(test: Test) -> str:
    """The rest of a sentence about an argument, such as `is at least 0 and at most 30`."""
    if test == "any":
        return "is anything"
    given = ((phrase, getattr(test, key)) for key, phrase in _PHRASES.items())
    parts = [f"{phrase} {jsontext.dumps(value).decode()}" for phrase, value in given if value is not None]
    return f"is {' and '.join(parts)}{', if given' if test.optional else ''}"
