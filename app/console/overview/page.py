"""The first page: what agents are doing, and what is waiting for someone."""

from typing import NamedTuple

from flask import Blueprint, render_template, request

from ...audit.figures import Figures
from ...audit.summaries import DAY, HOUR
from ...front import current_gateway
from ...gateway.changes.refresh import last_readings
from ...gateway.confirmations.ledger import awaiting_staff
from ...gateway.gateway import Gateway
from ...identity.staff import StaffRole
from ...store.models.state import Job
from ..access import allow
from .charts import calls_chart, latency_chart

blueprint = Blueprint("overview", __name__)

RANGES = {"24h": ("24 hours", HOUR, 24), "7d": ("7 days", DAY, 7), "30d": ("30 days", DAY, 30)}


class SourceHealth(NamedTuple):
    name: str
    paused: bool
    tools: int
    to_review: int
    reading: Job | None
    calls: int
    errors: int

    @property
    def failed_refresh(self) -> str | None:
        return self.reading.error if self.reading else None


@blueprint.get("/")
@allow(StaffRole.APPROVER, StaffRole.AUDITOR)
def index() -> str:
    gateway, chosen = current_gateway(), request.args.get("range", "")
    chosen = chosen if chosen in RANGES else "24h"
    _, span, count = RANGES[chosen]
    figures = Figures(gateway.store, span, count)
    return render_template(
        "overview/index.html",
        ranges=RANGES,
        chosen=chosen,
        figures=figures,
        calls=calls_chart(figures.periods),
        latency=latency_chart(figures.periods),
        sources=_health(gateway, figures),
        waiting=gateway.confirmations.waiting(),
        newest=gateway.confirmations.find(awaiting_staff(), limit=3),
        snapshot=gateway.snapshot(),
    )


def _health(gateway: Gateway, figures: Figures) -> list[SourceHealth]:
    """Those that need looking at come first."""
    snapshot, readings = gateway.snapshot(), last_readings(gateway)
    counts = figures.tools.by_source()
    sources = [
        SourceHealth(
            name,
            snapshot.policy.sources[name].paused,
            len(found.definitions),
            len(found.proposed),
            readings.get(name),
            counts.calls[name],
            counts.errors[name],
        )
        for name, found in snapshot.discoveries.items()
    ]
    return sorted(sources, key=lambda s: (not s.failed_refresh, not s.to_review, -s.errors, -s.calls, s.name))
