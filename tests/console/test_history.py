import html
import json
import re
from itertools import count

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
    assert re.findall(r"Revision \d+", text_of(admin.get("/history?entry=roles.support"))) == ["Revision 1"]


def pages_from(client, path, parameter):
    """The text of each page that a list's Next button leads to."""
    for number in count(2):
        page = client.get(path)
        yield text_of(page)
        following = re.search(rf'href="([^"#]*\b{parameter}={number})[^"]*" rel="next"', page.text)
        if not following:
            return
        path = html.unescape(following[1])


def test_a_large_revision_is_paged_and_hides_nothing(shop, auditor):
    paths = {f"/part{n}": {"get": operation(f"listPart{n}")} for n in range(130)}
    (shop.folder / "many.json").write_text(json.dumps(description() | {"paths": paths}))
    roles = {f"r{n}": {"allowed_tools": ["many.*"], "description": f"Number {n}."} for n in range(70)}
    shop.apply(sources={"many": shop.source | {"spec": "many.json"}}, roles=roles)
    first = auditor.get("/history/2")
    assert text_of(first).count("Number ") == 30
    changes = " ".join(pages_from(auditor, "/history/2", "page"))
    assert all(role["description"] in changes for role in roles.values())
    assert "51–70 of 70 roles" in list(pages_from(auditor, "/history/2", "roles"))[-1]
    assert re.findall(r"Number \d+", text_of(auditor.get("/history/2?q=roles.r69"))) == ["Number 69"]
    for entry, word in (("roles.r0", "Gained"), ("roles.r14", "Gained"), ("sources.many", "New")):
        path = f"/history/2/tools?entry={entry}"
        assert path in first.text
        assert len(set(re.findall(rf"{word} many\.\S+", " ".join(pages_from(auditor, path, "page"))))) == 130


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
    in_full = text_of(admin.get("/history/2/tools?entry=sources.shop"))
    assert "Removed shop.mail.send action enabled POST /mail New shop.mail.list" in in_full


def test_a_rollback_is_reviewed_makes_a_revision_and_lifts_no_pause(shop, admin):
    shop.apply(roles={"support": {}}, paused=True)
    review = admin.submit("/history/1/restore")
    assert "Gains 6 writes" in text_of(review)
    save_review(admin, review, comment="Roll back to revision 1")
    snapshot = shop.gateway.snapshot()
    assert (snapshot.revision, snapshot.policy.paused) == (3, True)
    assert snapshot.policy.roles["support"].allowed_tools == ["shop.*"]
