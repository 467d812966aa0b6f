"""What the source pages share."""

from typing import Any

from flask import Blueprint, render_template

from ...gateway.live import Live
from ...policy.snapshot import Snapshot
from ...policy.sources import SourceConfig
from ...wording import existing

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
