"""The clients on docs/agents.md run as they are printed."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.programs import need, need_folder

PAGE = Path(__file__).parents[2] / "docs/agents.md"


@pytest.mark.parametrize("name", ["client.py", "client.mjs"])
def test_the_client_calls_a_tool(shop, upstream, live_url, tmp_path, name):
    code = re.search(rf'title="{name}"\n(.*?)```', PAGE.read_text(encoding="utf-8"), re.S)[1]
    (tmp_path / name).write_text(code.replace("http://127.0.0.1:8000", live_url))
    program = sys.executable
    if name.endswith(".mjs"):
        program = need("node")
        (tmp_path / "node_modules").symlink_to(need_folder("TOOLBOOTH_TEST_NODE").resolve() / "node_modules")
    upstream.answers["GET /orders/1001"] = {"id": 1001}
    environment = os.environ | {"TOOLBOOTH_KEY": shop.bot.token}
    assert subprocess.check_output([program, name], cwd=tmp_path, env=environment) == b'{"id":1001}\n'
