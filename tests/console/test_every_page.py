"""Every page in a real browser: full, empty and in trouble. A new page is covered without being listed."""

from playwright.sync_api import expect

from tests.support.browser import LAPTOP, PHONE, assert_accessible, fits
from tests.support.pages import TOOL, USER, paths_of
from tests.support.shop import description, operation
from tests.support.upstream import DROP


def check(page):
    assert_accessible(page)
    page.set_viewport_size(PHONE)
    assert fits(page), page.url
    page.set_viewport_size(LAPTOP)


def check_all(page, paths):
    for path in paths:
        assert page.goto(path).status == 200, path
        check(page)


def test_every_page_passes_axe_and_fits_a_phone(app, shop, page_as, add_staff):
    add_staff("auditor")
    shop.apply(users={USER: {"permissions": ["shop.*"]}})
    shop.upstream.answers["GET /api.json"] = description()
    shop.set_source(spec=f"{shop.upstream.url}/api.json")
    shop.bot.call("shop.customers.get", id=17)
    shop.bot.call("shop.nothing")
    held = shop.agent(user=USER, scopes=["billing"]).hold(TOOL, id=17, credit=250)
    entry = shop.log(outcome="held")[0]["id"]
    views = [
        f"/explain?agent=bot&tool={TOOL}",
        f"/explain?entry={entry}",
        "/history/1/tools?entry=sources.shop",
        "/access-review?since=1d",
        "/matrix?resource=shop.customers",
        "/access-review?agent=bot",
    ]
    paths = paths_of(app, confirmation_id=held["id"], entry_id=entry, revision=1)
    check_all(page_as("admin"), [*paths, *views])


def test_so_does_every_page_of_a_new_installation(app, page_as):
    check_all(page_as("admin"), list(paths_of(app)))


def test_so_do_the_pages_that_show_trouble(shop, page_as, staff_api):
    served = shop.upstream.answers["GET /api.json"] = description()
    shop.set_source(spec=f"{shop.upstream.url}/api.json")
    served["paths"]["/stock"] = {"get": operation("listStock")}
    served["paths"]["/orders"]["get"]["summary"] = "List orders and mail them"
    shop.upstream.answers["PATCH /customers/17"] = DROP
    held = shop.bot.hold(TOOL, id=17, credit=250)
    staff_api("approver").approve(held)
    shop.bot.run(held)
    shop.apply(paused=True, agents={"bot": {"role": "support", "paused": True}})
    page = page_as("admin")

    def check_after(button, text):
        page.get_by_role("button", name=button).click()
        expect(page.get_by_text(text).first).to_be_visible()
        check(page)

    check_all(page, ["/approvals", f"/approvals/{held['id']}"])
    expect(page.get_by_text("Settle it")).to_be_visible()
    page.goto("/sources/shop")
    check_after("Refresh now", "Now at the source")
    page.goto("/roles/support")
    page.get_by_label("Rate limit").fill("lots")
    check_after("Review and save", "Nothing was saved")
    expect(page.get_by_label("Rate limit")).to_be_focused()
    page.get_by_label("Rate limit").fill("5/minute")
    shop.set_role(denied_tools=["*.delete"])
    check_after("Review and save", "saved revision")
