"""The sample shop's API, as files/openapi.yaml describes it. It knows nothing of Toolbooth."""

import hmac
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from flask import Blueprint, Flask, Response, abort, current_app, jsonify, request, send_from_directory
from werkzeug.exceptions import HTTPException
from werkzeug.serving import WSGIRequestHandler, make_server

from .records import Record, sample

api = Blueprint("shop", __name__, url_prefix="/api")

_DEFAULTS: dict[str, Record] = {
    "customers": {"tier": "basic", "credit_limit": 0},
    "orders": {"status": "placed", "discount": 0, "note": ""},
}


class _Quiet(WSGIRequestHandler):
    def log(self, *_: object) -> None:
        pass


@contextmanager
def serving(host: str, token: str) -> Iterator[str]:
    """On any free port. Gives the URL."""
    app = Flask(__name__)
    app.config.update(TOKEN=token, TABLES=sample())
    app.json.sort_keys = False  # type: ignore[attr-defined]
    app.add_url_rule("/openapi.yaml", "spec", lambda: send_from_directory("files", "openapi.yaml"))
    app.register_error_handler(HTTPException, lambda error: ({"error": error.description}, error.code))
    app.register_blueprint(api)
    # One request at a time, so that nothing comes between checking If-Match and writing.
    server = make_server(host, 0, app, request_handler=_Quiet)
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    try:
        yield f"http://{host}:{server.port}"
    finally:
        server.shutdown()


@api.before_request
def _check_token() -> None:
    expected = f"Bearer {current_app.config['TOKEN']}"
    if not hmac.compare_digest(request.headers.get("Authorization", "").encode(), expected.encode()):
        abort(401, "The token is missing or wrong.")


def _table(resource: str) -> dict[int, Record]:
    table: dict[int, Record] | None = current_app.config["TABLES"].get(resource)
    return abort(404, f"There are no {resource}.") if table is None else table


def _record(resource: str, id: int) -> Record:
    record = _table(resource).get(id) or abort(404, f"There is no {resource[:-1]} {id}.")
    if request.if_match and str(_tagged(record).get_etag()[0]) not in request.if_match:
        abort(412, "The record has changed.")
    return record


def _tagged(record: Record) -> Response:
    response = jsonify(record)
    response.add_etag()
    return response


@api.get("/<resource>")
def index(resource: str) -> list[Record]:
    filters = {key: value for key, value in request.args.items() if key not in ("q", "limit", "offset")}
    found = [
        record
        for record in _table(resource).values()
        if request.args.get("q", "").lower() in record.get("name", "").lower()
        and all(str(record.get(key)) == value for key, value in filters.items())
    ]
    return found[request.args.get("offset", 0, int) :][: request.args.get("limit", 100, int)]


@api.get("/customers/export")
def export() -> list[Record]:
    return list(_table("customers").values())


@api.get("/<resource>/<int:id>")
def show(resource: str, id: int) -> Response:
    return _tagged(_record(resource, id))


@api.post("/<any(customers, orders):resource>")
def create(resource: str) -> tuple[Response, int]:
    table = _table(resource)
    id = max(table, default=0) + 1
    table[id] = {"id": id} | _DEFAULTS[resource] | request.get_json()
    return _tagged(table[id]), 201


@api.patch("/<resource>/<int:id>")
def update(resource: str, id: int) -> Response:
    record = _record(resource, id)
    record.update(request.get_json())
    return _tagged(record)


@api.delete("/<resource>/<int:id>")
def delete(resource: str, id: int) -> Response:
    del _table(resource)[_record(resource, id)["id"]]
    return Response(status=204)


@api.post("/orders/<int:id>/cancel")
def cancel(id: int) -> Response:
    order = _record("orders", id)
    if order["status"] not in ("placed", "packed"):
        abort(409, f"The order is already {order['status']}.")
    order["status"] = "cancelled"
    return _tagged(order)


@api.post("/invoices/<int:id>/refund")
def refund(id: int) -> Response:
    invoice = _record("invoices", id)
    refunded = round(invoice["refunded"] + request.get_json()["amount"], 2)
    if invoice["status"] != "paid" or refunded > invoice["total"]:
        abort(409, "Only what has been paid can be refunded.")
    invoice["refunded"] = refunded
    return _tagged(invoice)
