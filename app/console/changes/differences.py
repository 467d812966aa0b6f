"""Changes to the policy and to a source's tools, arranged for people to read."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from ... import jsontext
from ...policy.document import ArgumentRule, Expectation, Role
from ...policy.entries import Change, split
from ...policy.impact import Shift, impact
from ...policy.rules import wording
from ...policy.snapshot import Snapshot
from ...policy.tool import Tool
from ...tools.discovery import Discovery
from ...tools.methods import Method
from ..formats import as_json

# What a field means when it is left out, where that is not obvious.
_UNSET = {
    "methods": "no restriction",
    "paused": "false",
    "enabled": "as discovered",
    "method": "as discovered",
    "confirmation": Role().confirmation,
    "listing": Role().listing,
}


class Field(NamedTuple):
    name: str
    removed: tuple[str, ...]
    added: tuple[str, ...]
    kept: int


class Difference(NamedTuple):
    """One change, and every entry of a section that it is made to."""

    section: str
    verb: str
    fields: tuple[Field, ...]
    names: list[str]


def differences(changes: Iterable[Change]) -> list[Difference]:
    alike: dict[tuple[str, str, tuple[Field, ...]], list[str]] = {}
    worded: dict[tuple[str, str, bytes], tuple[Field, ...]] = {}  # Thousands of tools may change alike.
    for change in changes:
        section = split(change.entry)[0]
        # A tool or a restriction exists whether or not the policy has an entry for it.
        verb = change.verb if change.name and section != "tools" else "changed"
        key = section, verb, jsontext.dumps((change.before, change.after))
        if key not in worded:
            worded[key] = tuple(_field(name or section, verb, *sides) for name, *sides in change.fields())
        alike.setdefault((section, verb, worded[key]), []).append(change.name)
    return [Difference(*key, names) for key, names in alike.items()]


def _field(name: str, verb: str, before: Any = None, after: Any = None) -> Field:
    old = [] if verb == "added" else _lines(name, before)
    new = [] if verb == "removed" else _lines(name, after)
    kept = set(old) & set(new) if sorted(old) != sorted(new) else set()  # Or only the order has changed.
    removed, added = (tuple(line for line in side if line not in kept) for side in (old, new))
    return Field(
        "keywords" if name == "categories" and isinstance(before or after, list) else name,
        removed,
        added,
        len(kept),
    )


def _lines(name: str, value: Any) -> list[str]:
    if value is None:
        return [_UNSET[name]] if name in _UNSET else []
    if name == "methods":
        return [", ".join(value) or "no method at all"]
    if name in ("require", "auto_approve"):
        return [rule_in_words(ArgumentRule.model_validate(rule)) for rule in value]
    if name == "expect":
        return [line for each in value for line in Expectation.model_validate(each).sentences()]
    if isinstance(value, dict):
        return [f"{key}: {_text(item)}" for key, item in value.items()]
    return (
        [_text(item) for item in value] if isinstance(value, list) and name != "command" else [_text(value)]
    )


def _text(value: Any) -> str:
    return value if isinstance(value, str) else as_json(value, None)


def rule_in_words(rule: ArgumentRule) -> str:
    if not rule.arguments:
        return f"{rule.tool} with {'any' if rule.arguments is None else 'no'} arguments"
    return f"{rule.tool} when " + "; ".join(
        f"{path} {wording(test)}" for path, test in rule.arguments.items()
    )


@dataclass
class Report:
    """What reading a source found, beside what was known of it before."""

    source: str
    found: Discovery
    old: Discovery | None
    tools: list[Tool]

    @property
    def by_method(self) -> list[tuple[Method, int]]:
        counts = Counter(tool.method for tool in self.tools)
        return [(method, counts[method]) for method in Method if counts[method]]

    @property
    def enabled(self) -> int:
        return sum(tool.state == "enabled" for tool in self.tools)

    def movements(self) -> Iterator[tuple[str, list[str]]]:
        if self.old is None:
            return
        old, new = self.old.by_name, self.found.by_name
        both = [(name, old[name], each) for name, each in new.items() if name in old]
        yield "Removed", [name for name in old if name not in new]
        yield "New", [name for name in new if name not in old]
        yield "Accepted", [name for name, was, now in both if was.unreviewed and not now.unreviewed]
        yield "Changed", [name for name, was, now in both if was.digest != now.digest and not was.unreviewed]
        yield "Waiting for review", [each.name for each in self.found.proposed]


def reports(before: Snapshot, after: Snapshot) -> list[Report]:
    by_source = defaultdict(list)
    for tool in after.tools:
        by_source[tool.source].append(tool)
    return [
        Report(name, found, old, by_source[name])
        for name, found in after.discoveries.items()
        if (old := before.discoveries.get(name)) is None or old.id != found.id
    ]


def shifts_between(before: Snapshot, after: Snapshot) -> list[Shift]:
    """Those that gain writes come first."""
    return sorted(impact(before, after), key=lambda shift: not shift.gained_writes)
