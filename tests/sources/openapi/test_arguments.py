import json

import pytest

from tests.support.openapi import body, fields, parameter, ref

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}


def test_a_schema_may_contain_a_list_of_itself(described):
    node = fields("name", name=TEXT, children={"type": "array", "items": ref("Node")})
    api = described({"POST /a": body(ref("Node"))}, components={"schemas": {"Node": node, "Unused": TEXT}})
    assert not api.refuses("POST /a", name="a", children=[{"name": "b", "children": [{"name": "c"}]}])
    assert api.refuses("POST /a", name="a", children=[{"name": "b", "children": [{"name": 1}]}])
    assert api.refuses("POST /a", name="a", undeclared=1)
    assert list(api.tools["POST /a"].schema["$defs"]) == ["Node"]


def test_parts_given_by_reference_are_present_and_the_operations_own_parameter_wins(described):
    operation = {"parameters": [parameter("q", schema=NUMBER)], "requestBody": {"$ref": "#/x/body"}}
    item = {"parameters": [{"$ref": "#/x/a~1b"}, parameter("q", schema=TEXT)], "put": operation}
    shared = {
        "item": item,
        "a/b": parameter("id", "path", NUMBER),
        "body": body(fields(name=TEXT))["requestBody"],
    }
    api = described({}, paths={"/a/{id}": {"$ref": "#/x/item"}}, x=shared)
    assert api.tools["PUT /a/{id}"].schema["properties"] == {"id": NUMBER, "q": NUMBER, "name": TEXT}


def test_openapi_3_0_keywords_keep_their_meaning(described):
    base = fields("id", id=ref("Id"), note=TEXT | {"nullable": True}, kind=ref("Kind") | {"nullable": True})
    own = fields("id", size=NUMBER | {"minimum": 0, "exclusiveMinimum": True, "defaultValue": 3})
    schemas = {"Base": base, "Id": NUMBER | {"readOnly": True}, "Kind": {"type": "string", "enum": ["a", 1]}}
    api = described({"POST /a": body({"allOf": [ref("Base"), own]})}, components={"schemas": schemas})
    assert api.arguments("POST /a") == ["note", "kind", "size"]
    assert api.send("POST /a", note=None, kind=None, size=1).json == {"note": None, "kind": None, "size": 1}
    assert api.refuses("POST /a", size=0) and api.refuses("POST /a", kind="b")
    assert not api.refuses("POST /a", kind="1")
    assert json.loads(api.tools["POST /a"].published)["properties"]["size"]["default"] == 3


def test_a_union_at_the_root_is_flat_and_still_enforced(described):
    card = fields("kind", "card-no", kind={"const": "card"}, **{"card-no": TEXT}) | {
        "additionalProperties": False
    }
    bank = fields("kind", "iban", kind={"const": "bank"}, iban=TEXT)
    api = described({"POST /a": body({"oneOf": [card, bank]})})
    assert api.send("POST /a", kind="card", card_no="1").json == {"kind": "card", "card-no": "1"}
    assert not api.refuses("POST /a", kind="bank", iban="1")
    assert api.refuses("POST /a", kind="card", iban="1") and api.refuses(
        "POST /a", kind="card", card_no="1", iban="1"
    )


def test_overlapping_options_and_formats_are_left_to_the_upstream(described):
    host = {"oneOf": [fields(id=NUMBER), fields(id=NUMBER, name=TEXT)]}
    api = described({"POST /a": body(fields(host=host, start=TEXT | {"format": "date-time"}))})
    assert api.send("POST /a", host={"id": 1}, start="now").json == {"host": {"id": 1}, "start": "now"}
    assert api.refuses("POST /a", host={"id": "1"})


def test_a_parent_that_lists_its_own_children_is_no_endless_loop(described):
    schemas = {
        "Pet": fields("name", name=TEXT) | {"oneOf": [ref("Cat"), ref("Dog")]},
        "Cat": {"allOf": [ref("Pet"), fields(lives=NUMBER)]},
        "Dog": {"allOf": [ref("Pet")]},
    }
    api = described(
        {"POST /a": body(ref("Pet")), "POST /b": body(fields(pet=ref("Cat")))},
        components={"schemas": schemas},
    )
    assert api.send("POST /a", name="Tom", lives=9).json == {"name": "Tom", "lives": 9}
    assert not api.refuses("POST /b", pet={"name": "Tom"}) and api.refuses("POST /b", pet={"lives": 9})


def test_an_optional_body_may_be_left_out_but_not_half_given(described):
    api = described(
        {"POST /a": {"requestBody": body(fields("a", a=TEXT, b=TEXT))["requestBody"] | {"required": False}}}
    )
    assert api.send("POST /a").body == b"" and api.refuses("POST /a", b="x")


def test_a_patch_that_shares_its_puts_schema_needs_no_field(described):
    api = described(dict.fromkeys(["PUT /a", "PATCH /a"], body(fields("a", a=TEXT, b=TEXT))))
    assert api.refuses("PUT /a", b="x") and not api.refuses("PATCH /a", b="x")


def test_a_placeholder_body_is_a_free_form_object(described):
    model = {"properties": {"request_data": {"type": "array", "items": TEXT}}}
    operations = {
        "POST /invoices": {"parameters": [{"name": "createInvoicesModel", "in": "body", "schema": model}]},
        "GET /invoices": {
            "parameters": [{"name": "limit", "in": "query", "type": "integer", "defaultValue": 100}]
        },
    }
    api = described(operations, swagger="2.0")
    assert api.send("POST /invoices", body={"socid": 4}).json == {"socid": 4}
    assert api.tools["GET /invoices"].schema["properties"]["limit"]["default"] == 100


def test_credentials_identity_and_routing_are_never_arguments(described):
    headers = """Host authorization Cookie X-HTTP-Method-Override X-Forwarded-For Content-Length
        X-Original-URL x_user X-Tenant X-Auth-Token X-Trace"""
    queries = "token api_key _method k sig DOLAPIKEY page_token password version"
    parameters = [parameter(name, "header") for name in headers.split()] + [
        parameter(name) for name in queries.split()
    ]
    config = {
        "headers": {"DOLAPIKEY": "1", "Version": "2"},
        "query": {"sig": "1"},
        "user_header": "X-User",
        "account_header": "X-Tenant",
    }
    form = body(fields(token=TEXT, _method=TEXT, text=TEXT), "application/x-www-form-urlencoded")
    schemes = {
        "securitySchemes": {"key": {"type": "apiKey", "in": "query", "name": "k"}, "broken": ref("None")}
    }
    api = described({"POST /a": {"parameters": parameters} | form}, config, components=schemes)
    assert api.arguments("POST /a") == ["X_Trace", "page_token", "password", "version", "text"]


@pytest.mark.parametrize(("given", "shown"), [("100", 100), (0, 0), ("n/a", None), ("", None), (True, None)])
def test_a_numbers_default_is_shown_as_a_number_or_not_at_all(described, given, shown):
    rows = parameter("rows", schema={"type": "integer", "defaultValue": given})
    tool = described({"GET /a": {"parameters": [rows]}}).tools["GET /a"]
    assert tool.schema["properties"]["rows"].get("default") == shown
