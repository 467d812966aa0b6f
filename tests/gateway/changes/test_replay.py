from datetime import timedelta

import pytest

from tests.support.log import call_entry, write_history
from tests.support.shop import description
from toolbooth.audit.summaries import fold
from toolbooth.gateway.changes.draft import Draft, Via
from toolbooth.gateway.changes.proposal import prepare
from toolbooth.gateway.changes.replay import replay


@pytest.fixture
def tried(shop):
    """The calls replayed, newly refused, newly allowed and undecidable, if role support had these fields."""

    def counts(days=30, entries=None, **fields):
        draft = Draft(author="test", via=Via.API, entries=entries or {})
        draft.update(shop.gateway.snapshot(), "roles.support", **fields)
        past = replay(shop.gateway, prepare(shop.gateway, draft), timedelta(days=days))
        return past.calls, past.newly_refused.calls, past.newly_allowed.calls, past.undecidable.calls

    return counts


def rule(tool, **arguments):
    return [{"tool": tool, "arguments": arguments}]


def test_a_swap_of_tools_refuses_some_calls_and_allows_others(shop, tried):
    shop.set_role(denied_tools=["shop.orders.list"])
    for tool in ["shop.customers.list"] * 3 + ["shop_orders_list"] * 2 + ["no.such"]:
        shop.bot.call(tool)
    assert tried(denied_tools=["shop.customers.*"]) == (6, 3, 2, 0)


def test_only_calls_within_the_window_count(shop, tried, monkeypatch):
    from toolbooth import clock

    shop.bot.call("shop.orders.list")
    later = clock.now() + timedelta(days=10)
    monkeypatch.setattr(clock, "now", lambda: later)
    write_history(shop.gateway.store, [call_entry(tool="shop.orders.list")] * 2)
    assert (tried(7, allowed_tools=[]), tried(30, allowed_tools=[])) == ((2, 2, 0, 0), (3, 3, 0, 0))


def test_calls_made_under_an_earlier_role_count(shop, tried):
    shop.apply(roles={"old": {"allowed_tools": ["*"]}}, agents={"bot": {"role": "old"}})
    shop.bot.call("shop.orders.list")
    shop.apply(agents={"bot": {"role": "support"}})
    assert tried(allowed_tools=[]) == (1, 1, 0, 0)


def test_a_rule_is_tried_on_each_calls_own_arguments(shop, tried):
    for discount in (5, 30, 31, 31.5):
        shop.bot.hold("shop.orders.update", id=1, discount=discount)
    shop.bot.hold("shop.orders.update", id=1, note="no discount")
    assert tried(require=rule("shop.orders.update", discount={"at_most": 30})) == (5, 3, 0, 0)
    assert tried(require=rule("shop.orders.update", discount={"at_most": 30, "optional": True})) == (
        5,
        2,
        0,
        0,
    )


@pytest.mark.parametrize("test", [{"equals": "hunter2-secret"}, {"matches": "*"}, {"equals": "other"}])
def test_a_masked_argument_is_undecidable_whatever_it_was(shop, tried, test):
    shop.bot.hold("shop.mail.send", to="a@example.com", api_key="hunter2-secret")
    assert tried(require=rule("shop.mail.send", api_key=test)) == (1, 0, 0, 1)


def test_a_masked_argument_matters_only_if_the_verdict_hangs_on_it(shop, tried):
    shop.bot.hold("shop.mail.send", to="a@example.com", api_key="hunter2-secret")
    assert tried(require=rule("shop.mail.send", to={"matches": "*@example.com"})) == (1, 0, 0, 0)
    assert tried(require=rule("shop.mail.send", to={"equals": "b"}, api_key={"equals": "x"})) == (1, 1, 0, 0)
    assert tried(denied_tools=["shop.mail.*"]) == (1, 1, 0, 0)


def test_a_value_inside_a_personal_field_is_undecidable(shop, tried):
    shop.set_source(personal_fields=["ship"])
    shop.bot.hold("shop.orders.update", id=1, ship={"city": "Oslo"})
    assert tried(require=rule("shop.orders.update", **{"ship.city": {"equals": "Oslo"}})) == (1, 0, 0, 1)


def test_cut_arguments_are_undecidable_even_where_the_start_was_kept(shop, tried):
    shop.bot.hold("shop.mail.send", to="a@example.com", body="x" * 40_000)
    assert tried(require=rule("shop.mail.send", to={"equals": "a@example.com"})) == (1, 0, 0, 1)


def test_a_rule_that_does_not_change_leaves_nothing_undecidable(shop, tried):
    shop.set_role(require=rule("shop.mail.send", api_key={"matches": "hunter*"}))
    shop.bot.hold("shop.mail.send", api_key="hunter2-secret")
    assert tried(denied_tools=["shop.orders.*"]) == (1, 0, 0, 0)


def test_invalid_calls_would_not_run_under_any_policy(shop, tried):
    shop.bot.call("shop.orders.get", id="abc")
    assert tried(allowed_tools=[]) == (1, 0, 0, 0)


def test_removing_an_agent_refuses_its_calls(shop, tried):
    shop.bot.call("shop.orders.list")
    assert tried(entries={"agents.bot": None}) == (1, 1, 0, 0)


def test_a_call_by_an_oauth_token_is_replayed_with_the_scope_that_it_held(shop, tried):
    shop.apply(tools={"shop.orders.list": {"scope": "orders"}})
    lacking = call_entry(tool="shop.orders.list", outcome="refused", reason="missing_scope")
    write_history(shop.gateway.store, [call_entry(tool="shop.orders.list")] * 2 + [lacking])
    assert tried(allowed_tools=[]) == (3, 2, 0, 0)


def test_equal_arguments_are_judged_by_each_tools_own_rule(shop, tried):
    for tool in ["shop.orders.get"] * 2 + ["shop.customers.get"] * 3:
        shop.bot.call(tool, id=1)
    rules = rule("shop.orders.get", id={"equals": 1}) + rule("shop.customers.get", id={"equals": True})
    assert tried(require=rules) == (5, 3, 0, 0)
    fold(shop.gateway.store)
    assert tried(require=rules) == (5, 3, 0, 0)


@pytest.fixture
def for_users(shop):
    """Two calls for ann, who may read orders, and one refused for bob, who may not."""
    shop.apply(users={"ann": {"permissions": ["shop.orders.view"]}, "bob": {}})
    for user in ("ann", "ann", "bob"):
        shop.agent(user=user).call("shop.orders.list")
    fold(shop.gateway.store)


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ({"methods": ["get"]}, (3, 2, 0, 0)),
        ({"users.ann": {"permissions": ["other"]}}, (3, 2, 0, 0)),
        ({"users.ann": None}, (3, 2, 0, 0)),
        ({"users.bob": {"permissions": ["shop.*"]}}, (3, 0, 1, 0)),
        ({"users.bob": {"permissions": ["shop.*"]}, "methods": ["get"]}, (3, 2, 0, 0)),
        ({"tools.shop.orders.list": {"permission": "shop.orders.view"}}, (3, 0, 0, 0)),
        ({"tools.shop.orders.list": {"permission": "reports"}}, (3, 2, 0, 0)),
        ({"tools.shop.orders.list": {"scope": "orders"}}, (3, 2, 0, 0)),
    ],
)
def test_each_call_is_weighed_with_its_own_users_rights(for_users, tried, entries, expected):
    assert tried(entries=entries) == expected


def test_a_call_that_the_role_refused_is_newly_allowed_only_if_its_user_has_the_right(shop, tried):
    shop.apply(users={"ann": {"permissions": ["shop.orders.view"]}, "bob": {}})
    shop.set_role(denied_tools=["shop.orders.list"])
    for user in ("ann", "bob", "bob"):
        shop.agent(user=user).call("shop.orders.list")
    assert tried(denied_tools=[]) == (3, 0, 1, 0)


def test_calls_for_a_user_who_has_since_lost_the_right_still_show_what_the_role_is_used_for(
    shop, for_users, tried
):
    shop.apply(users={"ann": {}})
    assert tried(allowed_tools=[]) == (3, 2, 0, 0)


def test_a_page_limit_decides_what_a_rule_on_the_page_size_meets(shop, tried):
    shop.upstream.answers["GET /api.json"] = description()
    shop.source["spec"] = f"{shop.upstream.url}/api.json"
    shop.set_source()
    shop.set_role(require=rule("shop.orders.list", limit={"at_most": 25}))
    for limit in (5, 40, 40):
        assert shop.bot.call("shop.orders.list", limit=limit).status_code == 200
    assert tried(entries={"sources.shop": shop.source | {"page_limit": 50}}) == (3, 2, 0, 0)


@pytest.mark.parametrize("body", [b"{", b'{"arguments": []}', b"[" * 500 + b"]" * 500])
def test_a_call_whose_body_could_not_be_read_would_not_run_under_any_policy(shop, tried, body):
    shop.bot.post("/tools/shop.orders.list", data=body)
    assert tried(allowed_tools=[]) == (1, 0, 0, 0)


@pytest.mark.parametrize("name", ["more.orders.list", "more_orders_list"])
def test_a_call_of_a_tool_that_is_yet_to_come_is_newly_allowed_under_either_name(shop, tried, name):
    shop.upstream.answers["GET /api.json"] = description()
    shop.set_role(allowed_tools=["*"])
    shop.bot.call(name)
    source = shop.source | {"spec": f"{shop.upstream.url}/api.json"}
    assert tried(entries={"sources.more": source}) == (1, 0, 1, 0)
