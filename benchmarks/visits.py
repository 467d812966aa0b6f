"""Timing the console, the JSON API and the MCP endpoint of a running server."""

import re
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any

from click import ClickException
from requests import Response, Session

from toolbooth.tools.methods import Method

from .installation import Installation
from .routes import TOOL, addresses
from .timing import Sample, Stopwatch
from .traffic import client

LIMIT, REPLAY_LIMIT = 0.1, 2.0
_LONG_WORK = ("/export", "/verify")
_WRITE = "/api/v1/tools/office0.sales_orders.update"
_WAITING = 30


@dataclass
class Visitor:
    url: str
    session: Session

    def send(self, method: str, path: str, **options: Any) -> Response:
        return self.session.request(method, self.url + path, timeout=300, allow_redirects=False, **options)

    def need(self, method: str, path: str, **options: Any) -> Response:
        if not (answer := self.send(method, path, **options)).ok:
            raise ClickException(f"{method} {path} gave {answer.status_code}: {answer.text[:600]}")
        return answer

    def sample(self, method: str, path: str, **options: Any) -> Sample:
        started = time.perf_counter()
        answer = self.send(method, path, **options)
        seconds = time.perf_counter() - started
        if not 200 <= answer.status_code < 300:
            return Sample(
                seconds, f"status {answer.status_code}" if answer.ok else f"**status {answer.status_code}**"
            )
        if path == "/mcp" and ("error" in (reply := answer.json()) or reply["result"].get("isError")):
            return Sample(seconds, "**an error**")
        return Sample(seconds, f"{len(answer.content) / 1000:,.0f} kB")

    def hidden_fields(self, path: str) -> dict[str, str]:
        inputs = re.findall(r'<input[^>]*type="hidden"[^>]*>', self.need("GET", path).text)
        attributes = (dict(re.findall(r'(\w+)="([^"]*)"', each)) for each in inputs)
        return {each["name"]: each.get("value", "") for each in attributes if "name" in each}


class Visits:
    def __init__(self, watch: Stopwatch, installation: Installation, url: str) -> None:
        self._watch, self._admin, password = watch, f"admin-{secrets.token_hex(3)}", secrets.token_hex(16)
        installation.run("staff", "add", self._admin, "--as", "admin", "--password-stdin", typed=password)
        self._staff = Visitor(url, client(installation.run("staff", "token", self._admin).output))
        self._agent = Visitor(url, client(installation.run("key", "create", "agent-0").output))
        self._browser = Visitor(url, client())
        form = self._browser.hidden_fields("/sign-in") | {"name": self._admin, "password": password}
        self._browser.need("POST", "/sign-in", data=form)
        self._numbers = count(int(time.time()) * 1000)  # New even to an installation that was kept.

    def time_all(self) -> None:
        self._time_gets()
        self._time_calls()
        for role in ("role-0", "role-1"):
            self._time_editor(role)
        self._time_restriction()
        self._time_changes()

    def _hold(self, id: int) -> str:
        answer = self._agent.need("POST", _WRITE, json={"arguments": {"id": id, "status": "paid"}})
        return str(answer.json()["confirmation"]["id"])

    def _held(self) -> str:
        return f"/api/v1/confirmations/{self._hold(next(self._numbers))}"

    def _approved(self) -> str:
        self._staff.need("POST", f"{(path := self._held())}/approve", json={})
        return path

    def _time_gets(self) -> None:
        for _ in range(_WAITING):
            self._agent.need("POST", f"{self._approved()}/run", json={})
        waiting = [self._hold(id) for id in range(1, _WAITING + 1)]
        revision = self._agent.need("GET", "/api/v1/roles/role-0/catalog").json()["revision"]
        values = {"confirmation_id": waiting[0], "revision": revision, "entry_id": 5000}
        for path in addresses(values, self._admin):
            visitor = self._staff if path.startswith("/api/") else self._browser
            visitor = self._agent if path.startswith("/api/v1/catalog") else visitor
            limit = None if path.partition("?")[0].endswith(_LONG_WORK) else LIMIT
            self._watch.time(f"GET {path}", partial(visitor.sample, "GET", path), limit)

    def _time_calls(self) -> None:
        post, read = partial(self._agent.sample, "POST"), {"arguments": {"id": 1}}

        def mcp(method: str, **params: object) -> Sample:
            return post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": method, "params": params})

        def hold() -> Sample:
            return post(_WRITE, json={"arguments": {"id": next(self._numbers), "status": "paid"}})

        actions: dict[str, Callable[[], Sample]] = {
            "MCP tools/list": lambda: mcp("tools/list"),
            "MCP tools/call": lambda: mcp("tools/call", name=TOOL, **read),
            "MCP tools/call, a search": lambda: mcp(
                "tools/call", name="system.search_tools", arguments={"query": "overdue invoice"}
            ),
            "POST a read": lambda: post(f"/api/v1/tools/{TOOL}", json=read),
            "POST a write, held": hold,
            "POST an approval": lambda: self._staff.sample("POST", f"{self._held()}/approve", json={}),
            "POST an approved write": lambda: post(f"{self._approved()}/run", json={}),
        }
        for name, action in actions.items():
            self._watch.time(name, action, LIMIT)

    def _time_editor(self, role: str) -> None:
        """Each try is of another draft, as when someone types."""
        saved = self._staff.need("GET", f"/api/v1/roles/{role}").json()
        form = self._browser.hidden_fields(f"/roles/{role}") | {
            "allowed_tools": "\n".join(saved["allowed_tools"]),
            "methods": list(Method),
        }

        def denied() -> list[str]:
            return ["*.list", f"*.draft{next(self._numbers)}*"]

        def post(path: str) -> Sample:
            return self._browser.sample(
                "POST", path, data=form | {"denied_tools": "\n".join(denied()), "days": "30"}
            )

        def impact() -> Sample:
            return self._staff.sample("POST", f"/api/v1/roles/{role}/impact", json={"denied_tools": denied()})

        self._watch.time(f"Live preview of {role}", partial(post, f"/roles/-/preview?name={role}"), LIMIT)
        self._watch.time(f"Review with replay of {role}", partial(post, f"/roles/{role}"), REPLAY_LIMIT)
        self._watch.time(f"POST /api/v1/roles/{role}/impact", impact, REPLAY_LIMIT)

    def _time_restriction(self) -> None:
        form = self._browser.hidden_fields("/restrictions") | {
            "shown": "methods",
            "methods": "GET",
            "days": "30",
        }
        review = partial(self._browser.sample, "POST", "/restrictions/methods", data=form)
        self._watch.time("Review with replay of a restriction on everything", review, REPLAY_LIMIT)

    def _time_changes(self) -> None:
        def put(path: str, field: str) -> Sample:
            return self._staff.sample("PUT", path, json={field: [f"draft{next(self._numbers)}.*"]})

        def after_change(method: str, path: str, **options: Any) -> Sample:
            put("/api/v1/roles/role-3", "denied_tools")
            return self._agent.sample(method, path, **options)

        call = partial(after_change, "POST", f"/api/v1/tools/{TOOL}", json={"arguments": {"id": 1}})
        for path, field in (("/api/v1/roles/role-3", "denied_tools"), ("/api/v1/users/u-99", "permissions")):
            self._watch.time(f"PUT {path}", partial(put, path, field), LIMIT)
        self._watch.time("The first call after a change", call, LIMIT)
        self._watch.time(
            "The first catalog after a change", partial(after_change, "GET", "/api/v1/catalog"), LIMIT
        )
