"""The bodies of requests and answers, for the API's description. A field with a default may be absent."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from ..audit.entry import Kind, Outcome
from ..gateway.confirmations.ledger import State
from ..policy.document import Role
from ..tools.methods import Method

Object = dict[str, Any]


class Shape(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Fault(Shape):
    code: str
    message: str
    retry_after: int | None = None
    upstream_status: int | None = None


class Error(Shape):
    error: Fault


class Health(Shape):
    status: Literal["ok"]


class Tool(Shape):
    name: str
    wire_name: str
    description: str
    inputSchema: Object
    method: Method
    categories: list[str]


class Catalog(Shape):
    role: str
    revision: int
    tools: list[Tool] | list[Object] = Field(description="With `format`, in that API's own shape.")


class Call(Shape):
    arguments: Object | None = None


class Result(Shape):
    status: Literal["ok"]
    call_id: str
    result: Any


class FieldChange(Shape):
    field: str
    before: Any
    after: Any


class Confirmation(Shape):
    id: str
    state: State
    tool: str
    summary: str
    changes: list[FieldChange]
    url: str
    expires_at: datetime
    approvals_needed: int = Field(description="With none, the caller confirms by running it.")
    reason: str = Field("", description="Why it is rejected or stale.")


class Held(Shape):
    status: Literal["confirmation_required"]
    call_id: str
    message: str
    confirmation: Confirmation


class StaffConfirmation(Confirmation):
    agent: str
    user: str | None
    account: str | None
    role: str
    call_id: str
    created_at: datetime
    approvers: list[str]
    target: dict[str, Any]
    request: str
    notice: str


class Confirmations(Shape):
    confirmations: list[StaffConfirmation]
    next_cursor: str | None


class Rejection(Shape):
    reason: str = ""


class Settlement(Rejection):
    happened: bool


class ListedRole(Role):
    model_config = ConfigDict(defer_build=True, extra="ignore")

    name: str
    agents: list[str]


class Roles(Shape):
    revision: int
    roles: list[ListedRole]


class SavedRole(ListedRole):
    revision: int
    warnings: list[str] = Field([])


class Replay(Shape):
    calls: int
    newly_refused: int
    newly_allowed: int
    undecidable: int


class Impact(Shape):
    gained: list[str]
    lost: list[str]
    gained_writes: list[str]
    loosened: list[str]
    replay: Replay
    warnings: list[str]


class Check(Shape):
    check: str
    passed: bool
    rule: str | None


class Explanation(Shape):
    allowed: bool
    reason: str | None
    rule: str
    entry: str | None
    confirmation: str | None
    checks: list[Check]


class ListedUser(Shape):
    name: str
    permissions: list[str]
    superuser: bool


class Users(Shape):
    users: list[ListedUser]
    next_cursor: str | None


class User(ListedUser):
    credentials: list[str] = Field(description="The sources for which the user has a credential.")


class Credential(Shape):
    value: str


class LogEntry(Shape):
    id: int
    at: datetime
    kind: Kind
    outcome: Outcome
    reason: str | None
    staff: str | None
    agent: str | None
    user: str | None
    account: str | None
    role: str | None
    tool: str | None
    call_id: str | None
    duration_ms: float | None
    revision: int | None
    detail: Object
    arguments: Any
    mac: str


class Log(Shape):
    entries: list[LogEntry]
    next_cursor: str | None


class RpcRequest(Shape):
    jsonrpc: Literal["2.0"]
    method: str = Field(examples=["tools/list"])
    id: str | int = Field(0, description="Left out of a notification.")
    params: Object | None = None


class RpcAnswer(Shape):
    jsonrpc: Literal["2.0"]
    id: str | int = Field(0, description="Left out if the request's was not read.")
    result: Object | None = None
    error: Object | None = None
