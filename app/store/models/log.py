"""The log and its summaries. Times are microseconds since 1970, which hash and compare exactly."""

from typing import Annotated

from sqlalchemy import BigInteger, Double, Index, Integer
from sqlalchemy.orm import Mapped, mapped_column

from .base import Model

# On SQLite only a key declared as INTEGER is the row's own id, which needs no index.
Long = Annotated[int, mapped_column(BigInteger().with_variant(Integer, "sqlite"), autoincrement=False)]


class LogEntry(Model):
    """Ids have no gaps and follow the order of commits. Every call waits for each index, so there is one."""

    __tablename__ = "log_entries"

    id: Mapped[Long] = mapped_column(primary_key=True)
    at: Mapped[Long]
    kind: Mapped[str]
    outcome: Mapped[str]
    reason: Mapped[str | None]
    staff: Mapped[str | None]
    agent: Mapped[str | None]
    user: Mapped[str | None]
    account: Mapped[str | None]
    role: Mapped[str | None]
    tool: Mapped[str | None]
    call_id: Mapped[str | None] = mapped_column(index=True)
    duration_ms: Mapped[float | None] = mapped_column(Double)
    revision: Mapped[int | None]
    detail: Mapped[str | None]  # JSON, kept as the very text that was hashed.
    arguments: Mapped[str | None]  # Likewise.
    mac: Mapped[bytes]


class LogHead(Model):
    """One row: both ends of the chain, under a MAC of their own."""

    __tablename__ = "log_head"

    id: Mapped[Long] = mapped_column(primary_key=True)
    last_id: Mapped[Long]
    last_at: Mapped[Long]
    last_mac: Mapped[bytes]
    pruned_id: Mapped[Long]  # The last entry that was pruned, and its MAC.
    pruned_mac: Mapped[bytes]
    former_keys: Mapped[bytes]  # Encrypted, but not `Sealed`: rotation goes through Log.rekey().
    mac: Mapped[bytes]


class LogFold(Model):
    """One row: the last entry that the three tables below take in."""

    __tablename__ = "log_fold"

    id: Mapped[Long] = mapped_column(primary_key=True)
    last_id: Mapped[Long]


class LogGroup(Model):
    """Entries that say the same of one agent and tool. Users and accounts would make too many of them."""

    __tablename__ = "log_groups"

    id: Mapped[Long] = mapped_column(primary_key=True)  # A keyed hash of the rest.
    kind: Mapped[str]
    outcome: Mapped[str]
    reason: Mapped[str | None]
    staff: Mapped[str | None]
    agent: Mapped[str | None] = mapped_column(index=True)
    role: Mapped[str | None] = mapped_column(index=True)
    tool: Mapped[str | None]


def _by_block(name: str) -> Index:
    """New rows fall in the few pages of the newest block, however many names and entries there are.

    The migration leaves out rows without a name. Saying so here would load both dialects at every start.
    """
    return Index(None, "block", name, "entry_id", "group_id")


class LogMember(Model):
    __tablename__ = "log_members"
    __table_args__ = (_by_block("user"), _by_block("account"), {"sqlite_with_rowid": False})

    group_id: Mapped[Long] = mapped_column(primary_key=True)
    entry_id: Mapped[Long] = mapped_column(primary_key=True)
    attempts: Mapped[int]  # How many new attempts to call a tool the entry stands for.
    block: Mapped[Long]  # The entry's id, divided by `summaries.BLOCK`.
    user: Mapped[str | None]
    account: Mapped[str | None]


class LogTally(Model):
    """Calls in one hour, one day or ever, by outcome, duration, tool or agent."""

    __tablename__ = "log_tallies"
    __table_args__ = ({"sqlite_with_rowid": False},)

    span: Mapped[Long] = mapped_column(primary_key=True)  # In seconds.
    facet: Mapped[str] = mapped_column(primary_key=True)
    period: Mapped[int] = mapped_column(primary_key=True)  # How many spans after 1970 it starts.
    name: Mapped[str] = mapped_column(primary_key=True)
    calls: Mapped[Long]
    refused: Mapped[Long]
    errors: Mapped[Long]
