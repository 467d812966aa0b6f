import json

import pytest
from sqlalchemy import event

from tests.support.console import text_of
from tests.support.log import call_entry, run_sql
from tests.support.shop import refusal
from toolbooth.audit.verify import verify


def test_pages_run_newest_first_and_can_be_followed_oldest_first(gateway, staff_api):
    auditor = staff_api("auditor")
    for n in range(5):
        gateway.log.write(call_entry(arguments={"n": n}))

    def page(query):
        answer = auditor.get(f"/log?tool=SHOP.*&limit=3&{query}").json
        return [entry["arguments"]["n"] for entry in answer["entries"]], answer["next_cursor"]

    first, cursor = page("")
    assert (first, page(f"cursor={cursor}")) == ([4, 3, 2], ([1, 0], None))
    first, cursor = page("after=0")
    second, cursor = page(f"after={cursor}")
    assert (first, second, page(f"after={cursor}")) == ([0, 1, 2], [3, 4], ([], cursor))


def test_a_read_makes_one_entry_with_the_digest_of_its_result_and_not_the_result(shop, staff_api):
    call_id = shop.bot.call("shop.customers.get", id=17).json["call_id"]
    response = staff_api("auditor").get("/log?kind=call")
    (entry,) = response.json["entries"]
    assert (entry["call_id"], entry["outcome"], entry["arguments"]) == (call_id, "ok", {"id": 17})
    assert len(entry["detail"]["result_sha256"]) == 64
    assert "Acme" not in response.text


@pytest.mark.parametrize("path", ["/log", "/log/export"])
def test_the_log_is_closed_to_agents_and_approvers(shop, staff_api, path):
    assert refusal(shop.bot.get(path)) == refusal(staff_api("approver").get(path)) == (403, "forbidden")


@pytest.mark.parametrize(
    "query",
    ["?agnet=a", "?agent=a&agent=b", "?kind=x", "?cursor=-1", f"?after={'9' * 30}", "/export?format=xml"],
)
def test_a_bad_query_is_refused(staff_api, query):
    assert refusal(staff_api("auditor").get(f"/log{query}")) == (400, "bad_request")


def test_odd_names_match_nothing(staff_api):
    assert staff_api("auditor").get(f"/log?agent=%00&tool={'*a' * 30_000}").json["entries"] == []


def test_an_export_is_logged_under_the_name_of_who_asked(gateway, staff_api):
    auditor = staff_api("auditor")
    gateway.log.write(call_entry())
    assert json.loads(auditor.get("/log/export?kind=call").text)["tool"] == "shop.get"
    assert auditor.get("/log?reason=log_exported").json["entries"][0]["staff"] == "auditor"


def test_with_the_log_unwritable_no_result_is_released_and_no_write_is_sent(shop, admin):
    shop.set_role(auto_approve=[{"tool": "shop.customers.update"}])
    store = shop.gateway.store
    run_sql(store, "ALTER TABLE log_head RENAME TO elsewhere")
    assert refusal(shop.bot.call("shop.customers.get", id=17)) == (503, "unavailable")
    shop.upstream.received.clear()
    assert refusal(shop.bot.call("shop.customers.get", id=17)) == (503, "unavailable")
    assert refusal(shop.bot.call("shop.customers.update", id=17, credit=5)) == (503, "unavailable")
    assert shop.upstream.received == []
    assert "The log cannot be written" in text_of(admin.get("/"))
    run_sql(store, "ALTER TABLE elsewhere RENAME TO log_head")
    assert shop.bot.call("shop.customers.get", id=17).status_code == 200
    assert "The log cannot be written" not in text_of(admin.get("/"))


def test_a_full_disk_stops_calls_until_there_is_room_again(shop, admin):
    store, most_pages = shop.gateway.store, 1  # SQLite takes this to mean no more than it has.
    if not store.database.is_sqlite:
        pytest.skip("only SQLite can be told that its disk is full")
    event.listen(
        store.database.engine, "checkout", lambda raw, *_: raw.execute(f"PRAGMA max_page_count={most_pages}")
    )
    statuses = [shop.bot.call("shop.customers.list", q="x" * 8000).status_code for _ in range(10)]
    assert statuses[-1] == 503
    assert len(shop.upstream.received) <= statuses.count(200) + 1
    assert "disk is full" in text_of(admin.get("/log"))
    most_pages = 1_000_000
    assert shop.bot.call("shop.customers.list").status_code == 200
    assert len(shop.log(kind="call", outcome="ok")) == statuses.count(200) + 1
    assert verify(store).problems == []
