import re
from pathlib import Path

import pytest

from tests.support.shop import description
from toolbooth.cli import main

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def first_yaml(page):
    return re.search(r"```yaml\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1]


def test_every_test_that_the_security_page_names_exists():
    sources = "".join(path.read_text() for path in ROOT.glob("tests/**/test_*.py"))
    named = re.findall(r"`(test_\w+)`", (ROOT / "docs/security.md").read_text())
    assert len(named) >= 8
    assert [name for name in named if f"def {name}(" not in sources] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []


def test_every_command_is_in_the_manual():
    manual = "".join(page.read_text() for page in PAGES)
    commands = [
        f"{name} {inner}".strip()
        for name, group in main.commands.items()
        for inner in getattr(group, "commands", [""])
    ]
    assert [command for command in commands if f"toolbooth {command}" not in manual] == []


@pytest.mark.parametrize("page", ["README.md", "docs/policy.md"])
def test_the_example_policy_applies_and_its_agent_can_call(shop, page):
    shop.upstream.answers["GET /openapi.json"] = description()
    text = (
        first_yaml(page).replace("http://127.0.0.1:9000", shop.upstream.url).replace("shop.yaml", "shop.json")
    )
    shop.apply(text, environment={"SHOP_TOKEN": "a-token"})
    assert shop.agent("helpdesk").call("shop.orders.get", id=1).status_code == 200
    assert shop.upstream.received[-1].headers["Authorization"] == "Bearer a-token"
