"""What a write will change, put so that a person can decide on it."""

import re
from dataclasses import dataclass
from typing import Any, Literal

from ... import jsontext
from ...policy.document import SUMMARY_ARGUMENT
from ...policy.rules import ABSENT, value_at
from ...policy.tool import Tool
from ...sources.base import Plan
from ...tools.methods import Method
from ...tools.names import singular, words
from ...tools.sensitive import mask_secrets

Record = dict[str, Any]

_LABELS = (
    "name",
    "title",
    "subject",
    "label",
    "display_name",
    "full_name",
    "ref",
    "number",
    "username",
    "login",
)
_WRAPPERS = ("data", "result", "item", "record")
_BOOKKEEPING = re.compile(
    r"_?(id|uuid|etag|version|links|url|.*_url|(created|updated|modified)_?(at|on|date|by)?)", re.I
)
_MOST_IN_SENTENCE = 3
_LONGEST_IN_SENTENCE = 60


@dataclass(frozen=True)
class FieldChange:
    field: str
    before: Any
    after: Any
    # new: no old value is known. left_out: a PUT does not send it. lost: a delete removes it.
    kind: Literal["new", "changed", "same", "left_out", "lost"]


@dataclass(frozen=True)
class View:
    """A preview as one reader may see it."""

    summary: str
    changes: list[FieldChange]


@dataclass(frozen=True)
class Preview:
    """Staff are shown the first four. An agent's view is made from the rest each time that it asks."""

    staff: View
    request: str
    target: dict[str, Any]  # The arguments that say where to write.
    notice: str  # Why no record is shown.
    plan: Plan
    read_with: str | None  # The tool that reads the record.
    answer: Any  # What that tool answered. None if no record was read.
    seen: str | None  # A digest of the old values shown.


def unwrapped(value: Any, tool: Tool, plan: Plan) -> Record | None:
    """The record in an answer, which many APIs put inside an envelope such as {"data": …}."""
    if not isinstance(value, dict):
        return None
    if not value.keys() & plan.fields.keys():
        inner = (value.get(key) for key in (*_WRAPPERS, singular(tool.resource)))
        record = next((each for each in inner if isinstance(each, dict)), None)
        if record is not None and (record.keys() & plan.fields.keys() or "id" not in value):
            return record
    return value


def seen_digest(tool: Tool, plan: Plan, record: Record) -> str:
    shown = {name: record[name] for name in _shown_fields(tool, plan, record) if name in record}
    return jsontext.digest([shown, _label(record)])


def view(tool: Tool, plan: Plan, arguments: dict[str, Any], record: Record | None) -> View:
    schema, known = tool.definition.schema, record or {}
    old, new = mask_secrets(known, schema), mask_secrets(plan.fields, schema)
    changes = []
    for name in _shown_fields(tool, plan, known):
        kind: Any
        if name not in plan.fields:
            kind = "lost" if tool.method is Method.DELETE else "left_out"
        elif name not in known:
            kind = "new"
        else:
            kind = "same" if jsontext.same(known[name], plan.fields[name]) else "changed"
        changes.append(FieldChange(name, old.get(name), new.get(name), kind))
    if template := tool.config.summary:
        masked = mask_secrets(arguments, schema)
        return View(SUMMARY_ARGUMENT.sub(lambda found: _argument(masked, found[1]), template), changes)
    return View(
        plan.summary or _sentence(tool, mask_secrets(plan.target, schema), _label(old), changes), changes
    )


def _shown_fields(tool: Tool, plan: Plan, record: Record) -> list[str]:
    if tool.method is Method.DELETE:
        return list(plan.fields | record)
    if not plan.replaces:
        return list(plan.fields)
    writable = tool.definition.schema.get("properties", {})
    others = (name for name in record if name not in plan.fields and name not in plan.target)
    return [*plan.fields, *(name for name in others if name in writable or not _BOOKKEEPING.fullmatch(name))]


def _label(record: Record) -> str | None:
    return next((text for key in _LABELS if isinstance(text := record.get(key), str) and text.strip()), None)


def _argument(arguments: dict[str, Any], path: str) -> str:
    value = value_at(arguments, path)
    return "(none)" if type(value) is type(ABSENT) else text_of(value)


def _sentence(tool: Tool, target: dict[str, Any], label: str | None, changes: list[FieldChange]) -> str:
    """Such as `Update customer 17, Acme Ltd: credit 100 → 250`. The table holds whatever this leaves out."""
    action, noun = words(tool.name.rpartition(".")[2]), words(singular(tool.resource))
    # A source's name is a noun in `tickets.update`, and is none in `git.git_commit`.
    has_noun = tool.resource != tool.source or action == [tool.method]
    if has_noun and not {singular(word) for word in action} >= set(noun):
        action += noun if len(action) == 1 else ["on", *noun]
    sentence = " ".join(action).capitalize()
    if target:
        sentence += " " + "/".join(map(_brief, target.values()))
    if label:
        sentence += f", {_brief(label)}"
    parts = [
        f"{each.field} {_brief(each.before)} → {_brief(each.after)}"
        if each.kind == "changed"
        else f"{each.field} {_brief(each.after)}"
        for each in changes
        if each.kind in ("changed", "new")
    ]
    if len(parts) > _MOST_IN_SENTENCE:
        parts[_MOST_IN_SENTENCE:] = [f"and {len(parts) - _MOST_IN_SENTENCE} more"]
    if left_out := sum(each.kind == "left_out" for each in changes):
        parts.append(f"leaving out {left_out} field{'s' * (left_out > 1)}")
    return f"{sentence}: {', '.join(parts)}" if parts else sentence


def text_of(value: Any) -> str:
    return value if isinstance(value, str) and value.strip() else jsontext.dumps(value).decode()


def _brief(value: Any) -> str:
    text = text_of(value)
    return text if len(text) <= _LONGEST_IN_SENTENCE and "\n" not in text else f"({len(text):,} characters)"
