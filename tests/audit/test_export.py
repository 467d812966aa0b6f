import csv
import io
from datetime import datetime

import pytest

from tests.support.log import call_entry, logged, run_sql, write_history
from toolbooth import jsontext
from toolbooth.audit import export as exporting
from toolbooth.audit import search
from toolbooth.audit.export import export
from toolbooth.audit.filters import Filter
from toolbooth.audit.rows import timestamp
from toolbooth.errors import ToolboothError


def test_an_export_holds_every_match_oldest_first_and_is_logged(store, log, monkeypatch):
    monkeypatch.setattr(exporting, "BATCH", 3)
    monkeypatch.setattr(search, "NEARBY", 8)
    write_history(store, [call_entry(agent="ab"[n % 2], arguments={"n": n}) for n in range(30)])
    log.upkeep()
    run_sql(store, "DELETE FROM log_members")  # The summaries are outside the chain, and so not trusted.
    chunks = export(store, log, Filter(agent="a"), "jsonl", "auditor")
    (notice,) = logged(store, reason="log_exported")
    assert (notice.staff, notice.detail) == ("auditor", {"format": "jsonl", "filter": {"agent": "a"}})
    assert [jsontext.loads(line)["arguments"]["n"] for line in b"".join(chunks).splitlines()] == [
        *range(0, 30, 2)
    ]


def test_csv_cells_stay_text(store, log):
    log.write(
        call_entry(tool="@SUM(A1)", user=" -2+3", account="\t=1", arguments={"q": "=1+1", "r": 'é,"\n'})
    )
    log.write(call_entry(arguments="=1+1"))
    first, second = csv.DictReader(
        io.StringIO(b"".join(export(store, log, Filter(), "csv", "auditor")).decode())
    )
    assert (first["tool"], first["user"], first["account"]) == ("'@SUM(A1)", "' -2+3", r"\t=1")
    assert jsontext.loads(first["arguments"]) == {"q": "=1+1", "r": 'é,"\n'}
    assert second["arguments"] == "'=1+1"


def test_an_export_that_cannot_be_logged_does_not_happen(store, log):
    run_sql(store, "ALTER TABLE log_head RENAME TO elsewhere")
    with pytest.raises(ToolboothError, match="cannot be written"):
        export(store, log, Filter(), "csv", "auditor")


def test_progress_rises_to_the_end_even_where_nothing_matches(store, log, monkeypatch):
    monkeypatch.setattr("toolbooth.audit.search.NEARBY", 2)
    for agent in "abbb":
        log.write(call_entry(agent=agent))
    told = []
    assert len(list(export(store, log, Filter(agent="a"), "jsonl", "auditor", told.append))) == 1
    assert told == [50, 100]


@pytest.mark.parametrize("fraction", ["000000", "120000", "000001"])
def test_times_always_have_six_decimals(fraction):
    text = f"2026-03-31T14:30:00.{fraction}Z"
    assert timestamp(datetime.fromisoformat(text)) == text
