"""What every server is given: an API of 1,000 operations, and the 1 KB record that it answers with."""

from dataclasses import dataclass
from itertools import product
from typing import Any

Json = dict[str, Any]

_AREAS = (
    "billing sales support retail freight payroll hiring travel legal fleet "
    "energy clinic campus studio harbor garden rental repair market dining"
)
_THINGS = "orders invoices contacts projects tickets contracts products shipments payments documents"
RESOURCES = [f"{area}_{things}" for area, things in product(_AREAS.split(), _THINGS.split())]
EXPANSIONS = ["owner", "lines", "history"]
SLOW_SECONDS = 0.2


def _field(kind: str, description: str, **more: Any) -> Json:
    return {"type": kind, "description": description, **more}


_STATUS = _field("string", "Where it stands in its life cycle.", enum=["draft", "open", "paid", "closed"])
_ID = {"id": _field("integer", "The number of the record.", minimum=1)}
_EXPAND = {"expand": _field("string", "Related data to include in the answer.", enum=EXPANSIONS)}
_PAGING = {
    "limit": _field("integer", "How many records to return.", minimum=1, maximum=100),
    "cursor": _field("string", "Where the previous page ended."),
}
_FIELDS = {
    "title": _field("string", "A short name that people will see.", maxLength=200),
    "status": _STATUS,
    "amount": _field("number", "The total, in the account's currency.", minimum=0),
    "due": _field("string", "The day by which it must be settled.", format="date"),
    "labels": _field("array", "Free labels for sorting.", items={"type": "string"}),
}
_ACTIONS: dict[str, tuple[str, str, Json, Json]] = {
    "list": ("get", "", {"status": _STATUS, **_PAGING}, {}),
    "search": ("get", "/search", {"q": _field("string", "Words to look for."), **_PAGING}, {}),
    "get": ("get", "/{id}", _ID | _EXPAND, {}),
    "create": ("post", "", {}, _FIELDS),
    "update": ("patch", "/{id}", _ID, _FIELDS),
}


@dataclass(frozen=True)
class Operation:
    resource: str
    action: str
    method: str
    path_end: str
    parameters: Json
    body: Json

    @property
    def name(self) -> str:
        return f"{self.resource}_{self.action}"

    @property
    def path(self) -> str:
        return f"/{self.resource}{self.path_end}"

    @property
    def description(self) -> str:
        things = self.resource.replace("_", " ")
        return (
            f"{self.action.title()} {things} of the current organisation. "
            f"Archived {things} are left out, and times are given in UTC."
        )

    @property
    def input_schema(self) -> Json:
        required = [name for name in self.parameters if name in _ID]
        return {"type": "object", "properties": self.parameters | self.body, "required": required}


OPERATIONS = [Operation(resource, action, *_ACTIONS[action]) for resource in RESOURCES for action in _ACTIONS]


def description() -> Json:
    paths: dict[str, Json] = {}
    for operation in OPERATIONS:
        paths.setdefault(operation.path, {})[operation.method] = _described(operation)
    schemas = {resource: {"type": "object", "properties": _ID | _FIELDS} for resource in RESOURCES}
    return {
        "openapi": "3.0.3",
        "info": {"title": "Back office", "version": "1"},
        "paths": paths,
        "components": {"schemas": schemas},
    }


def _described(operation: Operation) -> Json:
    def content(schema: Json) -> Json:
        return {"content": {"application/json": {"schema": schema}}}

    answer = content({"$ref": f"#/components/schemas/{operation.resource}"})
    described: Json = {
        "operationId": operation.name,
        "tags": [operation.resource],
        "description": operation.description,
        "parameters": [
            {
                "name": name,
                "in": "path" if name in _ID else "query",
                "required": name in _ID,
                "schema": schema,
            }
            for name, schema in operation.parameters.items()
        ],
        "responses": {"200": {"description": "The record.", **answer}},
    }
    if operation.body:
        described["requestBody"] = content({"type": "object", "properties": operation.body})
    return described


_RECORD = {
    "title": "Quarterly restock for the northern warehouse",
    "status": "open",
    "amount": 1249.5,
    "due": "2026-03-31",
    "labels": ["priority", "recurring"],
    "lines": [
        {"sku": f"SKU-{n:05}", "name": f"Steel shelf bracket, size {n}", "quantity": n, "price": 12.25 * n}
        for n in range(1, 11)
    ],
}


def record(resource: str, id: int, expand: str) -> Json:
    """It repeats what was asked, so an answer to another call is seen to be wrong."""
    return {"id": id, "resource": resource, "expand": expand, **_RECORD}
