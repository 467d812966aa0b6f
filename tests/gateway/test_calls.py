import threading
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import closing

import pytest

from tests.support.programs import free_port, wait_for
from tests.support.shop import READS, WRITES, ApiClient, refusal
from toolbooth.gateway.call import Call
from toolbooth.gateway.gateway import Gateway
from toolbooth.identity.keys import revoke_key
from toolbooth.store import database
from toolbooth.web import create_app


@pytest.fixture
def other_worker(settings):
    with closing(Gateway(settings)) as gateway:
        yield create_app(gateway)


def test_a_read_returns_the_upstreams_answer_and_makes_one_entry(shop):
    answer = shop.bot.call("shop.customers.get", id=17).json
    assert (answer["status"], answer["result"]) == ("ok", shop.customer)
    [entry] = shop.log(kind="call")
    assert entry["call_id"] == answer["call_id"]
    assert (entry["agent"], entry["role"], entry["tool"]) == ("bot", "support", "shop.customers.get")
    assert (entry["outcome"], entry["arguments"], entry["revision"]) == ("ok", {"id": 17}, 1)


def test_nothing_is_granted_by_default(shop):
    shop.apply(roles={"support": {}})
    assert shop.bot.catalog() == []
    assert [tool["name"] for tool in shop.bot.get("/catalog").json["tools"]] == [
        "system.run_confirmation",
        "system.search_tools",
    ]
    for tool in READS + WRITES:
        assert refusal(shop.bot.call(tool)) == (404, "unknown_tool")
    assert shop.upstream.received == []


def test_what_the_catalog_hides_cannot_be_called_by_any_route_or_name(shop):
    shop.set_role(allowed_tools=["shop.customers.get"], listing="search")
    names = ("shop.orders.list", "shop_orders_list", "SHOP.Orders.List")
    for name in names:
        assert refusal(shop.bot.call(name)) == (404, "unknown_tool")
        assert refusal(shop.bot.post(f"/internal/agent/tools/{name}")) == (404, "unknown_tool")
        assert refusal(shop.bot.call("system.call_tool", name=name)) == (404, "unknown_tool")
        assert shop.bot.rpc("tools/call", name=name).json["error"]["code"] == -32602
        inside = {"name": name, "arguments": {}}
        assert (
            shop.bot.rpc("tools/call", name="system_call_tool", arguments=inside).json["error"]["code"]
            == -32602
        )
    assert shop.upstream.received == []
    logged = [(entry["tool"], entry["outcome"], entry["reason"]) for entry in shop.log(kind="call")]
    assert logged == [("shop.orders.list", "refused", "not_in_role")] * 5 * len(names)


def test_a_hidden_tool_looks_just_like_one_that_does_not_exist(shop):
    shop.set_role(denied_tools=["shop.orders.*"])
    assert shop.bot.call("shop.orders.get", id="wrong").json == shop.bot.call("shop.nothing.get").json


def test_a_change_and_a_revocation_hold_from_the_next_request_on_every_worker(shop, other_worker):
    elsewhere = ApiClient(other_worker, shop.bot.token)
    assert elsewhere.call("shop.orders.list").status_code == 200
    shop.set_role(methods=["get"])
    assert refusal(elsewhere.call("shop.orders.list")) == (404, "unknown_tool")
    assert elsewhere.call("shop.orders.get", id=1).status_code == 200
    revoke_key(shop.gateway.store, shop.gateway.log, shop.bot.token, "test")
    assert refusal(elsewhere.call("shop.orders.get", id=1)) == (401, "unauthenticated")


def test_removing_an_agent_revokes_its_keys_for_good(shop):
    shop.apply(prune=True, sources={"shop": shop.source}, roles={"support": {}})
    shop.apply(agents={"bot": {"role": "support"}})
    assert refusal(shop.bot.get("/catalog")) == (401, "unauthenticated")


def test_invalid_arguments_are_named_and_nothing_is_sent(shop):
    response = shop.bot.call("shop.customers.get", id="seventeen", colour="red")
    assert refusal(response) == (422, "invalid_arguments")
    assert "id" in response.json["error"]["message"] and "colour" in response.json["error"]["message"]
    assert shop.upstream.received == []


@pytest.mark.parametrize(
    ("given", "sent"),
    [({}, 25), ({"limit": 1000}, 25), ({"limit": 0}, 25), ({"limit": -1}, 25), ({"limit": 10}, 10)],
)
def test_the_page_size_is_kept_within_the_limit(shop, given, sent):
    shop.bot.call("shop.orders.list", **given)
    assert shop.upstream.received[0].query == {"limit": [str(sent)]}


def test_large_numbers_pass_unchanged_in_both_directions(shop):
    number = 98765432109876543210
    shop.upstream.otherwise = (200, b'{"id":%d,"amount":12345678901234567.891}' % number)
    assert (
        b'{"id":%d,"amount":12345678901234567.891}' % number
        in shop.bot.call("shop.orders.get", id=number).data
    )
    assert shop.upstream.received[0].path == f"/orders/{number}"


def test_a_dead_upstream_is_a_logged_502(shop):
    shop.set_source(base_url=f"http://127.0.0.1:{free_port()}")
    assert refusal(shop.bot.call("shop.orders.list")) == (502, "upstream_error")
    assert [(entry["outcome"], entry["reason"]) for entry in shop.log(kind="call")] == [
        ("error", "upstream_error")
    ]


def test_a_slow_upstream_is_a_logged_504(shop):
    shop.set_source(timeout=0.1)
    shop.upstream.otherwise = lambda request: threading.Event().wait(1)
    assert refusal(shop.bot.call("shop.orders.list")) == (504, "upstream_timeout")
    assert [(entry["outcome"], entry["reason"]) for entry in shop.log(kind="call")] == [
        ("error", "upstream_timeout")
    ]


def test_an_upstream_error_carries_its_status_and_explanation(shop):
    shop.upstream.otherwise = (409, {"message": "Order is locked"})
    error = shop.bot.call("shop.orders.get", id=1).json["error"]
    assert error["upstream_status"] == 409
    assert "Order is locked" in error["message"]


@pytest.mark.settings(max_calls_in_flight=2)
def test_a_hung_source_takes_only_its_share_of_threads(shop):
    shop.apply(sources={"other": shop.source}, roles={"support": {"allowed_tools": ["*"]}})
    released = threading.Event()
    shop.upstream.answers["GET /orders"] = lambda request: released.wait(20)
    with ThreadPoolExecutor() as pool:
        hung = [pool.submit(shop.bot.call, "shop.orders.list") for _ in range(2)]
        wait_for(lambda: len(shop.upstream.received) == 2)
        turned_away, elsewhere = (
            shop.bot.call("shop.orders.get", id=1),
            shop.bot.call("other.orders.get", id=1),
        )
        released.set()
    assert refusal(turned_away) == (503, "unavailable")
    assert "TOOLBOOTH_MAX_CALLS_IN_FLIGHT" in turned_away.text
    assert [each.status_code for each in (elsewhere, *(call.result() for call in hung))] == [200] * 3


def test_a_rate_limit_holds_across_workers_and_its_flood_is_logged_as_a_count(shop, other_worker):
    shop.set_role(rate_limit="5/minute")
    clients = [shop.bot, ApiClient(other_worker, shop.bot.token)]
    responses = [clients[turn % 2].call("shop.orders.list") for turn in range(30)]
    assert [response.status_code for response in responses] == [200] * 5 + [429] * 25
    assert 0 < int(responses[-1].headers["Retry-After"]) <= 60
    assert len(shop.log(reason="rate_limited")) <= 2


def test_a_lowered_rate_limit_counts_only_the_calls_that_were_made(shop):
    shop.bot.call("shop.orders.list")
    shop.set_role(rate_limit="3/minute")
    assert [shop.bot.call("shop.orders.list").status_code for _ in range(3)] == [200, 200, 429]


def test_calls_under_a_held_database_lock_are_refused_after_one_wait(shop, settings, monkeypatch):
    monkeypatch.setattr(database, "PATIENCE", 2)
    with closing(Gateway(settings)) as gateway, ThreadPoolExecutor(6) as pool:
        bot = ApiClient(create_app(gateway), shop.bot.token)
        with shop.gateway.store.write():
            calls = [pool.submit(bot.call, "shop.orders.list") for _ in range(6)]
            wait(calls, return_when=FIRST_COMPLETED)
            assert not wait(calls, timeout=1.9).not_done
        assert {refusal(call.result()) for call in calls} == {(503, "unavailable")}
        assert bot.call("shop.orders.list").status_code == 200


def test_a_fault_of_ours_in_a_call_is_a_json_error_and_is_logged(shop, monkeypatch):
    shop.app.testing = False
    monkeypatch.setattr(Call, "result", lambda *_: {}["a private detail"])
    answer = shop.bot.call("shop.orders.list")
    assert refusal(answer) == (500, "internal_error")
    [entry] = shop.log(kind="call")
    assert (entry["outcome"], entry["reason"]) == ("error", "internal_error")
    assert "private detail" not in answer.text + str(entry)


def test_a_body_that_breaks_off_is_not_a_call_without_arguments(shop):
    answer = shop.bot.post("/tools/shop.orders.list", environ_overrides={"CONTENT_LENGTH": "99"})
    assert refusal(answer) == (400, "bad_request")


def test_a_rate_limit_lifts_when_its_window_ends(shop):
    shop.set_role(rate_limit="1/second")
    wait_for(lambda: shop.bot.call("shop.orders.list").status_code == 429)
    assert wait_for(lambda: shop.bot.call("shop.orders.list").status_code == 200, 5)


@pytest.mark.parametrize(
    "where", [{"paused": True}, {"agents": {"bot": {"role": "support", "paused": True}}}, "source"]
)
def test_a_pause_refuses_calls_and_empties_the_catalog(shop, where):
    shop.set_source(paused=True) if where == "source" else shop.apply(**where)
    assert refusal(shop.bot.call("shop.orders.list")) == (403, "paused")
    assert shop.bot.catalog() == []


def test_an_agents_key_never_reaches_an_upstream_or_the_log(shop):
    shop.bot.call("shop.orders.list")
    assert refusal(shop.bot.call("shop.customers.list", q=f"my key is {shop.bot.token}")) == (
        422,
        "invalid_arguments",
    )
    shop.bot.call(shop.bot.token)
    [request] = shop.upstream.received
    assert shop.bot.token not in f"{request.headers} {request.target} {shop.log()}"


def test_a_valid_traceparent_is_passed_upstream(shop):
    parent = "00-0af7651916cd43dd8448eb211c80319c-00f067aa0ba902b7-01"
    for value in (parent, "anything else"):
        shop.bot.post("/tools/shop.orders.list", headers={"traceparent": value})
    assert [request.headers["traceparent"] for request in shop.upstream.received] == [parent, None]


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"{", 400),
        (b"[]", 400),
        (b'{"arguments": 5}', 400),
        (b'{"id": 17}', 400),
        (b'{"arguments": {"id": NaN}}', 400),
        (b'{"arguments": {"id": "\\ud800"}}', 400),
        (b'{"arguments": {"id": %b}}' % (b"[" * 70 + b"]" * 70), 413),
        (b"[" * 500_000, 413),
        (b" " * 2**21, 413),
    ],
    ids=range(9),
)
def test_an_unreadable_body_is_refused_and_logged(shop, body, status):
    assert shop.bot.post("/tools/shop.customers.get", data=body).status_code == status
    assert [(entry["tool"], entry["outcome"]) for entry in shop.log(kind="call")] == [
        ("shop.customers.get", "refused")
    ]
