"""A draft between two requests: sealed for its author, and brought up to date after a conflict."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import msgspec
from flask import request

from ... import jsontext
from ...errors import ToolboothError
from ...front import current_gateway
from ...gateway.changes.conflicts import Conflict
from ...gateway.changes.draft import Draft, Via
from ...policy.document import Policy, PolicyFile
from ...policy.entries import Change, as_document, compare, entries_of, plain, split
from ...policy.problems import validated
from ...policy.snapshot import Snapshot
from ...policy.sources import CREDENTIALS, HttpConfig
from ...store.models.policy import Revision
from ...store.revisions import get_revision, revisions_after
from ..access import current_staff

_PURPOSE = b"draft:"  # Nothing else that the vault seals can pass for one.


def new_draft(base: int | None = None, **fields: Any) -> Draft:
    return Draft(author=current_staff().name, via=Via.CONSOLE, base=base, **fields)


def edit_of(snapshot: Snapshot, entry: str, /, base: int | None = None, **fields: Any) -> Draft:
    """A draft that sets some fields of one entry. Without a base, it goes on top of this snapshot."""
    draft = new_draft(snapshot.revision if base is None else base)
    draft.update(snapshot, entry, **fields)
    return draft


def base_of(fields: Mapping[str, Any]) -> int:
    """The revision that a form was drawn from."""
    text = str(fields.get("base"))
    if not re.fullmatch(r"[0-9]{1,9}", text):
        raise ToolboothError("This form does not say which revision it was drawn from. Reload the page.")
    return int(text)


@dataclass
class Parcel:
    """It travels through the browser encrypted, because a draft may hold typed credentials."""

    draft: Draft
    back: str
    notes: list[str]
    resume: str | None = None  # Where to post it to go on editing.
    revision: int = 0  # The one that it was last reviewed against.
    effect: str = ""  # A digest of what was shown then as gained, lost and loosened.

    def sealed(self) -> str:
        entries = {entry: plain(value) for entry, value in self.draft.entries.items()}
        content = jsontext.dumps(replace(self, draft=replace(self.draft, entries=entries)))
        return current_gateway().store.vault.seal(_PURPOSE + content).decode()


def posted_parcel() -> Parcel:
    try:
        content = current_gateway().store.vault.unseal(request.form.get("draft", "").encode())
    except ToolboothError:
        content = b""
    if not content.startswith(_PURPOSE):
        raise ToolboothError(
            "This draft is damaged, so nothing was saved. Go back and make the change again."
        )
    parcel = msgspec.convert(jsontext.loads(content.removeprefix(_PURPOSE)), Parcel)
    if parcel.draft.author != current_staff().name:
        raise ToolboothError("This draft is someone else's. Only its author can save it.", "forbidden")
    return parcel


class Overtaken(NamedTuple):
    """What others saved while a draft was being made."""

    revisions: list[Revision]
    changes: list[Change]


def rebase(draft: Draft, conflict: Conflict) -> Overtaken:
    """Moves the draft onto the current revision. Fields that its author left alone take the newer value."""
    gateway = current_gateway()
    now, contested = gateway.snapshot(), set(conflict.entries)
    with gateway.store.read() as session:
        base = Policy.model_validate(get_revision(session, draft.base).document if draft.base else {})
        newer = [each for each in revisions_after(session, draft.base or 0) if contested & set(each.changed)]
    mine = entries_of(validated(PolicyFile, as_document(draft.entries)))
    sides = (entries_of(base), mine, entries_of(now.policy))
    for entry in contested & draft.entries.keys():
        if _credentials_would_follow(*(side.get(entry) for side in sides)):
            message = f"Someone else has moved {split(entry)[1]} since you typed credentials for it."
            raise ToolboothError(
                f"{message} Nothing was saved, so check its address and type them again.", "conflict"
            )
        absent: Any = {} if entry.startswith("tools.") else None  # A tool is there with or without an entry.
        draft.entries[entry] = _merged(*(plain(side.get(entry, absent)) for side in sides))
    draft.base = now.revision
    return Overtaken(newer, [change for change in compare(base, now.policy) if change.entry in contested])


def _credentials_would_follow(base: object, mine: object, theirs: object) -> bool:
    """To an upstream that their author never saw. Merely reviewing the merged draft would send them."""
    if not (isinstance(base, HttpConfig) and isinstance(mine, HttpConfig) and isinstance(theirs, HttpConfig)):
        return False
    is_typed = any(
        (value := getattr(mine, field)) and value not in (getattr(base, field), getattr(theirs, field))
        for field in CREDENTIALS
    )
    return is_typed and base.upstream == mine.upstream != theirs.upstream


def _merged(base: Any, mine: Any, theirs: Any) -> Any:
    if jsontext.same(base, mine):
        return theirs
    if not (isinstance(mine, dict) and isinstance(theirs, dict)):
        return mine
    base = base or {}
    fields = {key: theirs if jsontext.same(base.get(key), mine.get(key)) else mine for key in mine | theirs}
    return {key: side[key] for key, side in fields.items() if key in side}
