import json

import pytest

from tests.support.portability import portability_faults
from tests.support.shop import READS, WRITES, refusal

ORDERS = ["shop.orders.get", "shop.orders.list", "shop.orders.update"]


def listing(client, name, query=""):
    return next(tool for tool in client.get(f"/catalog{query}").json["tools"] if tool["name"] == name)


def test_the_catalog_is_sorted_and_names_its_role_and_revision(shop):
    response = shop.bot.get("/catalog")
    assert (response.json["role"], response.json["revision"]) == ("support", 1)
    assert shop.bot.catalog() == sorted(READS + WRITES)
    assert listing(shop.bot, "shop.orders.get").keys() == {
        "name",
        "wire_name",
        "description",
        "inputSchema",
        "method",
        "categories",
    }
    assert response.headers["Cache-Control"] == "private, no-cache"


def test_the_etag_holds_until_the_catalog_changes(shop):
    asking = {"If-None-Match": shop.bot.get("/catalog").headers["ETag"]}
    assert shop.bot.get("/catalog", headers=asking).status_code == 304
    assert shop.bot.get("/catalog?format=mcp", headers=asking).status_code == 200
    shop.set_role(methods=["get"])
    assert shop.bot.get("/catalog", headers=asking).status_code == 200


def test_a_key_in_the_query_string_is_not_accepted(shop, stranger):
    response = stranger.get(f"/api/v1/catalog?access_token={shop.bot.token}&key={shop.bot.token}")
    assert refusal(response) == (401, "unauthenticated")
    assert response.headers["WWW-Authenticate"].startswith("Bearer")


@pytest.mark.parametrize(
    ("format", "key"),
    [("mcp", "inputSchema"), ("openai", "function"), ("anthropic", "input_schema"), ("gemini", "name")],
)
def test_a_format_gives_that_apis_shape_under_wire_names(shop, format, key):
    first = shop.bot.get(f"/catalog?format={format}").json["tools"][0]
    assert key in first and "shop_customers_create" in json.dumps(first)


@pytest.mark.parametrize("query", ["format=soap", "category=nothing"])
def test_an_unknown_format_or_category_is_an_error(shop, query):
    assert refusal(shop.bot.get(f"/catalog?{query}")) == (400, "bad_request")


def test_the_policy_enriches_what_the_model_reads(shop):
    shop.apply(
        tools={
            "shop.customers.list": {"description": "Figures are in euros.", "params": {"q": "Part of a name"}}
        }
    )
    tool = listing(shop.bot, "shop.customers.list")
    assert tool["description"] == "List customers\n\nFigures are in euros."
    assert tool["inputSchema"]["properties"]["q"]["description"] == "Part of a name"


def test_the_catalog_tells_the_model_the_bounds_of_its_own_role_only(shop):
    shop.apply(roles={"free": {"allowed_tools": ["shop.*"]}}, agents={"other": {"role": "free"}})
    shop.set_role(
        require=[{"tool": "shop.orders.update", "arguments": {"discount": {"at_least": 0, "at_most": 30}}}]
    )
    bound, free = (listing(client, "shop.orders.update") for client in (shop.bot, shop.agent("other")))
    assert "discount is at least 0 and at most 30" in bound["description"]
    assert (bound["inputSchema"]["properties"]["discount"]["maximum"], bound["inputSchema"]["required"]) == (
        30,
        ["id", "discount"],
    )
    assert "30" not in json.dumps(free)


class TestNarrowing:
    @pytest.fixture(autouse=True)
    def categories(self, shop):
        shop.set_source(categories={"orders": ["billing"], "customers": ["people"]})
        shop.apply(categories={"billing": ["facture", "impayé"], "people": ["client"], "empty": ["void"]})

    def test_a_tool_with_no_category_belongs_to_all(self, shop):
        assert shop.bot.catalog("?category=Billing") == ["shop.mail.send", *ORDERS]

    def test_a_query_picks_categories_by_keyword_and_ranks(self, shop):
        found = shop.bot.catalog("?q=tracking IMPAYES")
        assert (found[0], sorted(found)) == ("shop.orders.list", ["shop.mail.send", *ORDERS])

    def test_a_query_without_a_keyword_narrows_by_its_words(self, shop):
        assert sorted(shop.bot.catalog("?q=order")) == ORDERS

    @pytest.mark.parametrize("query", ["void", "tracking", "zzz"])
    def test_fewer_than_three_tools_fall_back_to_the_whole_catalog(self, shop, query):
        assert sorted(shop.bot.catalog(f"?q={query}")) == sorted(READS + WRITES)


def test_search_finds_nothing_outside_the_callers_catalog(shop):
    def hits():
        return [
            tool["name"]
            for tool in shop.bot.call("system.search_tools", query="tracking").json["result"]["tools"]
        ]

    assert hits() == ["shop.orders.list"]
    shop.set_role(denied_tools=["shop.orders.list"])
    assert hits() == []


def test_a_role_may_list_only_search_and_a_generic_call(shop):
    assert refusal(shop.bot.call("system.call_tool", name="shop.orders.list")) == (404, "unknown_tool")
    shop.set_role(listing="search")
    assert [tool["name"] for tool in shop.bot.get("/catalog").json["tools"]] == [
        "system.call_tool",
        "system.run_confirmation",
        "system.search_tools",
    ]
    assert (
        shop.bot.call("system.call_tool", name="shop_customers_get", arguments={"id": 17}).json["result"]
        == shop.customer
    )
    assert (shop.log(kind="call")[-1]["tool"], shop.log(kind="call")[-1]["arguments"]) == (
        "shop.customers.get",
        {"id": 17},
    )
    assert (
        shop.bot.call("system.call_tool", name="shop.customers.delete", arguments={"id": 17}).status_code
        == 202
    )
    assert shop.bot.call("system.call_tool", name="system_call_tool").status_code == 422


def test_a_roles_catalog_is_for_staff_and_for_its_own_agents(shop, staff_api):
    shop.apply(roles={"other": {}})
    for client in (shop.bot, staff_api("auditor")):
        assert client.get("/roles/support/catalog").json == shop.bot.get("/catalog").json
    assert (
        refusal(shop.bot.get("/roles/other/catalog"))
        == refusal(staff_api("approver").get("/roles/other/catalog"))
        == (403, "forbidden")
    )


def test_the_policys_texts_do_not_push_a_tool_past_16_kb(shop):
    texts = {
        "description": "語" * 2000,
        "params": dict.fromkeys(["name", "credit", "birth_date"], "語" * 2000),
    }
    shop.apply(tools={"shop.customers.update": {"enabled": True, **texts}})
    tool = listing(shop.bot, "shop.customers.update")
    assert portability_faults(tool) == []
    assert tool["description"].endswith(texts["description"]) and tool["inputSchema"]["required"] == ["id"]
    assert tool["inputSchema"]["properties"]["credit"]["description"].startswith("語語")
