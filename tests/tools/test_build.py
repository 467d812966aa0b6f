import copy
import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from tests.support.definitions import defined, taking
from toolbooth.errors import ToolboothError
from toolbooth.tools.keys import rename_keys, safe_key, safe_keys
from toolbooth.tools.methods import Method
from toolbooth.tools.validation import validator

TEXT, WHOLE = {"type": "string"}, {"type": "integer"}


def accepts(schema, arguments):
    try:
        validator(defined(schema).schema)(arguments)
    except ToolboothError as error:
        assert error.code == "invalid_arguments"
        return False
    return True


def test_resource_and_caution_come_from_the_name_unless_given():
    assert (defined({}).resource, defined({}).caution) == ("orders", "")
    assert defined({}, name="crm.find").resource == "crm"
    assert defined({}, name="shop.orders.delete", method=Method.DELETE).caution
    assert defined({}, method=Method.DELETE, caution="", resource="x").caution == ""


def test_the_digest_ignores_key_order_and_the_name_but_nothing_else():
    one = defined(taking(a=TEXT, b=WHOLE))
    assert one.digest == defined({"properties": {"b": WHOLE, "a": TEXT}, "type": "object"}, name="x.y").digest
    changes = [{"description": "x"}, {"claim": "read"}, {"binding": {"a": 1}}, {"method": Method.GET}]
    assert all(defined(taking(a=TEXT, b=WHOLE), **change).digest != one.digest for change in changes)
    assert defined(taking(a=TEXT, b=TEXT)).digest != one.digest


def test_a_huge_description_is_cut_but_a_change_at_its_end_still_shows():
    one, other = (defined({}, description="Some words. " * 9000 + end) for end in "ab")
    assert len(one.description) <= 2000
    assert one.digest != other.digest


def test_tags_are_lifted_at_any_depth_and_the_input_is_left_alone():
    schema = taking(
        limit=WHOLE,
        lines={"type": "array", "items": taking(n={"$ref": "#/$defs/N", "description": "N {@choice 1,2}"})},
    ) | {"$defs": {"N": WHOLE}}
    before = copy.deepcopy(schema)
    tool = defined(schema, description="List {@from body} orders. {@min 1}")
    assert schema == before
    assert tool.description == "List orders."
    assert tool.schema["properties"]["lines"]["items"]["properties"]["n"]["enum"] == [1, 2]
    assert b"{@" not in tool.published


def test_shared_texts_are_the_last_resort():
    arguments = defined(taking(sortfield=TEXT, page=WHOLE | {"description": "From 0"})).schema["properties"]
    assert arguments["sortfield"]["description"] == "The field to sort by."
    assert arguments["page"]["description"] == "From 0"


def test_a_pattern_that_re2_lacks_moves_to_the_description():
    schema = taking(a=TEXT | {"pattern": "^(?!x)", "description": "Code"})
    assert defined(schema).schema["properties"]["a"] == TEXT | {"description": "Code. Must match ^(?!x)"}


class Node(BaseModel):
    size: int
    pair: tuple[int, str] | None = None
    children: list["Node"] = []


LOOKAHEAD = TEXT | {"pattern": "(?=a)"}
A, B = (taking(**{name: WHOLE}) | {"required": [name]} for name in "ab")


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        (taking(a=TEXT), {}, {"b": 1}),
        (taking(), {}, {"b": 1}),
        (taking(a=TEXT) | {"additionalProperties": True}, {"b": 1}, {"a": 1}),
        (taking(a=TEXT) | {"required": ["b"]}, {"b": 1}, {"b": 1, "c": 1}),
        ({"oneOf": [A, B]}, {"b": 1}, {"b": 1, "c": 1}),
        ({"allOf": [A, B]}, {"a": 1, "b": 1}, {"a": 1, "b": 1, "c": 1}),
        (taking(a=WHOLE) | {"if": taking(k={"const": 1}), "then": A}, {"k": 2}, {"k": 1}),
        (Node.model_json_schema(), {"size": 1, "children": [{"size": 2}]}, {"size": 1, "children": [{}]}),
        (Node.model_json_schema(), {"size": 1, "pair": [1, "a"]}, {"size": 1, "other": 1}),
        (taking(a={"$ref": "#/definitions/a b"}) | {"definitions": {"a b": TEXT}}, {"a": ""}, {"a": 1}),
        (taking(a=TEXT, b={"$ref": "#/properties/a"}), {"b": ""}, {"b": 1}),
        (taking(a=TEXT, b={"$ref": "#"}), {"b": {"a": ""}}, {"b": {"a": 1}}),
        (taking(a=TEXT | {"$id": "T0"}, b={"$ref": "T0"}), {"b": ""}, {"b": 1}),
        (taking(a={"items": [WHOLE, TEXT], "additionalItems": False}), {"a": [1, ""]}, {"a": [1, "", 1]}),
        (taking(a={"minimum": 0, "exclusiveMinimum": True}), {"a": 1}, {"a": 0}),
        (taking(a=TEXT | {"nullable": True, "enum": ["x"]}), {"a": None}, {"a": "y"}),
        (taking(a=TEXT | {"required": True, "description": None, "enum": []}), {"a": ""}, {}),
        (taking(a=TEXT, b=TEXT) | {"dependencies": {"a": ["b"]}}, {"b": ""}, {"a": ""}),
        ({"type": "object", "properties": []}, {}, {"a": 1}),
        (taking(a={"pattern": r"^[\u00e0-\u00ff]\uD83D\uDE00\\u0041$"}), {"a": "é😀\\u0041"}, {"a": "é😀A"}),
        (taking(a={"oneOf": [LOOKAHEAD, TEXT | {"pattern": "b"}]}), {"a": "b"}, {"a": 1}),
        (taking(a=TEXT | {"not": LOOKAHEAD}), {"a": "b"}, {"a": 1}),
        (taking(a=LOOKAHEAD) | {"not": {"required": ["a"]}}, {}, {"a": "a"}),
        (taking(a=TEXT) | {"patternProperties": {"^(?!a)": {}}}, {"b": 1}, {"a": 1}),
    ],
)
def test_schemas_as_servers_really_write_them_mean_what_they_say(schema, good, bad):
    assert accepts(schema, good)
    assert not accepts(schema, bad)


def test_a_bare_object_takes_any_object():
    assert accepts({"type": "object"}, {"any": [{"thing": 1}]})


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        (taking(a={"$ref": "#/$defs/Gone"}), "#/$defs/Gone"),
        (taking(a={"$ref": "other.json#/a"}), "other.json"),
        (taking(a="string"), "#/properties/a is not a schema"),
        (taking(a={"type": "money"}), "'money'"),
        (taking(a={"minimum": "1"}), "`minimum` at #/properties/a"),
        (taking(a={"multipleOf": 0}), "multipleOf"),
        ({"required": "a"}, "required"),
        ({"type": "array"}, "must describe an object"),
        (None, "not an object"),
        (taking(a={"default": object()}), "JSON"),
    ],
)
def test_an_unusable_schema_is_refused_with_its_cause(schema, cause):
    with pytest.raises(ToolboothError) as caught:
        defined(schema)
    assert cause in caught.value.message


KEYWORDS = st.sampled_from(
    "type properties items required enum const $ref $defs anyOf oneOf allOf not if then pattern limit "  # noqa: SIM905
    "description minimum default additionalProperties patternProperties dependencies nullable".split()
)
LEAVES = st.sampled_from(
    [None, True, False, 0, 1.5, "", "#", "(", "object", "array", "{@choice 1}", "#/$defs/if"]
)
JUNK = st.recursive(
    LEAVES, lambda each: st.lists(each, max_size=2) | st.dictionaries(KEYWORDS, each, max_size=3)
)


@given(st.dictionaries(KEYWORDS, JUNK, max_size=3), JUNK)
def test_any_junk_is_either_refused_or_usable(junk, value):
    for schema in (junk, taking(limit=junk)):
        try:
            defined(schema)
        except ToolboothError:
            continue
        accepts(schema, {"limit": value})


def test_defining_tools_does_not_import_jsonschema():
    code = (
        "import sys, toolbooth.tools.build, toolbooth.tools.validation; sys.exit('jsonschema' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_odd_keys_get_readable_names():
    keys = [safe_key(name) for name in ("user-id", "$filter", "match[]", "2fa", "prénom", "Date<", "ok_")]
    assert keys == ["user_id", "filter", "match", "_2fa", "prenom", "Date_lt", "ok_"]


@given(st.sets(st.text("a-_.名", max_size=3) | st.text(min_size=60, max_size=70)))
def test_keys_are_safe_and_distinct(names):
    keys = set(safe_keys(names).values())
    assert len(keys) == len(names)
    assert all(key.isascii() and key.isidentifier() and len(key) <= 64 for key in keys)


def test_renaming_reaches_every_part_of_the_root_and_nothing_deeper():
    user = taking(**{"user-id": WHOLE, "boss": {"$ref": "#/$defs/User"}}) | {"required": ["user-id"]}
    schema, real = rename_keys({"allOf": [{"$ref": "#/$defs/User"}], "$defs": {"User": user}})
    assert real == {"user_id": "user-id"}
    assert accepts(schema, {"user_id": 1, "boss": {"user-id": 2}})
    assert not accepts(schema, {"user-id": 1})
    assert json.loads(defined(schema).published)["required"] == ["user_id"]
