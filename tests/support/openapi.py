"""Small API descriptions, opened as a source in front of the recording upstream."""

import json

import pytest

from toolbooth.errors import ToolboothError
from toolbooth.sources.base import Context


def parameter(name, place="query", schema=None, **more):
    return {"name": name, "in": place, "schema": schema or {}} | more


def body(schema, media="application/json", **more):
    return {"requestBody": {"content": {media: {"schema": schema} | more}}}


def fields(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def description(operations, **more):
    """`operations` goes by origin, such as `GET /orders`."""
    paths = {}
    for origin, operation in operations.items():
        verb, path = origin.split(" ", 1)
        paths.setdefault(path, {})[verb.lower()] = operation
    return ({} if "swagger" in more else {"openapi": "3.0.3"}) | {"paths": paths} | more


class Api:
    def __init__(self, source, upstream):
        self.source, self.upstream, self.found = source, upstream, source.discover()
        self.tools = {tool.origin: tool for tool in self.found.definitions}

    def arguments(self, origin):
        return list(self.tools[origin].schema["properties"])

    def send(self, origin, /, **arguments):
        """Validate and call, and give what the upstream received."""
        from toolbooth.tools.validation import validator

        validator(self.tools[origin].schema)(arguments)
        self.source.invoke(self.tools[origin], arguments, Context("helpdesk"))
        return self.upstream.received[-1]

    def refuses(self, origin, /, **arguments):
        before = len(self.upstream.received)
        try:
            self.send(origin, **arguments)
        except ToolboothError as error:
            assert (error.code, len(self.upstream.received)) == ("invalid_arguments", before)
            return True
        return False


@pytest.fixture
def described(opened, upstream, tmp_path):
    def open_one(operations, config=None, **more):
        (tmp_path / "api.json").write_text(json.dumps(description(operations, **more)))
        config = {"kind": "openapi", "spec": str(tmp_path / "api.json"), "base_url": upstream.url} | (
            config or {}
        )
        return Api(opened("shop", **config).source, upstream)

    return open_one
