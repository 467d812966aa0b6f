"""Staff, their sessions and their tokens."""

from datetime import datetime
from enum import StrEnum

from sqlalchemy import Enum, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from .base import Model, Sealed


class StaffRole(StrEnum):
    ADMIN = "admin"
    APPROVER = "approver"
    AUDITOR = "auditor"


class Staff(Model):
    """Has a password or a subject, never both."""

    __tablename__ = "staff"

    name: Mapped[str] = mapped_column(primary_key=True)
    role: Mapped[StaffRole] = mapped_column(Enum(StaffRole, native_enum=False, length=16))
    password_hash: Mapped[str | None]
    subject: Mapped[str | None] = mapped_column(unique=True)  # The OIDC issuer, a space, and its `sub`.
    totp_secret: Mapped[Sealed | None]
    totp_step: Mapped[int] = mapped_column(default=0)  # The time step of the last code that was accepted.
    created_at: Mapped[datetime]
    signed_in_at: Mapped[datetime | None]

    @property
    def signs_in_with(self) -> str:
        return "single sign-on" if self.subject else "password and code" if self.totp_secret else "password"


class StaffSession(Model):
    __tablename__ = "staff_sessions"

    digest: Mapped[str] = mapped_column(primary_key=True)
    staff: Mapped[str] = mapped_column(ForeignKey(Staff.name, ondelete="CASCADE"), index=True)
    address: Mapped[str]
    browser: Mapped[str]
    created_at: Mapped[datetime]
    seen_at: Mapped[datetime]


class StaffToken(Model):
    __tablename__ = "staff_tokens"

    prefix: Mapped[str] = mapped_column(primary_key=True)
    digest: Mapped[str] = mapped_column(unique=True)
    staff: Mapped[str] = mapped_column(ForeignKey(Staff.name, ondelete="CASCADE"), index=True)
    created_at: Mapped[datetime]
    expires_at: Mapped[datetime]


class SetupToken(Model):
    """At most one row, which goes as soon as there is an admin."""

    __tablename__ = "setup_tokens"

    id: Mapped[int] = mapped_column(primary_key=True)
    secret: Mapped[Sealed]
