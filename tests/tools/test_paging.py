import json

import pytest

from tests.support.definitions import defined, taking
from toolbooth.tools.paging import describe_page, limit_page

WHOLE, TEXT = {"type": "integer"}, {"type": "string"}


@pytest.mark.parametrize(
    ("schema", "sizes"),
    [
        (WHOLE, {None: 25, 1000: 25, 0: 25, -1: 25, 10: 10, 999.0: 25}),
        (WHOLE, {"1000": "1000", True: True, 99.5: 99.5}),
        (WHOLE | {"default": 10}, {None: 10, 0: 10, 1000: 25}),
        (WHOLE | {"default": 100}, {None: 25}),
        (WHOLE | {"default": 0}, {None: 25}),
        (WHOLE | {"maximum": 20}, {None: 20, 22: 20}),
        (WHOLE | {"exclusiveMaximum": 20}, {1000: 19}),
        (WHOLE | {"minimum": 50}, {None: 50, 1000: 50}),
        (WHOLE | {"multipleOf": 10}, {1000: 20}),
        (WHOLE | {"enum": [10, 20, 50]}, {None: 20, 50: 20, 10: 10}),
        (WHOLE | {"enum": [50, 100]}, {100: 50}),
        ({"anyOf": [WHOLE | {"maximum": 5}, {"type": "null"}]}, {None: 5}),
        (TEXT, {None: "25", "1000": "25", "0": "25", "10": "10", "all": "25", "1e9": "25", 1000: 1000}),
    ],
)
def test_the_page_size_is_filled_in_or_cut_down(schema, sizes):
    tool = defined(taking(limit=schema))
    for sent, used in sizes.items():
        arguments = {} if sent is None else {"limit": sent}
        assert limit_page(tool, arguments, 25) == {"limit": used}
        assert arguments.get("limit") == sent


def test_null_does_not_lift_the_limit():
    assert limit_page(defined(taking(limit={"type": ["integer", "null"]})), {"limit": None}, 25) == {
        "limit": 25
    }


@pytest.mark.parametrize(
    ("names", "found"),
    [
        (["per_page", "limit"], "per_page"),
        (["PageSize"], "PageSize"),
        (["max", "first"], "max"),
        (["size"], None),
        (["credit_limit"], None),
    ],
)
def test_the_page_size_is_known_by_its_name(names, found):
    assert defined(taking(**dict.fromkeys(names, WHOLE))).page_size == found


def test_what_cannot_be_a_count_is_no_page_size():
    assert defined(taking(limit={"type": "boolean"})).page_size is None
    assert defined(taking(limit={"enum": ["daily", "monthly"]})).page_size is None


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        (WHOLE | {"default": 100, "maximum": 500}, WHOLE | {"default": 25, "maximum": 25}),
        (WHOLE | {"enum": [10, 20, 50]}, WHOLE | {"default": 20, "enum": [10, 20]}),
        (TEXT, TEXT | {"default": "25", "description": "Rows. At most 25."}),
    ],
)
def test_the_published_schema_tells_the_default_and_the_maximum(schema, expected):
    tool = defined(taking(limit=schema | {"description": "Rows"}) | {"required": ["limit"]})
    described = describe_page(json.loads(tool.published), tool, 25)
    assert described["properties"]["limit"] == {"description": "Rows"} | expected
    assert "required" not in described
