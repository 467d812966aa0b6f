"""Held writes."""

from datetime import datetime

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from .base import Model, Sealed


class ConfirmationRow(Model):
    __tablename__ = "confirmations"
    __table_args__ = (
        Index(None, "state", "expires_at"),
        Index(None, "state", "created_at"),
        Index(None, "created_at", "agent", "tool"),  # So that a filter reads only the rows that it finds.
    )

    id: Mapped[str] = mapped_column(primary_key=True)
    call_id: Mapped[str] = mapped_column(index=True)
    fingerprint: Mapped[str] = mapped_column(index=True)  # The same for the same call by the same caller.
    state: Mapped[str]
    agent: Mapped[str]
    user: Mapped[str | None]
    account: Mapped[str | None]
    role: Mapped[str]
    key: Mapped[str | None]
    started_by: Mapped[str | None]  # The member of staff who tried the tool in the console.
    tool: Mapped[str]
    method: Mapped[str]
    needs: Mapped[int]  # How many approvers. With none, the caller confirms.
    approvers: Mapped[list[str]]
    closed_by: Mapped[str | None]  # Who rejected or settled it.
    note: Mapped[str]  # Why it was rejected, how it was settled, or why it is stale.
    created_at: Mapped[datetime]
    expires_at: Mapped[datetime]  # While it runs: when its worker must be taken for dead.
    summary: Mapped[Sealed]
    content: Mapped[Sealed] = mapped_column(deferred=True)  # The arguments and the preview.
    outcome: Mapped[Sealed | None] = mapped_column(deferred=True)  # The answer or the error.
