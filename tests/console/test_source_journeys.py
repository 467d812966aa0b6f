"""Sources and tools in a real browser."""

import json

from tests.support.browser import PHONE, assert_accessible
from tests.support.shop import description, operation


def press(page, label):
    with page.expect_navigation():
        page.get_by_role("button", name=label, exact=True).click()


def test_an_admin_uploads_a_description_enables_a_write_and_previews_it(gateway, page_as, upstream):
    upstream.answers["GET /customers/17"] = {"name": "Acme Ltd", "credit": 100}
    file = {"name": "shop.json", "mimeType": "application/json", "buffer": json.dumps(description()).encode()}
    page = page_as("admin")
    page.goto("/sources")
    page.get_by_role("link", name="Add a source").click()
    page.get_by_label("Name", exact=True).fill("shop")
    page.get_by_label("Or upload it").set_input_files(file)
    assert not page.get_by_label("Headers: name 2").is_visible()
    page.get_by_label("Headers: name 1").fill("X-Key")
    page.get_by_label("Headers: value 1").fill("typed-secret")
    assert page.get_by_label("Headers: name 2").is_visible()
    press(page, "Find its tools")
    assert_accessible(page)
    page.get_by_label("Base URL").fill(upstream.url)
    press(page, "Find its tools")
    press(page, "Keep editing")
    press(page, "Find its tools")
    press(page, "Save")

    page.goto("/tools?state=disabled")
    page.get_by_label("Select shop.customers.update").check()
    assert_accessible(page)
    press(page, "Enable")
    press(page, "Save")
    assert gateway.snapshot().tools.get("shop.customers.update").enabled

    page.goto("/tools/shop.customers.update/try")
    page.get_by_label("id", exact=True).fill("17")
    page.get_by_label("credit").fill("250")
    press(page, "Preview")
    assert "Acme Ltd: credit 100 → 250" in page.locator("#outcome").inner_text()
    assert [(each.method, each.headers["X-Key"]) for each in upstream.received] == [("GET", "typed-secret")]
    assert_accessible(page)


def test_every_page_passes_axe_and_fits_a_phone(shop, page_as):
    served = description()
    shop.upstream.answers["GET /api.json"] = lambda request: served
    shop.set_source(spec=f"{shop.upstream.url}/api.json")
    served["paths"]["/stock"] = {"get": operation("listStock")}
    served["paths"]["/orders"]["get"]["summary"] = "List all orders"
    page = page_as("admin")
    page.goto("/sources/shop")
    press(page, "Refresh now")
    page.get_by_label("Select shop.stock.list").check()
    assert page.get_by_role("button", name="Accept selected").is_visible()
    page.set_viewport_size(PHONE)
    sources = [f"/sources{rest}" for rest in ("", "/shop", "/shop/changes", "/shop/settings")]
    for path in (*sources, "/tools/shop.orders.update", "/tools/shop.orders.update/settings"):
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], path
        assert_accessible(page)
