"""Which addresses to fetch: every GET route of the application, and some with telling filters."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path

import click

from toolbooth.gateway.gateway import Gateway
from toolbooth.settings import Settings
from toolbooth.web import create_app

TOOL = "office0.sales_orders.get"

# Files, and what needs a provider, a token, an upload or a setting that the benchmark does not have.
_LEFT_OUT = (
    *("/static/", "/bootstrap/", "/sign-in", "/setup/", "/.well-known/", "/metrics"),
    *("/sources/<name>/connection", "/sources/<name>/description"),
)
_NAMES = {
    "tools": TOOL,
    "sources": "office0",
    "roles": "role-0",
    "agents": "agent-0",
    "users": "u-7",
    "api_users": "u-7",
}
_QUESTION = f"agent=agent-0&tool={TOOL}"
_REQUIRED_QUERIES = {
    "/user": "name=u-7",
    "/explain/tools": "tool=sales",
    "/api/v1/explain": _QUESTION,
    "/log/export": "kind=call&since=6h",
    "/api/v1/log/export": "kind=call&since=6h",
}
_LOG_FILTERS = [
    "agent=agent-0",
    "agent=nobody",
    "role=role-9&outcome=error",
    "user=u-7",
    "user=u-7&outcome=error",
    "account=nobody",
    "kind=change",
    "outcome=refused",
    f"tool={TOOL}",
    "tool=*.update",
    "tool=*orders*&outcome=refused&since=7d",
    "until=20d",
    "call_id=0123456789abcdef01234567",
]
_QUERIES = {
    "/": ["range=24h", "range=7d", "range=30d"],
    "/log": _LOG_FILTERS,
    "/api/v1/log": _LOG_FILTERS,
    "/tools": ["q=invoices", "source=office0", "page=20"],
    "/users": ["q=99", "q=nobody", "kind=superusers"],
    "/roles": ["page=4"],
    "/roles/role-1": [""],
    "/history/1": [""],
    "/history/1/tools": ["entry=roles.role-0"],
    "/history": ["entry=roles.role-1", "page=50"],
    "/matrix": ["q=invoices", "role=role-0&show=granted"],
    "/access-review": ["agent=agent-0", "since=7d"],
    "/explain": [_QUESTION],
    "/approvals/history": ["state=done", "state=failed", "agent=nobody", "tool=*.update"],
    "/api/v1/catalog": ["format=openai", "format=gemini", "q=find+an+overdue+invoice"],
}


def addresses(values: Mapping[str, object], staff: str) -> Iterator[str]:
    """`values` fills the routes' arguments other than `name`."""
    with tempfile.TemporaryDirectory() as home, closing(Gateway(Settings(home=Path(home)))) as gateway:
        routes = create_app(gateway).url_map
    for rule in sorted(routes.iter_rules(), key=str):
        if "GET" not in (rule.methods or ()) or rule.rule.startswith(_LEFT_OUT):
            continue
        name = (_NAMES | {"staff": staff}).get(rule.endpoint.partition(".")[0])
        known = {"name": name, "role": "role-0", **values}
        if missing := [each for each in rule.arguments if known.get(each) is None]:
            click.echo(f"Not timed: {rule}. Give routes.py a value for {missing[0]}.")
        elif built := rule.build(known, append_unknown=False):
            yield _joined(built[1], _REQUIRED_QUERIES.get(built[1], ""))
    for path, queries in _QUERIES.items():
        yield from (_joined(path, query) for query in queries)


def _joined(path: str, query: str) -> str:
    return f"{path}?{query}" if query else path
