import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import event

from tests.support.log import call_entry, logged, run_sql
from toolbooth import jsontext
from toolbooth.audit import floods
from toolbooth.audit.entry import Outcome
from toolbooth.audit.log import Log
from toolbooth.audit.rows import body
from toolbooth.audit.verify import verify
from toolbooth.errors import ToolboothError
from toolbooth.store.store import Store

BREAK = "ALTER TABLE log_entries RENAME TO elsewhere"
MEND = "ALTER TABLE elsewhere RENAME TO log_entries"


def commits_of(store):
    commits = []
    event.listen(store.database.engine, "commit", commits.append)
    return commits


def test_an_entry_comes_back_as_it_was_written(store, log):
    arguments = {"id": 12345678901234567890123, "price": Decimal("19.990000000000000001")}
    log.write(call_entry(user="u-1", arguments=arguments, duration_ms=3, revision=7, detail={"via": "mcp"}))
    (entry,) = logged(store)
    assert (entry.id, entry.user, entry.duration_ms, entry.revision) == (1, "u-1", 3.0, 7)
    assert (entry.arguments, entry.detail) == (arguments, {"via": "mcp"})


def test_threads_of_two_workers_share_commits_and_one_chain(store, log):
    commits = commits_of(store)
    with closing(Store(store.settings)) as other, ThreadPoolExecutor(32) as pool:
        logs = [log, Log(other)]
        list(pool.map(lambda n: logs[n % 2].write(call_entry(call_id=str(n))), range(600)))
    entries = logged(store)
    assert sorted(int(entry.call_id) for entry in entries) == list(range(600))
    assert [entry.at for entry in entries] == sorted(entry.at for entry in entries)
    assert len(commits) < 300
    assert verify(store).problems == []


def test_an_appended_entry_shares_the_fate_of_its_transaction(store, log):
    with pytest.raises(ZeroDivisionError), store.write() as session:
        log.append(session, call_entry(tool="lost"))
        raise ZeroDivisionError
    with store.write() as session:
        log.append(session, call_entry(tool="a"), call_entry(tool="b"))
    assert [(entry.id, entry.tool) for entry in logged(store)] == [(1, "a"), (2, "b")]
    assert verify(store).problems == []


def test_nothing_that_an_entry_holds_can_fail_the_write(store, log):
    circular = []
    circular.append(circular)
    for arguments in ({"\ud800": "\0\udfff"}, circular, {"x": object(), None: float("nan")}):
        log.write(
            call_entry(tool="a\0b\ud800\u202e", user="x" * 100_000, arguments=arguments, duration_ms=-0.0)
        )
    first, _, third = logged(store)
    assert (first.tool, len(first.user)) == (r"a\x00b\ud800\u202e", 256)
    assert first.arguments == {r"\ud800": "\0" + r"\udfff"}
    assert third.arguments == {"x": "<object>", "None": None}
    assert verify(store).problems == []


def test_padding_one_argument_does_not_push_another_out(store, log):
    arguments = {"padding": "é" * 500_000, "order": {"note": "x" * 50_000, "discount": 90}}
    log.write(call_entry(arguments=arguments, detail={"message": "y" * 500_000, "closes": True}))
    (entry,) = logged(store)
    assert entry.arguments["order"]["discount"] == 90
    assert entry.arguments["padding"].endswith("é…")
    assert (entry.detail["arguments_cut"], entry.detail["closes"]) == (len(jsontext.dumps(arguments)), True)
    assert len(jsontext.dumps(entry.as_json())) < 34_000


_VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=200),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=20,
)


@given(st.dictionaries(st.text(), _VALUES), st.integers(16, 400))
def test_arguments_stay_json_within_the_cap_and_are_marked_when_cut(arguments, room):
    *_, detail, kept = body(call_entry(arguments=arguments), room)
    assert len(kept.encode()) <= room
    assert (jsontext.loads(kept) == arguments) == (detail is None)


def test_every_writer_hears_of_a_failure_and_the_log_recovers_by_itself(store, log):
    run_sql(store, BREAK)
    together = threading.Barrier(8)

    def refusal(_):
        together.wait()
        with pytest.raises(ToolboothError) as raised:
            log.write(call_entry())
        return raised.value.code

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(refusal, range(8))) == ["unavailable"] * 8
    assert "log_entries" in log.failure
    run_sql(store, MEND)
    log.write(call_entry())
    log.flush()
    assert log.failure is None
    assert [(e.reason, e.detail) for e in logged(store)] == [(None, {}), ("log_unwritable", {"count": 8})]


def test_an_entry_that_the_database_drops_without_a_word_counts_as_unwritten(store, log):
    on_sqlite = "CREATE TRIGGER quiet BEFORE INSERT ON log_entries BEGIN SELECT RAISE(IGNORE); END"
    on_postgresql = "CREATE RULE quiet AS ON INSERT TO log_entries DO INSTEAD NOTHING"
    run_sql(store, on_sqlite if store.database.is_sqlite else on_postgresql)
    with pytest.raises(ToolboothError, match="cannot be written"):
        log.write(call_entry())
    assert "dropping new rows" in log.failure


def test_a_flood_is_one_entry_and_a_count_of_what_they_share(store, log):
    for n in range(500):
        log.count(call_entry(outcome=Outcome.REFUSED, reason="rate_limited", tool=f"shop.{n}"))
    log.upkeep()
    assert len(logged(store)) == 1
    log.close()
    first, rest = logged(store)
    assert (first.tool, rest.tool, rest.role, rest.detail) == ("shop.0", None, "support", {"count": 499})


def test_a_flood_of_different_names_is_bounded_too(store, log, monkeypatch):
    monkeypatch.setattr(floods, "MOST_FLOODS", 5)
    for n in range(200):
        log.count(call_entry(agent=f"agent-{n}"))
    log.flush()
    assert [entry.detail.get("count", 1) for entry in logged(store)] == [1] * 6 + [194]


def test_counts_outlast_an_outage_and_are_written_when_due(store, log, monkeypatch):
    monkeypatch.setattr(floods, "WINDOW", 0)
    run_sql(store, BREAK)
    for _ in range(3):
        log.count(call_entry())
    log.flush()
    run_sql(store, MEND)
    log.upkeep()
    assert [entry.detail for entry in logged(store)] == [{"count": 3}]


@pytest.mark.settings(log_retention="30d")
def test_idle_upkeep_writes_nothing(store, log):
    log.write(call_entry())
    log.upkeep()
    commits = commits_of(store)
    log.upkeep()
    assert commits == []
