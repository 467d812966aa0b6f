"""Sources opened on their own, without a gateway."""

import textwrap
from functools import cached_property

import pytest
from pydantic import TypeAdapter

from toolbooth.errors import ToolboothError
from toolbooth.policy.sources import AnySource
from toolbooth.sources import open_source
from toolbooth.sources.base import Context

AGENT = Context(agent="helpdesk")


class Opened:
    def __init__(self, source):
        self.source = source

    @cached_property
    def found(self):
        return self.source.discover()

    @property
    def tools(self):
        return {tool.name: tool for tool in self.found.definitions}

    def call(self, name, context=AGENT, /, **arguments):
        return self.source.invoke(self.tools[name], arguments, context).value

    def plan(self, name, context=AGENT, /, **arguments):
        return self.source.plan(self.tools[name], arguments, context)

    def failure(self, name, context=AGENT, /, **arguments):
        assert name in self.tools
        with pytest.raises(ToolboothError) as raised:
            self.call(name, context, **arguments)
        return raised.value


@pytest.fixture
def opened(settings):
    sources = []

    def open_one(name, **config):
        sources.append(
            open_source(name, TypeAdapter(AnySource).validate_python(config), settings, {}.__getitem__)
        )
        return Opened(sources[-1])

    yield open_one
    for source in sources:
        source.close()


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text))
