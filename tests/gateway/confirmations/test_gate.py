from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from tests.support.shop import refusal
from tests.support.upstream import DROP, Upstream
from toolbooth import clock
from toolbooth.audit.prune import prune
from toolbooth.identity.keys import revoke_key

UPDATE = "shop.customers.update"


@pytest.fixture
def approver(staff_api):
    return staff_api("approver")


@pytest.fixture
def approved(shop, approver):
    confirmation = shop.bot.hold(UPDATE, id=17, credit=250)
    assert approver.approve(confirmation).json["state"] == "approved"
    return confirmation


@pytest.fixture
def later(monkeypatch):
    real = clock.now
    return lambda **length: monkeypatch.setattr(clock, "now", lambda: real() + timedelta(**length))


def state(client, confirmation):
    return client.get(f"/confirmations/{confirmation['id']}").json["state"]


def test_a_write_is_held_until_a_person_approves_it(shop):
    response = shop.bot.call(UPDATE, id=17, credit=250)
    confirmation = response.json["confirmation"]
    assert (response.status_code, confirmation["state"]) == (202, "pending")
    assert confirmation["url"] in response.json["message"]
    assert refusal(shop.bot.run(confirmation)) == (409, "confirmation_pending")
    assert refusal(shop.bot.approve(confirmation)) == (403, "forbidden")
    assert shop.upstream.writes == []


def test_the_same_call_in_any_key_order_is_the_same_confirmation(shop):
    first = shop.bot.hold(UPDATE, id=17, credit=250)
    again = shop.bot.post("/tools/shop_customers_update", data='{"arguments": {"credit": 250, "id": 17}}')
    assert again.json["confirmation"]["id"] == first["id"]


def test_a_repeat_runs_an_approved_write_once_and_then_asks_anew(shop, approved):
    shop.upstream.answers["PATCH /customers/17"] = {"credit": 250}
    assert shop.bot.call(UPDATE, id=17, credit=250).json["result"] == {"credit": 250}
    assert shop.bot.run(approved).json["result"] == {"credit": 250}
    assert shop.bot.hold(UPDATE, id=17, credit=250)["id"] != approved["id"]
    assert [request.json for request in shop.upstream.writes] == [{"credit": 250}]


def test_the_log_tells_the_story_of_a_write_under_one_call_id(shop, approved):
    call_id = shop.bot.call("system.run_confirmation", confirmation_id=approved["id"]).json["call_id"]
    assert [(entry["tool"], entry["outcome"], entry["reason"]) for entry in shop.log(call_id=call_id)] == [
        ("shop.customers.get", "ok", "preview"),
        (UPDATE, "held", None),
        (UPDATE, "ok", "approved"),
        ("shop.customers.get", "ok", "preview"),
        (UPDATE, "started", "approved"),
        (UPDATE, "ok", None),
    ]


def test_a_write_is_logged_before_it_is_sent(shop, approved):
    shop.upstream.answers["PATCH /customers/17"] = lambda request: [
        entry["outcome"] for entry in shop.log(tool=UPDATE)
    ]
    assert shop.bot.run(approved).json["result"][-1] == "started"


def test_simultaneous_asks_approvals_and_runs_make_one_request(shop, staff_api):
    approvers = [staff_api(name, "approver") for name in ("first", "second")]
    with ThreadPoolExecutor(20) as pool:
        asked = list(pool.map(lambda _: shop.bot.hold(UPDATE, id=17, credit=250), range(8)))
        assert len({each["id"] for each in asked}) == 1
        assert sorted(pool.map(lambda client: client.approve(asked[0]).status_code, approvers)) == [200, 409]
        shop.upstream.answers["PATCH /customers/17"] = lambda request: shop.customer.update(request.json)
        assert set(pool.map(lambda _: shop.bot.run(asked[0]).status_code, range(20))) == {200}
    assert len(shop.upstream.writes) == 1


def test_an_approval_covers_only_its_own_arguments_agent_user_and_account(shop, approver):
    shop.set_source(account_header="X-Tenant")
    shop.apply(
        agents={"other": {"role": "support"}},
        users={"u1": {"permissions": ["*"]}, "u2": {"permissions": ["*"]}},
    )

    def client(agent="bot", user="u1", account="a"):
        return shop.agent(
            agent, {"X-On-Behalf-Of": user, "X-Account-ID": account}, delegates=True, accounts="ab"
        )

    confirmation = client().hold(UPDATE, id=17, credit=250)
    approver.approve(confirmation)
    assert client().hold(UPDATE, id=17, credit=251)["id"] != confirmation["id"]
    for stranger in (client(agent="other"), client(user="u2"), client(account="b")):
        assert stranger.hold(UPDATE, id=17, credit=250)["id"] != confirmation["id"]
        assert stranger.get(f"/confirmations/{confirmation['id']}").status_code == 404
        assert stranger.run(confirmation).status_code == 404
        assert stranger.call("system.run_confirmation", confirmation_id=confirmation["id"]).status_code == 404
    assert (state(approver, confirmation), shop.upstream.writes) == ("approved", [])


def test_it_does_not_run_once_the_tool_has_left_the_role(shop, approved):
    shop.set_role(denied_tools=[UPDATE])
    assert refusal(shop.bot.run(approved)) == (404, "unknown_tool")
    assert refusal(shop.bot.get(f"/confirmations/{approved['id']}")) == (404, "unknown_tool")
    assert shop.upstream.writes == []


def test_it_does_not_run_once_a_new_rule_forbids_it(shop, approved):
    shop.set_role(require=[{"tool": UPDATE, "arguments": {"credit": {"at_most": 200}}}])
    assert refusal(shop.bot.run(approved)) == (403, "rule_failed")


def test_it_does_not_run_once_its_key_is_revoked_even_by_another_key(shop, approved):
    revoke_key(shop.gateway.store, shop.gateway.log, shop.bot.token, "test")
    assert shop.bot.run(approved).status_code == 401
    assert refusal(shop.agent().run(approved)) == (409, "confirmation_expired")
    assert shop.upstream.writes == []


def test_it_does_not_run_once_the_sources_url_has_changed(shop, approved, approver):
    with Upstream() as elsewhere:
        shop.set_source(base_url=elsewhere.url)
        assert refusal(shop.bot.run(approved)) == (409, "confirmation_expired")
        elsewhere.shutdown()
    assert (state(approver, approved), shop.upstream.writes, elsewhere.received) == ("stale", [], [])


@pytest.mark.parametrize(
    ("field", "name", "runs"),
    [
        ("headers", "X-Tenant", False),
        ("query", "db", False),
        ("query", "dsn", False),
        ("headers", "X-Connection-String", False),
        ("basic_auth", "username", False),
        ("headers", "Authorization", True),
        ("basic_auth", "password", True),
    ],
)
def test_it_does_not_run_for_another_tenant_but_outlasts_a_new_secret(shop, approver, field, name, runs):
    shop.set_source(**{field: {"username": "north"} | {name: "the-first-value"}})
    approver.approve(confirmation := shop.bot.hold(UPDATE, id=17, credit=250))
    shop.set_source(**{field: {"username": "north"} | {name: "another-value"}})
    assert (shop.bot.run(confirmation).status_code, len(shop.upstream.writes)) == (
        (200, 1) if runs else (409, 0)
    )


def test_an_answer_that_cannot_be_handled_leaves_the_outcome_unknown(shop, approver):
    shop.set_source(personal_fields=["birth_date"])
    shop.upstream.answers["PATCH /customers/17"] = b"[" * 700 + b"]" * 700
    approver.approve(confirmation := shop.bot.hold(UPDATE, id=17, credit=250))
    assert "do not repeat it" in shop.bot.run(confirmation).text
    assert (state(approver, confirmation), shop.log(kind="call")[-1]["outcome"]) == ("unknown", "error")


def test_policy_is_decided_again_after_the_record_is_read_again(shop, approved):
    shop.upstream.answers["GET /customers/17"] = lambda request: shop.apply(paused=True) and shop.customer
    assert refusal(shop.bot.run(approved)) == (403, "paused")
    assert shop.upstream.writes == []


@pytest.mark.parametrize("record", [{"id": 17, "name": "Acme Ltd", "credit": 120}, (404, {})])
def test_it_does_not_run_if_what_the_approver_saw_has_changed(shop, approved, record):
    shop.upstream.answers["GET /customers/17"] = record
    assert refusal(shop.bot.call(UPDATE, id=17, credit=250)) == (409, "record_changed")
    assert refusal(shop.bot.run(approved)) == (409, "record_changed")
    assert (state(shop.bot, approved), shop.upstream.writes) == ("stale", [])


def test_a_change_to_a_field_that_was_not_shown_does_not_stop_it(shop, approved):
    shop.customer["last_seen"] = "today"
    assert shop.bot.run(approved).status_code == 200


def test_it_stays_approved_while_the_record_cannot_be_read_again(shop, approved):
    shop.upstream.answers["GET /customers/17"] = (500, {"credit": "100, in a stack trace"})
    response = shop.bot.run(approved)
    assert refusal(response) == (502, "upstream_error")
    assert "stack trace" not in response.text
    assert (state(shop.bot, approved), shop.upstream.writes) == ("approved", [])


def test_an_etag_goes_back_as_if_match_and_a_412_means_the_record_changed(shop, approved):
    shop.upstream.answers["GET /customers/17"] = (200, shop.customer, {"ETag": '"v7"'})
    shop.upstream.answers["PATCH /customers/17"] = (412, {})
    assert refusal(shop.bot.run(approved)) == (409, "record_changed")
    assert shop.upstream.writes[0].headers["If-Match"] == '"v7"'


def test_a_rejection_reaches_the_agent_and_stands_until_it_expires(shop, approver, later):
    confirmation = shop.bot.hold(UPDATE, id=17, credit=250)
    approver.post(f"/confirmations/{confirmation['id']}/reject", {"reason": "Too much credit"})
    for response in (shop.bot.run(confirmation), shop.bot.call(UPDATE, id=17, credit=250)):
        assert refusal(response) == (409, "confirmation_rejected")
        assert "Too much credit" in response.text
    later(minutes=61)
    assert shop.bot.hold(UPDATE, id=17, credit=250)["id"] != confirmation["id"]


def test_its_life_is_counted_again_from_approval(shop, approver, later):
    first, second, never = (shop.bot.hold(UPDATE, id=17, credit=credit) for credit in (1, 2, 3))
    later(minutes=50)
    approver.approve(first), approver.approve(second)
    later(minutes=100)
    assert shop.bot.run(first).status_code == 200
    assert refusal(approver.approve(never)) == (409, "confirmation_expired")
    later(minutes=111)
    assert refusal(shop.bot.run(second)) == (409, "confirmation_expired")


def test_a_write_of_unknown_outcome_is_never_sent_again_until_staff_settle_it(
    shop, approved, approver, later
):
    shop.upstream.answers["PATCH /customers/17"] = DROP
    assert refusal(shop.bot.run(approved)) == (502, "upstream_error")
    later(days=2)
    for response in (shop.bot.run(approved), shop.bot.call(UPDATE, id=17, credit=250)):
        assert refusal(response) == (409, "outcome_unknown")
    assert shop.gateway.confirmations.waiting() == 1
    assert (
        approver.post(f"/confirmations/{approved['id']}/settle", {"happened": False}).json["state"]
        == "failed"
    )
    assert shop.bot.hold(UPDATE, id=17, credit=250)["id"] != approved["id"]
    assert len(shop.upstream.writes) == 1


def test_a_failed_write_gives_its_error_again_and_is_not_retried(shop, approved):
    shop.upstream.answers["PATCH /customers/17"] = (422, {"message": "Credit too high"})
    first, second = shop.bot.run(approved), shop.bot.run(approved)
    assert first.json == second.json and "Credit too high" in first.text
    assert (state(shop.bot, approved), len(shop.upstream.writes)) == ("failed", 1)


def test_two_approvers_are_two_people(shop, approver, staff_api):
    shop.set_role(confirmation="two_approvers")
    confirmation = shop.bot.hold(UPDATE, id=17, credit=250)
    assert approver.approve(confirmation).json["state"] == "pending"
    assert refusal(staff_api("approver").approve(confirmation)) == (409, "conflict")
    assert refusal(shop.bot.run(confirmation)) == (409, "confirmation_pending")
    assert staff_api("admin").approve(confirmation).json["state"] == "approved"
    assert shop.bot.run(confirmation).status_code == 200


def test_a_role_made_stricter_holds_for_what_is_already_waiting(shop, approved):
    shop.set_role(confirmation="two_approvers")
    assert refusal(shop.bot.run(approved)) == (409, "confirmation_pending")


def test_under_caller_run_confirms_and_a_mere_repeat_does_not(shop):
    shop.set_role(confirmation="caller")
    confirmation = shop.bot.hold(UPDATE, id=17, credit=250)
    assert shop.bot.hold(UPDATE, id=17, credit=250)["id"] == confirmation["id"]
    assert (shop.upstream.writes, shop.gateway.confirmations.waiting()) == ([], 0)
    assert shop.bot.run(confirmation).status_code == 200


def test_nobody_approves_a_write_made_for_them(shop, approver):
    shop.apply(users={"approver": {"permissions": ["*"]}})
    confirmation = shop.agent(user="approver").hold(UPDATE, id=17, credit=250)
    assert refusal(approver.approve(confirmation)) == (403, "forbidden")


def test_an_auditor_cannot_approve(shop, staff_api):
    assert refusal(staff_api("auditor").approve(shop.bot.hold(UPDATE, id=17, credit=1))) == (403, "forbidden")


@pytest.mark.settings(max_pending_confirmations=2)
def test_an_agent_can_have_only_so_many_pending(shop):
    held = [shop.bot.hold(UPDATE, id=17, credit=credit) for credit in (1, 2)]
    assert refusal(shop.bot.call(UPDATE, id=17, credit=3)) == (429, "rate_limited")
    assert shop.bot.hold(UPDATE, id=17, credit=1)["id"] == held[0]["id"]


def test_waiting_ends_when_the_write_is_decided(shop, approver):
    confirmation = shop.bot.hold(UPDATE, id=17, credit=250)
    address = f"/confirmations/{confirmation['id']}?wait="
    assert shop.bot.get(f"{address}0.05").json["state"] == "pending"
    assert refusal(shop.bot.get(f"{address}soon")) == (400, "bad_request")
    with ThreadPoolExecutor() as pool:
        waiter = pool.submit(shop.bot.get, f"{address}20")
        approver.approve(confirmation)
        assert waiter.result().json["state"] == "approved"


def test_auto_approval_runs_small_writes_and_holds_the_rest(shop):
    tests = {"id": "any", "discount": {"at_least": 0, "at_most": 5}}
    shop.set_role(auto_approve=[{"tool": "shop.orders.update", "arguments": tests}])
    assert shop.bot.call("shop.orders.update", id=1, discount=5).status_code == 200
    shop.bot.hold("shop.orders.update", id=1, discount=6)
    shop.bot.hold("shop.orders.update", id=1, discount=5, note="riding along")
    assert len(shop.upstream.writes) == 1
    assert [entry["reason"] for entry in shop.log(outcome="started")] == ["auto_approved"]


def test_auto_approval_grants_nothing(shop):
    shop.set_role(allowed_tools=["shop.customers.*"], auto_approve=[{"tool": "shop.orders.update"}])
    assert refusal(shop.bot.call("shop.orders.update", id=1, discount=1)) == (404, "unknown_tool")
    assert (shop.gateway.confirmations.find(), shop.upstream.received) == ([], [])


def test_a_get_that_the_policy_makes_a_write_is_never_sent_twice(shop, approver):
    shop.apply(tools={"shop.orders.list": {"method": "action", "enabled": True}})
    confirmation = shop.bot.hold("shop.orders.list")
    approver.approve(confirmation)
    shop.bot.call("shop.customers.get", id=17)  # Leaves a connection open, on which a read would be retried.
    shop.upstream.answers["GET /orders"] = DROP
    assert shop.bot.run(confirmation).status_code == 502
    assert [request.path for request in shop.upstream.received].count("/orders") == 1


def test_pruning_the_log_takes_finished_confirmations_with_it(shop, approved):
    waiting = shop.bot.hold(UPDATE, id=17, credit=1)
    shop.bot.run(approved)
    prune(shop.gateway.store, clock.now() + timedelta(minutes=1), "test")
    assert [row.id for row in shop.gateway.confirmations.find()] == [waiting["id"]]
