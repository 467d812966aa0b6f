"""Prometheus metrics, read from the database, so that every worker of every replica gives the same ones."""

import hmac
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from flask import Blueprint, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from sqlalchemy import func, select

from ..audit.entry import Outcome
from ..audit.figures import ByName, Figures
from ..audit.summaries import EVER, STEPS_PER_DOUBLING
from ..errors import ToolboothError
from ..front import current_gateway, incoming
from ..gateway.changes.refresh import last_readings
from ..gateway.confirmations.ledger import State
from ..gateway.gateway import Gateway
from ..store.models.confirmations import ConfirmationRow as Row

blueprint = Blueprint("api_metrics", __name__)

_OUTCOMES = [outcome for outcome in Outcome if outcome != Outcome.STARTED]
_OPEN_STATES = (State.PENDING, State.APPROVED, State.RUNNING, State.UNKNOWN)
_DOUBLINGS = range(16)  # Buckets from 1 ms to 33 s.


@blueprint.get("/metrics")
def show() -> Response:
    gateway = current_gateway()
    if not (token := gateway.settings.metrics_token):
        raise ToolboothError("Metrics are off. TOOLBOOTH_METRICS_TOKEN turns them on.", "not_found")
    if not hmac.compare_digest(incoming().token.encode("latin-1"), token.encode()):
        raise ToolboothError("Send the metrics token as `Authorization: Bearer`.", "unauthenticated")
    return Response(generate_latest(_Collector(gateway)), content_type=CONTENT_TYPE_PLAIN_0_0_4)


@dataclass
class _Collector:
    gateway: Gateway

    def collect(self) -> Iterator[Metric]:
        snapshot, totals = self.gateway.snapshot(), Figures(self.gateway.store, EVER, 1)
        yield _counter("calls", "Calls.", "outcome", _OUTCOMES, totals.whole.outcomes)
        yield _durations(totals.whole.durations)
        # Labels come from the policy, so no caller can add a series by making up a name.
        yield from _calls_by("agent", snapshot.policy.agents, totals.agents)
        yield from _calls_by("source", snapshot.policy.sources, totals.tools.by_source())
        yield _gauge("confirmations", "Confirmations that are still open.", "state", self._confirmations())
        failing = {name: bool(job and job.error) for name, job in last_readings(self.gateway).items()}
        yield _gauge("source_refresh_failing", "1 if the last refresh failed.", "source", failing)
        yield GaugeMetricFamily("toolbooth_revision", "The revision in force.", snapshot.revision)

    def _confirmations(self) -> dict[str, int]:
        query = select(Row.state, func.count()).where(Row.state.in_(_OPEN_STATES)).group_by(Row.state)
        with self.gateway.store.read() as session:
            counts = dict(session.execute(query).all())
        return {state: counts.get(state, 0) for state in _OPEN_STATES}


def _calls_by(label: str, names: Iterable[str], counts: ByName) -> Iterator[Metric]:
    yield _counter(f"{label}_calls", "Calls.", label, names, counts.calls)
    yield _counter(f"{label}_refusals", "Calls refused.", label, names, counts.refused)
    yield _counter(f"{label}_errors", "Calls that failed.", label, names, counts.errors)


def _counter(name: str, text: str, label: str, names: Iterable[str], counts: Counter[str]) -> Metric:
    family = CounterMetricFamily(f"toolbooth_{name}", text, labels=[label])
    for each in names:
        family.add_metric([each], counts[each])
    return family


def _gauge(name: str, text: str, label: str, values: Mapping[str, int]) -> Metric:
    family = GaugeMetricFamily(f"toolbooth_{name}", text, labels=[label])
    for each, value in values.items():
        family.add_metric([each], value)
    return family


def _durations(steps: Counter[str]) -> Metric:
    doublings = {int(step) / STEPS_PER_DOUBLING: calls for step, calls in steps.items()}
    buckets = [
        (str(2**most / 1000), sum(calls for at, calls in doublings.items() if at <= most))
        for most in _DOUBLINGS
    ]
    return HistogramMetricFamily(
        "toolbooth_call_duration_seconds",
        "How long successful calls took, to within 5%.",
        buckets=[*buckets, ("+Inf", steps.total())],
        sum_value=sum(2**at * calls for at, calls in sorted(doublings.items())) / 1000,
    )
