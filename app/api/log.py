"""Reading, following and exporting the log."""

from flask import Blueprint, Response, request

from ..audit import search
from ..audit.export import MEDIA_TYPES, export
from ..audit.filters import NAMES, Filter
from ..front import current_gateway, json_response
from ..identity.staff import StaffRole
from .requests import page_size, query, require_staff

blueprint = Blueprint("api_log", __name__, url_prefix="/api/v1/log")


@blueprint.get("")
def index() -> Response:
    require_staff(StaffRole.AUDITOR)
    store, wanted, limit = current_gateway().store, _filter("limit", "cursor", "after"), page_size(1000)
    cursor, after = (search.parse_cursor(request.args.get(name)) for name in ("cursor", "after"))
    if after is None:
        page = search.newest(store, wanted, limit, cursor)
    else:
        page = search.following(store, wanted, limit, max(after, cursor or 0))
    following = None if page.next_cursor is None else str(page.next_cursor)
    return json_response({"entries": [entry.as_json() for entry in page.entries], "next_cursor": following})


@blueprint.get("/export")
def download() -> Response:
    staff, gateway = require_staff(StaffRole.AUDITOR), current_gateway()
    format = request.args.get("format", "jsonl").strip().lower()
    chunks = export(gateway.store, gateway.log, _filter("format"), format, staff.name)
    return Response(chunks, mimetype=MEDIA_TYPES[format])


def _filter(*others: str) -> Filter:
    return Filter.parse({name: value for name, value in query(*NAMES, *others).items() if name in NAMES})
