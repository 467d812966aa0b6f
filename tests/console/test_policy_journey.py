from playwright.sync_api import expect

from tests.support.browser import assert_accessible
from tests.support.shop import refusal


def test_narrow_a_role_follow_a_refusal_and_roll_back(shop, page_as, monkeypatch):
    # So that the replay follows the page.
    monkeypatch.setattr("toolbooth.console.changes.review._QUICK_REPLAY", 0)
    for tool in ["shop.customers.list"] * 3 + ["shop.orders.list"] * 2:
        shop.bot.call(tool)
    page = page_as("admin")
    page.get_by_role("link", name="Roles").click()
    page.get_by_role("link", name="support", exact=True).click()
    page.get_by_label("Allow", exact=True).fill("shop.orders.*")
    expect(page.locator("#shift")).to_contain_text("Loses 7 tools")
    page.get_by_role("checkbox", name="update").uncheck()
    expect(page.locator("#withheld")).to_contain_text("leaves out update")
    assert_accessible(page)

    page.get_by_role("button", name="Review and save").click()
    expect(page.locator("#impact")).to_contain_text("Loses 8 tools")
    expect(page.locator("#impact")).to_contain_text("shop.customers.list")
    expect(page.locator("#replay")).to_contain_text("made 5 calls in the last 30 days")
    expect(page.locator("#replay")).to_contain_text("3 calls by bot would now be refused")
    expect(page.locator("#figures")).to_contain_text("Past calls now refused 3")
    assert_accessible(page)
    assert len(shop.bot.catalog()) == 10
    page.get_by_label("Comment").fill("Orders only")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved as revision 2")).to_be_visible()

    assert refusal(shop.bot.call("shop.customers.list")) == (404, "unknown_tool")
    page.goto("/log?outcome=refused")
    page.locator("main a[href*='/explain']").first.click()
    expect(page.locator("main")).to_contain_text("No pattern of role support matches it.")

    page.get_by_role("navigation", name="Console").get_by_role("link", name="History").click()
    expect(page.locator("main")).to_contain_text("Orders only")
    assert_accessible(page)
    page.get_by_role("button", name="Roll back to this").click()
    expect(page.locator("#replay")).to_contain_text("4 calls by bot would now be allowed")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved as revision 3")).to_be_visible()
    assert len(shop.bot.catalog()) == 10


def test_write_a_rule_from_the_arguments_on_offer(shop, page_as):
    page = page_as("admin")
    page.goto("/roles/support")
    page.get_by_role("button", name="Add a rule").click()
    page.get_by_label("Tool or pattern").fill("shop.orders.update")
    expect(page.locator("#require-0-arguments option[value=discount]")).to_be_attached()
    page.get_by_label("Argument", exact=True).fill("discount")
    page.get_by_label("Value").fill("30")
    assert_accessible(page)
    page.get_by_label("Value").press("Enter")
    expect(page.locator("#changes")).to_contain_text("discount is at most 30")
    page.get_by_role("button", name="Keep editing").click()
    expect(page.get_by_label("Value")).to_have_value("30")
    for path in ("/roles", "/roles/support/usage", "/restrictions", "/history/1"):
        page.goto(path)
        assert_accessible(page)
