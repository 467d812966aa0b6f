"""The protocol's own conformance suite, against a real source behind the whole gateway."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.browser import serving
from tests.support.programs import need, need_folder

HERE = Path(__file__).parent


@pytest.mark.parametrize("revision", ["2025-11-25", "2026-07-28"])
def test_the_suite_fails_only_on_what_is_not_offered(shop, app, tmp_path, revision):
    suite = need_folder("TOOLBOOTH_TEST_NODE").resolve() / "node_modules/.bin/conformance"
    command = [sys.executable, str(HERE / "conformance_tools.py")]
    shop.apply(sources={"suite": {"kind": "mcp", "command": command, "trust_hints": True, "prefix": False}})
    shop.apply(
        tools={tool.name: {"enabled": True} for tool in shop.gateway.snapshot().tools.matching("suite.*")},
        roles={"support": {"allowed_tools": ["suite.*"], "confirmation": "caller"}},
    )
    shop.bot.call("test_simple_text")  # One check allows half a second, too little to start the child in.

    def with_key(environ, start_response):  # The suite cannot send one.
        return app(environ | {"HTTP_AUTHORIZATION": shop.bot.headers["Authorization"]}, start_response)

    with serving(with_key) as url:
        options = ["--url", f"{url}/mcp", "--suite", "all", "--spec-version", revision]
        options += ["--expected-failures", HERE / "expected-failures.yaml"]
        done = subprocess.run(
            [need("node"), suite, "server", *options],
            capture_output=True,
            text=True,
            cwd=tmp_path,
            timeout=300,
        )
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-2000:]
