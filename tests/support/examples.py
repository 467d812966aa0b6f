"""Values made from a published schema alone, as a model that heeds every keyword would make them."""

import math
import re
import warnings
from functools import cache

from hypothesis import Phase, find, settings
from hypothesis import strategies as st

_FORMATS = {"date": "2026-03-01", "date-time": "2026-03-01T09:00:00Z", "uri": "https://example.com/a"}


def example(schema, *, whole, nth=0):
    """With `whole` it has every field, and otherwise the required ones. `nth` varies an array's items."""
    if "anyOf" in schema:
        return example(schema["anyOf"][0], whole=whole, nth=nth)
    if "enum" in schema:
        return schema["enum"][0]
    match schema.get("type"):
        case "object":
            return _object(schema, whole)
        case "array":
            size = schema.get("minItems", 0) or min(1, schema.get("maxItems", 1))
            return [example(schema["items"], whole=whole, nth=nth) for nth in range(size)]
        case "integer" | "number":
            return _number(schema)
        case "boolean":
            return True
        case "null":
            return None
    return _text(schema, nth)


def _object(schema, whole):
    fields = schema.get("properties", {})
    if schema.get("minProperties") and not fields:
        return {"x": example(schema["additionalProperties"], whole=whole)}
    asked = re.search(r"Give (.+?)(?:, or |\.$)", schema.get("description", ""))
    names = fields if whole else [*schema.get("required", ()), *(asked[1].split(" and ") if asked else ())]
    return {name: example(fields[name], whole=whole) for name in names if name in fields}


def _number(schema):
    low = max(schema.get("minimum", -math.inf), schema.get("exclusiveMinimum", -math.inf) + 1)
    high = min(schema.get("maximum", math.inf), schema.get("exclusiveMaximum", math.inf) - 1)
    return int(min(max(1, low), high))


def _text(schema, nth):
    least, most = schema.get("minLength", 0), schema.get("maxLength", 10_000)
    if "pattern" in schema:
        return _matching(schema["pattern"], max(1 + 5 * nth, least), most)
    return _FORMATS.get(schema.get("format"), "x").ljust(least, "x")[:most]


@cache
def _matching(pattern, least, most):
    printable = st.characters(min_codepoint=33, max_codepoint=126)
    with warnings.catch_warnings(action="ignore"):
        return find(
            st.from_regex(pattern, fullmatch=True, alphabet=printable),
            lambda text: least <= len(text) <= most,
            settings=settings(database=None, derandomize=True, phases=[Phase.generate], max_examples=500),
        )
