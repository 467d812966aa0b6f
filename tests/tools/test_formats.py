import json

import pytest
from pydantic import TypeAdapter

from tests.support.definitions import defined, taking
from tests.support.portability import portability_faults
from toolbooth.errors import ToolboothError
from toolbooth.tools.formats import FORMATS, shape
from toolbooth.tools.methods import Method

SCHEMA = json.loads(defined(taking(id={"type": ["integer", "null"]}, tags={"type": "array"})).published)


def shaped(format, method=Method.GET, description="An order."):
    return shape(format, wire_name="shop_get", description=description, method=method, schema=SCHEMA)


@pytest.mark.parametrize("method", Method)
def test_mcp_annotations_follow_the_method(method):
    from mcp.types import Tool

    tool = Tool.model_validate(shaped("mcp", method))
    assert tool.model_dump(by_alias=True, exclude_none=True) == shaped("mcp", method)
    assert tool.annotations.read_only_hint == (method in ("list", "get", "search"))
    assert tool.annotations.destructive_hint == (method in ("update", "delete", "action"))


def test_openai_takes_its_shape():
    from openai.types.chat import ChatCompletionFunctionToolParam

    assert TypeAdapter(ChatCompletionFunctionToolParam).validate_python(shaped("openai")) == shaped("openai")


def test_anthropic_takes_its_shape():
    from anthropic.types import ToolParam

    tool = TypeAdapter(ToolParam).validate_python(shaped("anthropic"))
    assert tool.keys() == shaped("anthropic").keys()
    assert tool["input_schema"]["properties"] == SCHEMA["properties"]


def test_gemini_takes_its_shape():
    from google.genai.types import FunctionDeclaration, JSONSchema

    declaration = FunctionDeclaration.model_validate(shaped("gemini"))
    assert declaration.parameters_json_schema == SCHEMA
    assert JSONSchema.model_validate(SCHEMA).properties.keys() == {"id", "tags"}


@pytest.mark.parametrize("format", FORMATS)
def test_every_shape_is_portable_even_without_a_description(format):
    tool = shaped(format, description="")
    assert portability_faults(tool) == []
    assert tool.get("function", tool)["description"] == "shop get"


def test_an_unknown_format_is_refused_with_the_known_ones():
    with pytest.raises(ToolboothError, match="mcp, openai, anthropic, gemini"):
        shaped("xml")
