"""What keys and users have in common."""

from sqlalchemy import update
from sqlalchemy.orm import Session

from ..store.models.state import State


def announce_change(session: Session) -> None:
    """Makes every worker forget the keys and users it has cached, from its very next request."""
    session.execute(update(State).values(access=State.access + 1))
