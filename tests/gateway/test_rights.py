import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.policies import restrictions, some, tool_settings
from tests.support.shop import READS, WRITES, refusal

CUSTOMER_READS = ["shop.customers.get", "shop.customers.list"]


@pytest.fixture
def shop(shop):
    shop.apply(users={"reader": {"permissions": ["shop.customers.view"]}, "root": {"superuser": True}})
    shop.set_source(user_header="X-User", account_header="X-Tenant")
    return shop


def acting_for(user):
    return {"X-On-Behalf-Of": user}


def test_a_users_permissions_narrow_the_role_and_the_upstream_learns_the_user(shop):
    for client in (shop.agent(user="reader"), shop.agent(headers=acting_for("reader"), delegates=True)):
        assert client.catalog() == CUSTOMER_READS
        assert refusal(client.call("shop.orders.list")) == (403, "missing_permission")
        client.call("shop.customers.list")
        assert shop.upstream.received.pop().headers["X-User"] == "reader"


def test_a_change_of_permissions_holds_from_the_next_request(shop, staff_api):
    client = shop.agent(user="reader")
    assert client.catalog() == CUSTOMER_READS
    staff_api("admin").put("/users/reader", {"permissions": ["shop.orders.manage", "shop.customers.create"]})
    assert client.catalog() == ["shop.customers.create", "shop.orders.update"]


@pytest.mark.parametrize(
    ("options", "user"),
    [
        ({}, "reader"),
        ({}, ""),
        ({"user": "reader"}, "root"),
        ({"delegates": True}, None),
        ({"delegates": True}, ""),
        ({"delegates": True}, "nobody"),
    ],
)
def test_only_a_delegating_key_names_a_user_and_it_must_name_a_known_one(shop, options, user):
    client = shop.agent(headers={} if user is None else acting_for(user), **options)
    assert refusal(client.get("/catalog")) == refusal(client.call("shop.orders.list")) == (403, "forbidden")
    assert (shop.upstream.received, shop.log(kind="call")[-1]["reason"]) == ([], "forbidden")


def test_only_a_superusers_own_key_counts_as_superuser(shop):
    shop.apply(tools={"shop.orders.list": {"superuser_only": True}})
    assert shop.agent(user="root").call("shop.orders.list").status_code == 200
    for client in (shop.bot, shop.agent(headers=acting_for("root"), delegates=True)):
        assert refusal(client.call("shop.orders.list")) == (403, "superuser_only")


def test_a_removed_users_keys_do_not_pass_to_a_new_user_of_that_name(shop, staff_api):
    client, admin = shop.agent(user="reader"), staff_api("admin")
    assert admin.request("DELETE", "/users/reader").status_code == 204
    admin.put("/users/reader", {"superuser": True})
    assert client.get("/catalog").status_code == 401


@pytest.mark.parametrize(
    ("accounts", "named", "sent"),
    [
        (["a"], None, "a"),
        (["a", "b"], "b", "b"),
        (["a", "b"], None, None),
        (["a"], "b", None),
        ([], "a", None),
    ],
)
def test_the_account_must_be_one_of_the_keys(shop, accounts, named, sent):
    response = shop.agent(headers={"X-Account-ID": named} if named else {}, accounts=accounts).call(
        "shop.orders.list"
    )
    assert [request.headers["X-Tenant"] for request in shop.upstream.received] == ([sent] if sent else [])
    assert sent or refusal(response) == (403, "account_not_allowed")


def test_a_key_with_accounts_reaches_only_sources_that_are_told_the_account(shop):
    shop.set_source()
    assert shop.agent(accounts=["a"]).catalog() == []


def test_a_user_is_served_with_their_own_credential_or_not_at_all(shop, staff_api):
    shop.set_source(
        rights="downstream", user_credential_header="Authorization", headers={"X-Key": "shared-0123"}
    )
    client = shop.agent(user="reader")
    assert (client.catalog(), refusal(client.call("shop.orders.list"))) == ([], (403, "missing_permission"))
    admin = staff_api("admin")
    assert admin.put("/users/reader/credentials/shop", {"value": "Bearer own-0123"}).status_code == 204
    shop.upstream.otherwise = lambda request: {"echo": request.headers["Authorization"]}
    answer = client.call("shop.orders.list")
    [request] = shop.upstream.received
    assert (request.headers["Authorization"], request.headers["X-Key"]) == ("Bearer own-0123", None)
    assert "own-0123" not in answer.text + admin.get("/users/reader").text + str(shop.log())


def test_a_host_built_on_manifests_sets_a_role_and_its_user_gets_exactly_their_reads(shop, staff_api):
    for alias in ("customers", "orders"):
        provides = {f"{alias}.{action}": {"description": action} for action in ("get", "search", "create")}
        (shop.folder / f"{alias}.json").write_text(
            json.dumps({"name": alias, "alias": alias, "api": {"provides": provides}})
        )
        shop.apply(
            sources={alias: {"kind": "manifest", "path": f"{alias}.json", "base_url": shop.upstream.url}}
        )
    shop.apply(
        tools={"customers.create": {"enabled": True}}, users={"u": {"permissions": ["customers.view"]}}
    )
    staff_api("admin").put("/ai/agent/roles/support", {"allowed_tools": ["orders.get", "customers.*"]})
    assert shop.agent(user="u").catalog() == ["customers.get", "customers.search"]


@settings(max_examples=25)
@given(
    role=some(denied_tools=st.just(["*.orders.*"]), methods=restrictions),
    tools=st.fixed_dictionaries(dict.fromkeys(READS + WRITES, tool_settings)),
    key=some(
        scopes=st.just(["x"]),
        accounts=st.sampled_from([["a"], ["a", "b"]]),
        user=st.sampled_from(["reader", "root"]),
    ),
    headers=some(**{"X-Account-ID": st.sampled_from("ac")}),
)
def test_listing_and_calling_agree_for_every_caller_and_tool(shop, role, tools, key, headers):
    shop.apply(roles={"support": {"allowed_tools": ["shop.*"], **role}}, tools=tools)
    client = shop.agent(headers=headers, **key)
    listed = client.catalog()
    over_mcp = [tool["name"] for tool in client.rpc("tools/list").json["result"]["tools"]]
    assert [name for name in over_mcp if name.startswith("shop")] == [
        name.replace(".", "_") for name in listed
    ]
    for name in READS + WRITES:
        # Validation comes after the decision, so only a call that was allowed can fail it.
        assert client.call(name, undeclared=1).status_code in ([422] if name in listed else [403, 404])
