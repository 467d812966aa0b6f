"""One held connection to an MCP server. All of this runs on the portal's loop, so it needs no locks."""

import logging
from typing import Any

import anyio
import mcp_types as types
from mcp import ClientSession
from mcp.shared import inbound
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from mcp.shared.jsonrpc_dispatcher import JSONRPCDispatcher
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from ... import __version__
from ...errors import ToolboothError, UncertainError
from ..http.messages import error_class
from .link import EXCHANGE, Exchange, Link, Request

_CLIENT = {"name": "toolbooth", "version": __version__}

# The SDK logs answers that it cannot parse, and an answer may echo a credential.
for _name in ("client", "mcp.client.streamable_http"):
    logging.getLogger(_name).disabled = True


class Connection:
    def __init__(self, link: Link) -> None:
        self.link = link
        self.title = ""
        self.retired = False  # It takes no new requests, and closes once it has answered the others.
        self._opened, self._wanted = anyio.Event(), anyio.CancelScope()
        self._in_flight = 0
        self.version = ""
        self._dispatcher: JSONRPCDispatcher | None = None
        self._failure: BaseException | None = None

    @property
    def usable(self) -> bool:
        return not (self.retired or self.link.ended)

    async def hold(self, request: Request, patience: float, *, handshake_first: bool) -> None:
        """The connection's own task: the SDK's contexts must be left by the task that entered them."""
        EXCHANGE.set(exchange := Exchange(request))
        try:
            async with self.link.open() as streams:
                dispatcher: JSONRPCDispatcher = JSONRPCDispatcher(*streams)
                client = types.Implementation.model_validate(_CLIENT)
                async with ClientSession(dispatcher=dispatcher, client_info=client) as session:
                    with self._wanted:
                        with anyio.fail_after(patience):
                            await _negotiate(session, handshake_first)
                        self.version, self._dispatcher = session.protocol_version or "", dispatcher
                        self.title = (info.title or info.name) if (info := session.server_info) else ""
                        self._opened.set()
                        await anyio.sleep_forever()
        except Exception as error:
            cause = _first_of(error)
            self._failure = self._explained(cause, exchange) if isinstance(cause, MCPError) else cause
        finally:
            self.retired = True
            self._opened.set()

    async def opened(self) -> None:
        await self._opened.wait()
        if self._dispatcher is None:
            raise self._start_error()

    def retire(self) -> None:
        self.retired = True
        if not self._in_flight:
            self._wanted.cancel()

    async def ask(self, request: Request) -> dict[str, Any]:
        """The result as sent. The session's typed methods cost time, and refuse a list for one bad tool."""
        assert self._dispatcher
        if self._wanted.cancel_called or self.link.ended:
            message = "The connection to the MCP server closed. Nothing was sent."
            raise ForgottenError(message, "upstream_error")
        params, routing = addressed(request, self.version)
        EXCHANGE.set(exchange := Exchange(request))
        self._in_flight += 1
        try:
            return await self._dispatcher.send_raw_request(request.method, params, {"headers": routing})
        except MCPError as error:
            raise self._explained(error, exchange) from None
        finally:
            self._in_flight -= 1
            if self.retired:
                self.retire()

    def _explained(self, error: MCPError, exchange: Exchange) -> ToolboothError:
        """Retires the connection where a new one may fare better."""
        if failure := exchange.failure or self.link.failure:
            return failure
        if isinstance(error, ConnectionClosedError):
            self.retire()
            message = "The connection to the MCP server closed before it answered."
            return LostError(message, "upstream_error", private=self.link.last_words())
        if isinstance(refused := refusal(error, exchange.status), ForgottenError):
            self.retire()
        return refused

    def _start_error(self) -> ToolboothError:
        """Never uncertain: no connection was made, so nothing was asked."""
        words = self.link.last_words()
        match self._failure:
            case ToolboothError() as error:
                return ToolboothError(error.message, error.code, private=words, **error.details)
            case TimeoutError():
                message = "The MCP server did not start in time."
                return ToolboothError(message, "upstream_timeout", private=words)
        cause = str(self._failure or "it was closed").partition("\n")[0].rstrip(".")
        message = f"No connection to the MCP server was made: {cause}."
        return ToolboothError(message, "upstream_error", private=words)


class LostError(UncertainError):
    """The connection ended under a request."""


class ForgottenError(ToolboothError):
    """The connection is no more, or the server no longer knows it, so the request did not run."""


def addressed(request: Request, version: str) -> tuple[dict[str, Any], dict[str, str]]:
    """The request's params and headers, with what this revision of the protocol wants in them."""
    routing = {inbound.MCP_PROTOCOL_VERSION_HEADER: version}
    if version not in MODERN_PROTOCOL_VERSIONS:
        return request.params, routing
    envelope = {
        types.PROTOCOL_VERSION_META_KEY: version,
        types.CLIENT_INFO_META_KEY: _CLIENT,
        types.CLIENT_CAPABILITIES_META_KEY: {},
    }
    routing |= {inbound.MCP_METHOD_HEADER: request.method, **request.mirrored}
    return request.params | {"_meta": envelope}, routing


def refusal(error: MCPError, status: int | None) -> ToolboothError:
    status, said = status or 200, error.message.partition("\n")[0]
    if status < 300:
        unreadable = error.code in (types.PARSE_ERROR, types.INVALID_REQUEST)
        return (UncertainError if unreadable else ToolboothError)(
            f"The MCP server answered: {said}", "upstream_error"
        )
    kind = error_class(status)
    # The specification says 404 for a forgotten session, and many servers say 400.
    if status in (400, 404) and error.code not in (types.INVALID_PARAMS, types.METHOD_NOT_FOUND):
        kind = ForgottenError
    return kind(f"The MCP server answered {status}: {said}", "upstream_error", upstream_status=status)


async def _negotiate(session: ClientSession, handshake_first: bool) -> None:
    first, second = (session.initialize, session.discover)[:: 1 if handshake_first else -1]
    try:
        await first()
    except ConnectionClosedError:
        raise
    except (MCPError, RuntimeError, ValueError):  # The server speaks the other era's protocol.
        await second()


def _first_of(error: BaseException) -> BaseException:
    return _first_of(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
