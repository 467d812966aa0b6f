"""Nobody's change silently undoes another's. Changes to different entries do not conflict."""

from collections.abc import Collection, Iterable

from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from ...errors import ToolboothError
from ...store.models.policy import Edit
from ...store.models.state import State
from ...store.revisions import revisions_after
from ...store.sql import batches
from .draft import Draft, Via

_MOST_NAMED = 10


class Conflict(ToolboothError):
    def __init__(self, authors: dict[str, str], advice: str) -> None:
        self.entries = list(authors)
        lines = [f"{entry} was changed by {author}." for entry, author in authors.items()]
        if len(lines) > _MOST_NAMED:
            lines[_MOST_NAMED:] = [f"So were {len(lines) - _MOST_NAMED} more."]
        super().__init__("\n".join([*lines, advice]), "conflict")


def check_conflicts(session: Session, draft: Draft, differing: Collection[str]) -> None:
    """`differing` names the entries where the draft would change what is there now."""
    if draft.via is Via.FILE:
        unseen = select(Edit.entry, Edit.author).where(Edit.revision > (draft.base or -1))
        if draft.users_base is not None:
            later = Edit.access > draft.users_base
            unseen = unseen.where(later | ~Edit.entry.startswith("users."))
        edits = {
            entry: f"{author} in the console or the API"
            for entry, author in session.execute(unseen)
            if entry in differing
        }
        if edits and not draft.force:
            raise Conflict(
                edits, "Run `toolbooth export` and take that into the file, or use --force to undo it."
            )
    elif draft.base is not None:
        newer = reversed(revisions_after(session, draft.base))
        edits = {
            entry: f"{each.author} in revision {each.id}"
            for each in newer
            for entry in each.changed
            if entry in differing
        }
        if edits:
            raise Conflict(edits, "Nothing was saved.")


def mark_edits(session: Session, draft: Draft, changed: Iterable[str], revision: int) -> None:
    """A file that names an entry has seen it, or has been forced over it. Any other change marks it."""
    if draft.via is Via.FILE:
        changed = [entry for entry in session.scalars(select(Edit.entry)) if entry in draft.entries]
    for entries in batches(changed):
        session.execute(delete(Edit).where(Edit.entry.in_(entries)))
        if draft.via is not Via.FILE:
            session.execute(
                insert(Edit).values(access=session.scalar(select(State.access))),
                [{"entry": each, "revision": revision, "author": draft.author} for each in entries],
            )
