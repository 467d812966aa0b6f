"""The main jobs from end to end, in a browser, against a real Gitea."""

import getpass
import os
import subprocess

import pytest
import urllib3
from playwright.sync_api import expect

from tests.support.programs import free_port, listening, need, wait_for
from tests.support.servers import RemoteClient, Server
from tests.support.shop import refusal

CONFIGURATION = """\
RUN_USER = {user}
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
"""
REPOSITORY = {"owner": "owner", "repo": "app"}
ISSUE = REPOSITORY | {"index": 1}


class Gitea:
    def __init__(self, folder):
        port, configuration = free_port(), folder / "app.ini"
        configuration.write_text(CONFIGURATION.format(user=getpass.getuser(), folder=folder, port=port))
        command, variables = [need("gitea"), "--config", configuration], os.environ | {"HOME": str(folder)}

        def run(words):
            return subprocess.check_output([*command, *words.split()], env=variables, text=True)

        run("migrate")
        account = "--username owner --email owner@example.com --random-password --must-change-password=false"
        run(f"admin user create {account}")
        self.token = run("admin user generate-access-token --username owner --scopes all --raw").split()[-1]
        self.server = Server([*command, "web"], variables, folder, port)
        self.url = self.server.url

    def api(self, method, path, **body):
        with urllib3.PoolManager() as pool:
            headers = {"Authorization": f"token {self.token}"}
            answer = pool.request(method, f"{self.url}/api/v1{path}", json=body or None, headers=headers)
        assert answer.status < 300, answer.data
        return answer.json()


@pytest.fixture(scope="module")
def gitea(tmp_path_factory):
    gitea = Gitea(tmp_path_factory.mktemp("gitea"))
    try:
        wait_for(lambda: listening(gitea.server.port), 120)
        gitea.api("POST", "/user/repos", name="app")
        gitea.api("POST", "/repos/owner/app/issues", title="Printer on fire")
        yield gitea
    finally:
        gitea.server.kill()


def press(page, label):
    with page.expect_navigation():
        page.get_by_role("button", name=label, exact=True).click()


@pytest.fixture
def agent(gitea, page, page_as, live_url):
    """An admin adds the source, gives a role `gitea.issue.*` and makes a key."""
    page_as("admin").goto("/sources")
    page.get_by_role("link", name="Add a source").click()
    page.get_by_label("Name", exact=True).fill("gitea")
    page.get_by_label("URL of the").fill(f"{gitea.url}/swagger.v1.json")
    page.get_by_label("Base URL").fill(f"{gitea.url}/api/v1")
    page.get_by_label("Headers: name 1").fill("Authorization")
    page.get_by_label("Headers: value 1").fill(f"token {gitea.token}")
    press(page, "Find its tools")
    expect(page.locator("main")).to_contain_text("467 tools")
    press(page, "Save")

    page.goto("/roles")
    page.get_by_role("link", name="New role").click()
    page.get_by_label("Name", exact=True).fill("triage")
    page.get_by_label("Allow", exact=True).fill("gitea.issue.*")
    press(page, "Review and save")
    press(page, "Save")

    page.goto("/agents")
    page.get_by_label("Name").fill("helpdesk")
    page.get_by_label("Role", exact=True).select_option("triage")
    press(page, "Add agent")
    press(page, "Make key")
    return RemoteClient(live_url, page.locator("pre").first.inner_text().strip())


def test_a_role_shapes_the_catalog_and_narrowing_it_holds_from_the_next_call(agent, gateway, page, page_as):
    tools = [tool for tool in agent.get("/catalog").json["tools"] if not tool["name"].startswith("system.")]
    assert len(gateway.snapshot().discoveries["gitea"].definitions) == 467
    assert {tool["name"].rpartition(".")[0] for tool in tools} == {"gitea.issue"}
    assert {tool["method"] for tool in tools} == {"list", "get", "search"}
    [issue] = agent.call("gitea.issue.list_issues", **REPOSITORY).json["result"]
    assert (issue["number"], issue["repository"]["full_name"]) == (1, "owner/app")

    page.goto("/roles/triage")
    for method in ("list", "search", "create", "update", "delete", "action"):
        page.get_by_role("checkbox", name=method).uncheck()
    press(page, "Review and save")
    press(page, "Save")
    assert refusal(agent.call("gitea.issue.list_issues", **REPOSITORY)) == (404, "unknown_tool")
    assert agent.call("gitea.issue.get_issue", **ISSUE).json["result"]["title"] == issue["title"]

    page_as("auditor").goto("/log?outcome=refused")
    expect(page.locator("tbody tr")).to_contain_text("gitea.issue.list_issues")
    page.locator("main a[href*='/explain']").first.click()
    expect(page.locator("main")).to_contain_text("The restriction on role triage leaves out list.")


def test_an_approved_edit_runs_once_and_not_over_someone_elses(agent, gitea, page, page_as):
    def retitle(title):
        return agent.call("gitea.issue.edit_issue", **ISSUE, title=title)

    def approve(response, old, new):
        page.goto(response.json["confirmation"]["url"])
        row = page.locator("tr", has_text="title").first
        expect(row).to_contain_text(old)
        expect(row).to_contain_text(new)
        press(page, "Approve")

    def titles():
        events = gitea.api("GET", "/repos/owner/app/issues/1/timeline") or []
        return [event["new_title"] for event in events if event["type"] == "change_title"]

    page.goto("/tools?q=gitea.issue.edit_issue")
    page.get_by_label("Select gitea.issue.edit_issue", exact=True).check()
    press(page, "Enable")
    press(page, "Save")

    page_as("approver")
    approve(retitle("Printer is smoking"), "Printer on fire", "Printer is smoking")
    assert titles() == []
    assert retitle("Printer is smoking").json["result"]["title"] == "Printer is smoking"
    assert retitle("Printer is smoking").status_code == 202
    assert titles() == ["Printer is smoking"]

    approve(retitle("Printer is fine"), "Printer is smoking", "Printer is fine")
    gitea.api("PATCH", "/repos/owner/app/issues/1", title="Printer replaced")
    assert refusal(retitle("Printer is fine")) == (409, "record_changed")
    assert titles() == ["Printer is smoking", "Printer replaced"]
