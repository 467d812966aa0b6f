"""Every operation that a program can call, for the API's description."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..audit import filters
from ..audit.export import MEDIA_TYPES
from ..gateway import questions
from ..gateway.confirmations.ledger import State
from ..policy.document import Role, UserConfig
from ..tools.formats import FORMATS
from . import shapes

AGENT, ADMIN, APPROVER, AUDITOR = "agent", "admin", "approver", "auditor"


@dataclass(frozen=True)
class Operation:
    id: str
    summary: str
    who: Sequence[str]  # Empty if no key is needed. An admin may do whatever other staff may.
    answer: Any  # The type of a 200's JSON, a list of other media types, or None for a 204.
    body: Any = None
    query: Mapping[str, shapes.Object] = field(default_factory=dict)
    headers: Sequence[str] = ()
    others: Mapping[str, Any] = field(default_factory=dict)  # More answers, by status.


def _texts(*names: str) -> dict[str, shapes.Object]:
    return {name: {"type": "string"} for name in names}


def _choice(*words: str) -> shapes.Object:
    return {"type": "string", "enum": words}


_PAGE = {"limit": {"type": "integer", "minimum": 0}, **_texts("cursor")}
_CATALOG: dict[str, Any] = {
    "answer": shapes.Catalog,
    "query": {"format": _choice(*FORMATS), **_texts("category", "q")},
    "headers": ["If-None-Match"],
    "others": {"304": None},
}
_ROLE_FIELDS = Role | list[str]

OPERATIONS = {
    "GET /api/v1/catalog": Operation(
        "getCatalog", "The tools that the caller may use now", [AGENT], **_CATALOG
    ),
    "POST /api/v1/tools/{name}": Operation(
        "callTool",
        "Call a tool. A write is held for confirmation",
        [AGENT],
        shapes.Result,
        shapes.Call,
        others={"202": shapes.Held},
    ),
    "POST /mcp": Operation(
        "sendMcpMessage",
        "The same tools by MCP, over Streamable HTTP",
        [AGENT],
        shapes.RpcAnswer,
        shapes.RpcRequest,
        others={"202": None, "default": shapes.RpcAnswer | shapes.Error},
    ),
    "GET /api/v1/confirmations": Operation(
        "listConfirmations",
        "Confirmations, newest first",
        [APPROVER],
        shapes.Confirmations,
        query={"state": _choice(*State), **_PAGE},
    ),
    "GET /api/v1/confirmations/{confirmation_id}": Operation(
        "getConfirmation",
        "One confirmation. An agent may wait up to 30 seconds for it to be decided",
        [AGENT, APPROVER],
        shapes.StaffConfirmation | shapes.Confirmation,
        query={"wait": {"type": "number", "minimum": 0}},
    ),
    "POST /api/v1/confirmations/{confirmation_id}/run": Operation(
        "runConfirmation", "Run a confirmed write, or get its stored answer", [AGENT], shapes.Result
    ),
    "POST /api/v1/confirmations/{confirmation_id}/approve": Operation(
        "approveConfirmation", "Approve a held write", [APPROVER], shapes.StaffConfirmation
    ),
    "POST /api/v1/confirmations/{confirmation_id}/reject": Operation(
        "rejectConfirmation", "Reject a held write", [APPROVER], shapes.StaffConfirmation, shapes.Rejection
    ),
    "POST /api/v1/confirmations/{confirmation_id}/settle": Operation(
        "settleConfirmation",
        "Say whether a write of unknown outcome took effect",
        [APPROVER],
        shapes.StaffConfirmation,
        shapes.Settlement,
    ),
    "GET /api/v1/roles": Operation("listRoles", "All roles", [AUDITOR], shapes.Roles),
    "GET /api/v1/roles/{role}": Operation("getRole", "One role, with an ETag", [AUDITOR], shapes.SavedRole),
    "PUT /api/v1/roles/{role}": Operation(
        "putRole",
        "Create a role, or change the fields sent. A bare list is its allow-list",
        [ADMIN],
        shapes.SavedRole,
        _ROLE_FIELDS,
        headers=["If-Match"],
    ),
    "DELETE /api/v1/roles/{role}": Operation(
        "deleteRole", "Remove a role that no agent has", [ADMIN], None, headers=["If-Match"]
    ),
    "GET /api/v1/roles/{role}/catalog": Operation(
        "getRoleCatalog", "A role's tools. An agent may name its own role only", [AGENT, AUDITOR], **_CATALOG
    ),
    "POST /api/v1/roles/{role}/impact": Operation(
        "previewRole", "What a PUT of this body would change", [ADMIN], shapes.Impact, _ROLE_FIELDS
    ),
    "GET /api/v1/explain": Operation(
        "getExplanation",
        "Why an agent or a role may or may not use a tool",
        [AUDITOR],
        shapes.Explanation,
        query=_texts(*questions.FIELDS),
    ),
    "GET /api/v1/users": Operation("listUsers", "Users, by name", [AUDITOR], shapes.Users, query=_PAGE),
    "GET /api/v1/users/{name}": Operation("getUser", "One user", [AUDITOR], shapes.User),
    "PUT /api/v1/users/{name}": Operation(
        "putUser", "Create or replace a user", [ADMIN], shapes.User, UserConfig
    ),
    "DELETE /api/v1/users/{name}": Operation(
        "deleteUser", "Remove a user and revoke their keys", [ADMIN], None
    ),
    "PUT /api/v1/users/{name}/credentials/{source}": Operation(
        "putCredential", "Store a user's own credential for a source", [ADMIN], None, shapes.Credential
    ),
    "DELETE /api/v1/users/{name}/credentials/{source}": Operation(
        "deleteCredential", "Remove a user's own credential", [ADMIN], None
    ),
    "GET /api/v1/log": Operation(
        "listLogEntries",
        "The log, newest first; with `after`, the entries that follow that id",
        [AUDITOR],
        shapes.Log,
        query=_texts(*filters.NAMES, "after") | _PAGE,
    ),
    "GET /api/v1/log/export": Operation(
        "exportLog",
        "The log as a file, oldest first",
        [AUDITOR],
        [*MEDIA_TYPES.values()],
        query={"format": _choice(*MEDIA_TYPES), **_texts(*filters.NAMES)},
    ),
    "GET /api/v1/policy.schema.json": Operation(
        "getPolicySchema", "A policy file's schema", [], shapes.Object
    ),
    "GET /api/v1/openapi.json": Operation("getDescription", "This description", [], shapes.Object),
    "GET /healthz": Operation("getHealth", "Whether the worker answers", [], shapes.Health),
    "GET /readyz": Operation("getReadiness", "Whether the worker can serve and log calls", [], shapes.Health),
}

# The paths that hosts built on manifests use for the same views.
ALIASES = {
    "POST /api/v1/internal/agent/tools/{name}": "POST /api/v1/tools/{name}",
    "GET /api/v1/ai/agent/roles/{role}": "GET /api/v1/roles/{role}",
    "PUT /api/v1/ai/agent/roles/{role}": "PUT /api/v1/roles/{role}",
}
