"""Writing JSON's types as YAML."""

import io
import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain
from typing import Any, cast

import yaml

_MAPPING: tuple[Any, Any] = yaml.MappingStartEvent(None, None, True, flow_style=False), yaml.MappingEndEvent()
_SEQUENCE = yaml.SequenceStartEvent(None, None, True, flow_style=False), yaml.SequenceEndEvent()


class _Dumper(yaml.CSafeDumper):
    """Hands values straight to libyaml. PyYAML would first make a tree of them, at ten times the cost."""

    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream, allow_unicode=True, width=110)
        self._scalar = lru_cache(4096)(self._event)
        self._emit = cast(Any, self).emit

    def document(self, value: Any) -> None:
        self._emit(yaml.StreamStartEvent(encoding="utf-8"))
        self._emit(yaml.DocumentStartEvent())
        self._value(value)
        self._emit(yaml.DocumentEndEvent())
        self._emit(yaml.StreamEndEvent())

    def _value(self, value: Any) -> None:
        items: Iterable[Any]
        if isinstance(value, dict):
            (start, end), items = _MAPPING, chain.from_iterable(value.items())
        elif isinstance(value, list):
            (start, end), items = _SEQUENCE, value
        else:
            self._emit(self._event(value))
            return
        self._emit(start)
        for item in items:
            if type(item) is str:
                self._emit(self._scalar(item))
            else:
                self._value(item)
        self._emit(end)

    def _event(self, value: Any) -> yaml.ScalarEvent:
        node: Any = self.represent_data(value)
        bare = node.tag == cast(Any, self).resolve(yaml.ScalarNode, node.value, (True, False))
        return yaml.ScalarEvent(None, node.tag, (bare, isinstance(value, str)), node.value)


# PyYAML writes YAML 1.1, where these are text. It must quote them for a reader of 1.2.
_Dumper.add_implicit_resolver(
    "tag:yaml.org,2002:float",
    re.compile(r"^(?:0o[0-7]+|[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?)$"),
    list("-+.0123456789"),
)


def as_yaml(value: Any) -> str:
    _Dumper(text := io.BytesIO()).document(value)  # A StringIO takes four bytes for each character.
    return text.getvalue().decode()
