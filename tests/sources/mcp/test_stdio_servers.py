import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import mcp_server
from tests.support.programs import need, wait_for
from tests.support.sources import AGENT
from toolbooth.errors import ToolboothError, UncertainError
from toolbooth.gateway.changes.discovering import read_source

COMMAND = [sys.executable, mcp_server.__file__, "stdio"]


@pytest.fixture
def sample(opened, tmp_path):
    env = {"STATE": str(tmp_path), "API_TOKEN": "marker-1"}
    return lambda **config: opened(
        "s", **{"kind": "mcp", "command": COMMAND, "env": env, "trust_hints": True} | config
    )


def said(result):
    return json.loads(result["content"][0]["text"])


def running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


def test_results_are_passed_on_whole(sample):
    source = sample()
    assert source.call("s.picture") == {
        "content": [{"type": "image", "data": mcp_server.PIXEL, "mimeType": "image/png"}]
    }
    given = {"id": 10**20 + 1, "none": None}
    assert source.call("s.structured", **given) == {"content": [], "structuredContent": given}

    error = source.failure("s.fail", text="No such order")
    assert (type(error), error.code) == (ToolboothError, "upstream_error")
    assert error.details == {"said": ["No such order"]} and "order" not in error.message


def test_the_fields_of_answers_are_noted(sample, tmp_path):
    answer = {"type": "object", "properties": {"owner": {"properties": {"email": {}}}}}
    tool = {"name": "get", "inputSchema": {"type": "object"}, "outputSchema": answer}
    (tmp_path / "tools.json").write_text(json.dumps({"": {"tools": [tool]}}))
    assert sample().found.answer_fields == {"owner", "email"}


def test_the_child_gets_only_its_own_environment_and_its_output_stays_out_of_ours(
    sample, monkeypatch, capfd, caplog
):
    monkeypatch.setenv("TOOLBOOTH_SECRET_KEY", "ours")
    source = sample()
    environment = said(source.call("s.whoami"))["environment"]
    assert environment["API_TOKEN"] == "marker-1" and "TOOLBOOTH_SECRET_KEY" not in environment
    assert "marker-1" in source.source.secrets() and environment["STATE"] not in source.source.secrets()
    assert "marker-1" not in f"{capfd.readouterr()}{caplog.text}"


def test_secrets_among_a_commands_arguments_are_known(sample):
    source = sample(
        command=["server", "--token", "one", "--api-key=two", "postgres://app:three@db/shop", "--port", "80"]
    )
    assert source.source.secrets() == {"marker-1", "one", "two", "three"}


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"command": ["no-such-mcp-server"]}, "not on PATH"),
        ({"cwd": "/no/such/folder"}, "/no/such/folder"),
        (
            {"command": ["sh", "-c", "echo bad key $API_TOKEN >&2; exit 7"]},
            r"status 7\. It said: bad key \[masked\]",
        ),
        ({"command": ["sleep", "60"], "timeout": 0.2}, r"within 0\.2 s"),
    ],
)
def test_a_failed_start_says_why(sample, gateway, config, cause):
    source = sample(**config).source
    with pytest.raises(ToolboothError, match=cause):
        read_source(gateway.store, "s", source.config, None, ())
    with pytest.raises(ToolboothError) as raised:
        source.discover()
    assert not isinstance(raised.value, UncertainError)


def test_after_a_crash_a_read_is_sent_again_and_a_write_is_not(sample, tmp_path):
    source = sample()
    assert said(source.call("s.crash_once", a=1)) == {"a": 1}
    source.call("s.spawn")  # A grandchild that holds the pipes open must not hide the crash.
    assert isinstance(source.failure("s.note_and_crash"), UncertainError)
    source.call("s.note")
    assert (tmp_path / "calls").read_text().split() == [
        "crash_once",
        "crash_once",
        "spawn",
        "note_and_crash",
        "note",
    ]


def test_a_slow_call_times_out_and_only_a_hung_server_is_replaced(sample):
    tools, source = sample().tools, sample(timeout=0.3).source

    def pid():
        try:
            return said(source.invoke(tools["s.whoami"], {}, AGENT).value)["pid"]
        except ToolboothError:
            return None

    first = wait_for(pid)
    for name in ("s.slow_note", "s.freeze"):
        assert pid() == first
        with pytest.raises(UncertainError) as raised:
            source.invoke(tools[name], {"seconds": 60 * (name == "s.slow_note")}, AGENT)
        assert raised.value.code == "upstream_timeout"
    assert wait_for(pid) != first
    wait_for(lambda: not running(first))


@pytest.mark.settings(max_answer_size=10_000)
def test_an_answer_past_the_limit_is_refused(sample):
    source = sample()
    assert "TOOLBOOTH_MAX_ANSWER_SIZE" in source.failure("s.big", size=1_000_000).message
    assert source.call("s.big", size=9_000)


def test_200_calls_share_one_child_and_closing_leaves_no_process(sample):
    source = sample()
    grandchild = said(source.call("s.spawn"))
    with ThreadPoolExecutor(16) as threads:
        [child] = set(threads.map(lambda _: said(source.call("s.whoami"))["pid"], range(200)))
    source.source.close()
    assert not running(child) and not running(grandchild)
    assert source.failure("s.whoami").code == "unavailable"


def test_closing_lets_a_write_under_way_finish(sample, tmp_path):
    source = sample()
    with ThreadPoolExecutor() as threads:
        writing = threads.submit(source.call, "s.slow_note", seconds=0.3)
        wait_for((tmp_path / "calls").exists)
        source.source.close()
    assert said(writing.result()) == {"seconds": 0.3}


@pytest.mark.parametrize(
    "how",
    ["work()", "multiprocessing.get_context('fork').Process(target=work).start()"],
    ids=["main", "worker"],
)
def test_exit_without_closing_leaves_no_process(tmp_path, how):
    script = f"""if True:
        import multiprocessing
        from toolbooth.policy.sources import McpConfig
        from toolbooth.settings import Settings
        from toolbooth.sources import base, open_source
        def work():
            config = McpConfig(kind="mcp", command={COMMAND!r}, env={{"STATE": {str(tmp_path)!r}}})
            source = open_source("s", config, Settings(), None)
            tool = next(tool for tool in source.discover().definitions if tool.name == "s.spawn")
            print(source.invoke(tool, {{}}, base.Context("a")).value["content"][0]["text"])
        {how}
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert done.stderr == "" and not running(int(done.stdout))


def test_the_official_time_server_is_found_beside_python(opened, monkeypatch):
    monkeypatch.setenv("PATH", os.defpath)
    source = opened("time", kind="mcp", command=["mcp-server-time"], trust_hints=True)
    assert all(tool.method.is_read and not tool.caution for tool in source.tools.values())
    result = source.call(
        "time.convert_time", source_timezone="UTC", time="12:00", target_timezone="Asia/Tokyo"
    )
    assert "T21:00" in said(result)["target"]["datetime"]


def test_the_official_git_server_reads_and_commits(opened, tmp_path):
    subprocess.run([need("git"), "init", "-q", tmp_path], check=True)
    (tmp_path / "a.txt").write_text("a")
    source, repository = (
        opened("git", kind="mcp", command=["mcp-server-git"], trust_hints=True),
        str(tmp_path),
    )
    assert source.tools["git.git_status"].method.is_read and source.tools["git.git_commit"].method == "action"
    assert source.tools["git.git_reset"].claim == "destructive"
    source.call("git.git_add", repo_path=repository, files=["a.txt"])
    assert "First" in source.plan("git.git_commit", repo_path=repository, message="First").request
    source.call("git.git_commit", repo_path=repository, message="First")
    assert "First" in source.call("git.git_log", repo_path=repository)["content"][0]["text"]


@pytest.mark.parametrize("block", [{"text": 1}, {"data": 1}, {"resource": "a"}, {"resource": {"blob": []}}])
def test_a_block_of_the_wrong_shape_is_the_servers_fault(opened, block):
    result = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "serverInfo": {"name": "a", "version": "1"},
    }
    result |= {"tools": [{"name": "get"}], "content": [block]}
    program = f"""import json, sys
for asked in map(json.loads, sys.stdin):
    if "id" in asked: print(json.dumps(dict(jsonrpc="2.0", id=asked["id"], result={result})), flush=True)"""
    error = opened("s", kind="mcp", command=[sys.executable, "-c", program]).failure("s.get")
    assert isinstance(error, UncertainError) and "malformed" in error.message
