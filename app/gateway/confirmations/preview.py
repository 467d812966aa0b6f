"""What a write will change, put so that a person can decide on it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from ... import jsontext
from ...policy.document import SUMMARY_ARGUMENT
from ...policy.rules import ABSENT, value_at
from ...policy.tool import Tool
from ...sources.base import Plan
from ...sources.scrubbing import scrubbed
from ...tools.methods import Method
from ...tools.sensitive import MASK, mask_secrets
from ...tools.words import singular, words
from ...wording import listed, plural
from ..redaction import masked_texts

Record = dict[str, Any]

_LABELS = "name title subject label display_name full_name ref number username login".split()  # noqa: SIM905
_WRAPPERS = ("data", "result", "item", "record")
_BOOKKEEPING = re.compile(
    r"_?(id|uuid|etag|version|links|url|.*_url|(created|updated|modified)_?(at|on|date|by)?)", re.I
)
_LONGEST_IN_SENTENCE = 60
_LONGEST_USUAL_SECRET = 100


@dataclass(frozen=True)
class FieldChange:
    field: str
    before: Any
    after: Any
    # new: no old value is known. left_out: a PUT does not send it. lost: a delete removes it.
    # option: an argument that is no field of the record.
    kind: Literal["new", "changed", "same", "left_out", "lost", "option"]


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
    notice: str  # What is not shown, and why.
    plan: Plan
    read_with: str | None  # The tool that reads the record.
    answer: Any  # What that tool answered. None if no record was read.
    seen: str | None  # A digest of the old values shown.


def unwrapped(value: Any, tool: Tool, plan: Plan) -> Record | None:
    """The record in an answer, which many APIs put inside an envelope such as {"data": …}."""
    fields = _written(tool, plan)
    for name, sent in fields.items() if len(fields) == 1 else ():
        # A list sent by itself replaces the list that was read, or patches the whole record.
        patched = name == "body" and isinstance(value, dict) and not isinstance(value.get(name), list)
        if isinstance(sent, list) and (isinstance(value, list) or patched):
            return {name: value}
    if not isinstance(value, dict):
        return None
    if not value.keys() & fields.keys():
        inner = (value.get(key) for key in (*_WRAPPERS, singular(tool.resource)))
        record = next((each for each in inner if isinstance(each, dict)), None)
        if record is not None and (record.keys() & fields.keys() or "id" not in value):
            return record
    return value


def seen_digest(tool: Tool, plan: Plan, record: Record) -> str:
    shown = {name: record[name] for name in _shown_fields(tool, plan, record) if name in record}
    return jsontext.digest([shown, _label(record)])


def view(tool: Tool, plan: Plan, arguments: dict[str, Any], record: Record | None) -> View:
    masked = mask_secrets(arguments, tool.definition.schema)
    known, fields = record or {}, _written(tool, plan)
    options = {name: masked[name] for name in plan.options}
    # Only a tool's own words are searched for secrets. Otherwise an agent could hide any value
    # from the approver by giving it as a secret too.
    summary, told = scrubbed([plan.summary, plan.told], masked_texts(arguments, masked))
    old, new = mask_secrets(known, tool.definition.schema), mask_secrets(options | told | plan.masked)
    changes = [
        FieldChange(name, None, options[name], "option") for name in options if fields is not plan.options
    ]
    for name in _shown_fields(tool, plan, known):
        kind: Any
        if name not in fields:
            kind = "lost" if tool.method is Method.DELETE else "left_out"
        elif name not in known:
            kind = "new"
        else:
            kind = "same" if jsontext.same(known[name], fields[name]) else "changed"
        after = new.get(name, MASK) if name in fields else None
        before = MASK if after == MASK != fields[name] and old.get(name) else old.get(name)
        changes.append(FieldChange(name, before, after, kind))
    if template := tool.config.summary:
        return View(SUMMARY_ARGUMENT.sub(lambda found: _argument(masked, found[1]), template), changes)
    target = [masked[name] for name in plan.target]
    return View(summary or _sentence(tool, target, _label(old), changes), changes)


def unseen(arguments: dict[str, Any], masked: dict[str, Any]) -> str:
    """An agent chooses the names that masking goes by, so the approver is told what it hides."""
    places = listed(list(_masked_places(arguments, masked, "")), 20)
    return f"Masked as secret, and sent unseen: {places}." if places else ""


def _masked_places(given: Any, masked: Any, path: str) -> Iterator[str]:
    if isinstance(masked, dict | list):
        for key in masked if isinstance(masked, dict) else range(len(masked)):
            yield from _masked_places(given[key], masked[key], f"{path}.{key}" if path else str(key))
    elif given != masked:
        size = len(text_of(given))
        unusual = isinstance(given, dict | list) or size > _LONGEST_USUAL_SECRET
        yield f"{path} ({size:,} characters)" if unusual else path


def _written(tool: Tool, plan: Plan) -> dict[str, Any]:
    """A write with no body has its fields in the query."""
    if plan.fields or plan.told or tool.method is Method.DELETE:
        return plan.told | plan.fields
    return plan.options


def _shown_fields(tool: Tool, plan: Plan, record: Record) -> list[str]:
    fields = _written(tool, plan)
    if tool.method is Method.DELETE:
        return list(fields | record)
    if not plan.replaces:
        return list(fields)
    writable = tool.definition.schema.get("properties", {})
    others = (name for name in record if name not in fields and name not in plan.target)
    return [*fields, *(name for name in others if name in writable or not _BOOKKEEPING.fullmatch(name))]


def _label(record: Record) -> str | None:
    return next((text for key in _LABELS if isinstance(text := record.get(key), str) and text.strip()), None)


def _argument(arguments: dict[str, Any], path: str) -> str:
    value = value_at(arguments, path)
    return "(none)" if type(value) is type(ABSENT) else text_of(value)


def _sentence(tool: Tool, target: list[Any], label: str | None, changes: list[FieldChange]) -> str:
    """Such as `Update customer 17, Acme Ltd: credit 100 → 250`. The table holds whatever this leaves out."""
    action, noun = words(tool.name.rpartition(".")[2]), words(singular(tool.resource))
    # A source's name is a noun in `tickets.update`, and is none in `git.git_commit`.
    has_noun = tool.resource != tool.source or action == [tool.method]
    if has_noun and not {singular(word) for word in action} >= set(noun):
        action += noun if len(action) == 1 else ["on", *noun]
    sentence = " ".join(action).capitalize()
    if target:
        sentence += " " + "/".join(map(_brief, target))
    if label:
        sentence += f", {_brief(label)}"
    parts = [
        f"{each.field} {_brief(each.before)} → {_brief(each.after)}"
        if each.kind == "changed"
        else f"{each.field} {_brief(each.after)}"
        for each in changes
        if each.kind in ("changed", "new", "option")
    ]
    parts = [listed(parts)] if parts else []
    if left_out := sum(each.kind == "left_out" for each in changes):
        parts.append(f"leaving out {plural(left_out, 'field')}")
    return f"{sentence}: {', '.join(parts)}" if parts else sentence


def text_of(value: Any) -> str:
    return value if isinstance(value, str) and value.strip() else jsontext.dumps(value).decode()


def _brief(value: Any) -> str:
    text = text_of(value)
    return text if len(text) <= _LONGEST_IN_SENTENCE and "\n" not in text else f"({len(text):,} characters)"
