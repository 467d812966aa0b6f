"""The one error that every front knows how to show."""

from typing import Any

STATUS = {
    "bad_request": 400,
    "unauthenticated": 401,
    "forbidden": 403,
    "paused": 403,
    "missing_scope": 403,
    "superuser_only": 403,
    "missing_permission": 403,
    "account_not_allowed": 403,
    "rule_failed": 403,
    "not_found": 404,
    "unknown_tool": 404,
    "conflict": 409,
    "confirmation_pending": 409,
    "confirmation_rejected": 409,
    "confirmation_expired": 409,
    "record_changed": 409,
    "outcome_unknown": 409,
    "precondition_failed": 412,
    "too_large": 413,
    "invalid_arguments": 422,
    "invalid_policy": 422,
    "rate_limited": 429,
    "tool_error": 500,
    "internal_error": 500,
    "upstream_error": 502,
    "unavailable": 503,
    "upstream_timeout": 504,
}


class ToolboothError(Exception):
    """A failure whose message names its cause and may be shown to whoever asked.

    `details` go beside the code and message in a JSON answer. `private` goes to the log only.
    """

    def __init__(self, message: str, code: str = "bad_request", *, private: str = "", **details: Any) -> None:
        super().__init__(message)
        self.message = message
        self.code = code
        self.private = private
        self.details = details

    @property
    def status(self) -> int:
        return STATUS[self.code]


class UncertainError(ToolboothError):
    """The request may have reached the upstream, and nothing says whether it took effect."""
