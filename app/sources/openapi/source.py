from functools import cached_property
from typing import cast

from ...policy.sources import OpenApiConfig
from ...tools.definition import Arguments, Definition
from ...tools.sensitive import mask_secrets
from ..base import Answer, Context, Found, Plan
from ..http import Request
from ..http.source import HttpSource
from .binding import Binding
from .requests import build_request, written
from .reserved import Reserved


class OpenApiSource(HttpSource[OpenApiConfig]):
    @cached_property
    def _reserved(self) -> Reserved:
        return Reserved(self.config)

    def discover(self, unless: str | None = None) -> Found | None:
        from .discovery import discover  # With a YAML parser and much else that a call does not need.

        return discover(self, unless)

    def invoke(self, tool: Definition, arguments: Arguments, context: Context) -> Answer:
        return self.upstream.send(self._request(tool, arguments), context)

    def plan(self, tool: Definition, arguments: Arguments, context: Context) -> Plan:
        binding = cast(Binding, tool.binding)
        self._request(tool, arguments)
        masked = mask_secrets(arguments, tool.schema)

        def placed(*places: str) -> Arguments:
            return {key: arguments[key] for key in arguments if binding["slots"][key]["place"] in places}

        def fields(given: Arguments) -> Arguments:
            whole = (values := written(binding, given)).get("", values)
            return whole if isinstance(whole, dict) else {"body": whole}

        return Plan(
            request=self.upstream.render(self._request(tool, masked), context),
            fields=fields(arguments),
            masked=fields(masked),
            target=placed("path"),
            options=placed("query", "querystring", "header", "cookie"),
            replaces=binding["verb"] == "PUT" and bool(binding["body"]),
            read_with=binding["read_with"],
        )

    def _request(self, tool: Definition, arguments: Arguments) -> Request:
        binding = cast(Binding, tool.binding)
        return build_request(binding, arguments, self._reserved, is_read=tool.method.is_read)
