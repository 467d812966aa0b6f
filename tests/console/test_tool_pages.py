import html
import json
import re

import pytest

from tests.support.console import text_of
from tests.support.forms import Page
from tests.support.shop import READS, WRITES, description, operation

UNDECLARED = '''
from toolbooth.toolkit import Tool

class FindTool(Tool):
    """Find things."""
    method = "search"

    def call(self, q: str) -> list:
        return [q]
'''


def listed(client, query):
    page = client.get(f"/tools?{query}")
    assert page.status_code == 200
    return re.findall(r'href="/tools/([^"]+)"', page.text)


def beside(page, field):
    """The errors that stand beside a field."""
    notes = re.search(rf'id="{field}-notes">(.*?)</div>', page.response.text, re.S)[1]
    return html.unescape(" ".join(re.findall(r'field-error">(.*?)</p>', notes, re.S)))


@pytest.fixture
def untouched(shop):
    """The shop with its writes off, as discovery leaves them."""
    shop.apply(tools={name: {} for name in WRITES})
    return shop


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("q=+TRACKING++orders", ["shop.orders.list"]),
        ("q=*.get", ["shop.customers.get", "shop.orders.get"]),
        ("q=shop_mail_send", ["shop.mail.send"]),
        ("q=patch+/orders", ["shop.orders.update"]),
        ("source=shop&method=reads", READS),
        ("resource=orders&method=update", ["shop.orders.update"]),
        ("state=disabled", sorted(WRITES)),
        ("state=method_restricted", ["shop.customers.delete"]),
        ("state=locked", ["system.call_tool", "system.run_confirmation", "system.search_tools"]),
        ("category=Sales&source=shop&method=reads", ["shop.orders.get", "shop.orders.list"]),
        ("role=narrow&source=shop", ["shop.orders.get"]),
        ("role=narrow&state=disabled", ["shop.orders.update"]),
        ("role=nobody", []),
        ("method=sing&page=-3", []),
        ("q=mail&page=99999999999999999999", ["shop.mail.send"]),
    ],
)
def test_filters_in_the_url_pick_the_tools(untouched, auditor, query, names):
    methods = ["list", "get", "create", "update", "action"]
    untouched.set_source(categories={"orders": ["sales"], "customers": ["people"]}, methods=methods)
    untouched.apply(roles={"narrow": {"allowed_tools": ["shop.orders.*"], "denied_tools": ["*.list"]}})
    assert listed(auditor, query) == names


def test_the_list_says_why_each_tool_is_off(untouched, admin):
    (untouched.folder / "crm.py").write_text(UNDECLARED)
    untouched.apply(
        sources={"crm": {"kind": "python", "path": "crm.py"}}, tools={READS[0]: {"enabled": False}}
    )
    text = text_of(admin.get("/tools"))
    assert "rights undeclared Neither its code nor the policy says which permission it needs." in text
    assert "disabled It has been switched off." in text
    assert f"disabled {untouched.gateway.snapshot().tools.get(WRITES[0]).caution}" in text
    assert text.count("locked on") == 3


def test_selected_tools_are_enabled_only_once_the_review_is_saved(untouched, admin):
    review = Page(admin, "/tools").press("Enable", tool=["shop.mail.send", "shop.orders.update"])
    assert "Gains 2 writes" in review.text
    assert untouched.bot.catalog() == READS
    review.press("Save")
    assert set(untouched.bot.catalog()) == {*READS, "shop.mail.send", "shop.orders.update"}


def test_everything_that_a_filter_matches_is_switched_beyond_the_first_page(shop, admin):
    paths = {f"/things{n}": {"post": operation(f"createThing{n}")} for n in range(60)}
    (shop.folder / "many.json").write_text(json.dumps(description() | {"paths": paths}))
    shop.apply(sources={"many": shop.source | {"spec": "many.json"}})
    back = Page(admin, "/tools?source=many").press("Enable all 60 matching").press("Save")
    assert back.response.request.args["source"] == "many"
    assert all(tool.enabled for tool in shop.gateway.snapshot().tools)

    Page(admin, "/tools").press("Disable all 70").press("Save")
    assert {tool.source for tool in shop.gateway.snapshot().tools if tool.enabled} == {"system"}


def test_a_read_that_is_enabled_again_would_not_stay_on_as_a_write(shop, admin):
    for button in ("Disable", "Enable"):
        Page(admin, "/tools/shop.orders.get").press(button).press("Save")
    assert "shop.orders.get" in shop.bot.catalog()
    assert "shop.orders.get" not in shop.gateway.snapshot().policy.tools


def test_a_bulk_change_that_breaks_an_expectation_is_refused_with_the_selection_kept(untouched, admin):
    untouched.apply(expect=[{"agent": "bot", "may_not": ["shop.mail.send"]}])
    page = Page(admin, "/tools").press("Enable", tool="shop.mail.send")
    assert "bot could call shop.mail.send" in page.text
    assert page.values("Enable")["tool"] == ["shop.mail.send"]


def test_a_tools_page_shows_its_parameters_and_who_can_call_it(shop, auditor):
    shop.apply(
        roles={"other": {"allowed_tools": ["*"], "denied_tools": ["*.update"]}},
        agents={"idle": {"role": "support", "paused": True}},
    )
    page = auditor.get("/tools/SHOP_orders_update")
    text = text_of(page)
    assert "id required integer" in text
    assert "ship object ship. city string" in text
    assert "support allowed Role support allows shop.* bot idle paused Agent idle is paused." in text
    assert "other refused Role other denies *.update" in text
    assert "shop.orders.manage (inferred)" in text
    assert "agent=bot&amp;tool=shop.orders.update" in page.text
    assert "/try" not in page.text
    assert auditor.get("/tools/shop.nothing").status_code == 404


def test_settings_reach_the_catalog_and_survive_going_back(shop, admin):
    typed = {
        "description": "Figures are\r\nin euros.",
        "text-discount": "In percent.",
        "summary": "Discount order {id}",
        "read_with": "shop.orders.get",
        "categories": "sales, billing",
        "superuser_only": "false",
    }
    form = (
        Page(admin, "/tools/shop.orders.update/settings")
        .press("Review and save", **typed)
        .press("Keep editing")
    )
    form.press("Review and save").press("Save")
    assert shop.gateway.snapshot().policy.tools["shop.orders.update"].plain() == {
        "enabled": True,
        "description": "Figures are\nin euros.",
        "params": {"discount": "In percent."},
        "summary": "Discount order {id}",
        "read_with": "shop.orders.get",
        "categories": ["sales", "billing"],
        "superuser_only": False,
    }
    assert (
        "Nothing would change"
        in Page(admin, "/tools/shop.orders.update/settings").press("Review and save").text
    )


def test_a_mistake_in_the_settings_stands_beside_its_field(shop, admin):
    form = Page(admin, "/tools/shop.orders.update/settings")
    page = form.press("Review and save", summary="Order {number}", read_with="shop.mail.send", scope="kept")
    assert beside(page, "summary") == "{number} is not an argument of this tool."
    assert beside(page, "read_with") == "shop.mail.send is not a read of source shop."
    assert page.values("Review and save")["scope"] == ["kept"]


def test_a_conflict_is_shown_and_keeps_both_changes(shop, admin):
    form = Page(admin, "/tools/shop.mail.send/settings")
    shop.apply(tools={"shop.mail.send": {"enabled": True, "scope": "theirs"}})
    page = form.press("Review and save", description="Mine")
    assert (page.response.status_code, "Someone else changed this" in page.text) == (409, True)
    page.press("Keep editing").press("Review and save").press("Save")
    assert shop.gateway.snapshot().policy.tools["shop.mail.send"].plain() == {
        "enabled": True,
        "scope": "theirs",
        "description": "Mine",
    }


def test_trying_a_read_goes_through_the_call_path(shop, admin):
    shop.set_source(personal_fields=["birth_date"])
    page = Page(admin, "/tools/shop.customers.get/try").press("Run", **{"arg-id": " 17 "})
    assert '"name": "Acme Ltd"' in page.text
    assert "1980" not in page.text
    (entry,) = shop.log(kind="call")
    assert (entry["agent"], entry["staff"], entry["arguments"]) == ("bot", "admin", {"id": 17})


def test_each_field_gives_a_value_of_its_parameters_type(shop, admin):
    body = {
        "validate": {"type": "boolean"},
        "tier": {"enum": ["1", 1, None]},
        "big": {"type": "integer"},
        "code": {"type": "string"},
        "either": {"type": ["integer", "string"]},
        "note": {"type": "string"},
        "tags": {"type": "array", "items": {"type": "string"}},
        "blank": {"type": "string"},
        "unsent": {"type": "string"},
    }
    paths = {"/find": {"post": operation("searchThings", body=body)}}
    (shop.folder / "typed.json").write_text(json.dumps(description() | {"paths": paths}))
    shop.apply(sources={"typed": shop.source | {"spec": "typed.json"}})
    (tool,) = shop.gateway.snapshot().tools.matching("typed.*")
    shop.apply(
        tools={tool.name: {"enabled": True, "method": "search"}}, roles={"support": {"allowed_tools": ["*"]}}
    )
    typed = {
        "validate": "false",
        "tier": '"1"',
        "big": "1" * 20,
        "code": "007",
        "either": "1.5",
        "note": "a\r\nb",
        "tags": '["x"]',
    }
    Page(admin, f"/tools/{tool.name}/try").press(
        "Run", more='{"blank": ""}', **{f"arg-{name}": text for name, text in typed.items()}
    )
    assert shop.upstream.received[-1].json == {
        "validate": False,
        "tier": "1",
        "big": int("1" * 20),
        "code": "007",
        "either": "1.5",
        "note": "a\nb",
        "tags": ["x"],
        "blank": "",
    }


@pytest.mark.parametrize("button", ["Run", "Preview"])
def test_wrong_arguments_stand_beside_their_fields(shop, admin, button):
    form = Page(admin, "/tools/shop.orders.update/try")
    page = form.press(button, **{"arg-discount": "1,5", "arg-ship": "{city"})
    assert "must be a number" in beside(page, "arg-discount")
    assert "Not valid JSON" in beside(page, "arg-ship")
    page = form.press(button, more='{"extra": 1}', **{"arg-ship": '{"zip": 5}'})
    assert beside(page, "arg-id") == "This is required."
    assert beside(page, "arg-ship") == "ship.zip must be a string."
    assert beside(page, "more").startswith("extra ")
    assert shop.upstream.received == []


def test_a_refusal_shows_the_true_reason_and_links_to_its_explanation(shop, admin):
    shop.set_role(denied_tools=["*.send"])
    page = Page(admin, "/tools/shop.mail.send/try").press("Run", **{"arg-api_key": "sk-hidden"})
    assert "Role support denies *.send" in page.text
    assert "404 unknown_tool" in page.text
    url = html.unescape(re.search(r'href="(/explain[^"]+)"', page.response.text)[1])
    assert "sk-hidden" not in url
    assert "Role support denies *.send" in text_of(admin.get(url))


def test_a_tried_write_is_held_and_its_starter_cannot_approve_it(shop, admin, staff_api):
    page = Page(admin, "/tools/shop.customers.update/try").press(
        "Run", **{"arg-id": "17", "arg-credit": "250"}
    )
    assert "Held for confirmation" in page.text
    assert "Update customer 17, Acme Ltd: credit 100 → 250" in page.text
    held = {"id": re.search(r"/approvals/(\w+)", page.response.text)[1]}
    assert staff_api("admin").approve(held).status_code == 403
    assert shop.upstream.writes == []
    staff_api("approver").approve(held)
    assert "Result" in page.press("Run").text
    assert [request.json for request in shop.upstream.writes] == [{"credit": 250}]


def test_a_role_that_lets_the_caller_confirm_does_so_on_the_page(shop, admin):
    shop.set_role(confirmation="caller")
    page = Page(admin, "/tools/shop.mail.send/try").press("Run", **{"arg-to": "a@example.com"})
    assert shop.upstream.writes == []
    page.press("Confirm and write")
    assert len(shop.upstream.writes) == 1


def test_the_chosen_key_user_and_account_reach_the_upstream(shop, admin):
    shop.set_source(user_header="X-User", account_header="X-Tenant")
    shop.apply(users={"u-1": {"permissions": ["shop.*"]}})
    shop.agent(delegates=True, accounts=["a", "b"])
    form = Page(admin, "/tools/shop.orders.list/try")
    form.press("Run", user="u-1", account="b")
    assert [shop.upstream.received[0].headers[name] for name in ("X-User", "X-Tenant")] == ["u-1", "b"]
    assert "There is no user u-2" in form.press("Run", user="u-2").text
    assert "must be plain text" in form.press("Run", account="a\0").text


def test_a_preview_needs_no_agent_and_queues_and_writes_nothing(untouched, admin):
    typed = {"arg-id": "17", "arg-credit": "250", "agent": ""}
    page = Page(admin, "/tools/shop.customers.update/try").press("Preview", **typed)
    assert "Update customer 17, Acme Ltd: credit 100 → 250" in page.text
    assert "PATCH" in page.text
    assert (untouched.upstream.writes, untouched.gateway.confirmations.waiting()) == ([], 0)
    (read,) = untouched.log(kind="call")
    assert [read[key] for key in ("tool", "staff", "agent", "role", "reason")] == [
        "shop.customers.get",
        "admin",
        None,
        None,
        "preview",
    ]


def test_a_preview_passes_no_toolbooth_key_on(shop, admin):
    page = Page(admin, "/tools/shop.customers.update/try").press(
        "Preview", **{"arg-id": "17", "arg-name": shop.bot.token}
    )
    assert "never passed on" in page.text
    assert shop.upstream.received == []
