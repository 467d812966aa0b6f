"""An installation with a small API behind it, and ways to act on it as an operator and as an agent."""

import json
from contextlib import closing
from itertools import count

import pytest


def operation(name, *parameters, body=None, summary=""):
    described = {"operationId": name, "summary": summary, "parameters": list(parameters), "responses": {}}
    schema = {"schema": {"type": "object", "properties": body}}
    return described | ({"requestBody": {"content": {"application/json": schema}}} if body else {})


def parameter(name, place="query", kind="string"):
    return {"name": name, "in": place, "required": place == "path", "schema": {"type": kind}}


def description():
    """It gives the tools in READS and WRITES."""
    id, limit, text, number = (
        parameter("id", "path", "integer"),
        parameter("limit", kind="integer"),
        {"type": "string"},
        {"type": "number"},
    )
    customer = {"name": text, "credit": number, "birth_date": text}
    order = {
        "discount": number,
        "note": text,
        "ship": {"type": "object", "properties": {"city": text, "zip": text}},
    }
    paths = {
        "/customers": {
            "get": operation("listCustomers", limit, parameter("q"), summary="List customers"),
            "post": operation("createCustomer", body=customer),
        },
        "/customers/{id}": {
            "get": operation("getCustomer", id, summary="One customer"),
            "patch": operation("updateCustomer", id, body=customer),
            "put": operation("replaceCustomer", id, body=customer),
            "delete": operation("deleteCustomer", id),
        },
        "/orders": {"get": operation("listOrders", limit, summary="List orders with their tracking numbers")},
        "/orders/{id}": {"get": operation("getOrder", id), "patch": operation("updateOrder", id, body=order)},
        "/mail": {"post": operation("sendMail", body={"to": text, "body": text, "api_key": text})},
    }
    return {"openapi": "3.0.3", "info": {"title": "Shop", "version": "1"}, "paths": paths}


READS = ["shop.customers.get", "shop.customers.list", "shop.orders.get", "shop.orders.list"]
WRITES = [
    *(f"shop.customers.{action}" for action in ("create", "update", "replace", "delete")),
    "shop.orders.update",
    "shop.mail.send",
]


class Shop:
    """Source `shop`, with all writes enabled, and agent `bot` in role `support`, which allows `shop.*`."""

    def __init__(self, gateway, app, upstream, folder):
        self.gateway, self.app, self.upstream, self.folder = gateway, app, upstream, folder
        self.customer = {"id": 17, "name": "Acme Ltd", "credit": 100, "birth_date": "1980-02-03"}
        upstream.answers["GET /customers/17"] = lambda request: self.customer
        (folder / "shop.json").write_text(json.dumps(description()))
        self.source = {"kind": "openapi", "spec": "shop.json", "base_url": upstream.url}
        self._files = count()
        self.apply(
            sources={"shop": self.source},
            tools={name: {"enabled": True} for name in WRITES},
            roles={"support": {"allowed_tools": ["shop.*"]}},
            agents={"bot": {"role": "support"}},
        )
        self.bot = self.agent()

    def apply(self, content=None, *, environment=None, prune=False, force=False, **document):
        """As `toolbooth apply` does, from text, bytes or keywords."""
        from toolbooth.gateway.changes.commit import commit
        from toolbooth.gateway.changes.files import draft_from

        path, content = self.folder / f"policy-{next(self._files)}.yaml", content or json.dumps(document)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        with draft_from(self.gateway, path, "cli:test", prune=prune, environment=environment or {}) as draft:
            draft.force = force
            return commit(self.gateway, draft)

    def set_role(self, **fields):
        return self.apply(roles={"support": {"allowed_tools": ["shop.*"], **fields}})

    def set_source(self, **fields):
        return self.apply(sources={"shop": self.source | fields})

    def agent(self, name="bot", headers=None, **options):
        """A client with a new key."""
        from toolbooth.identity.keys import KeyOptions, create_key

        key = create_key(self.gateway.store, self.gateway.log, name, KeyOptions(**options), "test")
        return ApiClient(self.app, key, headers)

    def log(self, **filters):
        """Entries as the API gives them, oldest first."""
        from toolbooth.audit.export import export
        from toolbooth.audit.filters import Filter

        lines = b"".join(export(self.gateway.store, self.gateway.log, Filter(**filters), "jsonl", "test"))
        return [
            entry for line in lines.splitlines() if (entry := json.loads(line))["reason"] != "log_exported"
        ]


class ApiClient:
    def __init__(self, app, token, headers=None):
        self.app, self.token = app, token
        self.headers = {"Authorization": f"Bearer {token}", **(headers or {})}

    def request(self, method, path, json=None, headers=None, **options):
        path = path if path == "/mcp" else f"/api/v1{path}"
        headers = self.headers | (headers or {})
        return self.app.test_client().open(path, method=method, json=json, headers=headers, **options)

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def post(self, path, json=None, **options):
        return self.request("POST", path, json, **options)

    def put(self, path, json=None, **options):
        return self.request("PUT", path, json, **options)

    def call(self, tool, /, **arguments):
        return self.post(f"/tools/{tool}", {"arguments": arguments})

    def hold(self, tool, /, **arguments):
        """The confirmation of a call that must be held."""
        response = self.call(tool, **arguments)
        assert response.status_code == 202, response.text
        return response.json["confirmation"]

    def run(self, confirmation):
        return self.post(f"/confirmations/{confirmation['id']}/run")

    def approve(self, confirmation):
        return self.post(f"/confirmations/{confirmation['id']}/approve")

    def rpc(self, method, **params):
        return self.post("/mcp", {"jsonrpc": "2.0", "id": 1, "method": method, "params": params})

    def catalog(self, query=""):
        """The names in it, without the built-in tools."""
        names = (tool["name"] for tool in self.get(f"/catalog{query}").json["tools"])
        return [name for name in names if not name.startswith("system.")]


def refusal(response):
    return response.status_code, response.json["error"]["code"]


@pytest.fixture
def gateway(settings):
    from toolbooth.gateway.gateway import Gateway

    with closing(Gateway(settings)) as gateway:
        yield gateway


@pytest.fixture
def shop(gateway, app, upstream, tmp_path):
    return Shop(gateway, app, upstream, tmp_path)


@pytest.fixture
def staff_api(gateway, app, add_staff):
    """staff_api("approver"), or staff_api("second", "approver"): a client with that person's token."""
    from toolbooth.identity.staff import create_token

    def client_for(name, role=None):
        add_staff(name, role)
        return ApiClient(app, create_token(gateway.store, gateway.log, name, "test"))

    return client_for
