"""An MCP server over Streamable HTTP: the SDK's transport, held to the rules for every upstream."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache, partial
from ssl import SSLContext
from time import monotonic
from typing import Any

import anyio.to_thread
import httpx2
from mcp.client.streamable_http import LAST_EVENT_ID, MCP_SESSION_ID, streamable_http_client

from ...errors import ToolboothError
from ...settings import Settings
from ..http.addresses import resolve
from ..http.messages import base_headers, error_class
from .link import EXCHANGE, Exchange, too_large

_ADDRESS_SECONDS = 60
_GOODBYE_SECONDS = 2
_IDLE_SECONDS = 1  # No server gives up on a connection this soon, so none closes under a write.
_PROTOCOL_HEADERS = ("accept", "content-type", "content-length", LAST_EVENT_ID)
_KEPT_HEADERS = ("content-type", MCP_SESSION_ID)


class Web(httpx2.AsyncBaseTransport):
    ended = False
    failure: ToolboothError | None = None

    def __init__(self, url: str, settings: Settings, patience: float) -> None:
        self._url, self._settings, self._patience = url, settings, patience
        self._headers = base_headers(url)
        self._addresses: list[str] = []
        self._resolved_at = 0.0
        self.has_session = False

    @asynccontextmanager
    async def open(self) -> AsyncIterator[tuple[Any, Any]]:
        limits = httpx2.Limits(max_connections=None, keepalive_expiry=_IDLE_SECONDS)
        async with (
            httpx2.AsyncHTTPTransport(verify=_tls(), limits=limits) as self._network,
            httpx2.AsyncClient(transport=self, trust_env=False) as client,
            streamable_http_client(
                self._url, http_client=client, max_sse_event_size=None, keep_open_on_network_error=True
            ) as streams,
        ):
            yield streams

    def last_words(self) -> str:
        return ""

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if request.method == "GET" and LAST_EVENT_ID not in request.headers:
            return httpx2.Response(405)  # The stream of unasked-for messages, which nothing here would read.
        exchange = EXCHANGE.get()
        try:
            response = await self._send(request, exchange)
        except ToolboothError as error:
            if exchange.status != 200:  # Else the request has arrived, and this was to resume its answer.
                exchange.failure = error
            raise httpx2.TransportError(error.message) from None
        status = exchange.status = response.status_code
        if 300 <= status < 400:
            await response.aclose()
            place = response.headers.get("location", "").partition("?")[0]
            text = f"The MCP server answered {status}, pointing to {place}, and redirects are not followed."
            exchange.failure = error_class(status)(text, "upstream_error", upstream_status=status)
            raise httpx2.TransportError(text)
        self.has_session |= status == 200 and MCP_SESSION_ID in response.headers
        # Above all no cookies, which the client would send along with the next caller's request.
        kept = {name: value for name, value in response.headers.items() if name in _KEPT_HEADERS}
        return httpx2.Response(status, headers=kept, stream=_Limited(response, exchange, self._settings))

    async def _send(self, request: httpx2.Request, exchange: Exchange) -> httpx2.Response:
        why: object = ""
        try:
            for address in await self._resolve(request.url):
                try:
                    return await self._network.handle_async_request(self._pinned(request, address, exchange))
                except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
                    why = str(error) or "it did not answer"
                    self._addresses = [each for each in self._addresses if each != address]
        except (OSError, UnicodeError) as error:
            why = error
        raise ToolboothError(f"{self._headers['host']} could not be reached: {why}", "upstream_error")

    def _pinned(self, request: httpx2.Request, address: str, exchange: Exchange) -> httpx2.Request:
        """The SDK's request with this call's credentials, to an address that the guard has passed."""
        headers = self._headers | exchange.request.headers
        for name, value in request.headers.items():
            if name in _PROTOCOL_HEADERS or name.startswith("mcp-"):
                headers[name] = value
        query = b"&".join(filter(None, [request.url.query, exchange.request.query.encode()]))
        seconds = _GOODBYE_SECONDS if request.method == "DELETE" else self._patience
        timeout = httpx2.Timeout(seconds, connect=seconds / 3)  # Leaving time for the host's next address.
        return httpx2.Request(
            request.method,
            request.url.copy_with(host=address, query=query or None),
            headers=httpx2.Headers(headers, encoding="utf-8"),
            stream=request.stream,
            extensions={"sni_hostname": request.url.raw_host.decode(), "timeout": timeout.as_dict()},
        )

    async def _resolve(self, url: httpx2.URL) -> list[str]:
        if not self._addresses or monotonic() - self._resolved_at > _ADDRESS_SECONDS:
            # Its own limiter, so that one name that hangs takes no threads from other sources.
            look_up, own = partial(resolve, url.raw_host.decode(), url.port or 0), anyio.CapacityLimiter(1)
            self._addresses = await anyio.to_thread.run_sync(look_up, abandon_on_cancel=True, limiter=own)
            self._resolved_at = monotonic()
        return self._addresses


class _Limited(httpx2.AsyncByteStream):
    """An answer's body, decompressed, up to the limit."""

    def __init__(self, response: httpx2.Response, exchange: Exchange, settings: Settings) -> None:
        self._response, self._exchange, self._settings = response, exchange, settings

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._response.aiter_bytes():
            self._exchange.received += len(chunk)
            if self._exchange.received > self._settings.max_answer_size:
                self._exchange.failure = too_large(self._settings)
                # Of all errors, this is the one after which the SDK does not resume.
                raise httpx2.SSEError("too large")
            yield chunk

    async def aclose(self) -> None:
        await self._response.aclose()


@cache
def _tls() -> SSLContext:
    return httpx2.create_ssl_context()
