import json

import pytest

from tests.support.sources import AGENT, write_files
from tests.support.upstream import DROP
from toolbooth.errors import ToolboothError, UncertainError
from toolbooth.sources.base import Context

HANDLERS = """
    from toolbooth.toolkit import InvalidParams, current_context

    def get(arguments):
        return {"given": arguments, "account": current_context().account}

    class Orders:
        async def get(self, arguments):
            return get(arguments)

        def delete(self, arguments):
            raise InvalidParams(f"Not {arguments.pop('id')}")
"""


def manifest(alias, provides):
    return json.dumps({"name": alias.title(), "alias": alias, "version": 3, "api": {"provides": provides}})


@pytest.fixture
def orders(opened, tmp_path):
    def load(provides, **config):
        files = {"module.json": manifest("orders", provides), "api.py": HANDLERS, "lib/api.py": HANDLERS}
        write_files(tmp_path / "Orders", files)
        return opened("orders", kind="manifest", path=str(tmp_path / "Orders/module.json"), **config)

    return load


def test_a_call_goes_to_the_hosts_bridge(orders, upstream):
    hints = {"description": "Parameters: id (int), user-id (string), password (string)"}
    source = orders(
        {"orders.update": hints, "orders.get": {"description": "Parameters: id (int)"}},
        base_url=f"{upstream.url}/erp/",
        headers={"Authorization": "Bearer marker-1"},
        user_header="X-User",
    )
    arguments = {"id": 1, "user_id": "a", "password": "marker-2"}
    plan = source.plan("orders.update", **arguments)
    assert plan.request.startswith(f"POST {upstream.url}/erp/") and "marker" not in plan.request
    assert (plan.target, plan.read_with, upstream.received) == ({"id": 1}, "orders.get", [])

    assert source.call("orders.update", Context("a", "u-1"), **arguments) == {"ok": True}
    [sent] = upstream.received
    assert (sent.method, sent.path) == ("POST", "/erp/api/v1/internal/agent/tools/orders.update")
    assert sent.json == {"arguments": {"id": 1, "user-id": "a", "password": "marker-2"}}
    assert (sent.headers["Authorization"], sent.headers["X-User"]) == ("Bearer marker-1", "u-1")
    assert "marker-1" in source.source.secrets()

    upstream.otherwise = DROP
    assert isinstance(source.failure("orders.update", **arguments), UncertainError)
    assert len(upstream.received) == 2


@pytest.mark.parametrize(
    ("handler", "method"),
    [
        ("api.py", "get"),
        ("api", "get"),
        ("api:get", None),
        ("api.Orders", "get"),
        ("./lib/api.py:Orders", "get"),
        ("modules.Orders.lib.api.Orders", "get"),
        ("modules.orders.lib.api.Orders@get", None),
    ],
)
def test_a_handler_runs_here_and_learns_the_account(orders, handler, method):
    source = orders({"orders.get": {"handler": handler, "method": method}})
    assert source.call("orders.get", Context("a", account="t1"), id=1) == {
        "given": {"id": 1},
        "account": "t1",
    }


def test_another_toolbooths_result_is_unwrapped_and_a_write_that_it_holds_is_not_done(orders, upstream):
    source = orders({"orders.update": {}}, base_url=upstream.url)
    upstream.otherwise = lambda request: {"status": "ok", "call_id": "1", "result": [1]}
    assert source.call("orders.update") == [1]
    upstream.otherwise = lambda request: (202, {"status": "confirmation_required", "confirmation": {}})
    error = source.failure("orders.update")
    assert "has not run" in error.message and not isinstance(error, UncertainError)


def test_a_class_named_like_its_file_may_be_left_out(orders, tmp_path):
    write_files(tmp_path, {"Orders/Services/Finder.py": "class Finder:\n def get(self, given): return given"})
    source = orders({"orders.get": {"handler": r"Modules\Orders\Services\Finder", "method": "get"}})
    assert source.call("orders.get", id=1) == {"id": 1}


def test_a_handlers_exceptions_are_mapped_and_its_changes_stay_its_own(orders):
    source, arguments = orders({"orders.delete": {"handler": "api.Orders", "method": "delete"}}), {"id": 4}
    with pytest.raises(ToolboothError, match="Not 4") as raised:
        source.source.invoke(source.tools["orders.delete"], arguments, AGENT)
    assert (raised.value.code, arguments) == ("invalid_arguments", {"id": 4})


def test_a_broken_tool_is_reported_and_the_rest_carry_on(orders):
    good = {"handler": "api", "method": "get"}
    broken = {
        "customers.get": good,
        "orders.../get": good,
        "orders.a": "text",
        "orders.b": {"handler": "absent", "method": "get"},
        "orders.c": {"handler": "api", "method": "absent"},
        "orders.d": good | {"input_schema": {"type": "array"}},
        "orders.e": {},
    }
    source = orders(broken | {"orders.get": good})
    assert list(source.tools) == ["orders.get"]
    assert [line.partition(": ")[0] for line in source.found.skipped] == list(broken)


def test_a_file_whose_tools_belong_to_another_name_is_refused(orders):
    with pytest.raises(ToolboothError, match=r"must start with “orders\.”"):
        orders({"customers.get": {}}).source.discover()


@pytest.mark.parametrize(
    ("name", "mode", "method"),
    [
        ("get", "sync", "get"),
        ("get", " Write", "action"),
        ("delete", "read", "delete"),
        ("frob", "read", "action"),
    ],
)
def test_mode_can_only_make_a_write(orders, upstream, name, mode, method):
    source = orders({f"orders.{name}": {"mode": mode, "method": "get"}}, base_url=upstream.url)
    assert source.tools[f"orders.{name}"].method == method


def test_a_given_schema_wins_and_without_any_every_object_will_do(orders, upstream):
    given = {
        "description": "Parameters: a (int)",
        "input_schema": {"properties": {"b": {"description": "{@min 1}"}}},
    }
    tools = orders({"orders.get": given, "orders.list": {}}, base_url=upstream.url).tools
    assert tools["orders.get"].schema["properties"] == {"b": {"minimum": 1}}
    assert tools["orders.list"].schema == {"type": "object", "additionalProperties": True}


def test_the_digest_covers_the_manifest_and_its_handlers(orders, tmp_path):
    source = orders({"orders.get": {"handler": "api", "method": "get"}})
    assert source.source.discover(unless=source.found.digest) is None
    write_files(tmp_path, {"Orders/api.py": "def get(arguments): return {'new': True}"})
    assert source.source.discover(unless=source.found.digest)
    assert source.call("orders.get") == {"new": True}


def test_a_folders_modules_are_found_and_switched_off_one_by_one(opened, tmp_path):
    for folder, alias in {
        "A": "a",
        "B": "b",
        "Copy": "A",
        "Off": "off",
        "System": "system",
        "Unnamed": "",
    }.items():
        provides = {f"{alias}.get": {"handler": "api", "method": "get"}}
        code = "1 / 0" if alias == "off" else f"def get(arguments): return {{'from': {folder!r}}}"
        write_files(tmp_path / folder, {"module.json": manifest(alias, provides), "api.py": code})
    write_files(tmp_path, {"Torn/module.json": '{"alias": ', "Theme/module.json": '{"name": "Theme"}'})
    source = opened("erp", kind="manifest", path=str(tmp_path), disabled_modules=["OFF", "typo"])
    assert {name: source.call(name) for name in source.tools} == {
        "a.get": {"from": "A"},
        "b.get": {"from": "B"},
    }
    assert [line.partition("/")[0] for line in source.found.skipped] == ["Copy", "System", "Torn", "Unnamed"]
    assert "typo" in source.found.notes[0]


def test_a_manifest_from_a_url_never_names_code_here(opened, upstream):
    upstream.answers["GET /module.json"] = b"\xef\xbb\xbf" + manifest("orders", {"orders.get": {}}).encode()
    path = f"{upstream.url}/module.json"
    assert list(opened("orders", kind="manifest", path=path, base_url=upstream.url).tools) == ["orders.get"]
    with pytest.raises(ToolboothError, match="base_url"):
        opened("orders", kind="manifest", path=path).source.discover()
