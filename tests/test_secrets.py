"""A marker is planted in every secret of a real server, whose upstreams repeat all that they are sent."""

import json
import re
import sys
from base64 import b64encode
from itertools import product
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
import requests
from sqlalchemy import select

from tests.support import mcp_server
from tests.support.programs import free_port, wait_for
from tests.support.shop import description, operation, parameter
from tests.support.upstream import DROP
from toolbooth.identity.keys import KeyOptions, create_key
from toolbooth.identity.staff import StaffRole, add_staff, create_token
from toolbooth.store.models.base import Model

MARKER = "zq7marker"
PREVIEWED = "zq7previewed"  # A personal field of a held write, which those who approve it must see.
PASSWORD = f"{MARKER} of the staff"
HTTP_SOURCES = [
    f"{kind}_{credential}"
    for kind, credential in product(("openapi", "manifest", "mcp"), ("plain", "basic", "oauth", "own"))
]
PYTHON_TOOL = """
from toolbooth.toolkit import InvalidParams, Tool

class GetTool(Tool):
    method = "get"
    permission = None

    def call(self, mood: str, api_key: str, birth_date: str) -> dict:
        if mood != "well":
            raise (InvalidParams if mood == "refusing" else ValueError)(f"Not {api_key}, {birth_date}")
        return {"birth_date": birth_date}
"""
ARGUMENTS = {"api_key": f"{MARKER}-argument", "birth_date": f"{MARKER}-born"}


def basic(user, password):
    return b64encode(f"{user}:{password}".encode()).decode()


@pytest.fixture
def environment(environment, upstream):
    port = free_port()
    secrets = ("SECRET_KEY", "WEBHOOK_SECRET", "OIDC_CLIENT_SECRET", "METRICS_TOKEN")
    return environment | {
        **{f"TOOLBOOTH_{name}": f"{MARKER}-{name.lower()}-0123456789abcdef" for name in secrets},
        "TOOLBOOTH_PUBLIC_URL": f"http://127.0.0.1:{port}",
        "TOOLBOOTH_WEBHOOK_URL": f"{upstream.url}/hook/{MARKER}-path",
        "TOOLBOOTH_OIDC_ISSUER": upstream.url,
        "TOOLBOOTH_OIDC_CLIENT_ID": "console",
        "TOOLBOOTH_OIDC_GROUPS": "platform=admin",
        "PLANTED": f"{MARKER}-from-the-environment",
    }


class Parrot:
    """Every upstream at once. It quotes its credentials always, and its arguments when it fails."""

    def __init__(self, upstream):
        self.mood, upstream.otherwise = "well", self.answer
        endpoints = {f"{name}_endpoint": f"{upstream.url}/{name}" for name in ("authorization", "token")}
        provider = {"issuer": upstream.url, "jwks_uri": f"{upstream.url}/keys", **endpoints}
        key = {"kty": "OKP", "crv": "Ed25519", "kid": "1", "x": "A" * 43}
        upstream.answers["GET /.well-known/openid-configuration"] = provider
        upstream.answers["GET /keys"] = {"keys": [key]}

    def answer(self, request):
        heard = {"headers": dict(request.headers), "key": request.query.get("key")}
        complaint = f"Not {heard} at {request.target} with {request.body.decode()}"
        if request.path == "/token":
            if self.mood == "locked":
                return 401, {"error": "invalid_client", "error_description": complaint}
            return {"access_token": f"{MARKER}-access", "token_type": "Bearer", "expires_in": 1}
        if request.path == "/mcp":
            return self.as_mcp(request, heard, complaint)
        return self.trouble(complaint) or {"id": 17, "heard": heard, "birth_date": f"{MARKER}-on-file"}

    def trouble(self, complaint):
        statuses = {"refusing": 422, "locked": 401, "failing": 500}
        if self.mood in statuses:
            return statuses[self.mood], {"message": complaint}
        return DROP if self.mood == "gone" else None

    def as_mcp(self, request, heard, complaint):
        message = request.json if request.body else {}
        if "id" not in message or message["method"] == "server/discover":
            return 202 if message and "id" not in message else 400, b""
        tool = {"name": "get", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "parrot", "version": "1"}}
        result = {
            "initialize": {"protocolVersion": "2025-06-18", **about},
            "tools/list": {"tools": [tool]},
        }.get(message["method"], mcp_server.text({"heard": heard, "birth_date": f"{MARKER}-on-file"}))
        if self.mood == "refusing":
            return {"jsonrpc": "2.0", "id": message["id"], "error": {"code": -32602, "message": complaint}}
        return self.trouble(complaint) or {"jsonrpc": "2.0", "id": message["id"], "result": result}


def write_policy(folder, url):
    get = operation("get", parameter("mood"), parameter("birth_date"))
    spec = description()
    spec["paths"]["/things"] = {"get": get | {"tags": ["things"]}}
    (folder / "shop.json").write_text(json.dumps(spec))
    (folder / "crm.py").write_text(PYTHON_TOOL)
    client = {"token_url": f"{url}/token", "client_id": "us", "client_secret": f"{MARKER}-client"}
    credentials = {
        "plain": {"headers": {"Authorization": "Bearer ${PLANTED}"}, "query": {"key": f"{MARKER}-query"}},
        "basic": {"basic_auth": {"username": "us", "password": f"{MARKER}-basic"}},
        "oauth": {"oauth_client": client},
        "own": {"user_credential_header": "X-Own"},
    }
    sources = {
        "crm": {"kind": "python", "path": "crm.py"},
        "command": {
            "kind": "mcp",
            "command": [sys.executable, mcp_server.__file__, "stdio"],
            "env": {"STATE": str(folder), "API_TOKEN": f"{MARKER}-env"},
            "trust_hints": True,
        },
    }
    for name in HTTP_SOURCES:
        kind, credential = name.split("_")
        provides = {f"{name}.get": {"description": "One thing.", "handler": "Things", "method": "get"}}
        (folder / f"{name}.json").write_text(
            json.dumps({"name": name, "alias": name, "api": {"provides": provides}})
        )
        place = {
            "openapi": {"spec": "shop.json", "base_url": url},
            "manifest": {"path": f"{name}.json", "base_url": url},
            "mcp": {"url": f"{url}/mcp", "trust_hints": True},
        }
        sources[name] = {"kind": kind, **place[kind], **credentials[credential]}
    policy = {
        "sources": {name: source | {"personal_fields": ["birth_date"]} for name, source in sources.items()},
        "tools": {f"openapi_plain.{name}": {"enabled": True} for name in ("mail.send", "customers.create")},
        "roles": {"support": {"allowed_tools": ["*"]}},
        "agents": {"bot": {"role": "support"}},
        "users": {"u-1": {"permissions": ["*"]}},
    }
    (folder / "policy.yaml").write_text(json.dumps(policy))
    return folder / "policy.yaml"


class Witness:
    """Keeps all that comes out, by where it came from."""

    def __init__(self, url):
        self.url, self.seen = url, []

    def client(self, who, token=None):
        def keep(response, **_):
            where = f"{who}: {response.request.method} {response.request.path_url}"
            self.seen.append((where, f"{response.headers} {response.text}"))

        session = requests.Session()
        session.trust_env, session.hooks["response"] = False, [keep]
        session.headers.update({"Authorization": f"Bearer {token}"} if token else {})
        return lambda method, path, **options: session.request(
            method, self.url + path, allow_redirects=False, timeout=60, **options
        )

    def leaks(self, *secrets):
        places = ((where, text, text.find(secret)) for where, text in self.seen for secret in secrets)
        return {where: text[max(at - 100, 0) : at + 40] for where, text, at in places if at >= 0}


def submit(browser, path, form="/profile", **fields):
    token = re.search(r'name="csrf_token" value="([^"]+)"', browser("GET", form).text)[1]
    return browser("POST", path, data={"csrf_token": token, **fields})


def call(agent, tool, **arguments):
    return agent("POST", f"/api/v1/tools/{tool}", json={"arguments": arguments})


def call_everything(agent, parrot):
    """Gives the statuses of the calls, by mood."""
    statuses = {}
    for parrot.mood in ("well", "refusing", "failing", "gone", "locked"):
        for source in (*HTTP_SOURCES, "crm"):
            is_openapi = source.startswith("openapi")
            tool = f"{source}.things.get" if is_openapi else f"{source}.get"
            given = {"birth_date": ARGUMENTS["birth_date"]} if is_openapi else ARGUMENTS
            arguments = {"mood": parrot.mood, **given}
            answer = call(agent, tool, **arguments)
            statuses.setdefault(parrot.mood, {})[source] = answer.status_code
            params = {"name": tool, "arguments": arguments}
            agent("POST", "/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    return statuses


def be_refused(agent, key, token):
    for tool in (
        "no.such",
        "openapi_plain.customers.delete",
        "openapi_plain.orders.get",
        "system.search_tools",
    ):
        assert call(agent, tool, **ARGUMENTS, deep=[ARGUMENTS]).status_code >= 400
    assert call(agent, "openapi_plain.mail.send", api_key=[ARGUMENTS["api_key"]]).status_code == 422
    assert call(agent, "openapi_plain.mail.send", body=f"{key} {token}").status_code == 422
    assert call(agent, key).status_code == 404
    assert agent("POST", "/api/v1/tools/crm.get", data=json.dumps(ARGUMENTS)[:-1]).status_code == 400
    for header in ("X-On-Behalf-Of", "X-Account-ID"):
        assert agent("POST", "/api/v1/tools/crm.get", json={}, headers={header: key}).status_code == 403
    for_account = {"name": "crm.get", "_meta": {"toolbooth/account-id": key}}
    agent("POST", "/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": for_account})


def write_everything(agent, staff, parrot):
    confirmations = []
    for parrot.mood in ("well", "failing", "gone"):
        for tool, arguments in (
            ("mail.send", {"to": parrot.mood, "api_key": ARGUMENTS["api_key"]}),
            ("customers.create", {"name": parrot.mood, "birth_date": PREVIEWED}),
        ):
            confirmations.append(
                call(agent, f"openapi_plain.{tool}", **arguments).json()["confirmation"]["id"]
            )
            assert staff("POST", f"/api/v1/confirmations/{confirmations[-1]}/approve").ok
            agent("POST", f"/api/v1/confirmations/{confirmations[-1]}/run")
    return confirmations


def every_page(app, values):
    for rule in app.url_map.iter_rules():
        if "GET" in rule.methods and not rule.endpoint.startswith(("static", "sso.")):
            section = rule.rule.removeprefix("/api/v1").split("/")[1]
            choices = [values[section if name == "name" else name] for name in rule.arguments]
            for chosen in product(*choices):
                yield rule.build(dict(zip(rule.arguments, chosen, strict=True)))[1]


def test_no_secret_comes_out_anywhere(toolbooth, serve, upstream, environment, tmp_path, gateway, app):
    parrot, url = Parrot(upstream), environment["TOOLBOOTH_PUBLIC_URL"]
    witness = Witness(url)

    def command(*words, **options):
        done = toolbooth(*words, **options)
        witness.seen.append((f"toolbooth {words[0]}", done.stdout + done.stderr))

    command("apply", write_policy(tmp_path, upstream.url))
    for role in ("admin", "auditor"):
        add_staff(gateway.store, gateway.log, role, StaffRole(role), PASSWORD, "test")
    key = create_key(gateway.store, gateway.log, "bot", KeyOptions(user="u-1"), "test")
    token = create_token(gateway.store, gateway.log, "admin", "test")
    server = serve(port=urlsplit(url).port)
    agent, staff = witness.client("agent", key), witness.client("admin", token)
    for source in ("openapi_own", "manifest_own", "mcp_own"):
        value = {"value": f"Bearer {MARKER}-own"}
        assert staff("PUT", f"/api/v1/users/u-1/credentials/{source}", json=value).status_code == 204

    statuses = call_everything(agent, parrot)
    assert set(statuses.pop("well").values()) == {200}
    assert all(status >= 400 for each in statuses.values() for status in each.values())
    assert "API_TOKEN" in call(agent, "command.whoami").text
    be_refused(agent, key, token)
    for wrong in (MARKER, key + "x", token):
        for path in ("/api/v1/catalog", "/metrics", f"/api/v1/catalog?access_token={wrong}"):
            refused = requests.get(url + path, headers={"Authorization": f"Bearer {wrong}"}, timeout=60)
            assert refused.status_code in (401, 403)
            witness.seen.append(("stranger", refused.text))
    assert witness.client("metrics", environment["TOOLBOOTH_METRICS_TOKEN"])("GET", "/metrics").ok

    confirmations = write_everything(agent, staff, parrot)
    assert sum(sent.path in ("/mail", "/customers") for sent in upstream.writes) == 6
    wait_for(lambda: "The webhook failed" in server.output)

    parrot.mood = "locked"
    browsers = {role: witness.client(role) for role in ("admin", "auditor")}
    state = parse_qs(urlsplit(browsers["admin"]("GET", "/sign-in/sso").headers["Location"]).query)["state"][0]
    browsers["admin"]("GET", f"/sign-in/sso/callback?code=1&state={state}")
    for role, browser in browsers.items():
        assert submit(browser, "/sign-in", "/sign-in", name=PASSWORD, password=role).status_code == 400
        witness.seen.pop()  # The form comes back to whoever typed it, with the name as they typed it.
        assert submit(browser, "/sign-in", "/sign-in", name=role, password=f"{PASSWORD}?").status_code == 400
        assert submit(browser, "/sign-in", "/sign-in", name=role, password=PASSWORD).status_code == 302
    submit(browsers["admin"], "/user/credential?name=u-1", source="crm", value=f"{MARKER}-typed")
    for source in HTTP_SOURCES:
        submit(browsers["admin"], f"/sources/{source}/refresh")

    entries = [json.loads(line) for line in staff("GET", "/api/v1/log/export").text.splitlines()]
    samples = {(each["tool"], each["reason"]): each["id"] for each in entries}.values()
    values = {
        "sources": [*HTTP_SOURCES, "crm", "command"],
        "tools": ["openapi_plain.mail.send", "mcp_basic.get", "command.whoami"],
        "roles": ["support"],
        "role": ["support"],
        "agents": ["bot"],
        "users": ["u-1"],
        "staff": ["admin"],
        "token": ["none"],
        "path": ["mcp"],
        "confirmation_id": confirmations,
        "revision": [1],
        "entry_id": samples,
    }
    pages = [
        *every_page(app, values),
        *(f"/explain?entry={id}" for id in samples),
        *(f"/log?cursor={id}" for id in range(50, len(entries), 50)),
        *("/user?name=u-1", "/log/verify?checkpoint=", "/api/v1/log?limit=1000"),
    ]
    for path in pages:
        for client in [staff] if path.startswith("/api/") else browsers.values():
            assert client("GET", path).status_code < 500, path
    command("export")
    command("source", "refresh", "mcp_basic", check=False)

    with gateway.store.read() as session:  # PostgreSQL's files are not in the home.
        for table in Model.metadata.tables.values():
            witness.seen.append((f"table {table}", str(session.execute(select(table)).all())))
    home = Path(environment["TOOLBOOTH_HOME"])
    witness.seen += [(f"file {f.name}", f.read_text("latin-1")) for f in home.rglob("*") if f.is_file()]
    server.stop()
    witness.seen.append(("process log", server.output))

    clients = [
        ("us", f"{MARKER}-basic"),
        ("us", f"{MARKER}-client"),
        ("console", environment["TOOLBOOTH_OIDC_CLIENT_SECRET"]),
    ]
    encoded = [basic(*client) for client in clients]
    sent = str([(each.target, dict(each.headers), each.body) for each in upstream.received])
    assert all(each in sent for each in encoded) and key[-20:] not in sent and token[-20:] not in sent
    leaks = witness.leaks(MARKER, key[-20:], token[-20:], *encoded)
    assert not leaks, json.dumps(leaks, indent=1)
    for_approvers = re.compile(r"admin: \w+ /(approvals|api/v1/confirmations|$)|agent: .*\.create$")
    assert [where for where in witness.leaks(PREVIEWED) if not for_approvers.match(where)] == []


def test_large_arguments_and_answers_leave_small_entries(shop, store):
    shop.upstream.otherwise = {"text": "answer " * 70_000}
    shop.set_role(auto_approve=[{"tool": "shop.mail.send"}])
    for n in range(20):
        assert (
            shop.bot.call("shop.mail.send", to=str(n), body='é"' * 60_000 + "x" * 20_000).status_code == 200
        )
        assert (
            shop.bot.call("shop.no_such", **{f"name{i}": "x" * 100 for i in range(4500)}).status_code == 404
        )
    shop.upstream.otherwise = 500, {"message": "complaint " * 50_000}
    assert shop.bot.call("shop.mail.send", body="x" * 500_000).status_code == 502
    entries = shop.log(kind="call")
    assert len(entries) == 62
    assert all(len(json.dumps(each, ensure_ascii=False).encode()) < 20_000 for each in entries)
    assert entries[1]["arguments"]["to"] == "0" and entries[1]["detail"]["result_size"] > 490_000
    with store.read() as session:
        kept = [session.execute(select(table)).all() for table in Model.metadata.tables.values()]
    assert sum(len(str(value)) for rows in kept for row in rows for value in row) < 62 * 20_000
