"""What one source offered when it was last read, and which of that has been accepted."""

import secrets
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from .definition import Definition


def _new_id() -> str:
    return secrets.token_hex(12)


@dataclass(frozen=True, eq=False, kw_only=True)
class Discovery:
    id: str = field(default_factory=_new_id)
    digest: str  # Of the description.
    settings: str  # A digest of the source's settings that shape its tools.
    version: str  # Of Toolbooth.
    title: str = ""
    skipped: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    personal: list[str] = field(default_factory=list)  # Fields whose names look like personal data.
    definitions: tuple[Definition, ...]  # In force.
    proposed: tuple[Definition, ...] = ()  # New or changed at the source, and waiting for review.

    @cached_property
    def by_name(self) -> dict[str, Definition]:
        return {definition.name: definition for definition in self.definitions}

    @cached_property
    def by_origin(self) -> dict[str, Definition]:
        return {definition.origin: definition for definition in self.definitions}

    def accepted_form(self, proposed: Definition) -> Definition | None:
        """What a proposed definition would replace. None if the tool is new."""
        current = self.by_name[proposed.name]
        return None if current.digest == proposed.digest else current

    def held_against(self, previous: Self) -> Self:
        """The same findings, with whatever differs from `previous` waiting for review."""
        definitions, proposed = [], []
        for found in self.definitions:
            old = previous.by_name.get(found.name)
            if old and not old.unreviewed and old.digest == found.digest:
                definitions.append(found)
                continue
            proposed.append(found)
            if old is None or old.unreviewed:
                definitions.append(replace(found, unreviewed=True))
            else:
                definitions.append(replace(old, unreviewed=old.method.is_read and not found.method.is_read))
        return self._with(definitions, proposed)

    def accepting(self, names: Collection[str] | None = None) -> Self:
        """With the named changes in force, or all of them."""
        taken = {each.name: each for each in self.proposed if names is None or each.name in names}
        if not taken:
            return self
        return self._with(
            (taken.get(each.name, each) for each in self.definitions),
            (each for each in self.proposed if each.name not in taken),
        )

    def _with(self, definitions: Iterable[Definition], proposed: Iterable[Definition]) -> Self:
        return replace(self, id=_new_id(), definitions=tuple(definitions), proposed=tuple(proposed))
