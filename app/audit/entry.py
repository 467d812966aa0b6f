"""One line of the log, as it is handed over to be written."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

PREVIEW = "preview"  # The reason of a read that the gateway makes for an approver.


class Kind(StrEnum):
    CALL = "call"
    CHANGE = "change"
    CONFIRMATION = "confirmation"
    SIGN_IN = "sign_in"


class Outcome(StrEnum):
    OK = "ok"
    REFUSED = "refused"
    HELD = "held"
    STARTED = "started"
    ERROR = "error"


@dataclass(slots=True, kw_only=True)
class Entry:
    """The log adds `id` and `at`, and cuts what is too long. Masking is the writer's job."""

    kind: Kind
    outcome: Outcome
    reason: str | None = None  # One word from a closed set: `not_in_role`, `approved`, `key_created`.
    call_id: str | None = None
    staff: str | None = None  # The member of staff who acted, or `cli:` and the name of a local account.
    agent: str | None = None
    user: str | None = None
    account: str | None = None
    role: str | None = None
    tool: str | None = None
    arguments: Any = None
    duration_ms: float | None = None
    revision: int | None = None
    detail: dict[str, Any] | None = None  # The rest of the story, such as `message` or `upstream_status`.
