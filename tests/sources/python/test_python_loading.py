import os
import sys

import pytest

from tests.support.sources import AGENT, write_files
from toolbooth.errors import ToolboothError


def tool(result, before=""):
    return f"from toolbooth.toolkit import Tool\n{before}\nclass GetIt(Tool):\n def call(self):\n  {result}\n"


def test_a_module_that_fails_is_reported_and_prints_nothing_among_results(opened, tmp_path, capsys):
    files = {
        "good.py": tool("return 1", "print('loading')"),
        "syntax.py": "def (",
        "leaves.py": "raise SystemExit(2)",
        "needs.py": "\nimport not_installed_anywhere",
        "_private.py": "1 / 0",
        "test_good.py": "1 / 0",
        "venv/lib.py": "1 / 0",
    }
    write_files(tmp_path, files)
    source = opened("crm", kind="python", path=str(tmp_path))
    assert list(source.tools) == ["crm.get_it"]
    assert [line.split(": ")[:2] for line in source.found.skipped] == [
        ["leaves.py", "SystemExit"],
        ["needs.py", "ModuleNotFoundError"],
        ["syntax.py", "SyntaxError"],
    ]
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("name", "cause"), [("absent.py", "neither a .py file"), ("bad.py", "ZeroDivisionError")]
)
def test_a_source_with_nothing_loadable_fails(opened, tmp_path, name, cause):
    write_files(tmp_path, {"bad.py": "1 / 0"})
    with pytest.raises(ToolboothError, match=cause):
        opened("crm", kind="python", path=str(tmp_path / name)).source.discover()


@pytest.mark.parametrize(
    "statement",
    [
        "from helpers import VALUE as v",
        "from .helpers import VALUE as v",
        "import helpers; v = helpers.VALUE",
        "import lib.deep; v = lib.deep.VALUE",
        "import lib.deep as d; v = d.VALUE",
    ],
)
def test_sources_with_files_of_the_same_names_each_get_their_own_siblings(opened, tmp_path, statement):
    for name in "ab":
        files = {"helpers.py": f"VALUE = {name!r}", "lib/deep.py": "from helpers import VALUE"}
        write_files(tmp_path / name, files | {"my-tools.py": tool(f"{statement}; return v")})
    a, b = (opened(name, kind="python", path=str(tmp_path / name / "my-tools.py")) for name in "ab")
    assert (a.call("a.get_it"), b.call("b.get_it")) == ("a", "b")
    assert "helpers" not in sys.modules


def test_a_file_named_after_a_library_does_not_hide_it(opened, tmp_path):
    write_files(
        tmp_path,
        {"yaml.py": tool("return json.dumps(yaml.safe_load('[1]'))", "import json, yaml"), "json.py": ""},
    )
    assert opened("crm", kind="python", path=str(tmp_path)).call("crm.get_it") == "[1]"


def test_a_folder_may_be_a_package_and_hold_packages(opened, tmp_path):
    files = {
        "__init__.py": "TOP = 4",
        "sales/__init__.py": "",
        "sales/one.py": tool("return TOP", "from .. import TOP"),
    }
    write_files(tmp_path, files)
    assert opened("crm", kind="python", path=str(tmp_path)).call("crm.get_it") == 4


def test_an_edit_is_seen_even_if_size_and_time_stay_the_same(opened, tmp_path):
    write_files(tmp_path, {"crm.py": tool("import helpers; return helpers.VALUE"), "helpers.py": "VALUE = 1"})
    old = opened("crm", kind="python", path=str(tmp_path / "crm.py"))
    assert old.call("crm.get_it") == 1
    assert old.source.discover(unless=old.found.digest) is None

    before = (tmp_path / "helpers.py").stat()
    write_files(tmp_path, {"helpers.py": "VALUE = 2"})
    os.utime(tmp_path / "helpers.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    new = opened("crm", kind="python", path=str(tmp_path / "crm.py"))
    assert new.source.invoke(old.tools["crm.get_it"], {}, AGENT).value == 2
    assert old.source.discover(unless=old.found.digest).digest == new.found.digest
    assert old.call("crm.get_it") == 2


def test_closing_unloads_the_code_and_broken_code_tells_the_agent_nothing(opened, tmp_path):
    write_files(tmp_path, {"unloaded.py": tool("return 1")})
    source = opened("crm", kind="python", path=str(tmp_path / "unloaded.py"))
    source.call("crm.get_it")
    source.source.close()
    assert not [name for name in sys.modules if name.endswith(".unloaded")]
    write_files(tmp_path, {"unloaded.py": "raise ValueError('marker')"})
    error = source.failure("crm.get_it")
    assert "marker" in error.private and "marker" not in error.message
