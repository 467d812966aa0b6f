from contextlib import closing

import pytest

from tests.support.log import call_entry, logged, run_sql, write_history
from toolbooth import clock
from toolbooth.audit import coverage
from toolbooth.audit import verify as verifying
from toolbooth.audit.log import Log
from toolbooth.audit.prune import prune
from toolbooth.audit.rows import Record
from toolbooth.audit.summaries import fold
from toolbooth.audit.verify import Checkpoint, checkpoint, verify
from toolbooth.errors import ToolboothError
from toolbooth.store.models.state import State
from toolbooth.store.store import Store
from toolbooth.store.vault import Vault

_REST = ", ".join(f'"{name}"' for name in Record._fields[1:])
CUT_TAIL = "DELETE FROM log_entries WHERE id > 7"
POINT_HEAD_BACK = "UPDATE log_head SET last_id = 7, last_mac = (SELECT mac FROM log_entries WHERE id = 7)"


def copy(source, id):
    return f"INSERT INTO log_entries (id, {_REST}) SELECT {id}, {_REST} FROM log_entries WHERE id = {source}"


def move(source, id):
    return f"UPDATE log_entries SET id = {id} WHERE id = {source}"


@pytest.fixture(autouse=True)
def ten_entries(store, monkeypatch):
    monkeypatch.setattr(verifying, "BATCH", 4)
    write_history(store, [call_entry(arguments={"n": n}) for n in range(10)])


def test_an_untouched_log_verifies_and_reports_progress(store):
    seen = []
    assert verify(store, progress=lambda verdict: seen.append(verdict.checked)).problems == []
    assert seen == [4, 8, 10]


@pytest.mark.parametrize("column", Record._fields[1:])
def test_an_edit_to_any_column_is_caught(store, column):
    value = "5" if column in ("at", "duration_ms", "revision") else "'x'"
    run_sql(store, f'UPDATE log_entries SET "{column}" = {value} WHERE id = 5')
    assert verify(store).problems[0].entry_id == 5
    assert len(logged(store)) == 10


@pytest.mark.parametrize(
    ("statements", "entry_id", "words"),
    [
        (["DELETE FROM log_entries WHERE id = 5"], 5, "Entry 5 was removed"),
        (["DELETE FROM log_entries WHERE id < 3"], 1, "Entries 1 to 2 were removed"),
        (["DELETE FROM log_entries"], 1, "Entries 1 to 10 were removed"),
        ([CUT_TAIL], 8, "Entries 8 to 10 were removed"),
        ([CUT_TAIL, POINT_HEAD_BACK], 7, "head of the log"),
        ([CUT_TAIL, "DELETE FROM log_head"], 7, "head of the log"),
        ([copy(3, 11)], 11, "inserted after the end"),
        ([copy(3, 50)], 50, "inserted after the end"),
        ([copy(3, 0)], 0, "inserted before the start"),
        ([move(10, 11), move(9, 10), copy(3, 9)], 9, "inserted"),
        ([move(4, 99), move(6, 4), move(99, 6)], 4, "moved"),
        (
            ["DELETE FROM log_entries WHERE id < 4", "UPDATE log_head SET pruned_id = 3"],
            10,
            "head of the log",
        ),
    ],
)
def test_tampering_is_named_and_later_writes_do_not_cover_it_up(store, log, statements, entry_id, words):
    run_sql(store, *statements)
    first = verify(store).problems[0]
    assert first.entry_id == entry_id
    assert words in first.message
    log.write(call_entry(tool="later"))
    assert logged(store)[-1].tool == "later"
    assert verify(store).problems


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM log_members WHERE entry_id = 12",
        "DELETE FROM log_groups WHERE agent = 'b'",
        "UPDATE log_groups SET agent = 'c' WHERE agent = 'b'",
        "UPDATE log_groups SET role = NULL WHERE agent = 'b'",
        "UPDATE log_members SET account = 'other' WHERE entry_id = 12",
        "UPDATE log_members SET block = 1 WHERE entry_id = 12",
        # Entries 12 and 15 change groups with 13 and 14, which keeps every count and sum.
        "UPDATE log_members SET entry_id = entry_id + 1 - 2 * (entry_id % 2) WHERE entry_id > 11",
    ],
)
def test_hiding_entries_by_editing_the_summaries_is_caught_and_can_be_mended(store, monkeypatch, statement):
    monkeypatch.setattr(coverage, "STRETCH", 4)
    monkeypatch.setattr(coverage, "BATCH", 3)
    write_history(store, [call_entry(agent=agent) for agent in "cbaab"])
    fold(store)
    assert verify(store).problems == []
    run_sql(store, statement)
    assert "entries 12 to 15" in verify(store).problems[0].message
    run_sql(store, *(f"DELETE FROM log_{table}" for table in ("fold", "groups", "members", "tallies")))
    fold(store)
    assert verify(store).problems == []


def test_claiming_that_entries_are_summarised_is_caught(store):
    run_sql(store, "INSERT INTO log_fold VALUES (1, 10)")
    assert "entries 1 to 10" in verify(store).problems[0].message


def test_folding_and_pruning_during_a_check_raise_no_alarm(store, monkeypatch):
    monkeypatch.setattr(coverage, "STRETCH", 4)
    fold(store)

    def meanwhile(verdict):
        if verdict.checked < 12:
            write_history(store, [call_entry()])
            prune(store, clock.now(), None, most=3)

    assert verify(store, progress=meanwhile).problems == []


def test_emptying_the_log_and_its_head_shows(store, log):
    log.upkeep()
    run_sql(store, "DELETE FROM log_entries", "DELETE FROM log_head")
    assert verify(store).problems
    log.write(call_entry())
    assert verify(store).problems[0].message == "Entries 1 to 10 were removed."


def test_wiping_every_trace_of_the_log_shows_once_the_policy_has_a_history(store, log):
    run_sql(store, "UPDATE state SET revision = 2", "DELETE FROM log_entries", "DELETE FROM log_head")
    assert verify(store).problems
    log.write(call_entry())
    assert "tampered with before entry 1" in verify(store).problems[0].message


def test_only_a_checkpoint_shows_a_return_to_an_earlier_state(store, log):
    run_sql(store, "CREATE TABLE earlier AS SELECT * FROM log_head")
    log.write(call_entry(tool="embarrassing"))
    kept = Checkpoint.parse(f"\ufeff {checkpoint(store)}\r\n")
    assert verify(store, kept).note == "The checkpoint matches entry 11."
    run_sql(store, "DELETE FROM log_entries WHERE id = 11", "DELETE FROM log_head")
    run_sql(store, "INSERT INTO log_head SELECT * FROM earlier")
    assert verify(store).problems == []
    assert "was removed" in verify(store, kept).problems[0].message
    log.write(call_entry(tool="innocent"))
    assert "rewritten" in verify(store, kept).problems[0].message


@pytest.mark.parametrize("text", ["", "[]", '{"id": "7"}', "\ud800"])
def test_something_else_is_not_taken_for_a_checkpoint(text):
    with pytest.raises(ToolboothError, match="not a checkpoint"):
        Checkpoint.parse(text)


def rotate(store, secret_key):
    vault = Vault(secret_key)
    with store.write() as session:
        Log(store).rekey(session, vault)
        session.get(State, 1).pepper = vault.seal(store.pepper)
    return closing(Store(store.settings.model_copy(update={"secret_key": secret_key})))


def test_entries_and_checkpoints_outlive_rotations_of_the_secret_key(store, log):
    kept = checkpoint(store)
    with rotate(store, "the second secret key") as second:
        Log(second).write(call_entry())
        with rotate(second, "the third secret key") as third:
            Log(third).write(call_entry())
            with pytest.raises(ToolboothError):
                log.write(call_entry())
            assert "secret key" in log.failure
            verdict = verify(third, kept)
            assert (verdict.checked, verdict.problems) == (12, [])
            run_sql(third, "UPDATE log_entries SET tool = 'x' WHERE id = 2")
            assert verify(third).problems[0].entry_id == 2
