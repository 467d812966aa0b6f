import json

from tests.support.console import text_of
from tests.support.reviews import save_review
from tests.support.shop import description, operation


def test_a_revision_shows_who_changed_what_and_how(shop, auditor):
    shop.set_role(
        denied_tools=["*.delete"],
        require=[{"tool": "shop.orders.update", "arguments": {"discount": {"at_most": 3}}}],
    )
    for path in ("/history", "/history/2"):
        text = text_of(auditor.get(path))
        assert "cli:test from a policy file" in text
        assert "denied_tools *.delete require shop.orders.update when discount is at most 3" in text
        assert "Roll back to this" not in text
    assert "Loses 1 tool delete shop.customers.delete" in text
    assert [auditor.get(f"/history/{number}").status_code for number in (0, 1, 3, 10**30)] == [
        404,
        200,
        404,
        404,
    ]


def test_history_is_paged_and_can_be_narrowed_to_one_entry(shop, admin):
    for number in range(16):
        shop.apply(roles={"sür": {"description": f"Take {number}"}})
    assert "16–17 of 17" in text_of(admin.get("/history?page=2"))
    assert "1–15 of 16" in text_of(admin.get("/history?entry=roles.sür"))
    assert "1–1 of 1" in text_of(admin.get("/history?entry=roles.support"))


def test_a_new_secret_is_shown_as_a_change_but_never_itself(shop, admin):
    for token, timeout in (("first-marker", 5), ("second-marker", 6)):
        shop.set_source(headers={"Authorization": token}, timeout=timeout)
    page = admin.get("/history/3")
    assert "stored secrets change" in text_of(page)
    assert "marker" not in page.text + admin.get("/history").text


def test_a_rediscovery_shows_the_tools_that_came_and_went(shop, admin):
    described = description()
    described["paths"]["/mail"] = {"get": operation("listMail")}
    described["paths"]["/orders"]["get"]["summary"] = "Reworded"
    (shop.folder / "shop.json").write_text(json.dumps(described))
    shop.set_source()
    assert "Removed 1 shop.mail.send New 1 shop.mail.list Changed 1 shop.orders.list" in text_of(
        admin.get("/history/2")
    )


def test_a_rollback_is_reviewed_makes_a_revision_and_lifts_no_pause(shop, admin):
    shop.apply(roles={"support": {}}, paused=True)
    review = admin.submit("/history/1/restore")
    assert "Gains 6 writes" in text_of(review)
    save_review(admin, review, comment="Roll back to revision 1")
    snapshot = shop.gateway.snapshot()
    assert (snapshot.revision, snapshot.policy.paused) == (3, True)
    assert snapshot.policy.roles["support"].allowed_tools == ["shop.*"]
