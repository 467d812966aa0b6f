"""The MCP endpoint, message by message."""

import base64
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.shop import READS, WRITES, ApiClient, operation

NEW, OLD = "2026-07-28", "2025-11-25"
VERSION, CAPABILITIES = (
    "io.modelcontextprotocol/protocolVersion",
    "io.modelcontextprotocol/clientCapabilities",
)
FORMS = {CAPABILITIES: {"elicitation": {"form": {}}}}
UPDATE = {"name": "shop_customers_update", "arguments": {"id": 17, "credit": 250}}
eras = pytest.mark.parametrize("era", [NEW, OLD])


def send(agent, method, era=NEW, meta=None, headers=None, **params):
    """A header of None is left out."""
    usual, meta = {"MCP-Protocol-Version": era}, meta or {}
    if era == NEW:
        usual |= {"Mcp-Method": method, "Mcp-Name": params.get("name")}
        meta = {VERSION: era, CAPABILITIES: {}} | meta
    headers = {name: value for name, value in (usual | (headers or {})).items() if value is not None}
    body = {"jsonrpc": "2.0", "id": 7, "method": method, "params": params | {"_meta": meta}}
    return agent.post("/mcp", body, headers=headers)


def call(agent, name, era=NEW, **arguments):
    return send(agent, "tools/call", era, name=name, arguments=arguments)


def result(response):
    assert (response.status_code, response.json["id"], response.json.get("error")) == (200, 7, None)
    return response.json["result"]


def error(response):
    return response.status_code, response.json["error"]["code"]


def text(response):
    return result(response)["content"][0]["text"]


@pytest.mark.parametrize(
    ("offered", "agreed"), [(OLD, OLD), ("2025-03-26",) * 2, ("2024-11-05", OLD), (NEW, OLD)]
)
def test_the_handshake_agrees_on_a_version_and_starts_no_session(shop, offered, agreed):
    response = shop.bot.rpc("initialize", protocolVersion=offered)
    assert response.json["result"]["protocolVersion"] == agreed
    assert response.json["result"]["capabilities"] == {"tools": {}}
    assert "Mcp-Session-Id" not in response.headers and "Set-Cookie" not in response.headers
    notified = shop.bot.post("/mcp", {"jsonrpc": "2.0", "method": "notifications/initialized"})
    assert (notified.status_code, notified.data) == (202, b"")


def test_every_version_that_discovery_names_is_served(shop):
    for version in result(send(shop.bot, "server/discover"))["supportedVersions"]:
        assert result(send(shop.bot, "tools/list", version, {VERSION: version}))["tools"]


@eras
def test_the_list_is_the_catalog_with_annotations_that_follow_methods(shop, era):
    listed = result(send(shop.bot, "tools/list", era))
    hints = {tool["name"]: tool["annotations"] for tool in listed["tools"] if tool["name"].startswith("shop")}
    assert hints.keys() == {name.replace(".", "_") for name in READS + WRITES}
    assert [name.replace("_", ".") for name in hints if hints[name]["readOnlyHint"]] == READS
    assert hints["shop_customers_delete"]["destructiveHint"]
    assert "nextCursor" not in listed
    assert listed.get("cacheScope") == ("private" if era == NEW else None)


def test_more_than_2000_tools_come_in_pages_that_survive_a_change(shop, tmp_path):
    paths = {f"/things{n}": {"get": operation(f"listThings{n}") | {"tags": ["all"]}} for n in range(2100)}
    (tmp_path / "big.json").write_text(json.dumps({"openapi": "3.0.3", "info": {}, "paths": paths}))
    big = shop.source | {"spec": "big.json"}
    shop.apply(sources={"big": big}, roles={"support": {"allowed_tools": ["big.*"]}})
    everything = [tool["wire_name"] for tool in shop.bot.get("/catalog").json["tools"]]
    first = result(send(shop.bot, "tools/list"))
    shop.apply(tools={shop.bot.catalog()[0]: {"enabled": False}})
    second = result(send(shop.bot, "tools/list", cursor=first["nextCursor"]))
    assert (len(first["tools"]), len(everything), "nextCursor" in second) == (2000, 2102, False)
    assert [tool["name"] for tool in first["tools"] + second["tools"]] == everything
    assert error(send(shop.bot, "tools/list", cursor="2000")) == (200, -32602)


@eras
def test_only_an_object_is_structured_and_personal_fields_are_in_neither_form(shop, upstream, era):
    shop.set_source(personal_fields=["birth_date"])
    upstream.answers["GET /orders"] = [{"id": 10**20 + 1}]
    one = result(call(shop.bot, "shop_customers_get", era, id=17))
    customer = {"id": 17, "name": "Acme Ltd", "credit": 100}
    assert one["structuredContent"] == json.loads(one["content"][0]["text"]) == customer
    many = result(call(shop.bot, "shop.orders.list", era))
    assert "structuredContent" not in many and many["content"][0]["text"] == '[{"id":100000000000000000001}]'
    assert [entry["detail"]["via"] for entry in shop.log(kind="call")] == ["mcp", "mcp"]


@pytest.mark.parametrize(
    ("media", "kind"), [("image/png", "image"), ("audio/wav", "audio"), ("application/pdf", "resource")]
)
def test_a_binary_answer_becomes_a_block_of_its_kind(shop, upstream, media, kind):
    upstream.answers["GET /orders/1"] = (200, b"\x89\xff\x00", {"Content-Type": media})
    [block] = result(call(shop.bot, "shop_orders_get", id=1))["content"]
    inner = block.get("resource", block)
    assert (block["type"], inner["mimeType"]) == (kind, media)
    assert base64.b64decode(inner.get("data") or inner["blob"]) == b"\x89\xff\x00"


@eras
def test_what_a_model_can_mend_is_a_result_with_the_upstreams_explanation(shop, upstream, era):
    shop.set_source(personal_fields=["birth_date"])
    upstream.answers["GET /orders/1"] = (409, {"why": "It is archived.", "birth_date": "1980-02-03"})
    invalid, failed = (call(shop.bot, "shop_orders_get", era, id=id) for id in ("one", 1))
    assert result(invalid)["isError"] and text(invalid).startswith("invalid_arguments: ")
    assert result(failed)["isError"] and text(failed).startswith("upstream_error: The upstream answered 409")
    assert "It is archived." in text(failed) and "1980" not in failed.text


@eras
def test_refusals_have_the_codes_of_the_specification(shop, upstream, era):
    rule = {"tool": "shop.orders.get", "arguments": {"id": {"equals": 1}}}
    shop.set_role(denied_tools=["shop.customers.*"], require=[rule])
    hidden, absent = (call(shop.bot, name, era, id=17) for name in ("shop_customers_get", "nothing"))
    assert error(hidden) == (200, -32602) and hidden.json == absent.json
    broken = call(shop.bot, "shop_orders_get", era, id=2)
    assert (error(broken), broken.json["error"]["data"]) == ((200, -32600), {"code": "rule_failed"})
    assert error(send(shop.bot, "tools/call", era, name="shop_orders_get", arguments=[1])) == (200, -32602)
    assert error(send(shop.bot, "prompts/list", era)) == (404 if era == NEW else 200, -32601)
    reasons = [entry["reason"] for entry in shop.log(kind="call")]
    assert reasons == ["denied_by_role", "unknown_tool", "rule_failed", "bad_request"]
    assert upstream.received == []


@pytest.mark.parametrize(
    ("raised", "code", "said"),
    [
        ("InvalidParams('No such day.')", -32602, "No such day."),
        ("ProtocolError('Locked.', 4230)", 4230, "Locked."),
        ("KeyError('private')", -32603, "The tool failed. The log says why."),
    ],
)
def test_a_python_tools_exception_keeps_its_code(shop, tmp_path, raised, code, said):
    tool = f"class GetDay(Tool):\n permission = None\n def call(self): raise {raised}"
    (tmp_path / "days.py").write_text(f"from toolbooth.toolkit import *\n{tool}")
    days = {"kind": "python", "path": "days.py"}
    shop.apply(sources={"days": days}, roles={"support": {"allowed_tools": ["days.*"]}})
    failure = call(shop.bot, "days_get_day").json["error"]
    assert (failure["code"], failure["message"]) == (code, said)


def test_what_is_for_the_client_keeps_its_http_status(shop, app, staff_api):
    for client in (ApiClient(app, "wrong"), staff_api("admin")):
        refused = send(client, "tools/list")
        assert refused.status_code == 401 and refused.headers["WWW-Authenticate"].startswith("Bearer")
    shop.set_role(rate_limit="1/hour")
    call(shop.bot, "shop_orders_list")
    limited = call(shop.bot, "shop_orders_list")
    assert (limited.status_code, limited.json["id"]) == (429, 7) and int(limited.headers["Retry-After"]) > 0
    assert call(shop.bot, "shop_orders_list", note="x" * 2**20).status_code == 413
    assert [shop.bot.request(verb, "/mcp").status_code for verb in ("GET", "DELETE")] == [405, 405]


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"headers": {"MCP-Protocol-Version": None}}, -32020),
        ({"headers": {"MCP-Protocol-Version": OLD}}, -32020),
        ({"headers": {"Mcp-Method": "tools/list"}}, -32020),
        ({"headers": {"Mcp-Name": "shop_orders_get"}}, -32020),
        ({"headers": {"Mcp-Name": "=?base64?!?="}}, -32020),
        ({"meta": {CAPABILITIES: None}}, -32602),
        ({"era": "2099-01-01"}, -32022),
        ({"era": "2099-01-01", "meta": {VERSION: "2099-01-01"}}, -32022),
    ],
)
def test_headers_and_meta_must_agree(shop, upstream, change, code):
    assert error(send(shop.bot, "tools/call", name="shop_orders_list", **change)) == (400, code)
    assert upstream.received == []


def test_a_name_may_come_encoded(shop):
    headers = {"Mcp-Name": f"=?base64?{base64.b64encode(b'shop_orders_list').decode()}?="}
    assert not result(send(shop.bot, "tools/call", headers=headers, name="shop_orders_list"))["isError"]


def statuses(shop, *origins):
    return {send(shop.bot, "tools/list", headers={"Origin": origin}).status_code for origin in origins}


def test_without_a_public_url_only_loopback_origins_pass(shop):
    assert statuses(shop, "http://localhost:6274", "http://127.0.0.1", "http://[::1]:8000") == {200}
    assert statuses(shop, "https://other.example", "http://localhost.example", "null", "", "http://[") == {
        403
    }


@pytest.mark.settings(public_url="https://tools.example/a")
def test_with_a_public_url_only_its_origin_passes(shop):
    assert statuses(shop, "https://tools.example", "https://Tools.example:443") == {200}
    assert statuses(shop, "http://tools.example", "https://tools.example:x", "http://localhost") == {403}


@eras
def test_the_account_may_come_in_meta(shop, upstream, era):
    shop.set_source(account_header="X-Tenant")
    agent = shop.agent(accounts=["north", "7"])

    def listing(account, **headers):
        return send(
            agent, "tools/call", era, {"toolbooth/account-id": account}, headers, name="shop_orders_list"
        )

    assert not result(listing(" north "))["isError"] and not result(listing(7))["isError"]
    assert listing("south").json["error"]["data"] == {"code": "account_not_allowed"}
    assert error(listing("north", **{"X-Account-ID": "7"})) == (200, -32602)
    assert {error(listing(odd)) for odd in ("", "a\nb", "a\0", "x" * 201, True, ["7"])} == {(200, -32602)}
    assert [request.headers["X-Tenant"] for request in upstream.received] == ["north", "7"]


@eras
def test_a_held_write_says_that_nothing_ran_and_how_to_go_on(shop, upstream, staff_api, era):
    held = send(shop.bot, "tools/call", era, FORMS, **UPDATE)  # A form cannot stand in for an approver.
    id = result(held)["_meta"]["toolbooth/confirmation-id"]
    assert result(held)["isError"] and "structuredContent" not in result(held)
    assert text(held).startswith("Nothing ran.") and f"http://localhost/approvals/{id}" in text(held)
    accepted = {"requestState": id, "inputResponses": {"confirm": {"action": "accept"}}}
    assert text(send(shop.bot, "tools/call", era, FORMS, **UPDATE, **accepted)) == text(held)
    assert text(call(shop.bot, "system_run_confirmation", era, confirmation_id=id)).startswith(
        "confirmation_pend"
    )
    assert upstream.writes == []
    staff_api("approver").approve({"id": id})
    for _ in range(2):
        assert not result(call(shop.bot, "system_run_confirmation", era, confirmation_id=id))["isError"]
    assert [request.json for request in upstream.writes] == [{"credit": 250}]


def answered(agent, asked, action, update=UPDATE):
    responses = {key: {"action": action} for key in asked["inputRequests"]}
    return send(
        agent,
        "tools/call",
        meta=FORMS,
        requestState=asked["requestState"],
        inputResponses=responses,
        **update,
    )


def test_the_users_answer_counts_for_that_call_only_and_once(shop, upstream):
    shop.set_role(confirmation="caller")
    asked = result(send(shop.bot, "tools/call", meta=FORMS, **UPDATE))
    other = UPDATE | {"arguments": {"id": 17, "credit": 9999}}
    assert error(answered(shop.bot, asked, "accept", other)) == (200, -32602)
    assert result(answered(shop.bot, asked, "cancel"))["isError"]
    assert result(answered(shop.bot, asked, "maybe")) == asked
    assert upstream.writes == []
    assert not result(answered(shop.bot, asked, "accept"))["isError"]
    assert error(answered(shop.bot, asked, "accept")) == (200, -32602)
    assert [request.json for request in upstream.writes] == [{"credit": 250}]


def test_a_declined_write_stays_declined(shop, upstream):
    shop.set_role(confirmation="caller")
    asked = result(send(shop.bot, "tools/call", meta=FORMS, **UPDATE))
    assert text(answered(shop.bot, asked, "decline")).startswith("Nothing ran.")
    assert text(answered(shop.bot, asked, "accept")).startswith("confirmation_rejected")
    assert upstream.writes == []


@pytest.mark.parametrize(
    ("tool", "arguments", "line"),
    [
        ("update", {"credit": 250}, "credit: 100 → 250"),
        ("update", {"name": "A\u202e\ncredit: 1"}, r"name: Acme Ltd → A\u202e\ncredit: 1"),
        ("replace", {"name": "Acme"}, "credit: 100 (left out)"),
        ("delete", {}, "credit: 100 (lost)"),
    ],
)
def test_the_form_shows_each_change_on_a_line_of_its_own(shop, tool, arguments, line):
    shop.set_role(confirmation="caller")
    asked = send(
        shop.bot, "tools/call", meta=FORMS, name=f"shop_customers_{tool}", arguments={"id": 17} | arguments
    )
    assert line in result(asked)["inputRequests"]["confirm"]["params"]["message"].splitlines()


@pytest.mark.parametrize(("era", "capabilities"), [(NEW, {}), (NEW, {"elicitation": {"url": {}}}), (OLD, {})])
def test_a_client_without_forms_is_told_to_ask_its_user(shop, era, capabilities):
    shop.set_role(confirmation="caller")
    assert "Ask the user" in text(send(shop.bot, "tools/call", era, {CAPABILITIES: capabilities}, **UPDATE))


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (b"{", -32700),
        (b'"\xff"', -32700),
        (b'{"jsonrpc": "2.0", "id": "\\ud800", "method": "ping"}', -32700),
        (b"", -32600),
        (b"[]", -32600),
        (b'{"jsonrpc": "2.0", "id": null, "method": "ping"}', -32600),
        (b'{"jsonrpc": "2.0", "id": true, "method": "ping"}', -32600),
    ],
)
def test_an_unreadable_message_gets_an_error_without_an_id(shop, body, code):
    response = shop.bot.post("/mcp", data=body)
    assert error(response) == (400, code) and "id" not in response.json


def test_no_message_however_odd_gives_a_500(shop):
    shop.set_role(confirmation="caller")
    odd = st.recursive(
        st.none() | st.booleans() | st.integers() | st.text(max_size=5) | st.just("\0"),
        lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["id", "action"]), inner),
        max_leaves=3,
    )

    def fields(**usual):
        return st.fixed_dictionaries(
            {key: st.one_of(value, value, value, odd) for key, value in usual.items()}
        )

    meta = {VERSION: st.just(NEW), CAPABILITIES: fields(elicitation=st.just({})), "traceparent": odd}
    params = fields(
        name=st.just(UPDATE["name"]),
        arguments=st.just(UPDATE["arguments"]),
        _meta=fields(**meta, **{"toolbooth/account-id": st.none()}) | st.none(),
        inputResponses=fields(confirm=odd),
        **dict.fromkeys(["cursor", "protocolVersion", "requestState"], st.none()),
    )

    @settings(max_examples=300)
    @given(st.sampled_from(["initialize", "tools/list", "tools/call"]), params, st.sampled_from([NEW, OLD]))
    def check(method, params, era):
        headers = {"MCP-Protocol-Version": era, "Mcp-Method": method, "Mcp-Name": UPDATE["name"]}
        body = {"jsonrpc": "2.0", "id": 7, "method": method, "params": params}
        response = shop.bot.post("/mcp", body, headers=headers)
        assert response.status_code < 500 and response.json["id"] == 7
        assert ("result" in response.json) != ("error" in response.json)

    check()


def test_an_upstreams_result_is_put_so_that_older_clients_can_read_it(shop, upstream):
    link = {"type": "resource_link", "name": "Report", "uri": "https://files.example/1"}
    answers = {
        "server/discover": {"supportedVersions": [NEW], "capabilities": {"tools": {}}},
        "tools/list": {
            "tools": [
                {"name": "find", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}
            ]
        },
        "tools/call": {"content": [link], "structuredContent": [1, 2]},
    }
    upstream.answers["POST /mcp"] = lambda request: {
        "jsonrpc": "2.0",
        "id": request.json["id"],
        "result": {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
        | answers[request.json["method"]],
    }
    files = {"kind": "mcp", "url": f"{upstream.url}/mcp", "trust_hints": True}
    shop.apply(sources={"files": files}, roles={"support": {"allowed_tools": ["files.*"]}})
    new, old, oldest = (result(call(shop.bot, "files_find", era)) for era in (NEW, OLD, "2025-03-26"))
    assert (new["structuredContent"], old["structuredContent"]) == ([1, 2], {"result": [1, 2]})
    assert new["content"] == old["content"] == [link] == [json.loads(oldest["content"][0]["text"])]


def test_the_oldest_revision_may_send_a_batch_whose_calls_are_decided_one_by_one(shop, upstream):
    shop.set_role(denied_tools=["shop.orders.list"])
    note = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    calls = [
        {"jsonrpc": "2.0", "id": name, "method": "tools/call", "params": {"name": name}}
        for name in ("shop.orders.list", "shop.customers.list")
    ]
    refused, ran, odd = shop.bot.post("/mcp", [note, *calls, 7]).json
    assert (refused["id"], refused["error"]["code"], odd["error"]["code"]) == (calls[0]["id"], -32602, -32600)
    assert ran["result"]["structuredContent"] == {"ok": True}
    assert [entry["outcome"] for entry in shop.log(kind="call")] == ["refused", "ok"]
    assert shop.bot.post("/mcp", [note]).status_code == 202
    assert error(shop.bot.post("/mcp", calls * 6)) == (400, -32600)
    assert error(shop.bot.post("/mcp", calls, headers={"MCP-Protocol-Version": OLD})) == (400, -32600)
    assert [request.path for request in upstream.received] == ["/customers"]
