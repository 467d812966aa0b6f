"""When agents last called."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import func, select

from ..store.models.log import LogEntry, LogGroup, LogMember
from ..store.store import Store
from .entry import Kind
from .rows import moment
from .search import NEARBY
from .tables import id_range, last_folded, snapshot

_LONGEST_LULL = 200_000  # Entries that are not calls, as when a file brings many users.


def last_calls(store: Store, agents: Collection[str]) -> dict[str, datetime]:
    """Busy agents, which have the most groups, are found among the newest calls and need none read."""
    with snapshot(store) as connection:
        is_call, folded = LogEntry.kind == Kind.CALL, last_folded(connection)
        after = min(folded, id_range(connection).stop - _LONGEST_LULL)
        backwards = select(LogEntry.id).where(LogEntry.id > after, is_call).order_by(LogEntry.id.desc())
        newest = connection.scalar(backwards.limit(1)) or 0
        recent = select(LogEntry.agent, func.max(LogEntry.id)).where(
            LogEntry.id.between(min(folded, newest - NEARBY), newest), is_call, LogEntry.agent.in_(agents)
        )
        last = dict(connection.execute(recent.group_by(LogEntry.agent)).all())
        member = select(func.max(LogMember.entry_id)).where(LogMember.group_id == LogGroup.id)
        older = select(func.max(member.scalar_subquery())).where(
            LogGroup.kind == Kind.CALL, LogGroup.agent.in_([name for name in agents if name not in last])
        )
        ids = [*last.values(), *connection.scalars(older.group_by(LogGroup.agent))]
        found = connection.execute(select(LogEntry.agent, LogEntry.at).where(LogEntry.id.in_(ids)))
        return {agent: moment(at) for agent, at in found if agent}
