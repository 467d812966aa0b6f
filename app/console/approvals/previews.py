"""A confirmation as a page may show it."""

from dataclasses import replace
from typing import Any

from flask import g

from ...errors import ToolboothError
from ...front import current_gateway
from ...gateway import hindsight
from ...gateway.confirmations.outcomes import stored_outcome
from ...gateway.confirmations.preview import Preview, View
from ...gateway.redaction import masked_texts, personal_fields
from ...identity.staff import StaffRole
from ...sources.scrubbing import scrubbed
from ...store.models.confirmations import ConfirmationRow as Row
from ...tools.sensitive import mask_secrets
from ..access import current_staff


class Shown:
    """Secrets are masked for everyone. Personal fields are masked for auditors, and on the log's pages."""

    def __init__(self, row: Row, *, in_log: bool = False) -> None:
        self._row, self._gateway = row, current_gateway()
        snapshot = g.shown_under = g.get("shown_under") or self._gateway.snapshot()  # Once for a whole list.
        tool = snapshot.tools.get(row.tool)
        self._schema = tool.definition.schema if tool else None
        self._audited = in_log or current_staff().role == StaffRole.AUDITOR
        sources = [tool.settings] if tool else snapshot.policy.sources.values()
        self._patterns = [each for source in sources for each in source.personal_fields if self._audited]
        self._masked = personal_fields(*self._patterns).masked

    def summary(self) -> str:
        """A sentence cannot be masked by field, so a plainer one takes its place."""
        row = self._row
        return f"A call of {row.tool}" if self._patterns else self._gateway.confirmations.summary(row)

    def preview(self) -> Preview:
        preview = self._gateway.confirmations.content(self._row).preview
        if not self._patterns:
            return preview
        changes = []
        for change in preview.staff.changes:
            before, after = (self._masked({change.field: side}) for side in (change.before, change.after))
            changes.append(replace(change, before=before[change.field], after=after[change.field]))
        staff, target = View(self.summary(), changes), self._masked(preview.target)
        return replace(preview, staff=staff, request="", target=target, notice=self._clean(preview.notice))

    def obstacle(self) -> Any:
        return self._clean(hindsight.obstacle(self._gateway, self._row))

    def outcome(self) -> Any:
        """The error's message or the answer. Auditors get no answer, as the log keeps none."""
        outcome = stored_outcome(self._gateway.store, self._row)
        if isinstance(outcome, ToolboothError):
            return self._clean(outcome.message)
        return self._clean(mask_secrets(outcome.value)) if outcome and not self._audited else None

    def _clean(self, value: Any) -> Any:
        """An upstream is apt to quote the arguments that are masked elsewhere."""
        arguments = self._gateway.confirmations.content(self._row).arguments
        return scrubbed(value, masked_texts(arguments, self._masked(mask_secrets(arguments, self._schema))))
