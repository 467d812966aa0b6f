import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolbooth.tools.schemas import possible_types
from toolbooth.tools.tags import lift_tags, schema_of_type, strip_tags


@pytest.mark.parametrize(
    ("kind", "text", "expected"),
    [
        ("number", "Size {@min 0} {@max 1.5}", {"minimum": 0, "maximum": 1.5, "description": "Size"}),
        ("number", "{@min abc}{@max nan} {@type Foo} {@from body}", {}),
        ("integer", "{@choice 0, 1}", {"enum": [0, 1]}),
        ("integer", "{@choice 0, many}", {}),
        ("string", "{@choice 0, 1}", {"enum": ["0", "1"]}),
        ("boolean", "{@choice true}", {"enum": [True]}),
        (["integer", "null"], "{@Choice 1}", {"enum": [1, None]}),
        ("array", "{@choice a,b}", {"items": {"enum": ["a", "b"]}}),
        ("string", r"{@pattern /^\d{3}$/}", {"pattern": r"^\d{3}$"}),
        ("string", "{@pattern #^x$#}", {"pattern": "^x$"}),
        ("string", "{@pattern ^x{2}$}", {"pattern": "^x{2}$"}),
        ("string", r"A {@pattern /^[^}]\/$/} b", {"pattern": r"^[^}]\/$", "description": "A b"}),
        ("string", "{@pattern /^[0-9,]*$/i}", {"pattern": "^[0-9,]*$"}),
        ("string", r"{@pattern /^\d+$/i}", {"pattern": r"^\d+$"}),
        (
            "string",
            "A {@pattern /^[a-z]+$/i} b",
            {"description": "A (must match ^[a-z]+$, in any letter case) b"},
        ),
        ("string", "{@pattern /^1$/m}", {"description": "(must match ^1$, on any line)"}),
    ],
)
def test_tags_leave_the_text_and_become_constraints(kind, text, expected):
    assert (
        lift_tags({"type": kind, "description": text}, possible_types({"type": kind}, {}))
        == {"type": kind} | expected
    )


def test_the_schemas_own_constraint_wins():
    assert lift_tags({"maximum": 5, "description": "{@max 9}"}, ()) == {"maximum": 5}


def test_other_braces_stay():
    assert strip_tags('GET /{id} gives {"@type": 1} {@from path}') == 'GET /{id} gives {"@type": 1}'


@pytest.mark.parametrize(
    ("documented", "expected"),
    [
        ("int", {"type": "integer"}),
        ("float", {"type": "number"}),
        (" Bool ", {"type": "boolean"}),
        ("int|string", {"type": ["integer", "string"]}),
        ("int | integer", {"type": "integer"}),
        ("?int", {"type": ["integer", "null"]}),
        ("string[]", {"type": "array", "items": {"type": "string"}}),
        ("(int|string)[]", {"type": "array", "items": {"type": ["integer", "string"]}}),
        ("list[int]|None", {"anyOf": [{"type": "array", "items": {"type": "integer"}}, {"type": "null"}]}),
        ("array<string,mixed>", {}),
        ("int|Foo", {}),
    ],
)
def test_documented_types(documented, expected):
    assert schema_of_type(documented) == expected


@given(
    st.lists(st.sampled_from(["{@pattern ", "{@min ", "{@type ", "{@choice ", "int", *"{}/\\i1,|?[]()<>"]))
)
def test_no_text_breaks_the_parsers(parts):
    assert isinstance(lift_tags({"description": "".join(parts)}, ()), dict)
    assert isinstance(schema_of_type("".join(parts)), dict)
