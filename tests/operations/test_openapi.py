import re
import subprocess
import sys

import pytest
from jsonschema import Draft202012Validator

from tests.support.browser import serving
from tests.support.upstream import DROP

UNDESCRIBED = ("/metrics", "/.well-known/")


@pytest.fixture
def description(stranger):
    return stranger.get("/api/v1/openapi.json").json


def template(rule):
    return re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", rule.rule)


def described_routes(description):
    return {(method.upper(), path) for path, item in description["paths"].items() for method in item}


def test_it_describes_every_route_for_programs_and_no_other(app, description):
    served = {
        (method, template(rule))
        for rule in app.url_map.iter_rules()
        if rule.endpoint.startswith(("api_", "mcp")) and not rule.rule.startswith(UNDESCRIBED)
        for method in rule.methods - {"HEAD", "OPTIONS"}
    }
    assert described_routes(description) == served


def test_each_operation_is_open_to_those_it_names(shop, staff_api, description):
    clients = {role: staff_api(role) for role in ("admin", "approver", "auditor")} | {"agent": shop.bot}
    for method, path in described_routes(description):
        said = description["paths"][path][method.lower()]["description"]
        target = path.replace("{role}", "support")
        for who, client in clients.items():
            answer = shop.app.test_client().open(target, method=method, headers=client.headers, json={})
            assert (answer.status_code not in (401, 403)) == (who in said or "anyone" in said), (who, path)


def test_real_answers_fit_their_schemas_and_hold_nothing_more(app, shop, staff_api, description):
    for schema in description["components"]["schemas"].values():
        schema.setdefault("additionalProperties", False)
    succeeded = set()

    def ask(client, method, path, body=None):
        answer = app.test_client().open(path, method=method, json=body, headers=client.headers)
        rule, _ = app.url_map.bind("localhost").match(path.partition("?")[0], method, return_rule=True)
        responses = description["paths"][template(rule)][method.lower()]["responses"]
        expected = responses[str(answer.status_code) if answer.status_code < 400 else "default"]
        if answer.data and (schema := expected["content"][answer.mimetype].get("schema")):
            Draft202012Validator(schema | {"components": description["components"]}).validate(answer.json)
        if answer.status_code < 400:
            succeeded.add((method, template(rule)))
        return answer.json

    def hold(credit):
        call = {"arguments": {"id": 17, "credit": credit}}
        held = ask(bot, "POST", "/api/v1/tools/shop.customers.update", call)
        return f"/api/v1/confirmations/{held['confirmation']['id']}"

    bot, admin = shop.bot, staff_api("admin")
    ask(bot, "POST", "/api/v1/internal/agent/tools/shop.customers.get", {"arguments": {"id": 17}})
    ask(bot, "POST", "/api/v1/tools/shop.customers.get", {"arguments": {"id": "x"}})
    for method in ("tools/list", "nothing", 7):
        ask(bot, "POST", "/mcp", {"jsonrpc": "2.0", "id": 1, "method": method})
    for credit, upstream_answer in enumerate([{}, (500, {"why": "no"}), DROP]):
        shop.upstream.answers["PATCH /customers/17"] = upstream_answer
        ask(admin, "POST", f"{(confirmation := hold(credit))}/approve")
        ask(bot, "POST", f"{confirmation}/run")
    ask(admin, "POST", f"{confirmation}/settle", {"happened": True})
    ask(admin, "POST", f"{(confirmation := hold(9))}/reject", {"reason": "No"})
    for path in (confirmation, "/api/v1/catalog", "/api/v1/catalog?format=openai", "/healthz", "/readyz"):
        ask(bot, "GET", path)

    shop.set_source(rights="downstream", user_credential_header="Authorization")
    rule = {"tool": "shop.orders.update", "arguments": {"discount": {"at_most": 5}}}
    changes = {
        "roles/new": {"allowed_tools": ["shop.*", "x.*"], "methods": ["update"], "require": [rule]},
        "ai/agent/roles/new": ["shop.*"],
        "users/u": {"permissions": ["a.*"]},
        "users/u/credentials/shop": {"value": "Bearer abc"},
    }
    for path, body in changes.items():
        ask(admin, "PUT", f"/api/v1/{path}", body)
    ask(admin, "POST", "/api/v1/roles/support/impact", {"allowed_tools": []})
    reads = "roles roles/new ai/agent/roles/new roles/new/catalog users users/u confirmations log log/export"
    for path in [
        *reads.split(),
        "explain?agent=bot&tool=shop.mail.send",
        "openapi.json",
        "policy.schema.json",
    ]:
        ask(admin, "GET", f"/api/v1/{path}")
    for path in ("users/u/credentials/shop", "users/u", "roles/new"):
        ask(admin, "DELETE", f"/api/v1/{path}")
    assert succeeded == described_routes(description)


def test_toolbooth_can_take_its_own_description_as_a_source(shop, description, stranger):
    (shop.folder / "own.json").write_bytes(stranger.get("/api/v1/openapi.json").data)
    shop.apply(sources={"own": {"kind": "openapi", "spec": "own.json", "base_url": shop.upstream.url}})
    found = [tool for tool in shop.gateway.snapshot().tools if tool.source == "own"]
    assert len(found) == len(described_routes(description))


# Some requests name things that exist, so that they get past the first check.
SCHEMATHESIS = """
[dictionaries]
roles.values = ["support", "other"]
names.values = ["shop.customers.get", "shop.customers.update", "system.search_tools", "u"]
confirmations.values = ["{confirmation}"]

[parameters]
"path.role" = {{ dictionary = "roles", probability = 0.7 }}
"path.name" = {{ dictionary = "names", probability = 0.7 }}
"path.confirmation_id" = {{ dictionary = "confirmations", probability = 0.7 }}
"query.wait" = 0
"""
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


@pytest.mark.parametrize("who", ["agent", "admin"])
def test_schemathesis_finds_no_fault(shop, staff_api, description, tmp_path, who):
    held = shop.bot.hold("shop.customers.update", id=17, credit=1)
    (tmp_path / "schemathesis.toml").write_text(SCHEMATHESIS.format(confirmation=held["id"]))
    token = (shop.bot if who == "agent" else staff_api("admin")).token
    operations = [operation for item in description["paths"].values() for operation in item.values()]
    ids = [operation["operationId"] for operation in operations if who in operation["description"]]
    with serving(shop.app) as url:
        command = [sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()", "run"]
        command += [f"{url}/api/v1/openapi.json", "--header", f"Authorization: Bearer {token}"]
        command += [word for id in ids for word in ("--include-operation-id", id)]
        command += f"--checks {CHECKS} --phases fuzzing --seed 1 --max-examples 20 --max-redirects 0".split()
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
