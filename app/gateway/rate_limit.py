"""Rate limits that hold across workers without a write for every call.

A worker takes a hundredth of an agent's allowance from the database at a time. Together the workers can
never exceed the limit; with several, an agent may be refused a little before it.
"""

import math
import threading
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from .. import clock
from ..audit.entry import Entry, Kind, Outcome
from ..audit.log import Log
from ..errors import ToolboothError
from ..policy.fields import parse_rate
from ..policy.snapshot import Snapshot
from ..store.models.state import RateWindow
from ..store.store import Store

_SHARES = 100


@dataclass
class _Share:
    rate: str | None = None
    left: int = 0
    last: bool = False  # The window has no more to give.
    ends_at: datetime = field(default_factory=clock.now)
    lock: threading.Lock = field(default_factory=threading.Lock)


class RateLimiter:
    def __init__(self, store: Store, log: Log) -> None:
        self._store = store
        self._log = log
        self._shares: dict[str, _Share] = {}

    def take(self, snapshot: Snapshot, agent: str) -> None:
        """Count one call, or refuse it."""
        role = snapshot.policy.agents[agent].role
        rate = snapshot.policy.roles[role].rate_limit
        share = self._shares.get(agent) or self._shares.setdefault(agent, _Share())
        with share.lock:
            now = clock.now()
            if now >= share.ends_at or rate != share.rate or not (share.left or share.last):
                self._refill(share, agent, rate, now)
            if share.left:
                share.left -= 1
                return
        self._log.count(
            Entry(kind=Kind.CALL, outcome=Outcome.REFUSED, reason="rate_limited", agent=agent, role=role)
        )
        limit = rate or f"{self._store.settings.limit('calls_per_minute')} a minute"
        wait = math.ceil((share.ends_at - now).total_seconds())
        raise ToolboothError(
            f"The agent is over its rate limit of {limit}.", "rate_limited", retry_after=wait
        )

    def _refill(self, share: _Share, agent: str, rate: str | None, now: datetime) -> None:
        limit, seconds = parse_rate(rate) if rate else (self._store.settings.calls_per_minute, 60)
        name = f"agent {agent} {seconds}"
        with self._store.write() as session:
            window = session.get(RateWindow, name)
            if window is None or window.ends_at <= now:
                ends_at = now + timedelta(seconds=seconds)
                window = session.merge(RateWindow(name=name, ends_at=ends_at, used=0))
            elif window.ends_at == share.ends_at:  # Calls that were never made count against no new rate.
                window.used -= share.left
            taken = max(0, min(math.ceil(limit / _SHARES), limit - window.used))
            window.used += taken
        share.rate, share.ends_at = rate, window.ends_at
        share.left, share.last = taken, window.used >= limit
