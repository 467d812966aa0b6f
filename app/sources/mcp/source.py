import os
from dataclasses import replace
from functools import cached_property, partial
from threading import Lock
from typing import Any

from mcp.shared.inbound import MCP_NAME_HEADER, encode_header_value, mcp_param_headers
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from ... import jsontext
from ...errors import ToolboothError, UncertainError
from ...policy.sources import McpConfig
from ...tools.definition import Arguments, Definition
from ...tools.sensitive import field_names
from ..base import NOBODY, Answer, Context, Found, Plan, define_each
from ..http.source import HttpSource
from ..named import call_text, plan_of, real_arguments
from ..scrubbing import scrubbed
from .child import secrets_of
from .client import Client
from .link import Request, shutting_down
from .listing import definition_of, list_all
from .stateless import post

_starting = Lock()


class McpSource(HttpSource[McpConfig]):
    _held: Client | None = None
    _closed = False

    def discover(self, unless: str | None = None) -> Found | None:
        client = self._client()
        tools, notes = list_all(partial(self._send, context=NOBODY), self.settings, client.patience)
        for tool in tools:  # Servers put their own settings, such as a database's URL, into descriptions.
            if isinstance(tool, dict) and "description" in tool:
                tool["description"] = scrubbed(tool["description"], self.secrets())
        digest = jsontext.digest(sorted({jsontext.digest(tool) for tool in tools}))
        if digest == unless:
            return None
        define = partial(definition_of, source=self.name, trust_hints=self.config.trust_hints)
        makers = ((_label(tool), partial(define, tool)) for tool in tools)
        definitions, skipped = define_each(makers, self.settings)
        answers = [tool.get("outputSchema") for tool in tools if isinstance(tool, dict)]
        return Found(digest, definitions, skipped, notes, client.pool.title, field_names(answers))

    def invoke(self, tool: Definition, arguments: Arguments, context: Context) -> Answer:
        arguments = real_arguments(tool, arguments)
        names = {tuple(path): name for path, name in tool.binding["mirrored"]}
        mirrored = mcp_param_headers(names, arguments)
        mirrored[MCP_NAME_HEADER] = encode_header_value(tool.origin)
        # Through JSON first: the SDK would send a Decimal as a string.
        params = {"name": tool.origin, "arguments": jsontext.loads(jsontext.dumps(arguments))}
        result = self._send(Request("tools/call", params, tool.method.is_read, mirrored), context)
        if result.get("resultType", "complete") != "complete":
            message = "The MCP server asks for input, which Toolbooth cannot give."
            raise ToolboothError(message, "upstream_error")
        content = result.get("content") or []
        if not (isinstance(content, list) and all(map(_is_block, content))):
            raise UncertainError("The MCP server's result is malformed.", "upstream_error")
        if result.get("isError"):
            # Structured content repeats the text, in a form where a personal field is harder to see.
            said = [block["text"] for block in content if block.get("text")] or [
                result.get("structuredContent")
            ]
            raise ToolboothError("The tool reported an error.", "upstream_error", said=said)
        value = {"content": content, "structuredContent": result.get("structuredContent")}
        return Answer({key: each for key, each in value.items() if each is not None}, "mcp")

    def plan(self, tool: Definition, arguments: Arguments, context: Context) -> Plan:
        # A command's arguments and a URL's query may hold credentials.
        server = self.config.url.partition("?")[0] if self.config.url else self.config.command[0]
        return plan_of(tool, arguments, call_text(f"tools/call {tool.origin} on {server}", tool, arguments))

    def secrets(self) -> frozenset[str]:
        return super().secrets() if self.config.url else self._command_secrets

    def close(self) -> None:
        with _starting:
            self._closed = True
        if self._held and self._held.pid == os.getpid():
            self._held.close()
        super().close()

    @cached_property
    def _command_secrets(self) -> frozenset[str]:
        return secrets_of(self.config)

    def _client(self) -> Client:
        with _starting:
            if self._closed:  # A late call must not start a child that nobody would stop.
                raise shutting_down()
            if not self._held or self._held.pid != os.getpid():  # Connections stay with the parent in a fork.
                self._held = Client(self.config, self.settings, self.timeout, self.secrets())
            return self._held

    def _send(self, request: Request, context: Context) -> dict[str, Any]:
        if not self.config.url:
            return self._client().send(request)
        pool = self._client().pool
        if pool.version in MODERN_PROTOCOL_VERSIONS and request.method == "tools/call":
            try:
                return post(self.upstream, self.config.url, pool.version, request, context)
            except ToolboothError as error:
                if error.details.get("upstream_status") not in (400, 404):
                    raise
                pool.version = ""  # The server may have been replaced by an older one, so ask it again.
                if not request.repeatable:
                    raise
        headers = self.upstream.headers(context)
        naming = (self.config.user_header, self.config.account_header, self.config.user_credential_header)
        caller = tuple(headers.get(name.lower()) for name in naming if name) or None
        request = replace(request, headers=headers, query=self.upstream.query(context), caller=caller)
        try:
            return self._client().send(request)
        except ToolboothError as error:
            if error.details.get("upstream_status") == 401:
                self.upstream.was_refused(headers)
            raise


def _label(tool: Any) -> str:
    return str(tool.get("name") if isinstance(tool, dict) else tool)[:100]


def _is_block(block: Any) -> bool:
    """Whether the parts that redaction reads have the protocol's types."""
    return (
        isinstance(block, dict)
        and all(isinstance(block.get(key), str | None) for key in ("text", "data", "blob"))
        and (block.get("resource") is None or _is_block(block["resource"]))
    )
