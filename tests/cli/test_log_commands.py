import json

import pytest
from click.testing import CliRunner

from tests.support.log import call_entry, run_sql, write_history
from toolbooth.audit.filters import NAMES
from toolbooth.cli import main


@pytest.fixture
def run(environment, store):
    write_history(store, [call_entry(tool="old")] * 3, days_ago=100)
    write_history(store, [call_entry(tool="new"), call_entry(tool="newer", agent="other")])
    return lambda *words: CliRunner().invoke(main, ["log", *words], env=environment)


def test_export_prints_the_matches_oldest_first(run):
    lines = run("export", "--since", "24h", "--tool", "new*").stdout.splitlines()
    assert [json.loads(line)["tool"] for line in lines] == ["new", "newer"]
    assert len(run("export", "--format", "CSV", "--agent", "other").stdout.splitlines()) == 2


def test_export_takes_every_filter(run):
    assert all(f"--{name.replace('_', '-')} " in run("export", "--help").stdout for name in NAMES)


def test_verify_fails_and_names_the_entry(run, store):
    assert run("verify").stdout == "The log is intact. Entries checked: 5.\n"
    run_sql(store, "UPDATE log_entries SET agent = 'innocent' WHERE id = 4")
    result = run("verify")
    assert result.exit_code == 1
    assert result.stdout.startswith("Entry 4 ")
    assert "entry 4" in result.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_checkpoint_still_matches_after_pruning(run, tmp_path, encoding):
    (tmp_path / "kept").write_text(run("checkpoint").stdout, encoding)
    assert "Entries pruned: 3." in run("prune", "--older-than", "90d").stderr
    assert "checkpoint matches entry 5" in run("verify", "--checkpoint", str(tmp_path / "kept")).stdout


@pytest.mark.parametrize("words", [["prune", "--older-than", "90"], ["export", "--since", "1/2/2026"]])
def test_bad_input_is_a_plain_error(run, words):
    result = run(*words)
    assert (result.exit_code, result.stdout) == (1, "")
    assert result.stderr.startswith("Error: ")
