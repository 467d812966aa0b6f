"""What the source pages share."""

from typing import Any

from flask import Blueprint, flash, redirect, render_template
from flask.typing import ResponseReturnValue

from ...errors import ToolboothError
from ...gateway.changes.draft import Draft
from ...gateway.live import Live
from ...policy.snapshot import Snapshot
from ...policy.sources import SourceConfig
from ...tools.schemas import shorten
from ...wording import existing
from ..changes.review import review

blueprint = Blueprint("sources", __name__, url_prefix="/sources")


def source_named(snapshot: Snapshot, name: str) -> SourceConfig:
    """With placeholders for its secrets."""
    return existing("source", name, snapshot.policy.sources)


def is_file_only(live: Live, name: str) -> bool:
    """A placeholder may stand for a URL or for a path, so only the real value can tell."""
    return live.lines[name].config.file_only


def tab(template: str, live: Live, name: str, **shown: Any) -> str:
    snapshot = live.snapshot
    return render_template(
        template,
        snapshot=snapshot,
        name=name,
        source=source_named(snapshot, name),
        found=snapshot.discoveries[name],
        file_only=is_file_only(live, name),
        **shown,
    )


def review_or_return(draft: Draft, here: str, back: str = "", *notes: str) -> ResponseReturnValue:
    """For a button, which has no field to put a refusal beside."""
    try:
        return review(draft, back or here, notes)
    except ToolboothError as error:
        return refused(error, here)


def refused(error: ToolboothError, here: str) -> ResponseReturnValue:
    flash(shorten(error.message, 600), "danger")  # It travels in the cookie.
    return redirect(here)
