"""The main journeys with no pointer."""

from playwright.sync_api import expect

from tests.support.shop import READS

IS_SEEN = """element => {
  const { x, y, width, height } = element.getClientRects()[0];
  const { outlineStyle, outlineWidth } = getComputedStyle(element);
  const onTop = document.elementFromPoint(x + width / 2, y + height / 2);
  return outlineStyle !== "none" && parseFloat(outlineWidth) > 0 && element.contains(onTop);
}"""


def tab_to(page, role, name):
    """The focus must get there, have an outline, and not be covered."""
    target = page.get_by_role(role, name=name, exact=True).first
    for _ in range(150):
        if target.evaluate("element => element === document.activeElement"):
            assert target.evaluate(IS_SEEN), name
            return target
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab does not reach {name}.")


def enter(page, role, name):
    tab_to(page, role, name)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def type_in(page, name, text, role="textbox"):
    tab_to(page, role, name)
    page.keyboard.type(text)


def test_an_admin_makes_a_role_an_agent_and_a_key(shop, page_as):
    page = page_as("admin")
    enter(page, "link", "Roles")
    enter(page, "link", "New role")
    type_in(page, "Name", "orders")
    type_in(page, "Allow", "shop.orders.*")
    enter(page, "button", "Review and save")
    enter(page, "button", "Save")
    enter(page, "link", "Agents")
    type_in(page, "Name", "clerk")
    type_in(page, "Role", "orders", "combobox")
    enter(page, "button", "Add agent")
    enter(page, "button", "Make key")
    tab_to(page, "button", "Copy")
    assert shop.agent("clerk").catalog() == ["shop.orders.get", "shop.orders.list", "shop.orders.update"]


def test_an_admin_steps_through_a_filter_and_disables_a_tool(shop, page_as):
    page = page_as("admin")
    enter(page, "link", "Tools")
    methods = tab_to(page, "combobox", "Any method")
    with page.expect_request(lambda request: request.is_navigation_request()) as first_sent:
        type_in(page, "Any method", "l", "combobox")
        methods.press("ArrowDown")
        enter(page, "button", "Filter")
    assert "method=get" in first_sent.value.url
    tab_to(page, "checkbox", f"Select {READS[0]}").press("Space")
    enter(page, "button", "Disable")
    enter(page, "button", "Save")
    assert READS[0] not in shop.bot.catalog()


def test_an_approver_approves_one_write_and_rejects_another(shop, page_as):
    held = [shop.bot.hold("shop.customers.update", id=17, credit=credit) for credit in (250, 300)]
    page = page_as("approver")
    page.goto(f"/approvals/{held[0]['id']}")
    enter(page, "button", "Approve")
    reject = tab_to(page, "button", "Reject")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Reason")).to_be_focused()
    page.keyboard.press("Escape")
    expect(reject).to_be_focused()
    page.keyboard.press("Enter")
    type_in(page, "Reason", "Ask finance first")
    enter(page, "button", "Reject the write")
    states = [shop.bot.get(f"/confirmations/{each['id']}").json["state"] for each in held]
    assert states == ["approved", "rejected"]


def test_an_auditor_follows_a_refusal_to_its_revision_and_verifies_the_log(shop, page_as):
    shop.set_role(denied_tools=["*.delete"])
    shop.bot.call("shop.customers.delete", id=17)
    page = page_as("auditor")
    enter(page, "link", "Log")
    type_in(page, "Agent", "bot")
    enter(page, "button", "Filter")
    enter(page, "link", "denied by role")
    enter(page, "link", "Revision 2")
    expect(page.locator("#impact")).to_contain_text("Loses 1 tool")
    enter(page, "link", "Log")
    enter(page, "link", "Verify")
    enter(page, "button", "Verify")
    expect(page.get_by_text("The log is intact.")).to_be_visible()
