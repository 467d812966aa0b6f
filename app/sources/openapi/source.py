from functools import cached_property
from typing import cast

from ...policy.sources import OpenApiConfig
from ...tools.definition import Arguments, Definition
from ...tools.sensitive import mask_secrets
from ..base import Answer, Context, Found, Plan, Source
from ..http import Request, Upstream
from .description import Description, digest_of
from .discovery import find_tools
from .files import Files
from .requests import Binding, build_request, written
from .reserved import Reserved


class OpenApiSource(Source[OpenApiConfig]):
    @cached_property
    def _upstream(self) -> Upstream:
        return Upstream(self.config, self.settings, self.timeout)

    @cached_property
    def _reserved(self) -> Reserved:
        return Reserved(self.config)

    def discover(self, unless: str | None = None) -> Found | None:
        files = Files(
            self.config.spec, lambda file: self._upstream.read_location(file, self.read_upload), self.settings
        )
        if digest_of(files.original) == unless:
            return None
        description = Description(files)
        if description.digest == unless:
            return None
        return find_tools(self.name, self.config, self.settings, description)

    def invoke(self, tool: Definition, arguments: Arguments, context: Context) -> Answer:
        return self._upstream.send(self._request(tool, arguments), context)

    def plan(self, tool: Definition, arguments: Arguments, context: Context) -> Plan:
        binding = cast(Binding, tool.binding)
        self._request(tool, arguments)
        masked = mask_secrets(arguments, tool.schema)

        def placed(*places: str) -> Arguments:
            return {
                key: value for key, value in arguments.items() if binding["slots"][key]["place"] in places
            }

        def fields(given: Arguments) -> Arguments:
            whole = (values := written(binding, given)).get("", values)
            return whole if isinstance(whole, dict) else {"body": whole}

        return Plan(
            request=self._upstream.render(self._request(tool, masked), context),
            fields=fields(arguments),
            masked=fields(masked),
            target=placed("path"),
            options=placed("query", "querystring", "header", "cookie"),
            replaces=binding["verb"] == "PUT" and bool(binding["body"]),
            read_with=binding["read_with"],
        )

    def secrets(self) -> frozenset[str]:
        return self._upstream.secrets()

    def close(self) -> None:
        self._upstream.close()

    def _request(self, tool: Definition, arguments: Arguments) -> Request:
        return build_request(
            cast(Binding, tool.binding), arguments, self._reserved, is_read=tool.method.is_read
        )
