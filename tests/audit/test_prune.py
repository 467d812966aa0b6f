from datetime import timedelta

import pytest
from sqlalchemy import func, select

from tests.support.log import call_entry, logged, run_sql, write_history
from toolbooth import clock
from toolbooth.audit import summaries
from toolbooth.audit import verify as verifying
from toolbooth.audit.figures import Figures
from toolbooth.audit.prune import prune
from toolbooth.audit.verify import checkpoint, verify
from toolbooth.errors import ToolboothError
from toolbooth.store.models.log import LogGroup, LogMember


def days_ago(days):
    return clock.now() - timedelta(days=days)


@pytest.fixture(autouse=True)
def history(store, monkeypatch):
    monkeypatch.setattr("toolbooth.audit.prune.BATCH", 4)
    write_history(store, [call_entry(tool=f"old.{n % 2}") for n in range(10)], days_ago=20)
    write_history(store, [call_entry(tool="old.0"), call_entry(tool="new")], days_ago=1)


def test_pruning_is_logged_and_leaves_the_rest_verifiable(store):
    kept = checkpoint(store)
    assert prune(store, days_ago(10), "cli:root") == 10
    *rest, notice = logged(store)
    assert [entry.id for entry in rest] == [11, 12]
    assert (notice.reason, notice.staff, notice.detail["entries"]) == ("log_pruned", "cli:root", 10)
    verdict = verify(store, kept)
    assert (verdict.checked, verdict.pruned_id, verdict.problems) == (3, 10, [])
    assert prune(store, days_ago(10), "cli:root") == 0
    assert len(logged(store)) == 3


def test_nothing_of_a_pruned_entry_stays_in_the_summaries(store):
    prune(store, days_ago(10), None)
    assert dict(Figures(store, summaries.DAY, 30).tools.calls) == {"old.0": 1, "new": 1}
    with store.read() as session:
        assert set(session.scalars(select(LogGroup.tool))) == {"old.0", "new"}
        assert session.scalar(select(func.min(LogMember.entry_id))) == 11


def test_pruning_everything_keeps_the_chain_going(store, log):
    kept = checkpoint(store)
    log.write(call_entry())
    assert prune(store, clock.now(), None) == 13
    assert [entry.id for entry in logged(store)] == [14]
    verdict = verify(store, kept)
    assert verdict.problems == []
    assert "pruned" in verdict.note


def test_removing_the_entry_after_the_pruned_ones_shows(store):
    prune(store, days_ago(10), None)
    run_sql(store, "DELETE FROM log_entries WHERE id = 11")
    assert verify(store).problems[0] == (11, "Entry 11 was removed.")


def test_backdating_an_entry_does_not_get_it_pruned(store):
    run_sql(store, "UPDATE log_entries SET at = 5 WHERE id = 11")
    with pytest.raises(ToolboothError, match="entry 11 does not verify"):
        prune(store, days_ago(10), None)
    assert len(logged(store)) == 12


def test_pruning_during_a_check_raises_no_alarm(store, monkeypatch):
    monkeypatch.setattr(verifying, "BATCH", 3)
    assert verify(store, progress=lambda _: prune(store, days_ago(10), None)).problems == []


def test_nothing_is_deleted_without_a_retention_period(store, log):
    log.upkeep()
    assert len(logged(store)) == 12


@pytest.mark.settings(log_retention="10d")
def test_upkeep_prunes_by_the_retention_period(store, log):
    log.upkeep()
    assert [entry.tool or entry.reason for entry in logged(store)] == ["old.0", "new", "log_pruned"]
