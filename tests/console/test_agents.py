import html
import json
import re
import shlex
import subprocess
import sys

import pytest

from tests.support.browser import assert_accessible
from tests.support.console import text_of
from tests.support.programs import need
from tests.support.shop import READS, ApiClient, refusal
from toolbooth.audit.activity import last_calls
from toolbooth.audit.summaries import fold
from toolbooth.gateway.admission import stand_in
from toolbooth.identity.keys import keys_where, revoke_key

KEY = {"acts_for": "nobody", "expires": "90 days"}


def blocks(page):
    return [html.unescape(text) for text in re.findall(r"<pre[^>]*><code>(.*?)</code>", page.text, re.S)]


def save_reviewed(client, page):
    return client.submit("/changes", {"draft": re.search(r'name="draft" value="([^"]+)"', page.text)[1]})


def test_an_agent_is_added_and_never_replaced(shop, admin, gateway):
    assert admin.submit("/agents", {"name": " new ", "role": "support"}).location == "/agents/new"
    assert admin.get("/agents/new").status_code == 200
    for name, role, words in (
        ("bot", "support", "of that name already"),
        ("a b", "support", "will not do"),
        ("other", "gone", "no such role"),
    ):
        page = admin.submit("/agents", {"name": name, "role": role, "description": "Typed"})
        assert (page.status_code, words in text_of(page), "Typed" in page.text) == (400, True, True)
    assert sorted(gateway.snapshot().policy.agents) == ["bot", "new"]


def test_a_new_role_is_reviewed_first_and_a_conflict_keeps_what_was_typed(shop, admin, gateway):
    shop.apply(roles={"reader": {"allowed_tools": ["shop.orders.get"]}})
    form = {"role": "reader", "description": "Mine", "base": gateway.snapshot().revision}
    review = admin.submit("/agents/bot", form)
    assert "shop.customers.list" in text_of(review)
    assert "shop.customers.list" in shop.bot.catalog()
    save_reviewed(admin, review)
    assert shop.bot.catalog() == ["shop.orders.get"]
    late = admin.submit("/agents/bot", form | {"description": "Late"})
    assert (late.status_code, "Someone else changed this" in text_of(late)) == (409, True)
    save_reviewed(admin, late)
    assert gateway.snapshot().policy.agents["bot"].plain() == {"role": "reader", "description": "Late"}


def test_a_removal_that_the_policy_forbids_leads_back_with_the_cause(shop, admin):
    shop.apply(expect=[{"agent": "bot", "may": ["shop.orders.get"]}])
    page = admin.submit("/agents/bot/remove", follow_redirects=True)
    assert (page.request.path, "expect" in text_of(page)) == ("/agents/bot", True)


def test_pausing_takes_one_step(shop, admin):
    admin.submit("/agents/bot/pause")
    assert refusal(shop.bot.call("shop.orders.list")) == (403, "paused")
    admin.submit("/agents/bot/resume")
    assert shop.bot.call("shop.orders.list").status_code == 200


def test_removing_an_agent_revokes_its_keys(shop, admin):
    assert "revoked for good" in text_of(admin.get("/agents/bot"))
    save_reviewed(admin, admin.submit("/agents/bot/remove"))
    shop.apply(agents={"bot": {"role": "support"}}, force=True)
    assert shop.bot.get("/catalog").status_code == 401


def test_a_key_is_shown_once_and_works_until_revoked(shop, admin, app):
    page = admin.submit("/agents/bot/keys", KEY)
    secret = blocks(page)[0]
    assert set(READS) <= set(ApiClient(app, secret).catalog())
    assert page.headers["Cache-Control"] == "no-store"
    with admin.session_transaction() as cookie:
        assert secret not in f"{page.headers}{dict(cookie)}" + admin.get("/agents/bot").text
    assert admin.submit("/agents/bot/keys/tb_nothing/revoke").status_code == 404
    assert "revoked" in text_of(admin.submit(f"/agents/bot/keys/{secret[:12]}/revoke", follow_redirects=True))
    assert ApiClient(app, secret).get("/catalog").status_code == 401


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"expires": "soon"}, "not a duration"),
        ({"user": "u-1"}, "Choose “One user”"),
        ({"acts_for": "user"}, "Choose “One user”"),
        ({"acts_for": "user", "user": "nobody"}, "There is no user nobody"),
        ({"scopes": "é"}, "will not do as a scope"),
    ],
)
def test_a_bad_key_form_makes_nothing(shop, admin, gateway, given, words):
    page = admin.submit("/agents/bot/keys", KEY | given)
    assert (page.status_code, words in text_of(page), len(keys_where(gateway.store))) == (400, True, 1)


def test_snippets_carry_every_header_that_the_key_needs(shop, admin, gateway):
    given = {"acts_for": "anyone", "accounts": "it's $one, two", "scopes": "a, b  c"}
    secret, curl, claude, cursor, code, _ = blocks(admin.submit("/agents/bot/keys", KEY | given))
    assert keys_where(gateway.store)[0].scopes == ["a", "b", "c"]
    headers = {"Authorization": f"Bearer {secret}", "X-On-Behalf-Of": "USER", "X-Account-ID": "it's $one"}
    server = {"url": "http://localhost/mcp", "headers": headers}
    assert json.loads(cursor) == {"mcpServers": {"toolbooth": server}}
    assert json.loads(code) == {"servers": {"toolbooth": {"type": "http", **server}}}
    for command in (curl, claude):
        assert {f"{name}: {value}" for name, value in headers.items()} <= set(shlex.split(command))


def test_an_auditor_sees_keys_and_no_way_to_change_them(shop, auditor):
    page = auditor.get("/agents/bot")
    assert shop.bot.token[:12] in page.text
    assert (
        re.findall(r'<form method="post"[^>]*', page.text + auditor.get("/agents").text)
        == ['<form method="post" action="/sign-out"'] * 2
    )


def test_last_calls_are_found_however_long_ago(shop, gateway, monkeypatch):
    shop.apply(agents={name: {"role": "support"} for name in ("busy", "idle")})
    busy = shop.agent("busy")
    for client in (shop.bot, shop.bot, busy, busy):
        client.call("shop.orders.list")
    expected = {entry["agent"]: entry["at"][:-1] for entry in shop.log(kind="call")}
    monkeypatch.setattr("toolbooth.audit.activity._NEWEST", 2)
    for _ in ("unfolded", "folded"):
        found = last_calls(gateway.store, ["bot", "busy", "idle"])
        assert {name: f"{at:%Y-%m-%dT%H:%M:%S.%f}" for name, at in found.items()} == expected
        fold(gateway.store)


def test_from_a_new_agent_to_snippets_that_run(shop, page_as):
    page = page_as("admin")
    page.goto("/agents")
    page.get_by_label("Name").fill("helpdesk")
    page.get_by_label("Role", exact=True).select_option("support")
    page.get_by_role("button", name="Add agent").click()
    assert_accessible(page)
    page.get_by_role("button", name="Make key").click()
    page.get_by_text("Copy it now").wait_for()
    _, curl, *_, python = page.locator("pre").all_text_contents()
    for command in (
        [need("curl"), *shlex.split(curl.replace("\\\n", ""))[1:]],
        [sys.executable, "-c", python],
    ):
        assert (
            "shop_orders_list" in subprocess.run(command, capture_output=True, text=True, check=True).stdout
        )


def test_keys_are_paged_with_the_working_ones_first_and_found_by_their_user(shop, admin, gateway):
    shop.apply(users={f"u-{n}": {} for n in range(55)})
    prefixes = [shop.agent(user=f"u-{n}").token[:12] for n in range(55)]
    revoke_key(gateway.store, gateway.log, prefixes[-1], "test")

    def shown(path):
        return [prefix for prefix in prefixes if prefix in admin.get(path).text]

    assert shown("/agents/bot") == prefixes[4:54]
    assert shown("/agents/bot?page=2") == [*prefixes[:4], prefixes[-1]]
    assert shown("/tools/shop.orders.get/try") == prefixes[44:54]
    removal = text_of(admin.submit("/agents/bot/remove"))
    assert "55 keys would be revoked" in removal and sum(prefix in removal for prefix in prefixes) == 50
    assert stand_in(gateway, gateway.snapshot(), "bot", None, "u-0", None).key == prefixes[0]
    assert stand_in(gateway, gateway.snapshot(), "bot", None, None, None).key == prefixes[53]
