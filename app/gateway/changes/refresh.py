"""Reading sources again, on demand and on a schedule."""

from __future__ import annotations

from contextlib import suppress
from datetime import timedelta
from typing import TYPE_CHECKING

from ... import __version__
from ...audit.entry import Entry, Kind, Outcome
from ...errors import ToolboothError
from ...policy.problems import InvalidPolicy
from ...store import jobs
from ...store.models.state import Job
from .commit import commit, refresh_job
from .draft import Draft, Via
from .proposal import Proposal

if TYPE_CHECKING:
    from ..gateway import Gateway

_AFTER_UPGRADE = timedelta(minutes=10)


def refresh_source(gateway: Gateway, name: str, author: str, via: Via) -> Proposal:
    """If it fails, the last good tools stay in force, and the failure is kept for the console to show."""
    try:
        return commit(gateway, Draft(author=author, via=via, refresh=[name], comment=f"Refresh {name}"))
    except InvalidPolicy as error:
        cause = " ".join(problem.message for problem in error.problems)
        entry = Entry(kind=Kind.CHANGE, outcome=Outcome.ERROR, reason="refresh_failed", staff=author)
        entry.detail = {"source": name, "message": cause}
        with gateway.store.write() as session:
            jobs.record(session, refresh_job(name), cause.replace("\0", ""))
            gateway.log.append(session, entry)
        raise


def last_readings(gateway: Gateway) -> dict[str, Job | None]:
    """For each source: when it was last read, and the error if that failed."""
    known = jobs.load_jobs(gateway.store)
    return {name: known.get(refresh_job(name)) for name in gateway.snapshot().policy.sources}


def refresh_due(gateway: Gateway) -> None:
    """Sources that others can change are read on the schedule, and every source after an upgrade."""
    live, readings, interval = gateway.live(), last_readings(gateway), gateway.settings.refresh_interval
    for name, line in live.lines.items():
        upgraded = live.snapshot.discoveries[name].version != __version__
        every = min(_AFTER_UPGRADE, interval) if upgraded else interval
        due = (upgraded or line.config.remote) and jobs.is_due(readings.get(name), every)
        if due and jobs.claim(gateway.store, refresh_job(name), every):
            with suppress(ToolboothError):
                refresh_source(gateway, name, "schedule", Via.SCHEDULE)
