"""The tools that the conformance suite calls, as an MCP server on stdio for Toolbooth to stand before."""

from mcp.server.mcpserver import MCPServer
from mcp_types import AudioContent, EmbeddedResource, ImageContent, TextContent, Tool, ToolAnnotations

SCHEMA = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "$defs": {
        "address": {"$anchor": "addressDef", "type": "object", "properties": {"city": {"type": "string"}}}
    },
    "properties": {"address": {"$ref": "#/$defs/address"}, "phone": {"type": "string"}},
    "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["address"]}]}],
    "if": {"required": ["phone"]},
    "then": {"maxProperties": 1},
    "else": {"minProperties": 1},
    "additionalProperties": False,
}


class Server(MCPServer):
    async def list_tools(self):
        return [*await super().list_tools(), Tool(name="json_schema_2020_12_tool", input_schema=SCHEMA)]


server = Server("conformance")
TEXT = TextContent(text="Some text.")
IMAGE = ImageContent(data="iVBORw0KGgo=", mime_type="image/png")
RESOURCE = EmbeddedResource(resource={"uri": "test://note", "mimeType": "text/plain", "text": "A note."})

READS = {
    "simple_text": [TEXT],
    "image_content": [IMAGE],
    "audio_content": [AudioContent(data="UklGRg==", mime_type="audio/wav")],
    "embedded_resource": [RESOURCE],
    "multiple_content_types": [TEXT, IMAGE, RESOURCE],
    "logging_tool": [TEXT],
    "error_handling": None,
}
# These know nothing of asking for input. Toolbooth asks, because they are writes.
WRITES = [
    "streaming_elicitation",
    *(f"input_required_result_{name}" for name in ("elicitation", "request_state", "tampered_state")),
]


def add(name, content, reads):
    def tool():
        if content is None:
            raise ValueError("It fails on purpose.")
        return content

    server.add_tool(tool, f"test_{name}", description=name, annotations=ToolAnnotations(read_only_hint=reads))


for name, content in READS.items():
    add(name, content, reads=True)
for name in WRITES:
    add(name, [TEXT], reads=False)
server.run()
