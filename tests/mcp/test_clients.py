"""The official clients and the inspector, against a server on loopback."""

import json
import os
import subprocess
from pathlib import Path

import anyio
import pytest

from tests.support.programs import need, need_folder
from tests.support.shop import READS, WRITES

NEW, OLD = "2026-07-28", "2025-11-25"


def python_client(mode, url, agent, approver, forms):
    """Does what client.mjs does."""
    import httpx2
    from mcp import Client
    from mcp.client.streamable_http import streamable_http_client
    from mcp_types import ElicitResult

    questions = []

    async def agree(context, params):
        questions.append(params.message)
        return ElicitResult(action="accept", content={})

    async def journey():
        async with (
            httpx2.AsyncClient(headers=agent.headers) as http,
            Client(
                streamable_http_client(f"{url}/mcp", http_client=http),
                mode=mode,
                elicitation_callback=agree if forms else None,
            ) as client,
        ):

            async def call(name, **arguments):
                return (await client.call_tool(name, arguments)).model_dump(by_alias=True)

            names = [tool.name for tool in (await client.list_tools()).tools]
            read = await call("shop_customers_get", id=17)
            writes = [await call("shop_customers_update", id=17, credit=250)]
            if writes[0]["isError"]:
                approver.approve({"id": writes[0]["_meta"]["toolbooth/confirmation-id"]})
                writes.append(await call("shop_customers_update", id=17, credit=250))
            return {"version": client.protocol_version, "names": names, "read": read, "writes": writes}

    return anyio.run(journey) | {"questions": questions}


def node(*arguments, **environment):
    done = subprocess.run(
        [need("node"), *arguments], capture_output=True, text=True, timeout=120, env=os.environ | environment
    )
    assert done.returncode == 0, done.stderr[-5000:]
    return done


@pytest.fixture
def journey(shop, live_url, staff_api):
    def through(library, mode, forms=False):
        approver = staff_api("approver")
        if library == "python":
            return python_client(mode, live_url, shop.bot, approver, forms)
        options = {
            "folder": str(need_folder("TOOLBOOTH_TEST_NODE").resolve()),
            "library": library,
            "mode": mode,
        }
        options |= {"url": live_url, "key": shop.bot.token, "approver": approver.token, "forms": forms}
        return json.loads(node(Path(__file__).with_name("client.mjs"), json.dumps(options)).stdout)

    return through


@pytest.mark.parametrize(
    ("library", "mode", "version"),
    [
        ("python", "auto", NEW),
        ("python", "legacy", OLD),
        ("@modelcontextprotocol/client", "auto", NEW),
        ("@modelcontextprotocol/client", "legacy", OLD),
        ("@modelcontextprotocol/sdk", "legacy", OLD),
        ("sdk-2025", "legacy", "2025-06-18"),
    ],
)
def test_a_client_lists_calls_and_completes_a_held_write(shop, journey, library, mode, version):
    seen = journey(library, mode)
    assert seen["version"] == version
    assert set(seen["names"]) > {name.replace(".", "_") for name in READS + WRITES}
    assert seen["read"]["structuredContent"] == shop.customer
    assert [write["isError"] for write in seen["writes"]] == [True, False]
    assert "credit 100 → 250" in seen["writes"][0]["content"][0]["text"]
    assert [request.json for request in shop.upstream.writes] == [{"credit": 250}]


@pytest.mark.parametrize("library", ["python", "@modelcontextprotocol/client"])
def test_a_client_asks_its_own_user_where_the_caller_confirms(shop, journey, library):
    shop.set_role(confirmation="caller")
    seen = journey(library, "auto", forms=True)
    [question] = seen["questions"]
    assert question.startswith("Update customer 17, Acme Ltd: credit 100 → 250")
    assert [write["isError"] for write in seen["writes"]] == [False]
    assert [request.json for request in shop.upstream.writes] == [{"credit": 250}]


def test_the_inspector_finds_no_fault_in_any_real_description(shop, live_url, tmp_path):
    inspector = need_folder("TOOLBOOTH_TEST_NODE") / "node_modules/.bin/mcp-inspector"
    folder = need_folder("TOOLBOOTH_TEST_SPECS").resolve()
    files = [*folder.glob("*.json"), *folder.glob("*.yaml"), *folder.glob("*/spec/swagger.yaml")]
    shop.apply(sources={f"api{n}": shop.source | {"spec": str(file)} for n, file in enumerate(files)})
    everything = [tool.name for tool in shop.gateway.snapshot().tools if not tool.built_in]
    shop.apply(
        tools={name: {"enabled": True} for name in everything}, roles={"support": {"allowed_tools": ["*"]}}
    )
    for era in ("legacy", "modern"):
        done = node(
            *(inspector, "--cli", f"{live_url}/mcp", "--method", "tools/list", "--strict"),
            *("--protocol-era", era, "--header", f"Authorization: Bearer {shop.bot.token}"),
            HOME=str(tmp_path),
        )
        assert done.stderr[:5000] == ""
        assert len(json.loads(done.stdout)["tools"]) == len(everything) + 2 > 2000
