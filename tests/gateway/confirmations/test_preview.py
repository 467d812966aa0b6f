import hmac
import json

import pytest

from tests.support.programs import wait_for
from tests.support.upstream import DROP

UPDATE = "shop.customers.update"


@pytest.fixture
def seen_by_staff(staff_api):
    approver = staff_api("approver")
    return lambda confirmation: approver.get(f"/confirmations/{confirmation['id']}").json


def table(confirmation):
    return {change["field"]: (change["before"], change["after"]) for change in confirmation["changes"]}


def test_an_update_shows_the_record_before_and_after(shop, seen_by_staff):
    confirmation = shop.bot.hold(UPDATE, id=17, credit=250)
    for shown in (confirmation, seen_by_staff(confirmation)):
        assert shown["summary"] == "Update customer 17, Acme Ltd: credit 100 → 250"
        assert table(shown) == {"credit": (100, 250)}
    assert seen_by_staff(confirmation)["request"].startswith(f"PATCH {shop.upstream.url}/customers/17\n")


def test_a_delete_shows_what_will_be_lost(shop, seen_by_staff):
    shown = seen_by_staff(shop.bot.hold("shop.customers.delete", id=17))
    assert shown["summary"] == "Delete customer 17, Acme Ltd"
    assert table(shown) == {name: (value, None) for name, value in shop.customer.items()}


def test_a_put_shows_the_fields_that_it_leaves_out(shop, seen_by_staff):
    shop.customer["updated_at"] = "yesterday"
    shown = seen_by_staff(shop.bot.hold("shop.customers.replace", id=17, name="Acme Ltd"))
    assert table(shown) == {
        "name": ("Acme Ltd", "Acme Ltd"),
        "credit": (100, None),
        "birth_date": ("1980-02-03", None),
    }
    assert shown["summary"].endswith("leaving out 2 fields")


def test_a_record_inside_an_envelope_is_found(shop):
    shop.upstream.answers["GET /customers/17"] = {"ok": True, "data": shop.customer}
    assert table(shop.bot.hold(UPDATE, id=17, credit=250)) == {"credit": (100, 250)}


@pytest.mark.parametrize(
    "role",
    [
        {"denied_tools": ["shop.customers.get"]},
        {"require": [{"tool": "shop.customers.get", "arguments": {"id": {"equals": 1}}}]},
    ],
)
@pytest.mark.parametrize("tool", ["update", "replace", "delete"])
def test_an_agent_that_may_not_read_the_record_learns_nothing_of_it(shop, seen_by_staff, role, tool):
    shop.set_role(**role)
    arguments = {"id": 17} if tool == "delete" else {"id": 17, "credit": 250}
    confirmation = shop.bot.hold(f"shop.customers.{tool}", **arguments)
    over_mcp = shop.bot.rpc("tools/call", name=f"shop_customers_{tool}", arguments=arguments)
    assert table(confirmation) == ({} if tool == "delete" else {"credit": (None, 250)})
    assert "Acme" not in json.dumps(confirmation) + over_mcp.text
    assert table(seen_by_staff(confirmation))["credit"][0] == 100


def test_what_an_agent_sees_is_decided_anew_at_each_fetch(shop):
    confirmation = shop.bot.hold(UPDATE, id=17, credit=250)
    shop.set_role(denied_tools=["shop.customers.get"])
    assert table(shop.bot.get(f"/confirmations/{confirmation['id']}").json) == {"credit": (None, 250)}


def test_personal_fields_of_the_record_reach_the_approver_but_not_the_agent(shop, seen_by_staff):
    shop.set_source(personal_fields=["birth_date", "name"])
    confirmation = shop.bot.hold(UPDATE, id=17, birth_date="1999-09-09")
    assert "1980" not in json.dumps(confirmation) and "Acme" not in json.dumps(confirmation)
    assert table(seen_by_staff(confirmation)) == {"birth_date": ("1980-02-03", "1999-09-09")}


def test_a_field_made_personal_later_is_hidden_in_confirmations_that_exist(shop):
    confirmation = shop.bot.hold("shop.customers.delete", id=17)
    shop.set_source(personal_fields=["birth_date"])
    assert "1980-02-03" not in shop.bot.get(f"/confirmations/{confirmation['id']}").text


def test_the_approver_sees_a_whole_mail_and_not_its_key(shop, seen_by_staff):
    body = "A long line. " * 5000
    shown = seen_by_staff(
        shop.bot.hold("shop.mail.send", to="to@example.com", body=body, api_key="marker-0123")
    )
    assert (table(shown)["to"][1], table(shown)["body"][1]) == ("to@example.com", body)
    assert body in shown["request"]
    assert "marker-0123" not in json.dumps(shown)


@pytest.mark.parametrize(
    "answer", [(404, {"message": "Not here"}), [1, 2], DROP], ids=["error", "list", "drop"]
)
def test_where_no_record_can_be_read_it_says_so(shop, seen_by_staff, answer):
    shop.upstream.answers["GET /customers/17"] = answer
    assert "could not be read" in seen_by_staff(shop.bot.hold(UPDATE, id=17, credit=250))["notice"]


def test_a_tools_own_sentence_is_plain_substitution(shop):
    summary = "Ship order {id} to {ship.city} with {note} {{ 7*7 }}"
    shop.apply(tools={"shop.orders.update": {"enabled": True, "summary": summary}})
    confirmation = shop.bot.hold("shop.orders.update", id=4, ship={"city": "{id}"})
    assert confirmation["summary"] == "Ship order 4 to {id} with (none) {{ 7*7 }}"


def test_the_policy_may_name_the_tool_that_reads_the_record(shop):
    shop.apply(tools={"shop.orders.update": {"enabled": True, "read_with": "shop.customers.get"}})
    shop.customer["note"] = "old"
    assert table(shop.bot.hold("shop.orders.update", id=17, note="new")) == {"note": ("old", "new")}


class TestWebhook:
    @pytest.fixture
    def settings(self, settings, upstream):
        webhook = {
            "webhook_url": f"{upstream.url}/hook/?t=1",
            "webhook_secret": "shared",
            "public_url": "https://booth.example",
        }
        return settings.model_copy(update=webhook)

    def test_it_is_signed_and_carries_a_link_and_no_record_data(self, shop, staff_api):
        confirmation = shop.bot.hold(UPDATE, id=17, name="Renamed")
        staff_api("approver").approve(confirmation)
        wait_for(lambda: len(shop.upstream.writes) == 2)
        for request, event in zip(shop.upstream.writes, ("held", "approved"), strict=True):
            signed = dict(part.split("=") for part in request.headers["X-Toolbooth-Signature"].split(","))
            assert (
                signed["v1"]
                == hmac.new(b"shared", signed["t"].encode() + b"." + request.body, "sha256").hexdigest()
            )
            assert (request.target, request.json["toolbooth"]["event"]) == ("/hook/?t=1", event)
            assert f"<https://booth.example/approvals/{confirmation['id']}>" in request.json["text"]
            assert b"Acme" not in request.body and b"Renamed" not in request.body

    def test_its_failure_blocks_nothing(self, shop, staff_api):
        shop.upstream.answers["POST /hook/"] = DROP
        confirmation = shop.bot.hold(UPDATE, id=17, credit=1)
        staff_api("approver").approve(confirmation)
        assert shop.bot.run(confirmation).status_code == 200
