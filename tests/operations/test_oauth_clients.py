"""The official MCP client, told nothing but the URL, gets its tokens from an independent provider."""

from urllib.parse import parse_qs, urlsplit

import anyio
import httpx2
import pytest
from mcp import Client
from mcp.client.auth import OAuthClientProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import AuthorizationCodeResult, OAuthClientInformationFull, OAuthClientMetadata

from tests.support.programs import free_port

METADATA = "/.well-known/oauth-protected-resource"
CLIENT = {"redirect_uris": ["http://127.0.0.1/back"], "token_endpoint_auth_method": "none"}


class Person:
    """Keeps a registered client's tokens, and agrees to whatever it asks for."""

    def __init__(self, provider):
        self.provider, self.tokens, self.asked = provider, None, []

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return OAuthClientInformationFull(client_id="bot", **CLIENT)

    async def set_client_info(self, _):
        pass

    async def visit(self, url):
        self.asked.append(scope := parse_qs(urlsplit(url).query).get("scope", [""])[0])
        self.provider.signs_in(client_id="bot", scope=scope)
        self.back = parse_qs(urlsplit(httpx2.get(url).headers["Location"]).query)

    async def come_back(self):
        return AuthorizationCodeResult(code=self.back["code"][0], state=self.back["state"][0])


@pytest.mark.parametrize("prefix", ["", "/a/b"])
def test_a_client_finds_the_issuer_and_steps_up_to_a_scope(shop, serve, provider, prefix):
    shop.apply(tools={"shop.orders.list": {"scope": "orders:read"}})
    port, person = free_port(), Person(provider)
    origin = f"http://127.0.0.1:{port}"
    url = f"{origin}{prefix}/mcp"
    serve(port=port, public_url=origin + prefix, jwt_issuer=provider.url)

    async def use():
        auth = OAuthClientProvider(url, OAuthClientMetadata(**CLIENT), person, person.visit, person.come_back)
        async with (
            httpx2.AsyncClient(auth=auth, timeout=60) as http,
            Client(streamable_http_client(url, http_client=http)) as client,
        ):
            for tool in ("shop_customers_list", "shop_orders_list"):
                assert not (await client.call_tool(tool, {})).is_error

    anyio.run(use)
    assert ["orders:read" in scope for scope in person.asked] == [False, True]
    assert len(shop.upstream.received) == 2
    assert httpx2.get(f"{origin}{METADATA}{prefix}/mcp").json()["resource"] == url
    assert httpx2.get(f"{origin}{METADATA}/other/mcp").status_code == 404
    challenge = f'Bearer resource_metadata="{origin}{prefix}{METADATA}"'
    assert httpx2.post(url).headers["WWW-Authenticate"] == challenge
    refused = httpx2.post(url, headers={"Authorization": "Bearer a.b.c"})
    assert refused.headers["WWW-Authenticate"] == f'{challenge}, error="invalid_token"'
