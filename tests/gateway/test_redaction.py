import base64
import json
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolbooth.gateway.changes.files import export_policy
from toolbooth.gateway.redaction import WITHHELD, personal_fields
from toolbooth.identity.users import set_credential
from toolbooth.sources.base import Answer
from toolbooth.sources.scrubbing import scrubbed

SECRET = 'marker/"0123+secret'
FIELDS = personal_fields("birth_date", "options_*", "owner.name")

values = st.recursive(
    st.none() | st.integers() | st.sampled_from(["x", SECRET, f"a {SECRET} b", json.dumps({"k": SECRET})]),
    lambda inner: (
        st.lists(inner) | st.dictionaries(st.sampled_from(["a", "Birth_Date", "options_x", SECRET]), inner)
    ),
)


@given(values)
def test_personal_fields_and_secrets_go_at_any_depth_and_inside_json_text(value):
    for form in (value, {"text": json.dumps([value])}):
        left = json.dumps(FIELDS.removed(form))
        assert "Birth_Date" not in left and "options_x" not in left
    assert "marker" not in json.dumps(scrubbed(value, [SECRET]))


def test_a_dotted_pattern_names_the_end_of_a_path():
    record = {"name": "a", "items": [{"owner": {"name": "b", "id": 1}}]}
    assert FIELDS.removed(record) == {"name": "a", "items": [{"owner": {"id": 1}}]}


def test_an_mcp_result_loses_personal_fields_but_keeps_its_shape():
    link, record = {"type": "resource_link", "name": "a", "uri": "b"}, {"id": 1, "name": "Someone"}
    answer = Answer(
        {"content": [{"type": "text", "text": json.dumps(record)}, link], "structuredContent": record}, "mcp"
    )
    cleaned = personal_fields("name", "text").removed_from(answer).value
    assert cleaned == {
        "content": [{"type": "text", "text": '{"id":1}'}, link],
        "structuredContent": {"id": 1},
    }


@pytest.mark.parametrize(
    "text",
    [
        "id,birth_date\n1,1980",
        "<a><birth_date>1980</birth_date></a>",
        "Found {'birth_date': 1980}",
        "birth_date: 1980",
        json.dumps('{"birth_date": 1980}'),
        'data: {"birth_date"  : 1980}',
    ],
)
def test_text_that_holds_a_personal_field_and_cannot_be_taken_apart_is_withheld(text):
    assert FIELDS.removed_from_text(text) == WITHHELD
    assert FIELDS.removed_from_text(other := text.replace("birth_date", "founded")) == other


@pytest.mark.parametrize(
    "label", ["text/html", "application/octet-stream", "application/x-ndjson", "application/json"]
)
@pytest.mark.parametrize("count", [1, 2])
def test_json_loses_personal_fields_under_any_content_type_and_line_by_line(shop, label, count):
    shop.set_source(personal_fields=["né le"])
    shop.upstream.answers.clear()
    line = json.dumps({"id": 1, "né le": 1980}).encode() + b"\r\n"
    shop.upstream.otherwise = lambda request: (200, line * count, {"Content-Type": label})
    result = shop.bot.call("shop.orders.list").json["result"]
    if isinstance(result, dict):
        result = base64.b64decode(result["data"]).decode() if "data" in result else json.dumps(result)
    assert [json.loads(each) for each in result.splitlines()] == [{"id": 1}] * count


def test_no_other_form_of_an_answer_keeps_a_personal_field():
    text, blob = "birth_date: 1980", base64.b64encode(b'{"birth_date": 1980}').decode()
    assert FIELDS.removed_from(Answer(text)).value == WITHHELD
    content = [
        {"type": "text", "text": text},
        {"resource": {"blob": blob}},
        {"resource": {"blob": "a", "text": None}},
    ]
    cleaned = FIELDS.removed_from(Answer({"content": content, "structuredContent": {"result": text}}, "mcp"))
    assert cleaned.value == {
        "content": [{"type": "text", "text": WITHHELD}, {"resource": {"blob": "e30="}}, content[2]],
        "structuredContent": {"result": WITHHELD},
    }


@pytest.mark.parametrize("status", [200, 400])
@pytest.mark.parametrize("label", ["application/json", "text/plain"])
def test_a_users_own_credential_is_masked_in_every_spelling(shop, status, label):
    shop.set_source(user_credential_header="Authorization")
    shop.apply(users={"u-1": {"permissions": ["*"]}})
    gateway = shop.gateway
    set_credential(
        gateway.store, gateway.log, gateway.snapshot().policy, "u-1", "shop", f"Bearer {SECRET}", "admin"
    )
    shop.upstream.answers.clear()
    shop.upstream.otherwise = lambda request: (status, [SECRET, quote(SECRET)], {"Content-Type": label})
    said = shop.agent(user="u-1").call("shop.orders.list").text
    assert said.count("[masked]") == 2 and "marker" not in said + str(shop.log())


@pytest.mark.parametrize(
    "echo",
    ["k%2b1%26marker%3d", "k+1&amp;marker=", r"k+1\u0026marker\u003d", r"k\u002B1\u0026marker="],
)
def test_a_credential_is_masked_as_other_platforms_escape_it(shop, echo):
    shop.set_source(headers={"X-Key": "k+1&marker="})
    shop.upstream.otherwise = {"request": f"Sent {echo}"}
    assert shop.bot.call("shop.orders.list").json["result"] == {"request": "Sent [masked]"}


def test_personal_fields_leave_results_and_errors_and_are_masked_in_the_log(shop):
    shop.set_source(personal_fields=["birth_date", "q"])
    assert shop.bot.call("shop.customers.get", id=17).json["result"] == {
        "id": 17,
        "name": "Acme Ltd",
        "credit": 100,
    }
    shop.upstream.otherwise = lambda request: (
        400,
        {"why": f"Bad {request.query['q'][0]}", "record": shop.customer},
    )
    failure = shop.bot.call("shop.customers.list", q="somebody")
    assert "Acme Ltd" in failure.text and "1980" not in failure.text
    shop.bot.call("shop.customers.misspelled", birth_date="1980-02-03")
    assert "1980-02" not in str(shop.log()) and "somebody" not in str(shop.log())


@pytest.mark.parametrize(
    ("body", "explanation"),
    [
        ("", ""),
        ("No such <id>\n", " No such <id>"),
        ("<style>p {}</style>\n<p>Bad key key&amp;marker</p>", " Bad key [masked]"),
        ('{"key": "key\\u0026marker", "birth_date": 1}', ' {"key":"[masked]"}'),
        (json.dumps({"birth_date": "x" * 20_000, "why": "Late"}), ' {"why":"Late"}'),
        ("id,birth_date\n1,1980", f" {WITHHELD}"),
        ('{"birth_date": "1980', f" {WITHHELD}"),
        ("x" * 1964 + "key&marker" + "y" * 99, f" {'x' * 1964}[masked]…"),
        ("x" * 1964 + "from-agent" + "y" * 99, f" {'x' * 1964}[masked]…"),
    ],
    ids=range(9),
)
def test_an_upstreams_explanation_is_cleaned_before_it_is_cut(shop, body, explanation):
    shop.set_source(headers={"X-Key": "key&marker"}, personal_fields=["birth_date", "q"])
    shop.upstream.otherwise = 400, body.encode()
    assert shop.bot.call("shop.customers.list", q="from-agent").json["error"] == {
        "code": "upstream_error",
        "message": f"The upstream answered 400.{explanation}",
        "upstream_status": 400,
    }


@pytest.mark.parametrize(
    "credentials",
    [
        {"headers": {"Authorization": f"Bearer {SECRET}"}},
        {"query": {"key": SECRET}},
        {"basic_auth": {"username": "u", "password": SECRET}},
    ],
)
def test_an_upstream_credential_appears_in_no_answer_log_export_or_database_file(
    shop, staff_api, credentials
):
    shop.set_source(**credentials)
    said = []
    for status, kind in [
        (200, "application/json"),
        (200, "text/plain"),
        (200, "image/png"),
        (500, "application/json"),
        (401, "text/html"),
    ]:
        shop.upstream.answers.clear()
        shop.upstream.otherwise = lambda request, status=status, kind=kind: (
            status,
            {"name": request.headers["Authorization"], "credit": request.target, "query": request.query},
            {"Content-Type": kind},
        )
        read = shop.bot.call("shop.orders.list")
        confirmation = shop.bot.hold("shop.customers.update", id=17, credit=status + len(kind))
        said += [
            read.text,
            json.dumps(confirmation),
            staff_api("approver").approve(confirmation).text,
            shop.bot.run(confirmation).text,
        ]
        if kind == "image/png":
            said.append(base64.b64decode(read.json["result"]["data"]).decode())
    said += [str(shop.log()), export_policy(shop.gateway)]
    shop.gateway.close()
    said += [path.read_bytes().decode("latin-1") for path in shop.gateway.settings.home.iterdir()]
    for marker in ("0123+secret", quote("0123+secret"), base64.b64encode(f"u:{SECRET}".encode()).decode()):
        assert not [text for text in said if marker in text]


@pytest.mark.parametrize("status", [200, 400])
@pytest.mark.parametrize("fields", [[], ["birth_date"]])
@pytest.mark.parametrize("depth", [100, 600, 5000])
def test_a_deeply_nested_answer_is_cleaned_or_refused(shop, status, fields, depth):
    shop.set_source(personal_fields=fields, headers={"X-Key": "marker-0123"})
    body = b"[" * depth + b'"marker-0123"' + b"]" * depth
    shop.upstream.otherwise = (status, body, {"Content-Type": "application/json"})
    answer = shop.bot.call("shop.orders.list")
    assert answer.status_code in (status if status == 200 else 502, 502) and "marker" not in answer.text
