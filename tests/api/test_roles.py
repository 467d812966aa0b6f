from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.shop import refusal


@pytest.fixture
def admin(shop, staff_api):
    return staff_api("admin")


def test_put_creates_a_role_and_then_changes_only_the_fields_sent(admin):
    created = admin.put(
        "/roles/new", {"allowed_tools": ["shop.orders.*", "nothing.*"], "methods": "GET, index"}
    )
    assert created.json["warnings"] == ["nothing.* matches no tool."]
    admin.put("/ai/agent/roles/new", {"description": "Reads orders"})
    role = admin.get("/roles/new").json
    assert (role["allowed_tools"], role["methods"], role["description"]) == (
        ["shop.orders.*", "nothing.*"],
        ["list", "get"],
        "Reads orders",
    )
    assert admin.put("/roles/new", role).json["revision"] == role["revision"]
    assert admin.put("/roles/new", {"methods": None}).json["methods"] is None
    assert [each["name"] for each in admin.get("/roles").json["roles"]] == ["new", "support"]


def test_if_match_refuses_a_stale_change(admin):
    matching = {"If-Match": admin.get("/roles/support").headers["ETag"]}
    with ThreadPoolExecutor(4) as pool:
        statuses = pool.map(
            lambda text: admin.put("/roles/support", {"description": text}, headers=matching).status_code,
            "abcd",
        )
        assert sorted(statuses) == [200, 412, 412, 412]
    assert admin.request("DELETE", "/roles/support", headers=matching).status_code in (409, 412)


def test_simultaneous_changes_to_different_fields_all_land(admin):
    fields = {"description": "Text", "methods": ["get"], "rate_limit": "5/minute", "denied_tools": ["x"]}
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda pair: admin.put("/roles/support", dict([pair])), fields.items()))
    assert admin.get("/roles/support").json.items() >= fields.items()


@pytest.mark.parametrize(
    "body",
    [
        {"alowed_tools": []},
        {"methods": ["fetch"]},
        {"allowed_tools": 5},
        {"allowed_tools": [None]},
        {"method": None},
    ],
)
def test_a_bad_role_is_refused_and_nothing_is_saved(shop, admin, body):
    assert refusal(admin.put("/roles/support", body)) == (422, "invalid_policy")
    assert shop.gateway.snapshot().revision == 1


def test_a_role_in_use_cannot_be_removed(admin):
    admin.put("/roles/spare", {})
    assert refusal(admin.request("DELETE", "/roles/support")) == (409, "conflict")
    assert admin.request("DELETE", "/roles/spare").status_code == 204
    assert refusal(admin.get("/roles/spare")) == (404, "not_found")


def test_auditors_read_and_only_admins_change(shop, staff_api):
    for client, reading in ((staff_api("auditor"), 200), (staff_api("approver"), 403), (shop.bot, 403)):
        assert client.get("/roles").status_code == reading
        assert {
            client.put("/roles/support", {}).status_code,
            client.post("/roles/support/impact", {}).status_code,
        } == {403}


def test_a_change_is_logged_with_its_author(shop, admin):
    admin.put("/roles/support", ["shop.orders.get"])
    entry = shop.log(reason="policy_changed")[-1]
    assert (entry["staff"], entry["role"], entry["revision"]) == ("admin", "support", 2)
    assert shop.bot.catalog() == ["shop.orders.get"]


def test_impact_predicts_and_replays_and_saves_nothing(shop, admin):
    shop.set_role(allowed_tools=["shop.orders.*"])
    for tool in ["shop.orders.list"] * 3 + ["shop.customers.list"] * 2 + ["shop.nothing.list"]:
        shop.bot.call(tool)
    impact = admin.post(
        "/roles/support/impact", {"allowed_tools": ["shop.orders.get", "shop.customers.list"]}
    ).json
    assert (impact["gained"], impact["lost"]) == (
        ["shop.customers.list"],
        ["shop.orders.list", "shop.orders.update"],
    )
    assert impact["replay"] == {"calls": 6, "newly_refused": 3, "newly_allowed": 2, "undecidable": 0}
    assert shop.gateway.snapshot().revision == 2


def test_explain_gives_the_true_reason_and_every_check(shop, admin):
    shop.set_role(denied_tools=["*.delete"], methods=["get"])
    for subject in ("agent=bot", "role=support"):
        answer = admin.get(f"/explain?{subject}&tool=shop_customers_delete").json
        assert (answer["allowed"], answer["reason"], answer["entry"]) == (
            False,
            "method_restricted",
            "roles.support",
        )
        assert [check["rule"] for check in answer["checks"] if not check["passed"]][1:] == [
            "Role support denies *.delete"
        ]
