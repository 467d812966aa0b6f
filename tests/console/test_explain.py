import pytest

from tests.support.browser import assert_accessible
from tests.support.console import text_of
from toolbooth.identity.keys import revoke_key

UPDATE = "shop.orders.update"


def ask(client, **question):
    return client.get("/explain", query_string=question)


def last_call(shop, client):
    """What the page says about then, and about today."""
    text = text_of(ask(client, entry=shop.log(kind="call")[-1]["id"]))
    return text.partition("Today Revision")[::2]


def test_it_names_the_rule_that_decides_and_links_to_it(shop, admin):
    shop.set_role(denied_tools=["*.update"])
    shop.apply(paused=True)
    page = ask(admin, who="agent:bot", tool="SHOP_orders_update")
    assert "Refused denied_by_role Role support denies *.update Change role support" in text_of(page)
    assert "would refuse next Everything is paused." in text_of(page)


def test_a_write_says_how_it_is_confirmed_for_these_arguments(shop, auditor):
    shop.set_role(auto_approve=[{"tool": UPDATE, "arguments": {"id": "any", "discount": {"at_most": 5}}}])
    for discount, words in (
        (5, "It runs at once"),
        (6, "It waits until an approver"),
        ('"x"', "invalid_arguments"),
    ):
        page = ask(auditor, role="support", tool=UPDATE, arguments=f'{{"id": 1, "discount": {discount}}}')
        assert words in text_of(page)


@pytest.mark.parametrize(
    "wrong", [{"agent": "bto"}, {"user": "x\0"}, {"key": "tb_x"}, {"arguments": "[1"}, {"role": "support"}]
)
def test_a_bad_question_keeps_the_form(shop, auditor, wrong):
    page = ask(auditor, **{"agent": "bot", "tool": UPDATE} | wrong)
    assert (page.status_code, f'value="{UPDATE}"' in page.text) == (400, True)


def test_a_logged_call_is_explained_under_its_own_revision_and_under_todays(shop, auditor):
    shop.set_role(methods=["get"])
    shop.bot.call("shop.orders.list")
    shop.set_role()
    then, today = last_call(shop, auditor)
    assert "Refused method_restricted" in then
    assert "No restriction leaves out its method decides" in then
    assert "Allowed Role support allows shop.*" in today


def test_the_log_stands_where_the_user_has_changed_since(shop, auditor):
    shop.apply(users={"u-1": {}})
    shop.agent(user="u-1").call("shop.orders.list")
    shop.apply(users={"u-1": {"permissions": ["*"]}})
    then, today = last_call(shop, auditor)
    assert "Refused missing_permission User u-1 lacks the permission shop.orders.view." in then
    assert "cannot be retraced" in then
    assert "Allowed" in today


def test_masked_arguments_are_not_taken_for_what_was_sent(shop, auditor):
    shop.set_source(personal_fields=["discount"])
    shop.bot.hold(UPDATE, id=1, discount=3)
    then, today = last_call(shop, auditor)
    assert "Refused" not in then + today
    assert "masked or cut some arguments" in today
    shop.set_role(require=[{"tool": UPDATE, "arguments": {"id": {"at_least": 2}}}])
    assert "Refused rule_failed" in last_call(shop, auditor)[1]


def test_refusals_that_are_not_the_policys_are_put_plainly(shop, auditor, approver, gateway):
    held = shop.bot.hold(UPDATE, id=1, discount=3)
    approver.submit(f"/approvals/{held['id']}/reject", {"reason": "Too much"})
    shop.bot.run(held)
    assert "The write had been rejected" in last_call(shop, auditor)[0]
    shop.set_role(rate_limit="1/day")
    while shop.bot.call("shop.orders.list").status_code != 429:
        pass
    assert "over a limit" in last_call(shop, auditor)[0]
    revoke_key(gateway.store, gateway.log, shop.bot.token, "test")
    shop.bot.call("shop.orders.list")
    assert "The key had been revoked" in last_call(shop, auditor)[0]
    shop.apply(prune=True)
    for entry in shop.log():
        expected = 200 if entry["kind"] in ("call", "confirmation") else 400
        assert ask(auditor, entry=entry["id"]).status_code == expected


def test_tools_are_suggested_as_one_types(shop, page_as):
    page = page_as("auditor")
    page.goto("/explain")
    page.get_by_label("Agent or role").select_option("agent:bot")
    page.get_by_label("Tool", exact=True).fill("mail")
    page.locator("#tools option[value='shop.orders.get']").wait_for(state="detached")
    page.get_by_label("Tool", exact=True).fill(page.locator("#tools option").get_attribute("value"))
    page.get_by_role("button", name="Explain").click()
    page.get_by_text("Role support allows shop.*").wait_for()
    assert_accessible(page)
