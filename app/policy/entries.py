"""The policy as named entries, such as `roles.support` or `methods`: the unit of change and of conflict."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_jsonable_python

from ..jsontext import same
from .document import Policy
from .fields import Strict

SECTIONS = ("categories", "sources", "tools", "roles", "agents")
SINGLES = ("paused", "methods", "expect")


def split(entry: str) -> tuple[str, str]:
    section, _, name = entry.partition(".")
    return section, name


def entries_of(policy: Policy) -> dict[str, Any]:
    """Entries that say nothing, such as `paused: false`, are left out."""
    found = {
        name: getattr(policy, name) for name in SINGLES if getattr(policy, name) != getattr(_EMPTY, name)
    }
    for section in SECTIONS:
        found.update((f"{section}.{name}", value) for name, value in getattr(policy, section).items())
    return found


def entry_of(policy: Policy, entry: str) -> Any:
    section, name = split(entry)
    return getattr(policy, section) if section in SINGLES else getattr(policy, section, {}).get(name)


def as_document(entries: Mapping[str, Any]) -> dict[str, Any]:
    """Entries in the shape of a policy file. Those that are None are left out."""
    document: dict[str, Any] = {}
    for entry, value in entries.items():
        section, name = split(entry)
        if value is not None and section in SINGLES:
            document[section] = value
        elif value is not None:
            document.setdefault(section, {})[name] = value
    return document


def with_entries(policy: Policy, entries: Mapping[str, Any]) -> Policy:
    """With these validated entries in place of its own. None removes one."""
    return Policy.model_construct(**as_document(entries_of(policy) | dict(entries)))


def plain(value: Any) -> Any:
    if isinstance(value, list):
        return [plain(item) for item in value]
    return value.plain() if isinstance(value, Strict) else to_jsonable_python(value)


@dataclass(frozen=True)
class Change:
    """One entry as it was and as it will be, in plain values. None where it does not exist."""

    entry: str
    before: Any
    after: Any

    @property
    def name(self) -> str:
        return split(self.entry)[1]

    @property
    def verb(self) -> str:
        return "added" if self.before is None else "removed" if self.after is None else "changed"

    def fields(self) -> Iterator[tuple[str, Any, Any]]:
        """Each field that differs, with both values. An entry that has no fields gives one without a name."""
        if not isinstance(self.before or self.after, dict):
            yield "", self.before, self.after
            return
        before, after = self.before or {}, self.after or {}
        for field in before | after:
            if not same(before.get(field), after.get(field)):
                yield field, before.get(field), after.get(field)


def compare(before: Policy, after: Policy) -> list[Change]:
    old, new = entries_of(before), entries_of(after)
    pairs = ((entry, old.get(entry), new.get(entry)) for entry in sorted(old | new))
    # Plain values are compared, because to Python a rule on 1 equals a rule on true.
    changes = (Change(entry, plain(one), plain(other)) for entry, one, other in pairs if one is not other)
    return [change for change in changes if not same(change.before, change.after)]


_EMPTY = Policy.model_construct()
