import html
import re

import pytest

from tests.console.test_agents import save_reviewed
from tests.support.browser import assert_accessible
from tests.support.console import text_of
from toolbooth.identity.users import find_user

PAGE = "/user?name=u-1"


def seen(page):
    return re.search(r'name="seen"[^>]* value="(\w+)"', page.text)[1]


@pytest.mark.parametrize("name", ["new", "..", "a/b?c#d", "<b>&amp; x"])
def test_any_name_has_its_own_page(admin, gateway, name):
    page = admin.submit("/users", {"name": name}, follow_redirects=True)
    assert html.unescape(re.search(r"<h1[^>]*>(.*?)</h1>", page.text)[1]) == name
    assert find_user(gateway.store, name).permissions == ()


def test_adding_never_replaces_a_user(shop, admin, gateway):
    shop.apply(users={"u-1": {"permissions": ["*"]}})
    assert "of that name already" in text_of(admin.submit("/users", {"name": "u-1"}))
    assert find_user(gateway.store, "u-1").permissions == ("*",)
    for name in ("é", "a\0b", " "):
        assert admin.submit("/users", {"name": name}).status_code == 400


def test_the_list_is_searched_and_paged(shop, auditor):
    shop.apply(users={f"u-{n:03}": {"superuser": n == 7} for n in range(60)} | {"50%": {}})

    def names(query):
        return re.findall(r"/user\?name=[^>]*>([^<]*)", auditor.get(f"/users?{query}").text)

    assert len(names("")) == 50
    assert names("after=u-057") == ["u-058", "u-059"]
    assert (names("q=U-042"), names("q=%25"), names("kind=superusers")) == (["u-042"], ["50%"], ["u-007"])
    assert names("q=%00") == []


def test_what_the_page_says_is_reached_is_the_catalog(shop, admin):
    shop.apply(users={"u-1": {}})
    form = {"seen": seen(admin.get(PAGE)), "permissions": "SHOP.orders.*,\r\n'typo.view'", "save": ""}
    page = admin.submit(PAGE, form, follow_redirects=True)
    reached = re.findall(r"(\S+) (?:get|list|update) shop", text_of(page).partition("Tool Method Needs")[2])
    assert sorted(reached) == shop.agent(user="u-1").catalog() != []
    assert "No enabled tool needs typo.view" in text_of(page)
    assert "Not saved yet" not in page.text


def test_a_change_made_meanwhile_is_shown_and_not_overwritten(shop, admin, gateway):
    shop.apply(users={"u-1": {"superuser": True}})
    form = {"seen": seen(admin.get(PAGE)), "permissions": "mine.view", "superuser": "y", "save": ""}
    shop.apply(users={"u-1": {"permissions": ["theirs.view"]}})
    page = admin.submit(PAGE, form)
    assert "the user now has theirs.view" in text_of(page)
    assert "mine.view</textarea>" in page.text
    assert not find_user(gateway.store, "u-1").superuser
    admin.submit(PAGE, form | {"seen": seen(page)})
    assert find_user(gateway.store, "u-1").permissions == ("mine.view",)


def test_a_credential_is_sent_upstream_and_never_shown(shop, admin, upstream):
    shop.set_source(user_credential_header="X-Token")
    shop.apply(users={"u-1": {"permissions": ["*"]}})
    agent, path = shop.agent(user="u-1"), "/user/credential?name=u-1"
    for value, status in (("MARKER é", 400), ("MARKER", 200)):
        page = admin.submit(path, {"source": "shop", "value": value}, follow_redirects=True)
        assert (page.status_code, "MARKER" in page.text) == (status, False)
    agent.call("shop.orders.list")
    assert upstream.received[-1].headers["X-Token"] == "MARKER"
    admin.submit(path, {"source": "shop", "remove": ""})
    assert agent.call("shop.orders.list").status_code == 403


def test_removing_a_user_ends_their_keys(shop, admin):
    shop.apply(users={"u-1": {}})
    agent = shop.agent(user="u-1")
    save_reviewed(admin, admin.submit("/user/remove?name=u-1"))
    assert (admin.get(PAGE).status_code, agent.get("/catalog").status_code) == (404, 401)


def test_permissions_are_picked_from_those_that_tools_need(shop, page_as, gateway):
    shop.apply(users={"u-1": {}})
    page = page_as("admin")
    page.goto(PAGE)
    page.get_by_label("Find a permission").fill("orders.list")
    page.get_by_label("Add shop.customers.view").wait_for(state="detached")
    page.get_by_label("Add shop.orders.view").click()
    page.locator("#reach").get_by_text("shop.orders.get").wait_for()
    assert_accessible(page)
    assert find_user(gateway.store, "u-1").permissions == ()
    page.get_by_role("button", name="Save").click()
    page.get_by_text("Saved.", exact=True).wait_for()
    assert find_user(gateway.store, "u-1").permissions == ("shop.orders.view",)


def test_the_api_reaches_a_user_with_a_slash_in_the_name(shop, staff_api):
    shop.set_source(user_credential_header="X-Token")
    api, path = staff_api("admin"), "/users/sales%2F7"
    assert api.put(path, {}).json["name"] == "sales/7"
    assert api.put(f"{path}/credentials/shop", {"value": "own"}).status_code == 204
    assert api.get(path).json["credentials"] == ["shop"]
