"""When agents last called."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import func, select

from ..store.models.log import LogEntry, LogGroup, LogMember
from ..store.store import Store
from .entry import Kind
from .rows import moment
from .tables import id_range, last_folded, snapshot

_NEWEST = 5000
_LONGEST_LULL = 200_000  # Entries that are not calls, as when a file brings many users.


def last_calls(store: Store, agents: Collection[str]) -> dict[str, datetime]:
    """Busy agents, which have the most groups, are found among the newest calls and need none read."""
    with snapshot(store) as connection:
        calls = select(LogEntry.agent, LogEntry.id).where(LogEntry.kind == Kind.CALL)
        newest = calls.where(LogEntry.id > id_range(connection).stop - _LONGEST_LULL)
        newest = newest.order_by(LogEntry.id.desc()).limit(_NEWEST)
        last: dict[str, int] = {}
        for some in (newest.subquery(), calls.where(LogEntry.id > last_folded(connection)).subquery()):
            latest = select(some.c.agent, func.max(some.c.id)).where(some.c.agent.in_(agents))
            last.update(connection.execute(latest.group_by(some.c.agent)).all())
        member = select(func.max(LogMember.entry_id)).where(LogMember.group_id == LogGroup.id)
        older = select(func.max(member.scalar_subquery())).where(
            LogGroup.kind == Kind.CALL, LogGroup.agent.in_([name for name in agents if name not in last])
        )
        ids = [*last.values(), *connection.scalars(older.group_by(LogGroup.agent))]
        found = connection.execute(select(LogEntry.agent, LogEntry.at).where(LogEntry.id.in_(ids)))
        return {agent: moment(at) for agent, at in found if agent}
