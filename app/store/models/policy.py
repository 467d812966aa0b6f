"""Revisions of the policy, and what they refer to."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from .base import Model, Sealed


class Revision(Model):
    """Never changed once written."""

    __tablename__ = "revisions"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    at: Mapped[datetime] = mapped_column(index=True)
    author: Mapped[str]
    via: Mapped[str]
    comment: Mapped[str]
    changed: Mapped[list[str]]  # Entries such as `roles.support`.
    discoveries: Mapped[dict[str, Any]]  # For each source, the id of the discovery in force.
    document: Mapped[dict[str, Any]] = mapped_column(deferred=True)


class Edit(Model):
    """Marks an entry that someone changed in the console or the API since a file last named it."""

    __tablename__ = "edits"

    entry: Mapped[str] = mapped_column(primary_key=True)
    revision: Mapped[int]  # A file exported from an earlier revision than this has not seen the edit.
    access: Mapped[int]  # Likewise with its `users_revision`, for a user's edit.
    author: Mapped[str]


class DiscoveryRow(Model):
    """Never changed once written."""

    __tablename__ = "discoveries"

    id: Mapped[str] = mapped_column(primary_key=True)
    summary: Mapped[dict[str, Any]]


class ToolRow(Model):
    __tablename__ = "tools"

    discovery: Mapped[str] = mapped_column(ForeignKey(DiscoveryRow.id), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    proposed: Mapped[bool] = mapped_column(primary_key=True)
    fields: Mapped[bytes]
    published: Mapped[bytes]
    packed: Mapped[bytes]


class ToolName(Model):
    """Outlives its tool and its source, so that a name never passes to another operation."""

    __tablename__ = "tool_names"

    source: Mapped[str] = mapped_column(primary_key=True)
    origin: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    wire_name: Mapped[str]


class Upload(Model):
    __tablename__ = "uploads"

    digest: Mapped[str] = mapped_column(primary_key=True)
    unsaved_since: Mapped[datetime | None]  # None once a revision names it. A rollback may then need it.
    content: Mapped[bytes]


class Secret(Model):
    """The value of one `${NAME}` in one source."""

    __tablename__ = "secrets"

    source: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[Sealed]
