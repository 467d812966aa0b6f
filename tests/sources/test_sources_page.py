"""The examples in docs/sources.md, as they stand there."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.sources import write_files

PAGE = (Path(__file__).parents[2] / "docs/sources.md").read_text()
SECTIONS = {section.partition("\n")[0]: section for section in PAGE.split("\n## ")[1:]}
TOOLS = {
    "OpenAPI": {"shop.orders.list"},
    "Python": {"crm.find_customer", "crm.rename_customer", "crm.invoices.list"},
    "Manifests": {"customers.search"},
    "MCP servers": {"time.get_current_time", "time.convert_time"},
}


@pytest.fixture(params=[name for name, text in SECTIONS.items() if "```" in text])
def section(request, tmp_path, monkeypatch):
    write_files(
        tmp_path, dict(re.findall(r'```\w+ title="(.+?)"\n(.*?)```', SECTIONS[request.param], re.DOTALL))
    )
    monkeypatch.chdir(tmp_path)
    return request.param


def test_the_example_gives_its_tools_and_results(section, opened):
    [(name, config)] = yaml.safe_load(Path("policy.yaml").read_text())["sources"].items()
    source = opened(name, **config)
    assert (set(source.tools), source.found.skipped) == (TOOLS[section], [])
    for tool, arguments, result in re.findall(
        r"^\| `(\S+)` \| `(\{.*?)` \| `(.*)` \|$", SECTIONS[section], re.MULTILINE
    ):
        assert source.call(tool, **json.loads(arguments)) == json.loads(result)


def test_the_example_can_be_applied(section, environment, tmp_path):
    def toolbooth(*words):
        command = [Path(sys.executable).with_name("toolbooth"), *words]
        variables = os.environ | environment | {"SHOP_TOKEN": "marker"}
        done = subprocess.run(command, env=variables, cwd=tmp_path.parent, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    toolbooth("apply", tmp_path / "policy.yaml")
    enabled = {tool["name"] for tool in json.loads(toolbooth("tools", "--json")) if tool["enabled"]}
    assert {name for name in enabled if not name.startswith("system.")} == TOOLS[section] - {
        "crm.rename_customer"
    }
