"""Imports point down the table of packages in docs/architecture.md."""

import ast
import re
from importlib.util import resolve_name
from pathlib import Path

ROOT = Path(__file__).parent.parent
FRONTS = {"console", "api", "mcp", "cli", "demo"}
STARTED = {("cli", "demo"), ("cli", "server"), ("demo", "server")}  # The commands that run them.
# Modules outside the packages, each with the package whose level it has.
BESIDE = {"front": "api", "toolkit": "sources"} | dict.fromkeys(
    ["server", "web", "worker", "__main__"], "top"
)


def depths():
    layout = (
        (ROOT / "docs/architecture.md").read_text("utf-8").partition("## Layout")[2].partition("\n## ")[0]
    )
    rows = [re.findall(r"`(\w+)`", cell) for cell in re.findall(r"^\| (`.*?) \|", layout, re.M)]
    found = {package: depth for depth, row in enumerate([["top"], *rows]) for package in row}
    return found | {module: found[package] for module, package in BESIDE.items()}


def imports():
    """Each pair of a part of app/ and another that it imports, with a file that does so."""
    for path in (ROOT / "app").rglob("*.py"):
        parts = path.relative_to(ROOT / "app").with_suffix("").parts
        package = ".".join(["toolbooth", *parts[:-1]])
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.level:
                module = resolve_name("." * node.level + (node.module or ""), package)
                for each in node.names:
                    yield parts[0], f"{module}.{each.name}".split(".")[1], path


def test_imports_point_down_and_no_front_imports_another():
    depth, wrong = depths(), set()
    assert {path.parent.name for path in ROOT.glob("app/*/__init__.py")} <= depth.keys()
    bottom = len(depth)  # Modules such as errors.py, which anything may import.
    for importer, imported, path in imports():
        is_up = depth.get(imported, bottom) < depth.get(importer, bottom)
        is_across = importer != imported and imported in FRONTS and importer in {*FRONTS, "front"}
        if (is_up or is_across) and (importer, imported) not in STARTED:
            wrong.add(f"{path.relative_to(ROOT)} imports {imported}")
    assert not wrong
