from tests.support.console import text_of
from tests.support.reviews import save_review, send_form
from tests.support.shop import READS, refusal

PAGE = "/restrictions"


def change(client, part, changes, page=None):
    return send_form(client, page or client.get(PAGE), f"{PAGE}/{part}", changes)


def test_restrictions_intersect_and_say_what_each_removes(shop, admin):
    save_review(
        admin, change(admin, "methods", {"methods": ["get", "list"], "sources.shop": ["get", "delete"]})
    )
    assert shop.bot.catalog() == [name for name in READS if name.endswith("get")]
    assert "Everything 6 tools (6 enabled) shop 7 tools (7 enabled)" in text_of(admin.get(PAGE))


def test_an_old_page_lifts_no_newer_restriction_and_restricts_no_newer_source(shop, admin):
    page = admin.get(PAGE)
    shop.apply(methods=["get"], sources={"two": shop.source})
    conflict = change(admin, "methods", {"sources.shop": []}, page)
    assert conflict.status_code == 409
    save_review(admin, conflict)
    policy = shop.gateway.snapshot().policy
    assert (policy.methods, policy.sources["shop"].methods, policy.sources["two"].methods) == (
        ["get"],
        [],
        None,
    )


def test_everything_pauses_and_resumes_in_one_step(shop, admin):
    admin.submit(f"{PAGE}/pause")
    assert refusal(shop.bot.call("shop.orders.list")) == (403, "paused")
    assert "No agent can call a tool" in text_of(admin.get("/roles"))
    admin.submit(f"{PAGE}/resume")
    assert len(shop.bot.catalog()) == 10


def test_categories_are_added_renamed_and_removed(shop, admin):
    shop.apply(categories={"a": ["x, y"], "b": ["one"], "c": ["two"]})
    rows = {"categories-1-category": "", "categories-2-category": "d", "categories-3-keywords": "bill, pay "}
    assert "Name the category of bill" in text_of(change(admin, "categories", rows))
    assert "two rows for d" in text_of(change(admin, "categories", rows | {"categories-3-category": "d"}))
    assert "will not do" in text_of(change(admin, "categories", rows | {"categories-3-category": "e f"}))
    save_review(admin, change(admin, "categories", rows | {"categories-3-category": "e"}))
    assert shop.gateway.snapshot().policy.categories == {"a": ["x, y"], "d": ["two"], "e": ["bill", "pay"]}


def test_an_expectation_must_hold_and_then_blocks_changes(shop, admin):
    failed = change(admin, "expect", {"expect-1-agent": "bot", "expect-1-may_not": "*.delete"})
    assert (failed.status_code, 'value="*.delete"' in failed.text) == (400, True)
    assert "bot could call shop.customers.delete" in text_of(failed)
    save_review(
        admin, change(admin, "expect", {"expect-0-agent": " bot", "expect-0-may": "shop.orders.list"})
    )
    assert "bot could not call shop.orders.list" in text_of(change(admin, "methods", {"methods": ["get"]}))
    save_review(admin, change(admin, "expect", {"expect-0-may": ""}))
    assert shop.gateway.snapshot().policy.expect == []


def test_an_auditor_exports_a_file_that_changes_nothing(shop, auditor):
    text = text_of(auditor.get(PAGE))
    assert "Review and save" not in text
    assert "Pause everything" not in text
    assert shop.apply(auditor.get(f"{PAGE}/export").data).changed == []
