"""The official git and time servers behind a role, reached through the MCP endpoint."""

import json
import subprocess

import pytest

from tests.support.programs import need


@pytest.fixture
def git(shop, tmp_path):
    def run(*words):
        return subprocess.run(
            [need("git"), *words], cwd=folder, check=True, capture_output=True, text=True
        ).stdout

    run.folder = folder = tmp_path / "repository"
    folder.mkdir()
    run("init")
    run("config", "user.name", "Test")
    run("config", "user.email", "test@example.com")
    run("commit", "--allow-empty", "--no-gpg-sign", "-m", "Begin")
    (folder / "notes.txt").write_text("A note.")
    run("add", "notes.txt")
    server = {"kind": "mcp", "trust_hints": True}
    shop.apply(
        sources={
            "git": server | {"command": ["mcp-server-git", "--repository", str(folder)]},
            "time": server | {"command": ["mcp-server-time", "--local-timezone", "UTC"]},
        },
        tools={"git.git_commit": {"enabled": True}},
        roles={
            "support": {"allowed_tools": ["git.*", "time.convert_time"], "denied_tools": ["git.git_diff*"]}
        },
    )
    return run


def test_reads_pass_and_a_commit_waits_for_approval_then_runs_once(shop, git, staff_api):
    def call(name, **arguments):
        answer = shop.bot.rpc("tools/call", name=name, arguments=arguments).json
        return answer.get("result") or answer["error"]

    names, where = set(shop.bot.catalog()), {"repo_path": str(git.folder)}
    assert names >= {"git.git_status", "git.git_log", "git.git_commit", "time.convert_time"}
    assert not names & {"git.git_reset", "git.git_checkout", "git.git_diff", "time.get_current_time"}
    assert call("git.git_reset", **where)["code"] == -32602
    assert "notes.txt" in call("git.git_status", **where)["content"][0]["text"]
    time = call("time_convert_time", source_timezone="UTC", time="12:00", target_timezone="Asia/Tokyo")
    assert json.loads(time["content"][0]["text"])["target"]["datetime"].endswith("21:00:00+09:00")

    id = call("git.git_commit", **where, message="Add notes")["_meta"]["toolbooth/confirmation-id"]
    assert git("log", "--format=%s") == "Begin\n"
    assert "Add notes" in staff_api("approver").approve({"id": id}).json["request"]
    done = call("git.git_commit", **where, message="Add notes")
    assert git("rev-parse", "HEAD").strip() in done["content"][0]["text"]
    assert call("system_run_confirmation", confirmation_id=id) == done
    assert git("log", "--format=%s") == "Add notes\nBegin\n"
