import html
import re

import pytest

from tests.support.browser import assert_accessible
from tests.support.console import text_of
from tests.support.log import call_entry, logged, run_sql, write_history
from toolbooth.audit import verify
from toolbooth.audit.entry import Entry

HOSTILE = "<script>alert(1)</script>"


def entry_links(response):
    return re.findall(r'href="(/log/\d+)"', response.text)


def approved_update(shop, staff_api):
    confirmation = shop.bot.hold("shop.customers.update", id=17, credit=250)
    staff_api("approver").approve(confirmation)
    assert shop.bot.run(confirmation).status_code == 200


def test_filters_live_in_the_url_and_survive_paging(gateway, auditor):
    write_history(gateway.store, [call_entry(agent="ab"[n % 2]) for n in range(120)])
    first = auditor.get("/log?agent=a&since=&kind=call")
    second = auditor.get(html.unescape(re.search(r'href="([^"]+)" rel="next"', first.text)[1]))
    assert len(set(entry_links(first) + entry_links(second))) == 60
    assert 'rel="next"' not in second.text


def test_a_bad_filter_is_explained_and_kept(auditor):
    response = auditor.get("/log?since=03/04/2026&agent=bot")
    assert response.status_code == 400
    assert "either way round" in response.text
    assert 'value="03/04/2026"' in response.text and 'value="bot"' in response.text


def test_the_page_of_a_write_tells_its_whole_story_even_after_its_agent_is_gone(shop, staff_api, auditor):
    approved_update(shop, staff_api)
    shop.apply(prune=True, roles={"other": {}})
    approval = shop.log(kind="confirmation")[0]
    response = auditor.get(f"/log/{approval['id']}")
    story = (
        "Held for confirmation.*shop\\.\\*.*revision 1.*Approved by approver.*Sent.*status was 200.*100 → 250"
    )
    assert re.search(story, text_of(response))
    assert "/agents/bot" not in response.text


def test_an_auditor_sees_no_personal_field_in_a_preview(shop, auditor):
    shop.set_source(personal_fields=["birth_date", "name"])
    shop.bot.hold("shop.customers.update", id=17, birth_date="1999-12-31", credit=250)
    shown = text_of(auditor.get(f"/log/{shop.log(outcome='held')[0]['id']}")) + text_of(auditor.get("/"))
    assert "credit changed 100 250" in shown
    assert not re.search("1980-02-03|1999-12-31|Acme", shown)


def test_what_an_agent_sent_stays_text(gateway, auditor):
    names = dict.fromkeys(("tool", "user", "account", "reason", "call_id"), HOSTILE)
    gateway.log.write(
        call_entry(**names, arguments={HOSTILE: "a\u202eb", "items": [1]}, detail={"message": HOSTILE})
    )
    gateway.log.write(call_entry(tool=HOSTILE, outcome="refused", arguments=[HOSTILE] * 9000))
    gateway.log.write(Entry(kind="change", outcome="ok", staff=HOSTILE, detail={"items": HOSTILE}))
    for path in ("/", "/log", *entry_links(auditor.get("/log"))):
        response = auditor.get(path)
        assert response.status_code == 200
        assert HOSTILE not in response.text and "\u202e" not in response.text


@pytest.mark.parametrize(
    "change",
    [
        "at = '2026-03-31 10:00:00'",
        "at = at * 1000",
        "duration_ms = 'slow'",
        "duration_ms = 9e999",
        "tool = x'61'",
        "detail = x'61'",
        "id = 1000000000000000",
    ],
)
def test_whatever_a_script_leaves_in_an_entry_the_log_can_still_be_read(gateway, auditor, change):
    if not gateway.store.database.is_sqlite:
        pytest.skip("PostgreSQL keeps each column to its type")
    write_history(gateway.store, [call_entry(agent=agent, duration_ms=1) for agent in "aba"])
    run_sql(gateway.store, f"UPDATE log_entries SET {change} WHERE agent = 'b'")
    for _ in ("unfolded", "folded"):
        for path in ("/", "/log?since=1h", *entry_links(auditor.get("/log"))):
            assert auditor.get(path).status_code == 200
        assert len(auditor.get("/log/export?format=jsonl&kind=call").text.splitlines()) == 3
        gateway.log.upkeep()
    assert "tampered with" in text_of(auditor.get("/log/verify?checkpoint="))


def test_a_refusal_that_names_no_agent_or_tool_links_to_its_explanation(shop, auditor):
    shop.bot.get("/catalog", headers={"Authorization": "Bearer wrong"})
    link = re.search(r'href="(/explain[^"]+)"', auditor.get("/log").text)[1]
    assert "had no key" in text_of(auditor.get(link))
    assert link in auditor.get(entry_links(auditor.get("/log"))[0]).text


def test_a_missing_entry_is_not_found(auditor):
    assert auditor.get("/log/999").status_code == auditor.get(f"/log/{'9' * 30}").status_code == 404


def test_an_auditor_can_download_what_is_filtered(gateway, auditor):
    write_history(gateway.store, [call_entry(agent="a"), call_entry(agent="b")])
    link = re.search(r'href="(/log/export\?format=csv[^"]+)"', auditor.get("/log?agent=a").text)[1]
    response = auditor.get(html.unescape(link))
    assert (response.mimetype, len(response.text.splitlines())) == ("text/csv", 2)
    assert logged(gateway.store, reason="log_exported")[0].staff == "auditor"


def test_verifying_shows_progress_and_then_names_the_entry(gateway, auditor, monkeypatch):
    monkeypatch.setattr(verify, "BATCH", 10)
    write_history(gateway.store, [call_entry()] * 30)
    kept = {"checkpoint": str(verify.checkpoint(gateway.store))}
    assert re.search(
        "10 entries checked….*intact.*checkpoint matches",
        text_of(auditor.get("/log/verify", query_string=kept)),
    )
    run_sql(gateway.store, "DELETE FROM log_entries WHERE id = 20")
    assert "Entry 20 was removed." in text_of(auditor.get("/log/verify?checkpoint="))
    assert auditor.get("/log/verify?checkpoint=nonsense").status_code == 400


def test_an_empty_installation_says_what_to_do_next(admin):
    assert "Add a source" in text_of(admin.get("/"))


def test_each_figure_on_the_overview_links_to_that_many_entries(shop, staff_api, auditor):
    for _ in range(3):
        shop.bot.call("shop.customers.get", id=17)
    shop.gateway.log.upkeep()
    shop.bot.call("shop.customers.get", id=17)
    shop.bot.call("shop.nothing")
    approved_update(shop, staff_api)
    for chosen in ("24h", "7d", "30d"):
        figures = re.findall(r'<a href="(/log\?[^"]+)">(\d+)</a>', auditor.get(f"/?range={chosen}").text)
        assert [count for _, count in figures] == ["4", "2", "1", "7", "1", "1", "7", "0"]
        for link, count in figures:
            assert len(entry_links(auditor.get(html.unescape(link)))) == int(count)


def test_an_approver_sees_the_overview_with_what_waits_but_not_the_log(shop, approver):
    shop.bot.hold("shop.customers.update", id=17, credit=250)
    response = approver.get("/")
    assert "credit 100 → 250" in text_of(response)
    assert 'href="/log' not in response.text
    assert approver.get("/log").status_code == 403


def test_in_a_browser_the_tail_follows_and_every_page_is_accessible(shop, staff_api, page_as):
    approved_update(shop, staff_api)
    page = page_as("auditor")
    assert_accessible(page)
    page.goto("/log?kind=call")
    page.get_by_role("link", name="Live tail").click()
    shop.bot.call("shop.just_now")
    page.get_by_text("shop.just_now").wait_for()
    assert_accessible(page)
    page.goto(f"/log/{shop.log(outcome='held')[0]['id']}")
    assert_accessible(page)
    page.goto("/log/verify")
    page.get_by_role("button", name="Verify").click()
    page.get_by_text("The log is intact.").wait_for()
    assert_accessible(page)
