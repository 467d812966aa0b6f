"""Previews of every kind of source and body."""

import json
import sys

import pytest

from tests.support import mcp_server
from tests.support.shop import parameter, refusal
from tests.support.sources import write_files
from toolbooth.sources.manifest.source import BRIDGE

TEXT, HIDDEN = {"type": "string"}, {"type": "string", "format": "password"}
JSON, FORM, PARTS = "application/json", "application/x-www-form-urlencoded", "multipart/form-data"


def holding(**properties):
    return {"type": "object", "properties": properties}


@pytest.fixture
def ask(shop, staff_api):
    """The confirmation as the approver and as the agent see it, once `source` is added as `x`."""
    approver = staff_api("approver")

    def both(source, tool, arguments, **role):
        shop.apply(sources={"x": source}, tools={tool: {"enabled": True}})
        shop.set_role(allowed_tools=["x.*"], **role)
        held = shop.bot.hold(tool, **arguments)
        return approver.get(f"/confirmations/{held['id']}").json, held

    both.approver = approver
    return both


@pytest.fixture
def write(shop, ask):
    """The approver's view of a write to /things/1."""
    shop.upstream.answers["GET /things/1"] = {"id": 1, "name": "Old", "door-word": "marker-old"}

    def staff_view(verb, arguments, body=None, *parameters, media=JSON):
        operation = {"operationId": "deleteThing" if verb == "delete" else "updateThing"}
        operation["parameters"] = list(parameters)
        if body:
            operation["requestBody"] = {"content": {media: {"schema": body}}}
        item = {"parameters": [parameter("id", "path", "integer")], "get": {"operationId": "getThing"}}
        described = {"openapi": "3.0.3", "paths": {"/things/{id}": item | {verb: operation}}}
        (shop.folder / "x.json").write_text(json.dumps(described))
        tool = f"x.things.{'delete' if verb == 'delete' else 'update'}"
        return ask(shop.source | {"spec": "x.json"}, tool, {"id": 1, **arguments})[0]

    return staff_view


def rows(confirmation):
    return [(each["field"], each["before"], each["after"]) for each in confirmation["changes"]]


@pytest.mark.parametrize("place", ["query", "header"])
def test_an_argument_outside_the_body_is_shown_by_name(write, place):
    shown = write("delete", {"force": True}, None, parameter("force", place, "boolean"))
    assert shown["summary"] == "Delete thing 1, Old: force true"
    assert (rows(shown)[0], shown["target"]) == (("force", None, True), {"id": 1})


def test_an_option_comes_before_the_fields(write):
    shown = write("patch", {"name": "New", "notify": "all"}, holding(name=TEXT), parameter("notify"))
    assert shown["summary"] == "Update thing 1, Old: notify all, name Old → New"


@pytest.mark.parametrize("verb", ["patch", "put"])
def test_a_write_with_only_a_query_is_compared_with_the_record(write, verb):
    shown = write(verb, {"name": "New"}, None, parameter("name"))
    assert rows(shown) == [("name", "Old", "New")]


@pytest.mark.parametrize("media", [JSON, FORM, PARTS])
def test_a_renamed_secret_is_masked_in_every_body(write, media):
    body = holding(name=TEXT, **{"door-word": HIDDEN})
    shown = write("patch", {"name": "New", "door_word": "marker-new"}, body, media=media)
    assert rows(shown) == [("door-word", "[masked]", "[masked]"), ("name", "Old", "New")]
    assert "New" in shown["request"] and "marker" not in json.dumps(shown)


def test_a_secret_is_masked_in_a_whole_body_and_in_the_query(write):
    body = {"type": "array", "items": holding(word=HIDDEN)}
    shown = write("patch", {"body": [{"word": "marker-new"}], "pin": "marker-new"}, body, parameter("pin"))
    assert "marker-new" not in json.dumps(shown)


@pytest.mark.parametrize("current", [["a"], {"name": "Old", "body": "Text"}], ids=["list", "patched"])
def test_a_list_sent_by_itself_is_shown_beside_what_was_read(shop, ask, write, current):
    shop.upstream.answers["GET /things/1"] = current
    shown = write("patch", {"body": ["b"]}, {"type": "array", "items": TEXT})
    assert rows(shown) == [("body", current, ["b"])]
    ask.approver.approve(shown)
    shop.upstream.answers["GET /things/1"] = ["c"]
    assert refusal(shop.bot.run(shown)) == (409, "record_changed")


def test_the_approver_is_told_what_masking_hides(write):
    extra = {"auth": {"role": "admin"}, "notes": [{"token": "x" * 5000}], "to": "someone"}
    shown = write("patch", {"extra": extra, "pin": "someone"}, holding(extra={"type": "object"}, pin=TEXT))
    assert shown["notice"] == (
        "Masked as secret, and sent unseen: "
        "extra.auth (16 characters), extra.notes.0.token (5,000 characters), pin."
    )
    assert rows(shown)[0][2]["to"] == "someone"


def test_a_manifest_tool_is_compared_under_its_real_names(shop, ask):
    provides = {
        "x.update": {"description": "Parameters: id (int), user-id (string), password (string)"},
        "x.get": {"description": "Parameters: id (int)"},
    }
    write_files(shop.folder, {"m/module.json": json.dumps({"alias": "x", "api": {"provides": provides}})})
    shop.upstream.answers[f"POST {BRIDGE}x.get"] = {"id": 1, "user-id": "a"}
    source = {"kind": "manifest", "path": "m/module.json", "base_url": shop.upstream.url}
    shown, _ = ask(source, "x.update", {"id": 1, "user_id": "b", "password": "marker"})
    assert ("user-id", "a", "b") in rows(shown) and "marker" not in json.dumps(shown)


def test_an_mcp_tool_shows_its_arguments_and_no_secret(shop, ask):
    schema = holding(text=TEXT, api_key=TEXT, **{"door-word": HIDDEN})
    write_files(
        shop.folder, {"tools.json": json.dumps({"": {"tools": [{"name": "note", "inputSchema": schema}]}})}
    )
    source = {
        "kind": "mcp",
        "command": [sys.executable, mcp_server.__file__, "stdio"],
        "env": {"STATE": str(shop.folder)},
    }
    shown, _ = ask(source, "x.note", {"text": "Hello", "api_key": "marker-1", "door_word": "marker-2"})
    assert ("text", None, "Hello") in rows(shown) and "marker" not in json.dumps(shown)


class TestPython:
    @pytest.fixture
    def credit(self, shop, ask):
        code = """
            from toolbooth.toolkit import Tool
            class GetCreditTool(Tool):
                permission = None
                def call(self, id: int): ...
            class SetCreditTool(Tool):
                permission = None
                def preview(self, api_key):
                    return {"summary": f"From 100 with {api_key}", "was": 100, "email": "a@b.c", "k": api_key}
                def call(self, credit: int, api_key: str): ...
        """
        write_files(shop.folder, {"x.py": code})
        source = {"kind": "python", "path": "x.py", "personal_fields": ["email"]}
        return lambda **role: ask(source, "x.set_credit", {"credit": 100, "api_key": "marker"}, **role)

    def test_its_own_preview_gives_away_no_secret_and_no_personal_field(self, credit):
        shown, held = credit()
        assert shown["summary"] == held["summary"] == "From 100 with [masked]"
        assert {("credit", None, 100), ("email", None, "a@b.c")} <= set(rows(shown))
        assert "marker" not in json.dumps([shown, held]) and "a@b.c" not in json.dumps(held)

    @pytest.mark.parametrize(
        "role",
        [
            {"denied_tools": ["x.get_credit"]},
            {"require": [{"tool": "x.get_credit", "arguments": {"id": {"equals": 1}}}]},
        ],
    )
    def test_an_agent_that_may_not_read_cannot_even_test_a_guess(self, credit, role):
        _, held = credit(**role)
        assert rows(held) == [("api_key", None, "[masked]"), ("credit", None, 100)]
        assert "From" not in held["summary"]

    @pytest.mark.parametrize("told", ["f'From {was}'", "{'was': was}", "'Careful' if was != '100' else None"])
    def test_nothing_runs_if_its_own_preview_has_changed(self, shop, ask, told):
        credit = shop.folder / "credit"
        code = f"""
            from pathlib import Path
            from toolbooth.toolkit import Tool
            class SetCreditTool(Tool):
                permission = None
                def preview(self):
                    was = Path({str(credit)!r}).read_text()
                    return {told}
                def call(self, credit: str):
                    Path({str(credit)!r}).write_text(credit)
        """
        write_files(shop.folder, {"x.py": code, "credit": "100"})
        _, held = ask({"kind": "python", "path": "x.py"}, "x.set_credit", {"credit": "250"})
        ask.approver.approve(held)
        credit.write_text("900")
        assert (refusal(shop.bot.run(held)), credit.read_text()) == ((409, "record_changed"), "900")

        ask.approver.approve(held := shop.bot.hold("x.set_credit", credit="250"))
        assert (shop.bot.run(held).status_code, credit.read_text()) == (200, "250")

    @pytest.mark.parametrize(
        "value",
        [
            "Decimal('0.10')",
            "0.1",
            "date(2026, 3, 4)",
            "(1, 2)",
            "{1: 'a'}",
            "float('nan')",
            "10**30",
            "b'a'",
        ],
    )
    def test_a_preview_that_stays_the_same_lets_the_write_run_whatever_it_holds(self, shop, ask, value):
        code = f"""
            from datetime import date
            from decimal import Decimal
            from toolbooth.toolkit import Tool
            class SetCreditTool(Tool):
                permission = None
                def preview(self):
                    return {{"was": {value}}}
                def call(self, credit: str):
                    return credit
        """
        write_files(shop.folder, {"x.py": code})
        _, held = ask({"kind": "python", "path": "x.py"}, "x.set_credit", {"credit": "250"})
        ask.approver.approve(held)
        assert shop.bot.run(held).json.get("result") == "250"
