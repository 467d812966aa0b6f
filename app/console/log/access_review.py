"""What each agent could call at a date, and what changed between two dates."""

from collections.abc import Iterator
from datetime import datetime

from flask import Blueprint, Response, render_template, request
from flask.typing import ResponseReturnValue

from ... import clock
from ...audit.export import MEDIA_TYPES, csv_lines
from ...audit.filters import parse_time
from ...errors import ToolboothError
from ...front import asked, current_gateway
from ...gateway.access_review import Standing, differences, standing_at
from ...identity.staff import StaffRole
from ..access import allow
from ..browser import attachment
from ..query import page_of
from ..reach import Reach

blueprint = Blueprint("access_review", __name__, url_prefix="/access-review")

PAGE_SIZE = 25
_YES_OR_NO = {True: "yes", False: "no"}


@blueprint.get("")
@allow(StaffRole.AUDITOR)
def index() -> ResponseReturnValue:
    try:
        before, after = _standings()
    except ToolboothError as error:
        return render_template("log/access_review/index.html", problem=error.message), error.status
    shown = {"before": before, "after": after}
    agents = after.snapshot.policy.agents
    if before:
        rows = page_of(list(differences(before, after)), PAGE_SIZE)
        for row in rows.rows:
            row.gained.sort(key=lambda tool: tool.method.is_read)  # Writes first, since only a few are shown.
        return render_template("log/access_review/changes.html", rows=rows, **shown)
    if (agent := request.args.get("agent")) in agents:
        return render_template(
            "log/access_review/agent.html", agent=agent, rows=page_of(after.tools(agent)), **shown
        )
    names = page_of(sorted(agents), PAGE_SIZE)
    reaches = {agents[name].role: name for name in names.rows}
    return render_template(
        "log/access_review/agents.html",
        rows=names,
        reaches={role: Reach.of(after.tools(name)) for role, name in reaches.items()},
        **shown,
    )


@blueprint.get("/export")
@allow(StaffRole.AUDITOR)
def download() -> Response:
    before, after = _standings()
    dates = "-to-".join(each.at.strftime("%Y%m%dT%H%MZ") for each in (before, after) if each)
    chunks = _changes_csv(before, after) if before else _access_csv(after)
    return attachment(chunks, MEDIA_TYPES["csv"], f"toolbooth-access-{dates}.csv")


def _standings() -> tuple[Standing | None, Standing]:
    """A date alone means its end for `at`, and its start for `since`, so that both days are covered."""
    gateway, now = current_gateway(), clock.now()
    at, since = min(_time("at") or now, now), _time("since")
    if since and since > at:
        raise ToolboothError("The date to compare with must be the earlier one.")
    return standing_at(gateway, since) if since else None, standing_at(gateway, at)


def _time(field: str) -> datetime | None:
    text = asked(field)
    return parse_time(text, end_of_day=field == "at") if text else None


def _access_csv(standing: Standing) -> Iterator[bytes]:
    """A line for each tool and each key. An agent without tools has one too, so that nobody is missed."""
    yield csv_lines([("agent", "role", "working_keys", "tool", "method", "paused", "key", "user")])
    for name, agent in sorted(standing.snapshot.policy.agents.items()):
        start, paused = (name, agent.role, str(standing.key_counts[name])), standing.is_paused(name)
        tools = [
            (tool.name, str(tool.method), paused or tool.settings.paused) for tool in standing.tools(name)
        ]
        yield csv_lines(
            (*start, tool, method, _YES_OR_NO[is_paused], "", "")
            for tool, method, is_paused in tools or [("", "", paused)]
        )
        keys = standing.working_keys(name) if standing.key_counts[name] else []
        yield csv_lines((*start, "", "", _YES_OR_NO[paused], key.prefix, key.user or "") for key in keys)


def _changes_csv(before: Standing, after: Standing) -> Iterator[bytes]:
    yield csv_lines([("agent", "change", "subject", "method")])
    for agent, events, gained, lost in differences(before, after):
        yield csv_lines((agent, *event, "") for event in events)
        for word, tools in (("gained", gained), ("lost", lost)):
            yield csv_lines((agent, word, tool.name, tool.method) for tool in tools)
