"""Reading the history of the policy."""

from datetime import datetime

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from ..errors import ToolboothError
from ..policy.document import Policy
from ..policy.snapshot import Snapshot
from .discoveries import load_discovery
from .models.policy import Revision
from .sql import LARGEST_INTEGER


def get_revision(session: Session, number: int) -> Revision:
    if 0 < number <= LARGEST_INTEGER and (revision := session.get(Revision, number)):
        return revision
    raise ToolboothError(f"There is no revision {number}.", "not_found")


def load_snapshot(session: Session, number: int, like: Snapshot | None = None) -> Snapshot:
    """Revision 0 is the empty policy that an installation starts with."""
    if like and like.revision == number:
        return like
    if number == 0:
        return Snapshot(0, Policy(), {})
    revision = get_revision(session, number)
    loaded = {discovery.id: discovery for discovery in like.discoveries.values()} if like else {}
    discoveries = {
        source: loaded.get(discovery) or load_discovery(session, discovery)
        for source, discovery in revision.discoveries.items()
    }
    return Snapshot(number, Policy.model_validate(revision.document), discoveries, like)


def revision_at(session: Session, moment: datetime) -> int:
    return session.scalar(select(func.max(Revision.id)).where(Revision.at <= moment)) or 0


def revisions_after(session: Session, number: int) -> list[Revision]:
    """Newest first."""
    newer = select(Revision).where(Revision.id > min(number, LARGEST_INTEGER))
    return list(session.scalars(newer.order_by(Revision.id.desc())))
