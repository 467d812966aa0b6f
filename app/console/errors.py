"""Failures as people and programs should see them: a page in the console, JSON everywhere else."""

from flask import Flask, Response, g, make_response, render_template, request
from werkzeug.exceptions import BadHost, HTTPException, InternalServerError, RequestEntityTooLarge

from ..errors import ToolboothError
from ..front import current_gateway, error_response
from .access import fragment_cause
from .browser import is_for_programs, protect

_CODES = {401: "unauthenticated", 403: "forbidden", 404: "not_found", 413: "too_large", 500: "internal_error"}
_TITLES = {
    401: "You are not signed in",
    403: "Not allowed",
    404: "Not found",
    409: "Something changed meanwhile",
    413: "Too large",
    429: "Too many requests",
    500: "Something went wrong",
    503: "Unavailable for now",
}


def register(app: Flask) -> None:
    app.register_error_handler(ToolboothError, _answer)
    app.register_error_handler(HTTPException, _http_error)


def _http_error(error: HTTPException) -> Response:
    status, message = error.code or 500, error.description or ""
    if isinstance(error, RequestEntityTooLarge):
        limit = current_gateway().settings.limit(g.get("body_limit", "max_request_size"))
        message = f"The request is larger than the limit of {limit}."
    elif isinstance(error, InternalServerError):
        message = "This is a fault in Toolbooth. The server's own log has the details."
    elif error is request.routing_exception and status == 404:
        message = "There is nothing at this address."
    response = _answer(ToolboothError(message, _CODES.get(status, "bad_request")), status)
    response.headers.extend((name, value) for name, value in error.get_headers() if name != "Content-Type")
    return response


def _answer(error: ToolboothError, status: int = 0) -> Response:
    status = status or error.status
    has_no_links = isinstance(request.routing_exception, BadHost)  # So no page can be drawn.
    if is_for_programs(request.path) or has_no_links or fragment_cause():
        return make_response(error_response(error), status)
    failure = {"status": status, "title": _TITLES.get(status, "That did not work"), "message": error.message}
    try:
        page = render_template("error.html", layout="base.html", **failure)
    except ToolboothError:  # The sidebar needs the database, which may be what failed.
        page = render_template("error.html", layout="plain.html", **failure)
    return protect(make_response(page, status))
