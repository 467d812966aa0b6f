"""Agents' keys, and the users that agents act for."""

from datetime import datetime

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from .base import Model, Sealed


class Key(Model):
    __tablename__ = "keys"

    prefix: Mapped[str] = mapped_column(primary_key=True)
    digest: Mapped[str] = mapped_column(unique=True)
    agent: Mapped[str] = mapped_column(index=True)
    scopes: Mapped[list[str]]
    accounts: Mapped[list[str]]
    user: Mapped[str | None] = mapped_column(index=True)
    delegates: Mapped[bool]
    created_by: Mapped[str]
    created_at: Mapped[datetime]
    expires_at: Mapped[datetime]
    revoked_at: Mapped[datetime | None]


class UserRow(Model):
    __tablename__ = "users"

    name: Mapped[str] = mapped_column(primary_key=True)
    permissions: Mapped[list[str]]
    superuser: Mapped[bool]


class UserCredential(Model):
    __tablename__ = "user_credentials"

    user: Mapped[str] = mapped_column(ForeignKey(UserRow.name, ondelete="CASCADE"), primary_key=True)
    source: Mapped[str] = mapped_column(primary_key=True, index=True)
    value: Mapped[Sealed]
