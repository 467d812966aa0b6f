"""Why a call is allowed or refused: one that staff make up, or one from the log."""

from itertools import islice
from typing import Any

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from ...audit.entry import PREVIEW, Kind
from ...audit.search import find_entry, parse_cursor
from ...errors import ToolboothError
from ...front import asked, current_gateway
from ...gateway.hindsight import has_whole_arguments, past_snapshot, retrace
from ...gateway.questions import FIELDS, answer
from ...identity.keys import fault_of, find_key
from ...identity.staff import StaffRole
from ...identity.users import find_user
from ...policy.decision import Reason
from ...policy.snapshot import Snapshot
from ..access import allow
from ..formats import as_json

blueprint = Blueprint("explain", __name__, url_prefix="/explain")

_MOST_SUGGESTED = 20
_UNDECIDED = (PREVIEW, "bad_request")  # These never came before the policy.


@blueprint.get("")
@allow(StaffRole.AUDITOR)
def index() -> ResponseReturnValue:
    snapshot, question = current_gateway().snapshot(), _question()
    shown: dict[str, Any] = {"question": question}
    if entry := asked("entry"):
        shown = _from_log(snapshot, entry)
    elif question["tool"] and (question["agent"] or question["role"]):
        try:
            shown["asker"], shown["explanation"] = answer(current_gateway(), snapshot, question)
        except ToolboothError as error:
            shown["problem"] = error.message
    names = _tools_like(snapshot, shown["question"]["tool"] or "")
    page = render_template("log/explain/index.html", snapshot=snapshot, names=names, **shown)
    return page, 400 if "problem" in shown else 200


@blueprint.get("/tools")
@allow(StaffRole.AUDITOR)
def tools() -> str:
    names = _tools_like(current_gateway().snapshot(), request.args.get("tool", ""))
    return render_template("log/explain/tools.html", names=names)


def _tools_like(snapshot: Snapshot, text: str) -> list[str]:
    wanted = text.strip().lower()
    return list(islice((tool.name for tool in snapshot.tools if wanted in tool.key), _MOST_SUGGESTED))


def _question() -> dict[str, str]:
    """The form has one list for agents and roles, whose values are like `agent:helpdesk`."""
    kind, _, name = request.args.get("who", "").partition(":")
    return {field: name if field == kind else asked(field) for field in FIELDS}


def _from_log(today: Snapshot, text: str) -> dict[str, Any]:
    store = current_gateway().store
    if not text.isdecimal():
        raise ToolboothError("entry must be the number of a log entry.")
    entry = find_entry(store, parse_cursor(text) or 0)
    if entry.kind not in (Kind.CALL, Kind.CONFIRMATION):
        raise ToolboothError("That entry is not about a call, so there is no decision to explain.")
    then = now = None
    by_policy = entry.reason in list(Reason)
    if entry.revision is not None and entry.reason not in _UNDECIDED:
        earlier = past_snapshot(current_gateway(), entry.revision)
        then, now = retrace(store, earlier, entry), retrace(store, today, entry)
    if then and then.decision.reason != (entry.reason if by_policy else None):
        then = None  # What the log says stands. The user has changed since, or the arguments were masked.
    key = find_key(store, entry.detail["key"]) if "key" in entry.detail else None
    is_whole = has_whole_arguments(entry)
    question = {field: getattr(entry, field) for field in ("agent", "user", "account", "tool")} | {
        "key": key.prefix if key and not fault_of(key) else "",
        "arguments": as_json(entry.arguments, None) if is_whole else "",
    }
    return {
        "question": question,
        "entry": entry,
        "by_policy": by_policy,
        "then": then,
        "now": now,
        "is_whole": is_whole,
        "key_fault": key and fault_of(key),
        "user_is_gone": entry.user and not find_user(store, entry.user),
    }
