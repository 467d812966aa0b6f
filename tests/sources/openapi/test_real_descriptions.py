import json
import re
from functools import cache

import pytest

from tests.support.examples import example
from tests.support.portability import portability_faults
from tests.support.programs import need_folder
from tests.support.sources import AGENT
from toolbooth.policy.document import ToolConfig
from toolbooth.policy.sources import OpenApiConfig
from toolbooth.policy.tool import Tool
from toolbooth.settings import Settings
from toolbooth.sources.openapi.source import OpenApiSource
from toolbooth.tools.names import assign_names

DESCRIPTIONS = {
    "petstore": ("oai-petstore-separate/spec/swagger.yaml", 4),
    "jupyter": ("jupyter-server.yaml", 32),
    "docker": ("docker-engine.yaml", 108),
    "slack": ("slack-web.json", 174),
    "netbox": ("netbox.json", 893),
    "uspto": ("oai-uspto.yaml", 3),
    "keycloak": ("keycloak-23.json", 316),
    "k8s": ("kubernetes-core-v1.json", 245),
    "twilio": ("twilio-api-v2010.yaml", 197),
    "tictactoe": ("oai-tictactoe.yaml", 3),
    "discord": ("discord.json", 242),
    "prometheus": ("prometheus-3.2.yaml", 50),
}


@cache
def tools_of(source):
    config = OpenApiConfig(
        kind="openapi", spec=str(need_folder("TOOLBOOTH_TEST_SPECS") / DESCRIPTIONS[source][0])
    )
    found = OpenApiSource(source, config, Settings(), None).discover()
    return {tool.name: tool for tool in assign_names(found.definitions, prefix=True, known={}, taken=())}


@pytest.mark.parametrize("source", DESCRIPTIONS)
def test_every_operation_becomes_a_portable_tool(source):
    assert len(tools_of(source)) == DESCRIPTIONS[source][1]
    for tool in tools_of(source).values():
        entry = {
            "name": tool.wire_name,
            "description": tool.description,
            "inputSchema": json.loads(tool.published),
        }
        assert portability_faults(entry) == []
        assert tool.caution or tool.origin.startswith(("GET ", "HEAD "))


@pytest.mark.parametrize("source", DESCRIPTIONS)
def test_what_a_model_is_told_is_enough_to_call_every_tool(source, opened, upstream):
    running = opened(source, kind="openapi", spec="unread.json", base_url=upstream.url).source
    for definition in tools_of(source).values():
        tool = Tool(definition, source, running.config, ToolConfig())
        verb, path = definition.origin.split(" ")
        for whole in (False, True):
            running.invoke(definition, tool.checked(example(tool.input_schema(), whole=whole)), AGENT)
            received = upstream.received.pop()
            assert received.method == verb
            assert re.fullmatch("[^/]+".join(map(re.escape, re.split(r"\{.*?\}", path))), received.path)


def test_few_wire_names_need_a_hash():
    names = [tool.wire_name for source in DESCRIPTIONS for tool in tools_of(source).values()]
    assert sum(bool(re.search("_[0-9a-f]{4}$", name)) for name in names) < len(names) / 10


@pytest.mark.parametrize(
    ("name", "method", "enabled"),
    [
        ("slack.auth.revoke", "action", False),
        ("slack.files_remote.share", "action", False),
        ("slack.oauth.access", "get", False),
        ("slack.chat.delete", "delete", False),
        ("slack.users.info", "get", True),
        ("twilio.call.update", "update", False),
        ("k8s.pods.list", "list", True),
        ("k8s.pods.connect_get_pod_exec", "action", False),
        ("k8s.pods.watch_pod_list", "list", False),
        ("k8s.secrets.read", "get", False),
        ("keycloak.clients.get_client_secret", "get", False),
        ("keycloak.clients.get", "list", False),
        ("twilio.account.list", "list", False),
        ("discord.webhooks.get", "get", False),
        ("docker.swarm.inspect", "get", False),
        ("k8s.serviceaccounts.list", "list", True),
        ("uspto.metadata.list_data_sets", "list", True),
        ("docker.container.attach_websocket", "action", False),
        ("netbox.extras.export_templates_list", "list", True),
        ("prometheus.labels.post", "action", False),
        ("jupyter.kernels.restart", "action", False),
    ],
)
def test_names_methods_and_first_states(name, method, enabled):
    tool = tools_of(name.partition(".")[0])[name]
    assert (tool.method, not tool.caution) == (method, enabled)


def test_credentials_and_read_only_fields_are_not_arguments():
    assert not any("token" in tool.schema["properties"] for tool in tools_of("slack").values())
    assert not any("body_id" in tool.schema["properties"] for tool in tools_of("netbox").values())
