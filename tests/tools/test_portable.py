import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from tests.support.definitions import defined, taking
from tests.support.json_schemas import SCHEMAS, VALUES
from tests.support.portability import portability_faults

TEXT = {"type": "string"}


def published(schema, **fields):
    tool = defined(schema, **fields)
    shown = json.loads(tool.published)
    assert portability_faults({"name": "tool", "description": tool.description, "inputSchema": shown}) == []
    assert len(tool.published) <= 15_000
    return shown


@given(SCHEMAS, st.lists(VALUES, min_size=5, max_size=10))
def test_what_is_published_is_portable_and_never_stricter(schema, values):
    shown, full = Draft202012Validator(published(taking(a=schema))), Draft202012Validator(schema)
    assert all(shown.is_valid({"a": value}) for value in values if full.is_valid(value))


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        (TEXT | {"x-mcp-header": "A", "title": "A", "default": None, "examples": ["x"]}, TEXT),
        (
            {"type": ["string", "null"], "enum": ["a", None]},
            {"anyOf": [TEXT | {"enum": ["a"]}, {"type": "null"}]},
        ),
        ({"allOf": [TEXT, {"maxLength": 3}], "default": "a"}, TEXT | {"maxLength": 3, "default": "a"}),
        (TEXT | {"pattern": r"^\p{L}$"}, TEXT | {"description": r"Must match ^\p{L}$"}),
        (
            {"oneOf": [{"const": 0, "title": "TEXT"}, {"const": 2, "title": "VOICE"}]},
            {"type": "integer", "enum": [0, 2], "description": "0: TEXT, 2: VOICE"},
        ),
    ],
)
def test_an_argument_is_said_in_plain_keywords(schema, expected):
    assert published(taking(a=schema))["properties"]["a"] == expected


def test_a_union_at_the_root_becomes_its_arguments_and_a_note():
    shown = published({"oneOf": [taking(**{name: TEXT}) | {"required": [name]} for name in ("id", "mail")]})
    assert shown == taking(id=TEXT, mail=TEXT) | {
        "description": "Give id, or mail.",
        "additionalProperties": False,
    }


def test_recursion_is_folded_where_it_repeats():
    node = taking(name=TEXT, children={"type": "array", "items": {"$ref": "#/$defs/Node"}})
    tree = published(taking(tree={"$ref": "#/$defs/Node"}) | {"$defs": {"Node": node}})["properties"]["tree"]
    assert tree["properties"]["children"]["items"] == {
        "type": "object",
        "description": "Fields: name, children",
    }


@pytest.mark.parametrize("kind", ["properties", "anyOf", "allOf"])
def test_references_that_multiply_stay_small(kind):
    def level(number):
        below = {f"field{n}": {"$ref": f"#/$defs/L{number + 1}"} for n in range(30)}
        return {kind: below if kind == "properties" else list(below.values())}

    defs = {f"L{number}": level(number) for number in range(30)} | {"L30": TEXT}
    assert list(published(taking(a={"$ref": "#/$defs/L0"}) | {"$defs": defs})["properties"]) == ["a"]


def test_texts_give_way_before_arguments_do():
    schema = taking(**{f"a{n}": TEXT | {"description": "説明 " * 500} for n in range(150)})
    assert len(published(schema, description="語" * 9000)["properties"]) == 150


def test_arguments_that_cannot_be_shown_stay_callable():
    arguments = {f"field_{n}": TEXT for n in range(3000)} | {"odd key": TEXT, "the_required_one": TEXT}
    shown = published(taking(**arguments) | {"required": ["the_required_one"]})
    assert shown["required"] == ["the_required_one"]
    assert shown["description"].startswith("Also takes: field_")
    assert Draft202012Validator(shown).is_valid(dict.fromkeys(arguments, ""))


def test_the_portability_check_finds_faults():
    schema = taking(**{"a-b": True, "c": {"type": "array", "x-a": 1}, "d": {"$ref": "#"}}) | {"anyOf": [TEXT]}
    assert len(portability_faults({"name": "a.b", "description": None, "inputSchema": schema})) == 8


def test_a_folded_object_still_shows_what_it_requires():
    schema = taking(name=TEXT, note=TEXT) | {"required": ["name"]}
    for _ in range(7):
        schema = taking(inner=schema, note=TEXT) | {"required": ["inner"]}
    shown = published(schema)
    for _ in range(7):
        shown = shown["properties"]["inner"]
    assert (shown["properties"], shown["required"]) == ({"name": TEXT}, ["name"])


def test_an_enum_narrows_the_union_of_constants_beside_it():
    kind = {"enum": [3], "allOf": [{"oneOf": [{"const": 1}, {"const": 3}]}]}
    assert published(taking(kind=kind))["properties"]["kind"]["enum"] == [3]


def test_arguments_that_go_together_are_said_to():
    schema = taking(a=TEXT, b=TEXT) | {"dependentRequired": {"a": ["a"], "b": ["a"]}}
    assert published(schema)["description"] == "Give a along with any of: b."
