from email import message_from_bytes

import pytest

from tests.support.openapi import body, fields, parameter
from toolbooth.errors import ToolboothError
from toolbooth.sources.base import Context

TEXT, FILE = {"type": "string"}, {"type": "string", "format": "binary"}
FORM = "application/x-www-form-urlencoded"


def test_clashing_and_odd_names_each_arrive_in_their_place(described):
    parameters = [
        parameter(name) for name in ("id", "user-id", "$filter", "filter", "match[]", "Start<", "Start>")
    ]
    parameters += [parameter("id", "header"), parameter("id", "cookie")]
    api = described(
        {"PUT /users/{id}": {"parameters": parameters} | body(fields(id={}))},
        {"headers": {"Cookie": "sid=9"}},
    )
    sent = api.send(
        "PUT /users/{id}",
        id=1,
        body_id=12345678901234567890,
        query_id=3,
        header_id=4,
        cookie_id="5;a",
        user_id=6,
        query_filter=7,
        filter=8,
        match=[9],
        Start_lt=0,
    )
    assert sent.target == "/users/1?id=3&user-id=6&$filter=7&filter=8&match%5B%5D=9&Start%3C=0"
    assert (sent.json, sent.headers["id"], sent.headers["Cookie"]) == (
        {"id": 12345678901234567890},
        "4",
        "sid=9; id=5%3Ba",
    )


@pytest.mark.parametrize(
    ("said", "value", "query"),
    [
        ({}, True, "v=true"),
        ({}, 7.0, "v=7"),
        ({}, 1e-7, "v=0.0000001"),
        ({}, None, ""),
        ({}, "a&b=é +", "v=a%26b%3D%C3%A9%20%2B"),
        ({}, ["a", "b"], "v=a&v=b"),
        ({}, {"x": 1, "y": 2}, "x=1&y=2"),
        ({"explode": False}, ["a", "b,c"], "v=a,b%2Cc"),
        ({"explode": False}, {"x": 1}, "v=x,1"),
        ({"style": "spaceDelimited"}, [1, 2], "v=1%202"),
        ({"style": "pipeDelimited"}, [1, 2], "v=1%7C2"),
        ({"style": "deepObject"}, {"eq": "x", "in": [1]}, "v%5Beq%5D=x&v%5Bin%5D%5B0%5D=1"),
        ({"content": {"application/json": {}}}, {"x": [1]}, "v=%7B%22x%22%3A%5B1%5D%7D"),
        ({"in": "querystring", "content": {FORM: {}}}, {"x": 1}, "x=1"),
    ],
)
def test_query_styles(described, said, value, query):
    api = described({"GET /a": {"parameters": [parameter("v") | said]}})
    assert api.send("GET /a", v=value).target.partition("?")[2] == query


@pytest.mark.parametrize(("joined", "query"), [(None, "v=1,2"), ("multi", "v=1&v=2"), ("tsv", "v=1%092")])
def test_swagger_collection_formats(described, joined, query):
    declared = {"name": "v", "in": "query", "type": "array", "collectionFormat": joined}
    assert (
        described({"GET /a": {"parameters": [declared]}}, swagger="2.0").send("GET /a", v=[1, 2]).target
        == f"/a?{query}"
    )


@pytest.mark.parametrize(
    ("style", "explode", "value", "segment"),
    [
        ("simple", False, "a/b?c#d", "a%2Fb%3Fc%23d"),
        ("simple", False, "%2e%2e", "%252e%252e"),
        ("simple", True, {"x": 1, "y": 2}, "x=1,y=2"),
        ("label", True, [1, 2], ".1.2"),
        ("matrix", False, [1, 2], ";v=1,2"),
        ("matrix", True, [1, 2], ";v=1;v=2"),
    ],
)
def test_path_styles(described, style, explode, value, segment):
    api = described({"GET /a/{v}": {"parameters": [parameter("v", "path", style=style, explode=explode)]}})
    assert api.send("GET /a/{v}", v=value).target == f"/a/{segment}"


@pytest.mark.parametrize(
    "value", ["", " ", "/", ".", "..", "../b", "a/../../b", "a\\..", "..;", "a\n", None, []]
)
def test_a_path_value_cannot_leave_its_segment(described, value):
    assert described({"GET /a/{v}": {"parameters": [parameter("v", "path")]}}).refuses("GET /a/{v}", v=value)


def test_a_path_value_cannot_reach_a_more_literal_operation(described):
    others = [
        "GET /runners/registration-token",
        "GET /runners/{id}/logs",
        "GET /runners/{id}.diff",
        "POST /runners/new",
    ]
    api = described({origin: {} for origin in ["GET /runners/{id}", *others]})
    for value in (
        "registration-token",
        "Registration-Token",
        "registration-token/",
        "registration-token;a",
        "registration-token.json",
        "1/logs",
        "1.diff",
    ):
        assert api.refuses("GET /runners/{id}", id=value), value
    for value in ("1", "new", "logs", "a/b", "registration-tokens"):
        assert not api.refuses("GET /runners/{id}", id=value), value


def test_a_new_neighbour_is_guarded_against_without_counting_as_a_change(described):
    before, after = described({"GET /a/{id}": {}}), described({"GET /a/{id}": {}, "GET /a/keys": {}})
    assert before.tools["GET /a/{id}"].digest == after.tools["GET /a/{id}"].digest
    assert after.refuses("GET /a/{id}", id="keys")


def test_a_header_value_with_a_line_break_is_refused_by_a_plan_too(described):
    api = described({"POST /a": {"parameters": [parameter("note", "header")]}})
    assert api.refuses("POST /a", note="a\r\nHost: b")
    with pytest.raises(ToolboothError, match="note may not hold a line break"):
        api.source.plan(api.tools["POST /a"], {"note": "a\nb"}, Context("helpdesk"))


@pytest.mark.parametrize("key", ["_method", "access_token", "limit", "tenant"])
def test_an_objects_keys_cannot_stand_in_for_other_parameters(described, key):
    api = described(
        {"GET /a": {"parameters": [parameter("filter"), parameter("limit")]}}, {"query": {"tenant": "1"}}
    )
    assert api.refuses("GET /a", filter={key: "2"})


@pytest.mark.parametrize(
    ("declared", "arguments", "media", "sent"),
    [
        (body({"type": "array"}), {"body": [1, 2]}, "application/json", b"[1,2]"),
        (body({"type": "object"}, "*/*"), {"body": {"a": 1}}, "application/json", b'{"a":1}'),
        (body(fields(a=TEXT)), {}, "application/json", b"{}"),
        (
            body(fields(a={}, b={}, c={}), FORM),
            {"a": "x y", "b": [1, 2], "c": {}},
            FORM,
            b"a=x%20y&b=1&b=2&c=%7B%7D",
        ),
        (
            body(fields(a={}), FORM, encoding={"a": {"style": "deepObject"}}),
            {"a": {"b": 1}},
            FORM,
            b"a%5Bb%5D=1",
        ),
        (body(TEXT, "text/plain"), {"body": "é"}, "text/plain", "é".encode()),
        (body(fields(a=TEXT), "application/xml"), {"body": "<a/>"}, "application/xml", b"<a/>"),
        (body(FILE, "image/png"), {"body": "data:image/png;base64,iVBORw=="}, "image/png", b"\x89PNG"),
    ],
)
def test_a_body_is_sent_as_declared(described, declared, arguments, media, sent):
    received = described({"POST /a": declared}).send("POST /a", **arguments)
    assert (received.headers["Content-Type"], received.body) == (media, sent)


def test_a_multipart_body_carries_fields_and_files(described):
    form = [
        {"name": name, "in": "formData", "type": kind}
        for name, kind in (("title", "string"), ("logo", "file"))
    ]
    api = described({"POST /a": {"parameters": form}}, swagger="2.0")
    sent = api.send("POST /a", title="Ours", logo="data:image/png;name=..%2Flogo.png;base64,iVBORw==")
    parts = message_from_bytes(
        f"Content-Type: {sent.headers['Content-Type']}\n\n".encode() + sent.body
    ).get_payload()
    assert [(part.get_filename(), part["Content-Type"], part.get_payload(decode=True)) for part in parts] == [
        (None, None, b"Ours"),
        ("logo.png", "image/png", b"\x89PNG"),
    ]
    assert api.refuses("POST /a", logo="data:;base64,*")


def test_a_plan_says_what_is_written_where_and_sends_nothing(described, upstream):
    operations = {
        "PUT /users/{id}": body(fields(id={}, password=TEXT)),
        "GET /users/{id}": {},
        "POST /users": {},
        "GET /users": {},
    }
    api = described(operations)
    plan = api.source.plan(
        api.tools["PUT /users/{id}"], {"id": "1", "body_id": 2, "password": "hush"}, Context("a")
    )
    assert (plan.target, plan.fields) == ({"id": "1"}, {"id": 2, "password": "hush"})
    assert (plan.replaces, plan.read_with) == (True, "GET /users/{id}")
    assert (
        plan.request
        == f'PUT {upstream.url}/users/1\nContent-Type: application/json\n\n{{"id":2,"password":"[masked]"}}'
    )
    assert api.source.plan(api.tools["POST /users"], {}, Context("a")).read_with is None
    assert not upstream.received


def test_the_descriptions_server_is_used_only_without_a_base_url(described, upstream):
    servers = [{"url": upstream.url + "/{version}", "variables": {"version": {"default": "v2"}}}]
    assert described({"GET /a": {}}, {"base_url": None}, servers=servers).send("GET /a").target == "/v2/a"
    assert described({"GET /a": {}}, servers=servers).send("GET /a").target == "/a"
    with pytest.raises(ToolboothError, match="Set its base_url"):
        described({"GET /a": {}}, {"base_url": None}).send("GET /a")
