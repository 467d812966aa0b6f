"""Every route, with values that databases, parsers and encoders choke on. New routes are covered unlisted."""

import json
import re
from html.parser import HTMLParser
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

import pytest
from sqlalchemy import select

from toolbooth.errors import ToolboothError
from toolbooth.store.models.access import UserRow
from toolbooth.store.models.policy import Revision

INCOMPRESSIBLE = "".join(map(chr, range(0x4E00, 0x5600)))
TEXTS = ["a\0\r\nb", "9" * 30, "9" * 5000, "-1", "nan", "²", INCOMPRESSIBLE]
IN_URLS = [*(quote(text, safe="") for text in TEXTS), "%ff%ed%a0%80"]
IN_JSON = [
    *map(json.dumps, TEXTS),
    '"\\ud800"',
    "9" * 5000,
    "1e999",
    "null",
    '[["\\u0000"]]',
    '{"\\u0000": {}}',
]
BODIES = [b"\xff\xfe{", b"{", b"[" * 5000, *IN_JSON]
HEADERS = ["Authorization", "X-On-Behalf-Of", "X-Account-ID", "If-Match", "Content-Type", "Origin"]


@pytest.fixture
def paths(shop):
    """For a route: its path with the names of real things, then with a bad value for each name in turn."""
    shop.apply(users={"u": {}})
    held = shop.bot.hold("shop.customers.update", id=17, credit=1)["id"]
    names = {"tools": "shop.customers.get", "roles": "support", "agents": "bot", "users": "u"}
    names |= {"sources": "shop", "credentials": "shop", "confirmations": held, "approvals": held}

    def of(route):
        parts = route.split("/")
        places = [at for at, part in enumerate(parts) if part.startswith(("<", "{"))]
        for at in places:
            parts[at] = names.get(parts[at - 1], "1")
        spoilt = ([*parts[:at], value, *parts[at + 1 :]] for at in places for value in IN_URLS)
        return ["/".join(each) for each in (parts, *spoilt)]

    return of


class Sender:
    def __init__(self, client, headers):
        self.client, self.headers, self.faults = client, headers, []

    def __call__(self, method, path, headers=None, **options):
        try:
            with self.client.open(
                path, method=method, headers=self.headers | (headers or {}), **options
            ) as answer:
                text = answer.get_data().decode(errors="replace")
                assert answer.status_code < 500, answer.status
                return text
        except Exception as error:
            self.faults.append(f"{method} {path[:80]} {str(headers or options)[:200]}: {error!r:.200}")
            return ""


@pytest.mark.parametrize("who", ["agent", "admin"])
def test_the_api_never_answers_malformed_input_with_a_fault(shop, staff_api, stranger, paths, who):
    description = stranger.get("/api/v1/openapi.json").json
    send = Sender(stranger, (shop.bot if who == "agent" else staff_api("admin")).headers)
    operations = [
        (method.upper(), route, operation)
        for route, item in description["paths"].items()
        for method, operation in item.items()
        if who in operation["description"]
    ]
    for method, route, operation in sorted(operations, key=lambda each: each[0] == "DELETE"):
        path, *spoilt = paths(route)
        for each in spoilt:
            send(method, each, json={})
        for name in {each["name"] for each in operation["parameters"] if each["in"] == "query"} - {"wait"}:
            for value in IN_URLS:
                send(method, f"{path}?{name}={value}")
        for model in re.findall(r"schemas/(\w+)", json.dumps(operation.get("requestBody"))):
            fields = description["components"]["schemas"][model]["properties"]
            for body in [*BODIES, *(f'{{"{name}": {value}}}' for name in fields for value in IN_JSON)]:
                send(method, path, data=body)
        for name in HEADERS:
            send(method, path, {name: 'Bearer \xff\0"[;='}, data=b"{}")
    assert not send.faults, "\n".join(send.faults)


class Page(HTMLParser):
    """Its forms, and its links that have a query, each as (method, path, fields)."""

    def __init__(self, path, text):
        super().__init__()
        self.path, self.requests, self._fields, self._last = path, [], {}, None
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        target = urlsplit(given.get("href") or given.get("action") or "")
        if tag == "a" and target.query and not target.netloc:
            self.requests.append(("GET", target.path or self.path, dict(parse_qsl(target.query))))
        elif tag == "form":
            self._fields = {}
            self.requests.append((given.get("method", "get").upper(), target.path or self.path, self._fields))
        elif tag in ("input", "select", "textarea") and given.get("name", "csrf_token") != "csrf_token":
            self._last = given["name"]
            self._fields.setdefault(self._last, given.get("value") or "x" * ("required" in given))
        elif tag == "option" and self._fields.get(self._last) in ("", "x"):
            self._fields[self._last] = given.get("value") or ""


def test_the_console_never_answers_malformed_input_with_a_fault(app, admin, paths):
    send, requests = Sender(admin, {"X-CSRFToken": admin.csrf_token()}), {}
    for rule in app.url_map.iter_rules():
        if not rule.endpoint.startswith(("api_", "mcp")):
            path, *spoilt = paths(rule.rule)
            for each in spoilt:
                send("GET" if "GET" in rule.methods else "POST", each)
            for method, target, fields in (
                Page(path, send("GET", path)).requests if "GET" in rule.methods else ()
            ):
                requests |= {(method, target, name): fields for name in fields}
    assert len(requests) > 20
    for (method, path, name), fields in sorted(requests.items()):
        others = {key: value for key, value in fields.items() if key != name}
        for value in IN_URLS[:3]:
            current = {"base": app.extensions["toolbooth"].snapshot().revision} if "base" in others else {}
            text = f"{quote(name)}={value}&{urlencode(others | current)}"
            if method == "GET":
                send(method, f"{path}?{text}")
            else:
                send(method, path, data=text, content_type="application/x-www-form-urlencoded")
    assert not send.faults, "\n".join(send.faults)


@pytest.mark.parametrize(
    "condition", [Revision.id == 10**30, Revision.author == "\ud800", Revision.author == "\0"]
)
def test_a_value_that_reaches_the_database_unchecked_is_refused_or_matches_nothing(store, condition):
    try:
        with store.read() as session:
            assert session.scalars(select(Revision).where(condition)).all() == []
    except ToolboothError as error:
        assert error.status == 400


def test_a_name_too_long_for_postgresql_to_index_is_the_senders_fault(store):
    if not store.database.is_sqlite:
        with pytest.raises(ToolboothError, match="too large"), store.write() as session:
            session.add(UserRow(name=INCOMPRESSIBLE, permissions=[], superuser=False))
