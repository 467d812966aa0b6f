"""Argument rules as rows of a form. Any rule that a file can hold comes back from it unchanged."""

import re
from collections.abc import Iterator
from typing import Any

from wtforms import BooleanField, FieldList, Form, FormField, SelectChoice, SelectField, StringField

from ... import jsontext
from ...errors import ToolboothError
from ...policy.document import ArgumentRule
from ...policy.problems import InvalidPolicy, Path, Problem
from ...policy.snapshot import Snapshot
from ...tools.definition import Schema
from ...tools.schemas import facets, possible_types
from ..formats import as_json
from ..forms import stripped

_TESTS = {
    "at_most": "is at most",
    "at_least": "is at least",
    "equals": "equals",
    "one_of": "is one of",
    "matches": "is text like",
    "any": "is anything",
}
_ITEM = re.compile(r'\s*("(?:[^"\\]|\\.)*"|[^,]+)')
_MOST_CONSULTED, _MOST_OFFERED, _DEEPEST = 20, 200, 3


class TestForm(Form):
    argument = StringField("Argument", default="")
    test = SelectField("Test", choices=[SelectChoice(*each) for each in _TESTS.items()], default="at_most")
    value = StringField("Value", default="")
    optional = BooleanField("or absent")


class RuleForm(Form):
    tool = StringField("Tool", default="")
    unconditional = BooleanField("Whatever the arguments")
    tests = FieldList(FormField(TestForm))


def as_rows(rule: ArgumentRule) -> dict[str, Any]:
    """An argument with several tests gets a row for each."""
    rows = [
        {"argument": _shown_text(path), "test": kind, "value": _shown(kind, value), "optional": optional}
        for path, test in (rule.arguments or {}).items()
        for optional in [test != "any" and test.optional]
        for kind, value in ({"any": None} if test == "any" else test.plain()).items()
        if kind != "optional"
    ]
    return {"tool": _shown_text(rule.tool), "unconditional": rule.arguments is None, "tests": rows}


def is_blank(rule: dict[str, Any]) -> bool:
    return not stripped(rule["tool"]) and not any(map(_filled, rule["tests"]))


def _filled(row: dict[str, Any]) -> bool:
    return bool(stripped(row["argument"]) or stripped(row["value"]))


def from_rows(rule: dict[str, Any], at: Path) -> dict[str, Any]:
    try:
        tool, tests = _text(rule["tool"] or ""), _tests([row for row in rule["tests"] if _filled(row)])
        if not tool:
            raise ToolboothError("Name the tool.")
        if rule["unconditional"] and tests:
            raise ToolboothError("Untick “Whatever the arguments”, or remove the tests.")
    except ToolboothError as error:
        raise InvalidPolicy([Problem(at, error.message)]) from None
    return {"tool": tool} if rule["unconditional"] else {"tool": tool, "arguments": tests}


def _tests(rows: list[dict[str, Any]]) -> dict[str, Any]:
    """Every row must hold, so an argument may be absent only if each of its tests says so."""
    tests: dict[str, dict[str, Any]] = {}
    for row in rows:
        path, kind, typed = _text(row["argument"] or ""), row["test"], stripped(row["value"])
        if not path:
            raise ToolboothError(f"Name the argument that {typed} is for.")
        if kind not in _TESTS or bool(typed) == (kind == "any"):
            advice = "“is anything” takes no value." if kind == "any" else "give a test and its value."
            raise ToolboothError(f"{path}: {advice}")
        if kind in (test := tests.setdefault(path, {})):
            raise ToolboothError(f"{path} has the test “{_TESTS[kind]}” twice.")
        if kind != "any":
            test[kind] = _read(path, kind, typed)
            test["optional"] = row["optional"] and test.get("optional", True)
    return {path: test or "any" for path, test in tests.items()}


def _read(path: str, kind: str, typed: str) -> Any:
    if kind == "matches":
        return _text(typed)
    if kind == "one_of":
        items = (item.strip() for item in _ITEM.findall(typed))
        return jsontext.loads(typed) if typed.startswith("[") else [_value(item) for item in items if item]
    value = _value(typed)
    if kind != "equals" and (isinstance(value, bool) or not isinstance(value, int | float)):
        raise ToolboothError(f"{path}: {typed} is not a number. Write it like 30 or 1250.5.")
    if value is None:
        raise ToolboothError(f"{path}: for null, choose “is one of”.")
    return value


def _value(typed: str) -> Any:
    """JSON if it is that, or plainly meant to be. Any other text means itself."""
    try:
        return jsontext.loads(typed)
    except ToolboothError:
        if typed.startswith(('"', "[", "{")):
            raise
        return typed


def _text(typed: str) -> str:
    typed = typed.strip()
    return str(jsontext.loads(typed)) if typed.startswith('"') else typed


def _shown(kind: str, value: Any) -> str:
    if kind == "any":
        return ""
    if kind == "matches":
        return _shown_text(value)
    if kind == "one_of":
        return ", ".join(map(_shown_value, value)) or "[]"
    return _shown_value(value)


def _shown_value(value: Any) -> str:
    bare = isinstance(value, str) and re.fullmatch(r"\w[\w.@/-]*", value) and _value(value) == value
    return str(value) if bare else as_json(value, None)


def _shown_text(text: str) -> str:
    bare = text and text == text.strip() and text.isprintable() and not text.startswith('"')
    return text if bare else as_json(text)


def arguments_of(snapshot: Snapshot, pattern: str) -> dict[str, set[str]]:
    """The paths that a rule on these tools can test, each with its JSON types."""
    found: dict[str, set[str]] = {}
    for tool in snapshot.tools.matching(pattern)[:_MOST_CONSULTED]:
        for path, kinds in _paths(tool.definition.schema):
            if len(found) == _MOST_OFFERED:
                return found
            found.setdefault(path, set()).update(kinds)
    return found


def _paths(schema: Schema) -> Iterator[tuple[str, set[str]]]:
    """The shallowest first, so that a limit cuts the deepest."""
    defs, pending = schema.get("$defs", {}), [("", schema, 1)]
    for prefix, each, depth in pending:
        for side in facets(each, defs):
            for name, inner in side.get("properties", {}).items():
                yield prefix + name, possible_types(inner, defs)
                if depth < _DEEPEST and len(pending) < _MOST_OFFERED:
                    pending.append((f"{prefix}{name}.", inner, depth + 1))


def mistyped(rule: ArgumentRule, offered: dict[str, set[str]]) -> Iterator[str]:
    """Tests that no valid call can pass, because 17 is not "17"."""
    for path, test in (rule.arguments or {}).items():
        if test != "any" and offered.get(path, set()) - {"null"} == {"string"}:
            for value in (test.equals, *(test.one_of or ())):
                if value is not None and not isinstance(value, str):
                    yield f"{path} of {rule.tool} is text, so put {as_json(value, None)} in quotes."
