import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolbooth.sources.manifest.hints import read_hints
from toolbooth.tools.normal import normalize


def test_hints_become_a_schema_and_leave_the_text():
    text, schema = read_hints(
        "Search. Parameters: q (string, search words), tier (string, optional: gold/basic), "
        "limit (int, optional, default 10). Returns a list."
    )
    assert text == "Search. Returns a list."
    assert schema == {
        "type": "object",
        "properties": {
            "q": {"type": "string", "description": "search words"},
            "tier": {"type": "string", "enum": ["gold", "basic"]},
            "limit": {"type": "integer", "default": 10},
        },
        "required": ["q"],
        "additionalProperties": False,
    }


@pytest.mark.parametrize(
    ("hint", "schema", "required"),
    [
        ("INT, Required", {"type": "integer"}, True),
        ("int: 1|2", {"type": "integer", "enum": [1, 2]}, True),
        ("?int", {"type": ["integer", "null"]}, False),
        ("bool, default: False", {"type": "boolean", "default": False}, False),
        ("string, default 10", {"type": "string", "default": "10"}, False),
        ("int, defaults to all", {"type": "integer", "description": "defaults to all"}, False),
        ("string, name/email", {"type": "string", "description": "name/email"}, True),
        ("string, optional: YYYY/MM/DD", {"type": "string", "description": "YYYY/MM/DD"}, False),
        ("string, optional filter", {"type": "string", "description": "filter"}, False),
        ("string[], one of a/b", {"type": "array", "items": {"type": "string", "enum": ["a", "b"]}}, True),
        ("the id (see list, above)", {"description": "the id (see list, above)"}, True),
        ("int, Size {@choice 1,2}", {"type": "integer", "description": "Size", "enum": [1, 2]}, True),
    ],
)
def test_one_hint(hint, schema, required):
    found = normalize(read_hints(f"Params:\n - x ({hint})")[1])
    assert (found["properties"]["x"], "x" in found.get("required", ())) == (schema, required)


@pytest.mark.parametrize(
    "text",
    [
        "List them.",
        "Parameters: see the manual",
        "Parameters: id (int), page, size (int)",
        "Parameters: id (int",
    ],
)
def test_what_cannot_be_read_stays_in_the_text_and_can_be_sent(text):
    kept, schema = read_hints(text)
    assert kept == text and schema["additionalProperties"] is True


def test_no_parameters_means_none():
    text, schema = read_hints("Count. Parameters: none.")
    assert (text, schema["properties"], schema["additionalProperties"]) == ("Count.", {}, False)


@given(
    st.lists(st.sampled_from([*"(),:/|{}[]\\ 1a", "x (", "int", "string[]", "optional", "default ", "null"]))
)
def test_any_text_gives_a_usable_schema(pieces):
    assert normalize(read_hints("Parameters: " + "".join(pieces))[1])["type"] == "object"
