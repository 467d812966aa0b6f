import pytest

from tests.support.browser import assert_accessible
from tests.support.console import text_of


@pytest.fixture(autouse=True)
def second_role(shop):
    shop.apply(roles={"clerk": {"allowed_tools": ["shop.orders.*"], "denied_tools": ["*.update"]}})


def test_cells_count_reads_writes_and_deletes(auditor):
    text = text_of(auditor.get("/matrix"))
    assert "shop.customers 6 tools none 2 reads 3 writes 1 delete" in text
    assert "shop.orders 3 tools 2 reads 2 reads 1 write" in text


def test_filters_narrow_rows_and_columns(auditor):
    def table(query):
        return text_of(auditor.get(f"/matrix?{query}")).partition(" Resource ")[2].partition(" 1–")[0]

    assert table("role=clerk&show=granted") == "clerk shop.orders 2 tools 2 reads"
    assert table("kind=deletes&page=99&roles=x") == "clerk support shop.customers 1 tool none 1 delete"
    assert table("q=MAIL*send&role=support") == "support shop.mail 1 tool 1 write"


def test_a_tool_leads_to_who_can_call_it(auditor):
    assert 'href="/tools/shop.orders.update#callers"' in auditor.get("/matrix?resource=shop.orders").text
    text = text_of(auditor.get("/tools/shop.orders.update"))
    assert "support allowed Role support allows shop.* bot clerk refused Role clerk denies *.update" in text


def test_a_resource_opens_to_tools_and_a_cell_to_its_explanation(page_as):
    page = page_as("auditor")
    page.goto("/roles")
    page.get_by_role("link", name="Access matrix").click()
    assert_accessible(page)
    page.get_by_role("link", name="shop.orders").click()
    page.get_by_role("link", name="denied").click()
    page.locator(".verdict").get_by_text("Role clerk denies *.update").wait_for()
