from decimal import Decimal

import pytest
from hypothesis import given
from jsonschema import Draft202012Validator

from tests.support.definitions import taking
from tests.support.json_schemas import SCHEMAS, VALUES
from toolbooth.errors import ToolboothError
from toolbooth.tools.validation import validator

SLOW, BAIT = "^(a+)+$", "a" * 5000 + "!"


def refusal(schema, arguments):
    try:
        validator(schema)(arguments)
    except ToolboothError as error:
        assert (error.code, error.status) == ("invalid_arguments", 422)
        return error.message
    return None


@pytest.mark.parametrize(
    ("schema", "value", "valid"),
    [
        ({"pattern": "^[a-z]+$"}, "abc\n", False),
        ({"pattern": r"^\d+$"}, "١٢٣", False),
        ({"pattern": r"^\p{L}+$"}, "é", True),
        ({"type": "number"}, float("nan"), False),
        ({}, {"deep": [float("inf")]}, False),
        ({"maximum": 1}, Decimal("NaN"), False),
        ({"multipleOf": 0.01}, 19.99, True),
        ({"multipleOf": 0.01}, 19.991, False),
        ({"multipleOf": 0.01}, Decimal("1e-999999999"), False),
        ({"multipleOf": 2}, 10**30 + 1, False),
        ({"minimum": 0.1, "enum": [0.1]}, Decimal("0.10"), True),
        ({"maximum": 30}, Decimal("30.00000000000000000001"), False),
        ({"type": "integer"}, Decimal("2.0"), True),
        ({"type": "integer"}, True, False),
        ({"enum": [1]}, True, False),
        ({"uniqueItems": True}, [1, True, "1", [1], {"a": 1}, 10, -1], True),
        ({"uniqueItems": True}, [{"a": 1, "b": 2}, {"b": 2.0, "a": 1}], False),
        # With jsonschema as it comes, these take from many seconds to for ever.
        ({"uniqueItems": True}, [{"n": n} for n in range(5000)], True),
        ({"pattern": SLOW}, BAIT, False),
        ({"$schema": "http://json-schema.org/draft-07/schema#", "pattern": SLOW}, BAIT, False),
        ({"propertyNames": {"pattern": SLOW}}, {BAIT: 1}, False),
        ({"patternProperties": {SLOW: {}}, "additionalProperties": False}, {BAIT: 1}, False),
        ({"allOf": [{"patternProperties": {SLOW: {}}}], "unevaluatedProperties": False}, {BAIT: 1}, False),
        ({"allOf": [{"patternProperties": {SLOW: {}}}], "unevaluatedProperties": False}, {"aa": 1}, True),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_values_that_trip_plain_jsonschema(schema, value, valid):
    assert (refusal(taking(a=schema), {"a": value}) is None) == valid


def nested(depth, value):
    for _ in range(depth):
        value = {"a": value}
    return value


def test_a_recursive_union_is_not_explored_once_for_every_path():
    branch = taking(a={"$ref": "#/$defs/T"})
    schema = branch | {"$defs": {"T": {"anyOf": [branch, branch | {"title": "twin"}, {"type": "string"}]}}}
    assert refusal(schema, nested(63, "end")) is None
    assert "must be an object, or must be a string" in refusal(schema, nested(63, 1))
    assert "too deeply" in refusal(schema, nested(5000, 1))


def test_subtypes_may_include_the_parent_that_lists_them():
    pet, cat, dog = ({"$ref": f"#/$defs/{name}"} for name in ("Pet", "Cat", "Dog"))
    defs = {
        "Pet": {"required": ["name"], "anyOf": [dog, cat]},
        "Cat": {"allOf": [pet], "required": ["purr"]},
        "Dog": {"allOf": [pet], "required": ["bark"]},
    }
    schema = taking(a={"anyOf": [cat, dog]}) | {"$defs": defs}
    assert refusal(schema, {"a": {"name": "Rex", "bark": 1}}) is None
    assert refusal(schema, {"a": {"bark": 1}})


def test_a_refusal_names_each_argument_and_what_it_should_be():
    lines = {"type": "array", "items": taking(count={"minimum": 1})}
    schema = taking(id={}, status={"enum": ["open", "paid"]}, note={"type": ["string", "null"]}, lines=lines)
    message = refusal(
        schema | {"required": ["id"]}, {"note": 1, "lines": [{}, {"count": 0}], "Statsu": "open"}
    )
    assert message == (
        "Invalid arguments: `note` must be a string or null; `lines[1].count` must be at least 1; "
        "`id` is required; `Statsu` is unknown (did you mean `status`?)."
    )


def test_a_refusal_is_short_however_much_is_wrong():
    assert len(refusal(taking(), {f"{n}{'x' * 500}": 1 for n in range(2000)})) < 1500


@given(SCHEMAS, VALUES)
def test_verdicts_agree_with_jsonschema_and_quote_no_value(schema, value):
    message = refusal(taking(a=schema), {"a": value})
    assert (message is None) == Draft202012Validator(schema).is_valid(value)
    assert "hunter2" not in (message or "")


def test_an_argument_that_another_needs_is_named():
    schema = taking(a={}, b={}) | {"dependentRequired": {"b": ["a"]}}
    assert refusal(schema, {"b": 1}) == "Invalid arguments: `a` is required along with `b`."


@pytest.mark.parametrize("odd", [True, 1.5, "1", None])
def test_one_odd_item_among_plain_ones_is_found(odd):
    schema = taking(a={"type": "array", "items": {"type": "integer"}})
    assert "`a[2]` must be an integer" in refusal(schema, {"a": [1, 2.0, odd]})
