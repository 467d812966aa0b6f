import gzip
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import mcp_server
from tests.support.programs import free_port, listening, wait_for
from tests.support.upstream import DROP
from toolbooth.errors import ToolboothError, UncertainError
from toolbooth.sources.base import Context
from toolbooth.sources.http import addresses


class Server:
    def __init__(self, mode, state):
        self.mode, self.state, self.port = mode, state, free_port()
        self.url = f"http://localhost:{self.port}/mcp"
        self.start()

    def start(self):
        command = [sys.executable, mcp_server.__file__, self.mode, str(self.port)]
        self.process = subprocess.Popen(command, env=os.environ | {"STATE": str(self.state)})
        wait_for(lambda: listening(self.port))

    def stop(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture(scope="module", params=["modern", "sessions"])
def server(request, tmp_path_factory):
    server = Server(request.param, tmp_path_factory.mktemp("mcp"))
    yield server
    server.stop()


@pytest.fixture
def sample(opened, server):
    (server.state / "calls").write_text("")
    return lambda **config: opened("s", kind="mcp", url=server.url, trust_hints=True, **config)


def said(result):
    return json.loads(result["content"][0]["text"])


def test_concurrent_calls_each_carry_their_own_caller(sample, server, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"http://127.0.0.1:{free_port()}")
    source = sample(headers={"X-Key": "shared"}, user_header="X-User", account_header="X-Tenant")
    assert source.found.title == "Sample"

    def call(n):
        context = Context("a", f"u{n % 5}", f"t{n % 5}", traceparent=f"00-{n:032x}-{1:016x}-01")
        seen = said(source.call("s.whoami", context, seconds=0.01))["headers"]
        told = [seen[name] for name in ("x-key", "x-user", "x-tenant", "traceparent")]
        assert told == ["shared", context.user, context.account, context.traceparent]
        return context.user, seen.get("mcp-session-id")

    with ThreadPoolExecutor(16) as threads:
        pairs = set(threads.map(call, range(60)))
    assert len(pairs) == 5 and len({session for _, session in pairs}) == (
        5 if server.mode == "sessions" else 1
    )


def test_a_users_own_credential_replaces_the_shared_one(sample):
    source = sample(headers={"X-Key": "shared-key"}, user_credential_header="Authorization")
    seen = said(source.call("s.whoami", Context("a", "u1", user_credential="Bearer marker-1")))["headers"]
    assert seen["authorization"] == "Bearer marker-1" and "x-key" not in seen


def test_arguments_are_mirrored_into_headers_where_the_server_asks(sample):
    assert said(sample().call("s.routed", region="süd")) == {"region": "süd"}


def test_a_restarted_server_is_reached_again_and_a_write_is_sent_once(sample, server):
    source = sample()
    for name in ("s.echo", "s.note"):
        source.call("s.echo")
        server.stop()
        server.start()
        source.call(name)
    assert isinstance(source.failure("s.note_and_crash"), UncertainError)
    server.stop()
    error = source.failure("s.note")
    server.start()
    assert "could not be reached" in error.message and not isinstance(error, UncertainError)
    source.call("s.note")
    assert (server.state / "calls").read_text().split() == ["echo"] * 3 + ["note", "note_and_crash", "note"]


@pytest.mark.settings(max_answer_size=10_000)
def test_limits_of_time_and_size_fail_one_call_only(sample):
    source = sample(timeout=1)
    error = source.failure("s.slow_note", seconds=60)
    assert isinstance(error, UncertainError) and error.code == "upstream_timeout"
    assert "TOOLBOOTH_MAX_ANSWER_SIZE" in source.failure("s.big", size=20_000).message
    assert source.call("s.big", size=9_000)


def tool(name, **more):
    return {"name": name, "inputSchema": {"type": "object"}} | more


@pytest.fixture
def scripted(opened, upstream):
    """A server that does what the SDK would not let one do."""

    def serve(pages=None, call=None, **config):
        def answer(request):
            message = request.json
            results = {
                "initialize": {
                    "protocolVersion": "2025-06-18",
                    "capabilities": {"tools": {}},
                    "serverInfo": {"name": "scripted", "version": "1"},
                },
                "tools/list": (pages or {"": {"tools": [tool("do")]}})[
                    message.get("params", {}).get("cursor", "")
                ],
                "tools/call": {"content": []},
            }
            if message["method"] == "tools/call" and call:
                return call
            if message["method"] not in results:
                return (400 if "id" in message else 202), b""
            result = {"jsonrpc": "2.0", "id": message["id"], "result": results[message["method"]]}
            return 200, result, {"Set-Cookie": "who=first"}

        upstream.answers["POST /mcp"] = answer
        return opened("s", kind="mcp", url=f"{upstream.url}/mcp?v=1", **config)

    return serve


def test_every_page_is_read_and_a_repeated_cursor_stops_with_a_warning(scripted):
    pages = {
        "": {"tools": [tool("a"), {"name": "bad", "inputSchema": {"type": "array"}}], "nextCursor": "2"},
        "2": {"tools": [tool("odd name/x"), None], "nextCursor": "3"},
        "3": {"tools": [tool("c")]},
    }
    source = scripted(pages)
    assert (list(source.tools), source.found.notes) == (["s.a", "s.odd_name_x", "s.c"], [])
    assert len(source.found.skipped) == 2
    pages["3"]["nextCursor"] = "2"
    found = source.source.discover()
    assert len(found.definitions) == 3 and "repeated a cursor" in found.notes[0]


@pytest.mark.settings(max_operations=1)
def test_too_many_tools_are_refused(scripted):
    with pytest.raises(ToolboothError, match="TOOLBOOTH_MAX_OPERATIONS"):
        scripted({"": {"tools": [tool("a"), tool("b")]}}).source.discover()


def test_hints_are_believed_only_when_trusted(scripted):
    hints = {
        "list_a": {"readOnlyHint": True},
        "get_b": {"destructiveHint": True},
        "get_c": {"readOnlyHint": "no"},
    }
    pages = {"": {"tools": [tool(name, annotations=each) for name, each in hints.items()]}}
    for trusted, first in ((True, "list"), (False, "action")):
        tools = scripted(pages, trust_hints=trusted).tools.values()
        assert [(each.method, each.claim) for each in tools] == [
            (first, "read-only"),
            ("action", "destructive"),
            ("action", ""),
        ]


def test_a_hint_or_a_description_is_a_change_and_order_is_none(scripted):
    listed = [tool("a", description="A", annotations={"idempotentHint": True}), tool("b")]
    source = scripted({"": {"tools": listed}})
    before, original = source.tools["s.a"].digest, listed[0]
    listed[:] = [listed[1], dict(reversed(original.items()))]
    assert source.source.discover(unless=source.found.digest) is None
    for change in ({"description": "B"}, {"annotations": {"idempotentHint": False}}):
        listed[1] = original | change
        assert source.source.discover(unless=source.found.digest).definitions[1].digest != before


def test_a_call_is_one_request_with_the_sources_query_and_no_cookie(scripted, upstream):
    source = scripted(query={"key": "a b"})
    source.call("s.do")
    upstream.received.clear()
    source.call("s.do")
    [sent] = upstream.received
    assert (sent.target, sent.headers["Cookie"]) == ("/mcp?v=1&key=a%20b", None)


@pytest.mark.settings(max_answer_size=10_000)
@pytest.mark.parametrize(
    ("answer", "uncertain", "cause"),
    [
        ((307, b"", {"Location": "/mcp/"}), False, "redirects are not followed"),
        ((401, b""), False, "401"),
        ((404, b""), False, "404"),
        ((504, b""), True, "504"),
        ((524, b""), True, "524"),
        ((200, b"marker"), True, "parse"),
        (
            (200, gzip.compress(b" " * 100_000), {"Content-Encoding": "gzip"}),
            True,
            "TOOLBOOTH_MAX_ANSWER_SIZE",
        ),
        (DROP, True, "closed"),
    ],
)
def test_a_failed_write_is_not_sent_again(scripted, upstream, caplog, answer, uncertain, cause):
    error = scripted(call=answer).failure("s.do")
    assert isinstance(error, UncertainError) == uncertain and cause in error.message
    assert [sent.json["method"] for sent in upstream.received].count("tools/call") == 1
    assert "marker" not in error.message + caplog.text


def test_a_server_that_refuses_us_says_so(opened, upstream):
    upstream.otherwise = (401, b"")
    with pytest.raises(ToolboothError, match="401"):
        opened("s", kind="mcp", url=upstream.url).source.discover()


def test_a_forbidden_address_is_never_contacted(scripted, upstream, monkeypatch):
    monkeypatch.setattr(addresses, "is_forbidden", lambda address: address == "127.0.0.1")
    with pytest.raises(ToolboothError, match="never contacted"):
        scripted().source.discover()
    assert upstream.received == []


def events(*messages):
    stream = "".join(f": comment\r\nevent: message\r\ndata: {json.dumps(each)}\r\n\r\n" for each in messages)
    return 200, stream.encode(), {"Content-Type": "text/event-stream"}


@pytest.fixture
def stateless(opened, upstream):
    """A source whose first call has found the server stateless. `answer` is for the calls after that."""

    def serve(answer):
        about = {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}
        result = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private", **about}
        result |= {"tools": [tool("do")], "content": []}
        upstream.answers["POST /mcp/"] = lambda sent: {
            "jsonrpc": "2.0",
            "id": sent.json["id"],
            "result": result,
        }
        source = opened("s", kind="mcp", url=f"{upstream.url}/mcp/")
        source.call("s.do")
        upstream.received.clear()
        upstream.answers["POST /mcp/"] = answer
        return source

    return serve


def test_a_stateless_servers_answer_may_come_after_notifications(stateless, upstream):
    content = [{"type": "text", "text": "done"}]
    progress = {"jsonrpc": "2.0", "method": "notifications/progress", "params": {}}
    source = stateless(events(progress, {"jsonrpc": "2.0", "id": 1, "result": {"content": content}}))
    assert source.call("s.do") == {"content": content}
    [sent] = upstream.received
    assert (sent.headers["Mcp-Method"], sent.headers["Mcp-Name"]) == ("tools/call", "do")


@pytest.mark.parametrize(
    ("answer", "uncertain"),
    [
        ({"jsonrpc": "2.0", "id": 1, "error": {"code": -32602, "message": "No"}}, False),
        ((400, b""), False),
        (events({"jsonrpc": "2.0", "method": "notifications/progress"}), True),
        ({"jsonrpc": "2.0", "id": 2, "result": {"content": []}}, True),
        (DROP, True),
    ],
)
def test_a_failed_write_to_a_stateless_server_is_not_sent_again(stateless, upstream, answer, uncertain):
    assert isinstance(stateless(answer).failure("s.do"), UncertainError) == uncertain
    assert len(upstream.received) == 1
