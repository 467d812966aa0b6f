"""Work that is done now and then by whichever worker gets to it first."""

from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from .. import clock
from .models.state import Job
from .store import Store


def load_jobs(store: Store) -> dict[str, Job]:
    with store.read() as session:
        return {job.name: job for job in session.scalars(select(Job))}


def is_due(job: Job | None, every: timedelta) -> bool:
    return job is None or job.started_at + every <= clock.now()


def claim(store: Store, name: str, every: timedelta) -> bool:
    """True for one worker in each period."""
    with store.write() as session:
        job = session.get(Job, name)
        if due := is_due(job, every):
            record(session, name, job.error if job else None)
        return due


def record(session: Session, name: str, error: str | None) -> None:
    session.merge(Job(name=name, started_at=clock.now(), error=error))
