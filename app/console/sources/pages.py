"""The list of sources, a source's overview, and what its buttons do."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from flask import Response, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from ...errors import ToolboothError
from ...front import current_gateway
from ...gateway.changes.draft import Draft, Via
from ...gateway.changes.refresh import last_readings, refresh_source
from ...gateway.live import Live
from ...identity.staff import StaffRole
from ...policy.problems import InvalidPolicy
from ...policy.snapshot import Snapshot
from ...policy.sources import UPLOAD, ManifestConfig
from ...policy.tool import Tool
from ...store.discoveries import read_upload
from ...wording import plural
from ..access import allow, current_staff
from ..browser import attachment
from ..changes.drafts import base_of, edit_of, new_draft
from ..changes.review import refused, review_or_return, save
from ..query import page_of
from .lookup import blueprint, source_named, tab


@blueprint.get("")
@allow(StaffRole.AUDITOR)
def index() -> str:
    gateway = current_gateway()
    snapshot = gateway.snapshot()
    enabled = Counter(tool.source for tool in snapshot.tools if tool.state == "enabled")
    return render_template(
        "sources/index.html", snapshot=snapshot, enabled=enabled, readings=last_readings(gateway)
    )


@blueprint.get("/<name>")
@allow(StaffRole.AUDITOR)
def show(name: str) -> str:
    gateway = current_gateway()
    live = gateway.live()
    source_named(live.snapshot, name)
    tools = [tool for tool in live.snapshot.tools if tool.source == name]
    resources = _by_resource(tools)
    return tab(
        "sources/show.html",
        live,
        name,
        tools=tools,
        claims=page_of(tools, parameter="claims"),
        resources=page_of(list(resources.items()), 25),
        totals=sum(resources.values(), Counter[str]()),
        modules=_modules(live, name),
        remote=live.lines[name].config.remote,
        reading=last_readings(gateway).get(name),
    )


def _by_resource(tools: Iterable[Tool]) -> dict[str, Counter[str]]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for tool in tools:
        counts[tool.resource]["reads" if tool.method.is_read else "writes"] += 1
        counts[tool.resource][tool.state] += 1
    return dict(sorted(counts.items()))


def _modules(live: Live, name: str) -> dict[str, int | None]:
    """For a folder of manifests: how many tools each module has, or None if it is switched off."""
    config = live.lines[name].config
    if not isinstance(config, ManifestConfig) or not config.file_only or not Path(config.path).is_dir():
        return {}
    on = Counter(each.name.partition(".")[0] for each in live.snapshot.discoveries[name].definitions)
    return dict(sorted({**on, **dict.fromkeys(config.disabled_modules)}.items()))


def _draft(snapshot: Snapshot, name: str, **fields: Any) -> Draft:
    """A button sets one field to what it says, so nobody's change can be undone by it unseen."""
    source_named(snapshot, name)
    return edit_of(snapshot, f"sources.{name}", **fields)


@blueprint.post("/<name>/pause")
def pause(name: str) -> ResponseReturnValue:
    paused, here = "resume" not in request.form, url_for(".show", name=name)
    draft = _draft(current_gateway().snapshot(), name, paused=paused)
    draft.comment = f"{'Pause' if paused else 'Resume'} {name}"
    news = f"No agent can call {name} until you resume it." if paused else f"Agents can call {name} again."
    try:
        save(draft, news)
    except ToolboothError as error:
        return refused(error.message, here)
    return redirect(here)


@blueprint.post("/<name>/hints")
def trust(name: str) -> ResponseReturnValue:
    draft = _draft(current_gateway().snapshot(), name, trust_hints="distrust" not in request.form)
    return review_or_return(draft, url_for(".show", name=name))


@blueprint.post("/<name>/modules")
def switch_module(name: str) -> ResponseReturnValue:
    snapshot, module = current_gateway().snapshot(), request.form.get("module", "")
    off = getattr(source_named(snapshot, name), "disabled_modules", [])
    off = [each for each in off if each.lower() != module.lower()]
    if "on" not in request.form:
        off.append(module)
    return review_or_return(_draft(snapshot, name, disabled_modules=off), url_for(".show", name=name))


@blueprint.post("/<name>/refresh")
def refresh(name: str) -> ResponseReturnValue:
    gateway, here = current_gateway(), url_for(".show", name=name)
    live = gateway.live()
    source_named(live.snapshot, name)
    if not live.lines[name].config.remote:  # Its changes would be in force at once, with no review later.
        return review_or_return(new_draft(refresh=[name], comment=f"Refresh {name}"), here)
    try:
        proposal = refresh_source(gateway, name, current_staff().name, Via.CONSOLE)
    except InvalidPolicy:  # The page shows why.
        return redirect(here)
    before, after = proposal.before.discoveries[name], proposal.after.discoveries[name]
    gone = len(before.by_name.keys() - after.by_name.keys())
    news = [f"{plural(gone, 'tool')} gone"] * bool(gone)
    news += [f"{plural(len(after.proposed), 'change')} to review"] * bool(after.proposed)
    flash(f"Read {name} again: {', '.join(news) or 'its tools are as they were'}.")
    return redirect(url_for(".changes", name=name) if after.proposed else here)


@blueprint.post("/<name>/remove")
def remove(name: str) -> ResponseReturnValue:
    snapshot = current_gateway().snapshot()
    source_named(snapshot, name)
    draft = new_draft(base_of(request.form), entries={f"sources.{name}": None})
    note = f"Any credentials stored for {name} are deleted for good, its users' own too."
    return review_or_return(draft, url_for(".show", name=name), url_for(".index"), [note])


@blueprint.get("/<name>/description")
def download(name: str) -> Response:
    gateway = current_gateway()
    location = source_named(gateway.snapshot(), name).location
    if not location.startswith(UPLOAD):
        raise ToolboothError(f"The description of {name} was not uploaded.", "not_found")
    content = read_upload(gateway.store, location)
    start = content[:1000].lstrip(b"\xef\xbb\xbf\xfe\xff\0 \t\r\n")
    suffix = "zip" if start.startswith(b"PK") else "json" if start.startswith(b"{") else "yaml"
    return attachment(content, "application/octet-stream", f"{name}.{suffix}")
