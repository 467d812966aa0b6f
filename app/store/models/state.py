"""What workers and replicas coordinate through."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from .base import Model, Sealed


class State(Model):
    """One row. Every request reads its two counters to learn whether its caches are out of date."""

    __tablename__ = "state"

    id: Mapped[int] = mapped_column(primary_key=True)
    revision: Mapped[int]  # Policy, tools and sources' secrets.
    access: Mapped[int]  # Keys and users.
    pepper: Mapped[Sealed]  # Keys fingerprints, and shows at start whether the secret key is the right one.


class Job(Model):
    """Work that one worker does now and then on behalf of all."""

    __tablename__ = "jobs"

    name: Mapped[str] = mapped_column(primary_key=True)
    started_at: Mapped[datetime]
    error: Mapped[str | None]


class RateWindow(Model):
    __tablename__ = "rate_windows"

    name: Mapped[str] = mapped_column(primary_key=True)
    ends_at: Mapped[datetime]
    used: Mapped[int]
