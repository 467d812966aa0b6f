import pytest

from tests.support.browser import PHONE, assert_accessible
from tests.support.console import text_of
from tests.support.shop import refusal
from tests.support.upstream import DROP
from toolbooth.identity.keys import revoke_key

UPDATE = "shop.customers.update"


def at(held, action=""):
    return f"/approvals/{held['id']}{action and '/'}{action}"


def test_the_page_says_who_asks_what_changes_and_what_else_the_agent_did(shop, approver):
    shop.apply(users={"u-1": {"permissions": ["shop.*"]}})
    shop.bot.call("shop.orders.list")
    held = shop.agent(user="u-1").hold(UPDATE, id=17, credit=250, name="Acme Ltd")
    assert "Update customer 17, Acme Ltd: credit 100 → 250" in text_of(approver.get("/approvals"))
    page = approver.get(at(held))
    for words in ("acting for u-1", "credit changed 100 250", "name same", "shop.orders.list ok", "PATCH"):
        assert words in text_of(page)
    assert 'href="/log' not in page.text


def test_a_put_shows_what_it_leaves_out_and_a_delete_what_is_lost(shop, approver):
    put = shop.bot.hold("shop.customers.replace", id=17, name="New")
    assert "credit left out 100 Not sent" in text_of(approver.get(at(put)))
    assert "credit lost 100 Deleted" in text_of(
        approver.get(at(shop.bot.hold("shop.customers.delete", id=17)))
    )


def test_values_keep_their_type_and_stay_plain_whole_text(shop, approver):
    shop.customer.update(credit="17", name=None, birth_date={"parts": [1980, "02"]})
    page = approver.get(at(shop.bot.hold(UPDATE, id=17, credit=17, name="", birth_date="x"))).text
    for cell in ('">17</q>', '">17</code>', '"></q>', '">null</code>', '">1980</code></li>', '">02</q></li>'):
        assert cell in page
    body = "<img src=x> **bold** \u202eevil " + "long " * 4000 + "END"
    page = approver.get(at(shop.bot.hold("shop.mail.send", to="a@b.c", body=body, api_key="MARKER"))).text
    assert "&lt;img src=x&gt; **bold**" in page
    assert "U+202E" in page
    assert "long END" in page
    assert not any(raw in page for raw in ("<img src=x>", "\u202e", "MARKER"))


def test_it_says_when_no_record_could_be_read(shop, approver, upstream):
    upstream.answers["GET /customers/17"] = (500, {})
    assert "could not be read" in text_of(approver.get(at(shop.bot.hold(UPDATE, id=17, credit=1))))


def test_deciding_leads_to_the_next_and_the_outcome_shows_afterwards(shop, approver, upstream):
    first, second = (shop.bot.hold(UPDATE, id=17, credit=credit) for credit in (1, 2))
    assert approver.submit(at(first, "approve")).location == at(second)
    assert approver.submit(at(second, "reject"), {"reason": "Too low"}).location == "/approvals"
    assert "Too low" in shop.bot.run(second).json["error"]["message"]
    assert shop.bot.run(first).status_code == 200
    assert len(upstream.writes) == 1
    assert "It ran, once." in text_of(approver.get(at(first)))
    assert "Rejected by approver. Nothing ran. Too low" in text_of(approver.get(at(second)))


def test_two_approvers_and_withdrawing(shop, approver, admin):
    shop.set_role(confirmation="two_approvers")
    held = shop.bot.hold(UPDATE, id=17, credit=1)
    assert approver.submit(at(held, "approve")).location == "/approvals"
    page = approver.get(at(held))
    assert "You have approved this already" in text_of(page)
    assert at(held, "approve") not in page.text
    assert approver.submit(at(held, "approve")).status_code == 409
    admin.submit(at(held, "approve"))
    assert "Withdraw approval" in text_of(admin.get(at(held)))
    admin.submit(at(held, "reject"))
    assert refusal(shop.bot.run(held)) == (409, "confirmation_rejected")


def test_nobody_is_offered_their_own_write_and_an_auditor_only_reads(shop, approver, auditor):
    shop.apply(users={"Approver": {"permissions": ["*"]}})
    held = shop.agent(user="Approver").hold(UPDATE, id=17, credit=1)
    assert "Nobody approves a write that they started" in text_of(approver.get(at(held)))
    assert approver.submit(at(held, "approve")).status_code == 403
    page = auditor.get(at(held))
    assert "credit changed 100 1" in text_of(page)
    assert f'action="{at(held)}' not in page.text


@pytest.mark.parametrize(
    "answer",
    [(400, {"message": "1999-12-31 is wrong"}), {"note": "Born 1999-12-31"}],
    ids=["error", "answer"],
)
def test_an_auditor_sees_no_personal_field_on_any_of_the_pages(shop, approver, auditor, answer):
    shop.set_source(personal_fields=["birth_date", "name"])
    shop.upstream.answers["PATCH /customers/17"] = answer
    held = shop.bot.hold(UPDATE, id=17, birth_date="1999-12-31", credit=250)
    shown = auditor.get("/approvals").text
    approver.submit(at(held, "approve"))
    shop.bot.run(held)
    shown += auditor.get("/approvals/history").text + auditor.get(at(held)).text
    assert "credit changed 100 250" in text_of(auditor.get(at(held)))
    for personal in ("1980-02-03", "1999-12-31", "Acme"):
        assert personal not in shown
        assert personal in approver.get(at(held)).text


@pytest.mark.parametrize("status", [200, 400])
def test_a_secret_that_the_upstream_repeats_is_not_shown(shop, approver, status):
    shop.upstream.answers["POST /mail"] = (status, {"message": "Used marker-0123"})
    held = shop.bot.hold("shop.mail.send", to="a@b.c", api_key="marker-0123")
    approver.submit(at(held, "approve"))
    shop.bot.run(held)
    assert "Used [masked]" in approver.get(at(held)).text


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda shop: shop.apply(paused=True), "Everything is paused"),
        (lambda shop: shop.set_role(denied_tools=[UPDATE]), f"denies {UPDATE}"),
        (
            lambda shop: shop.set_role(require=[{"tool": UPDATE, "arguments": {"credit": {"at_most": 0}}}]),
            "at most 0",
        ),
        (lambda shop: shop.set_source(base_url=f"{shop.upstream.url}/v2"), "its upstream has changed"),
        (
            lambda shop: revoke_key(shop.gateway.store, shop.gateway.log, shop.bot.token, "test"),
            "no longer works",
        ),
    ],
)
def test_it_warns_when_the_write_could_no_longer_run(shop, approver, change, words):
    held = shop.bot.hold(UPDATE, id=17, credit=1)
    assert "would not run" not in text_of(approver.get(at(held)))
    change(shop)
    assert words in text_of(approver.get(at(held))).partition("it would not run.")[2][:120]


def test_an_unknown_outcome_is_set_apart_until_it_is_settled(shop, approver, upstream):
    held = shop.bot.hold(UPDATE, id=17, credit=1)
    approver.submit(at(held, "approve"))
    upstream.answers["PATCH /customers/17"] = DROP
    shop.bot.run(held)
    assert "Outcome unknown" in text_of(approver.get("/approvals"))
    refused = approver.submit(at(held, "settle"), {"reason": "Looked it up"})
    assert (refused.status_code, "Looked it up" in refused.text) == (400, True)
    approver.submit(at(held, "settle"), {"reason": "Looked it up", "happened": "no"})
    assert "Outcome unknown" not in text_of(approver.get("/approvals"))
    assert "approver found that it did not take effect. Looked it up" in text_of(approver.get(at(held)))


def test_history_is_filtered_and_paged(shop, approver, monkeypatch):
    monkeypatch.setattr("toolbooth.console.approvals.pages.PAGE_SIZE", 2)
    held = [shop.bot.hold(UPDATE, id=17, credit=credit) for credit in range(4)]
    for each, action in zip(held, ("approve", "reject", "reject"), strict=False):
        approver.submit(at(each, action))

    def found(query):
        page = approver.get(f"/approvals/history?{query}").text
        return [number for number, each in enumerate(held) if f'"{at(each)}"' in page]

    assert (found(""), found(f"cursor={held[1]['id']}")) == ([1, 2], [0])
    assert found("state=approved&tool=SHOP.cust*&agent=bot&since=1h") == [0]
    assert found("agent=other") == found("until=2020-01-01") == found("user=%00") == []
    assert approver.get("/approvals/history?since=03/04/2026").status_code == 400


def test_on_a_phone_writes_arrive_by_themselves_and_are_decided(shop, page_as):
    page = page_as("approver")
    page.set_viewport_size(PHONE)
    page.goto("/approvals")
    first, second = (shop.bot.hold(UPDATE, id=17, credit=credit) for credit in (250, 300))
    page.get_by_role("link", name="credit 100 → 250").click()
    assert_accessible(page)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    page.get_by_role("button", name="Approve").click()
    page.wait_for_url(f"**{at(second)}")
    page.get_by_role("button", name="Reject", exact=True).click()
    page.get_by_label("Reason").fill("Ask finance first")
    page.get_by_role("button", name="Reject the write").click()
    page.get_by_text("Nothing is waiting for approval").wait_for()
    assert shop.bot.run(first).status_code == 200
    assert "Ask finance first" in shop.bot.run(second).json["error"]["message"]
