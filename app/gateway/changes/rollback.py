"""Going back to an earlier revision, as a new one."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ...policy.document import Policy
from ...policy.entries import entries_of, plain
from ...policy.fields import PLACEHOLDER
from ...policy.sources import SourceConfig
from ...store.revisions import get_revision
from .credentials import OPEN_TO_CONSOLE
from .draft import Draft, Via

if TYPE_CHECKING:
    from ..gateway import Gateway


def rollback_draft(gateway: Gateway, number: int, author: str, via: Via) -> tuple[Draft, list[str]]:
    """The draft, and a line for each source that it cannot restore. Pauses and keys never go back."""
    live = gateway.live()
    current = live.snapshot.policy
    with gateway.store.read() as session:
        old = Policy.model_validate(get_revision(session, number).document)
    now = {entry: plain(value) for entry, value in entries_of(current).items()}
    entries: dict[str, Any] = dict.fromkeys(now) | {
        entry: plain(value) for entry, value in entries_of(old).items()
    }
    notes = []
    for name, config in old.sources.items():
        entry = f"sources.{name}"
        if (name in live.lines and live.lines[name].config.file_only) or _needs_file(
            config, current.sources.get(name)
        ):
            restored = _governed_like(entries[entry], now.get(entry))
            if restored != entries[entry]:
                notes.append(f"Source {name} can be restored from a policy file only.")
            entries[entry] = restored
    entries.pop("paused", None)
    for entry in entries.keys() & now.keys():
        if entries[entry] and entry.startswith(("sources.", "agents.")):
            entries[entry] = entries[entry] | {"paused": now[entry].get("paused", False)}
    comment = f"Roll back to revision {number}"
    return Draft(
        author=author, via=via, base=live.snapshot.revision, comment=comment, entries=entries, restores=number
    ), notes


def _needs_file(old: SourceConfig, current: SourceConfig | None) -> bool:
    """Also if its address holds a stored value, unless it is today's address.

    Only today's value is kept, and it may be the secret of another server.
    """
    hidden = {text for text in (old.location, old.upstream) if text and PLACEHOLDER.search(text)}
    todays = {current.location, current.upstream} if current else set()
    return not hidden <= todays or (old.file_only and old.location not in hidden)


def _governed_like(old: dict[str, Any], current: dict[str, Any] | None) -> dict[str, Any] | None:
    if current is None or current["kind"] != old["kind"]:
        return current
    kept = {key: value for key, value in current.items() if key not in OPEN_TO_CONSOLE}
    return kept | {key: value for key, value in old.items() if key in OPEN_TO_CONSOLE}
