import json
import subprocess
import sys
from datetime import timedelta

import pytest
from click.testing import CliRunner

from tests.support.shop import READS, WRITES, ApiClient, refusal
from toolbooth import clock
from toolbooth.cli import main


@pytest.fixture
def run(shop, environment):
    return lambda *words: CliRunner(env=environment).invoke(main, [*map(str, words)], catch_exceptions=False)


def test_a_key_is_printed_alone_works_and_is_revoked_by_its_prefix(shop, run):
    key = run("key", "create", "bot").stdout.removesuffix("\n")
    client = ApiClient(shop.app, key)
    assert client.call("shop.orders.list").status_code == 200
    listed = run("key", "list").stdout
    assert key[:12] in listed and key not in listed
    assert run("key", "revoke", key[:12]).exit_code == 0
    assert refusal(client.get("/catalog")) == (401, "unauthenticated")


def test_a_key_expires(shop, run, monkeypatch):
    client = ApiClient(shop.app, run("key", "create", "bot", "--expires", "2h").stdout.strip())
    assert client.get("/catalog").status_code == 200
    later = clock.now() + timedelta(hours=2)
    monkeypatch.setattr(clock, "now", lambda: later)
    assert "expired" in client.get("/catalog").json["error"]["message"]


def test_revoke_takes_a_staff_token_too(run, staff_api):
    admin = staff_api("admin")
    assert run("key", "revoke", admin.token).exit_code == 0
    assert admin.get("/roles").status_code == 401


def test_tools_lists_every_discovered_tool(run):
    tools = {tool["name"]: tool for tool in json.loads(run("tools", "--json").stdout)}
    assert sorted(tools) == sorted(READS + WRITES)
    expected = {
        "wire_name": "shop_orders_get",
        "method": "get",
        "enabled": True,
        "origin": "GET /orders/{id}",
    }
    assert tools["shop.orders.get"].items() >= expected.items()
    assert "GET /orders/{id}" in run("tools").stdout


def test_explain_gives_the_verdict_its_reason_and_the_rule(shop, run):
    shop.set_role(denied_tools=["*.delete"])
    refused, allowed = (
        json.loads(run("explain", "bot", tool, "--json").stdout)
        for tool in ("shop.customers.delete", "shop.orders.get")
    )
    assert (refused["allowed"], refused["reason"], refused["rule"]) == (
        False,
        "denied_by_role",
        "Role support denies *.delete",
    )
    assert (allowed["allowed"], allowed["reason"], allowed["rule"]) == (
        True,
        None,
        "Role support allows shop.*",
    )
    assert (
        "Refused (invalid_arguments)" in run("explain", "bot", "shop.orders.get", "--arguments", "{}").stdout
    )


def test_a_dry_run_prints_the_diff_the_impact_and_the_replay_and_saves_nothing(shop, run, tmp_path):
    shop.set_role(allowed_tools=["shop.orders.list"])
    shop.bot.call("shop.orders.list"), shop.bot.call("shop.orders.list")
    (tmp_path / "next.yaml").write_text("roles:\n  support: {allowed_tools: [shop.mail.send]}")
    report = run("apply", tmp_path / "next.yaml", "--dry-run").stdout.splitlines()
    assert {
        "-  - shop.orders.list",
        "+  - shop.mail.send",
        "- role support gains 1 write: shop.mail.send",
        "- role support loses 1 tool: shop.orders.list",
        "- 2 calls by bot would now be refused: shop.orders.list",
    } <= set(report)
    assert shop.gateway.snapshot().revision == 2


def test_what_export_prints_apply_takes(run, tmp_path):
    (tmp_path / "exported.yaml").write_text(run("export").stdout)
    assert run("apply", tmp_path / "exported.yaml", "--prune").stdout == "Nothing changed.\n"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("apply missing.yaml", "Cannot read missing.yaml"),
        ("key create bto", "Did you mean bot?"),
        ("key create bot --user nobody", "no user nobody"),
        ("key create bot --user=", "no user with an empty name"),
        ("key create bot --user u --delegate", "not both"),
        ("key create bot --expires soon", "not a duration"),
        ("key revoke tb_nothing", "no such key"),
        ("explain nobody shop.orders.get", "no agent nobody"),
        ("source refresh shpo", "Did you mean shop?"),
        ("source accept nothing", "no source nothing"),
    ],
)
def test_a_failure_exits_non_zero_with_its_cause_on_standard_error(run, words, cause):
    result = run(*words.split())
    assert (result.exit_code, result.stdout) == (1, "")
    assert cause in result.stderr


def test_help_loads_none_of_the_heavy_libraries():
    code = "import sys, toolbooth.cli; print({'sqlalchemy', 'flask', 'pydantic', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_misspelt_name_gets_the_nearest_right_one(run):
    assert "Did you mean shop.orders.get?" in run("explain", "bot", "shop.order.get").stdout
    listed = run("key", "list", "bott")
    assert listed.exit_code == 1 and "Did you mean bot?" in listed.stderr
