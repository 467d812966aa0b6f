"""A form that edits one entry of the policy, and hands the result to the review."""

from collections.abc import Mapping
from typing import Any

from flask import Response, request
from wtforms import Form, HiddenField

from ...policy.document import PolicyFile
from ...policy.entries import as_document, entry_of, plain, split
from ...policy.problems import validated
from ...policy.snapshot import Snapshot
from ..forms import errors_on, unix_lines
from .drafts import base_of, edit_of, posted_parcel
from .review import review

Entry = dict[str, Any]


class EntryForm(Form):
    base = HiddenField()

    beside: Mapping[str, str] = {}  # Where the errors go of a key that has no field of its name.

    def __init__(self, snapshot: Snapshot, entry: str) -> None:
        super().__init__()
        self.snapshot, self.entry = snapshot, entry
        self.stored: Entry = plain(entry_of(snapshot.policy, entry)) or {}

    def shown(self, entry: Entry) -> dict[str, Any]:
        """What the fields hold for an entry."""
        raise NotImplementedError

    def changes(self) -> Entry:
        """What the fields say, as `Draft.update` takes it."""
        raise NotImplementedError

    def text(self, name: str) -> str | None:
        return unix_lines(self[name].data).strip() or None

    def respond(self, back: str) -> Response | None:
        """The review, if the form was sent and will do. Otherwise the form is ready to be drawn."""
        if request.method != "POST":
            self._fill(self.stored, self.snapshot.revision)
        elif "draft" in request.form:  # Back from the review.
            draft = posted_parcel().draft
            self.resume(draft.entries, draft.base)
        else:
            self.process(request.form)
            if self.validate():
                with errors_on(self, at=split(self.entry), beside=self.beside):
                    draft = edit_of(self.snapshot, self.entry, base_of(request.form), **self.changes())
                    return review(draft, back, resume=request.script_root + request.full_path)
        return None

    def resume(self, entries: Mapping[str, Entry], base: int | None) -> None:
        tidied = entry_of(validated(PolicyFile, as_document(entries)), self.entry)
        self._fill(plain(tidied) or {}, base)

    def _fill(self, entry: Entry, base: int | None) -> None:
        self.process(data=self.shown(entry) | {"base": base})
