"""The frame and the kit of macros, in a browser."""

from pathlib import Path

import pytest
from flask import render_template_string
from playwright.sync_api import expect

from tests.support.browser import PHONE, assert_accessible, fits
from tests.support.console import text_of
from tests.support.log import run_sql
from toolbooth.console.browser import protect
from toolbooth.identity import staff

KIT = Path(__file__).with_name("kit.html").read_text("utf-8")


@pytest.fixture
def app(app):
    app.add_url_rule(
        "/kit",
        "kit",
        lambda: protect(app.make_response(render_template_string(KIT))),
        methods=["GET", "POST"],
    )
    return app


@pytest.fixture
def kit(page_as):
    page = page_as("admin")
    page.goto("/kit")
    return page


def test_the_pages_for_strangers_are_accessible(gateway, page):
    for path in ("/sign-in", f"/setup/{staff.setup_token(gateway.store)}", "/nothing"):
        page.goto(path)
        assert_accessible(page)


def test_the_kit_is_accessible_and_fits_a_phone(kit):
    assert_accessible(kit)
    kit.set_viewport_size(PHONE)
    assert fits(kit)


def test_a_phone_without_javascript_has_a_menu(kit, chromium, live_url):
    signed_in = kit.context.storage_state()
    with chromium.new_context(viewport=PHONE, java_script_enabled=False, storage_state=signed_in) as phone:
        page = phone.new_page()
        page.goto(f"{live_url}/profile")
        expect(page.get_by_role("link", name="Settings")).to_be_hidden()
        page.get_by_role("button", name="Menu").click()
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_text("You are signed out")).to_be_visible()


def test_the_first_tab_stop_skips_the_sidebar(kit):
    kit.keyboard.press("Tab")
    kit.keyboard.press("Enter")
    expect(kit.locator("main")).to_be_focused()


def test_a_name_is_a_link_only_if_the_viewer_may_follow_it(kit, page_as):
    expect(kit.locator(".crumbs a")).to_have_text(["Staff"])
    page_as("approver").goto("/kit")
    expect(kit.locator(".crumbs a")).to_have_count(0)


def test_a_fact_with_no_value_is_left_out(kit):
    expect(kit.locator(".facts dt")).to_have_text(["Role", "Added"])


def test_selecting_rows_brings_up_the_bulk_bar(kit):
    expect(kit.locator(".bulk-bar")).to_be_hidden()
    kit.get_by_label("Select get").click()
    kit.get_by_label("Select delete").click(modifiers=["Shift"])
    expect(kit.locator(".bulk-bar")).to_contain_text("3 selected")
    kit.get_by_label("Select all rows").click()
    expect(kit.locator(".bulk-bar")).to_contain_text("5 selected")


def test_a_filter_goes_into_the_url(kit):
    kit.get_by_label("Any method").select_option("Lists")
    kit.wait_for_url("**/kit?q=&method=list")
    expect(kit.get_by_label("Any method")).to_have_value("list")


def test_fragments_follow_a_form_and_a_timer(kit):
    kit.goto("/kit?every=0.5")
    kit.get_by_label("Pattern").fill("<i>shop.*")
    expect(kit.locator("#echo")).to_have_text("Typed: <i>shop.*")
    expect(kit.locator("#clock")).to_have_text("Fetched by timer")


def test_a_code_block_can_be_copied(kit):
    kit.context.grant_permissions(["clipboard-read", "clipboard-write"])
    kit.get_by_role("button", name="Copy").click()
    expect(kit.get_by_role("button", name="Copied")).to_be_visible()
    assert (
        kit.evaluate("navigator.clipboard.readText()") == "curl -H 'Authorization: Bearer …' /api/v1/catalog"
    )


def test_a_slow_form_shows_progress_and_is_sent_once(kit):
    sent = []
    kit.route("**/kit", lambda route: (sent.append(route.request.method), route.fulfill(status=204)))
    with kit.expect_response("**/kit"):
        kit.get_by_role("button", name="Refresh").click()
    kit.get_by_role("button", name="Refreshing…").click()
    assert sent == ["POST"]


def test_what_cannot_be_undone_asks_first(gateway, kit, add_staff):
    add_staff("auditor")
    kit.get_by_role("button", name="Remove").click()  # Playwright says no to a question that nobody handles.
    assert len(staff.all_staff(gateway.store)) == 2
    kit.once("dialog", lambda dialog: dialog.accept())
    kit.get_by_role("button", name="Remove").click()
    expect(kit.get_by_role("status")).to_have_text("Removed auditor.")


def test_every_page_says_what_is_paused(shop, approver):
    assert "aused" not in text_of(approver.get("/profile"))
    shop.apply(
        paused=True,
        sources={"shop": shop.source | {"paused": True}},
        agents={"bot": {"role": "support", "paused": True}},
    )
    page = text_of(approver.get("/profile"))
    for banner in ("Everything is paused", "Paused source: shop", "Paused agent: bot"):
        assert banner in page


def test_every_page_says_when_the_log_cannot_be_written(gateway, shop, approver):
    run_sql(gateway.store, "ALTER TABLE log_entries RENAME TO elsewhere")
    assert shop.bot.call("shop.customers.list").status_code == 503
    assert "The log cannot be written" in text_of(approver.get("/profile"))


def test_the_count_of_approvals_follows_held_writes(shop, approver):
    assert approver.get("/sidebar/waiting").text == ""
    shop.bot.hold("shop.customers.update", id=17, credit=5)
    assert approver.get("/sidebar/waiting").text == "1"
