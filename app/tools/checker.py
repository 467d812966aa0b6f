"""jsonschema, made safe for values that a model chose, and made to say what it wants of them.

Here are the keywords that lead to other schemas; keywords.py has the rest. No value is checked twice
against one reference, so time stays linear in the size of the arguments.
"""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from difflib import get_close_matches
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators
from referencing import Registry

from .definition import Schema
from .keywords import KEYWORDS, Errors, as_json, is_integer, say
from .regexes import found_in
from .schemas import conditions, declares, facets, target, types_of

Fault = tuple[tuple[str | int, ...], str]  # Where, and what should be there.

MOST_FAULTS = 10
_ONLY_A_TYPE = {"type", "format", "title", "description", "default"}
_SURELY = {"integer": int, "number": int, "string": str, "boolean": bool}
_NOUNS = {"integer": "an integer", "array": "an array", "object": "an object", "null": "null"}
_WANTS = {
    "minLength": "must have at least {} characters",
    "maxLength": "must have at most {} characters",
    "minItems": "must have at least {} items",
    "maxItems": "must have at most {} items",
    "minProperties": "must have at least {} fields",
    "maxProperties": "must have at most {} fields",
    "contains": "must contain an item like {}",
    "minContains": "must contain at least {} matching items",
    "maxContains": "must contain at most {} matching items",
    "not": "must not match {}",
    "unevaluatedItems": "must have no further items",
}


class Checker:
    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.defs = schema.get("$defs", {})
        self._root = _Validator(schema, registry=Registry())
        self._parts: dict[int, Any] = {}

    def faults(self, value: Any) -> list[Fault]:
        token = _run.set((self, {}))
        try:
            return _first(self._root.iter_errors(value), MOST_FAULTS)
        finally:
            _run.reset(token)

    def part(self, schema: Any) -> Any:
        """jsonschema's own `descend` builds a validator for every value, which is most of its cost."""
        if id(schema) not in self._parts:
            self._parts[id(schema)] = self._root.evolve(schema=schema)
        return self._parts[id(schema)]


# The checker at work, and what it found for each value and reference.
_run: ContextVar[tuple[Checker, dict[int, dict[str, list[Fault]]]]] = ContextVar("run")


def _wanted(error: Any) -> str:
    """The library's own messages quote the value, so none is used."""
    if error.validator == "said":
        return str(error.message)
    if error.validator == "type":
        return "must be " + " or ".join(_NOUNS.get(kind, f"a {kind}") for kind in types_of(error.schema))
    return _WANTS.get(error.validator, "is not allowed").format(as_json(error.validator_value))


def _first(errors: Errors, most: int) -> list[Fault]:
    return [(tuple(error.path), _wanted(error)) for error in islice(errors, most)]


def _errors(schema: Any, value: Any) -> Errors:
    errors: Errors = _run.get()[0].part(schema).iter_errors(value)
    return errors


def _within(children: Iterable[tuple[str | int, Any]], value: Any) -> Errors:
    for key, schema in children:
        for error in _errors(schema, value[key]):
            error.path.appendleft(key)
            yield error


def _reference(_: Any, reference: str, value: Any, schema: Schema) -> Errors:
    checker, findings = _run.get()
    known = findings.setdefault(id(value), {})
    if reference not in known:
        known[reference] = []  # Met again on the way down, as when a subtype includes its parent, it holds.
        start = len(known)
        known[reference] = _first(_errors(target(schema, checker.defs), value), MOST_FAULTS)
        if known[reference]:  # What passed meanwhile may have passed on that assumption.
            for other in [other for other in islice(known, start, None) if not known[other]]:
                del known[other]
    return (say(text, *path) for path, text in known[reference])


def _union(exclusive: bool) -> Callable[..., Errors]:
    def check(_: Any, options: list[Any], value: Any, schema: Schema) -> Errors:
        faults: list[Fault] = []
        fits = 0
        for option in options:
            found = _first(_errors(option, value), 1)
            if not found and not exclusive:
                return
            faults += found
            fits += not found
        if fits > 1:
            yield say("must fit only one of its alternatives, but fits several")
        elif not fits:
            yield _nearest(faults)

    return check


def _nearest(faults: list[Fault]) -> ValidationError:
    """The alternatives that got furthest into the value are the ones that the caller meant."""
    depth = max(len(path) for path, _ in faults)
    deepest = list(dict.fromkeys(fault for fault in faults if len(fault[0]) == depth))[:8]
    path = deepest[0][0]
    texts = [text if at == path else f"`{at[-1]}` {text}" for at, text in deepest]
    return say(", or ".join(texts)[:1000], *path)


def _properties(_: Any, properties: Schema, value: Any, schema: Schema) -> Errors | None:
    if not isinstance(value, dict):
        return None
    return _within([(name, properties[name]) for name in value if name in properties], value)


def _pattern_properties(_: Any, patterns: Schema, value: Any, schema: Schema) -> Errors:
    if isinstance(value, dict):
        for pattern, each in patterns.items():
            yield from _within(((name, each) for name in value if found_in(pattern, name)), value)


def _others(rest: Any, value: Schema, parts: list[Schema]) -> Errors:
    names = (name for name in value if not any(declares(part, name) for part in parts))
    if rest is not False:
        yield from _within(((name, rest) for name in names), value)
        return
    for name in names:
        known = {key.lower(): key for part in parts for key in part.get("properties", ()) if key not in value}
        near = get_close_matches(name[:64].lower(), known, n=1)
        yield say(f"is unknown (did you mean `{known[near[0]]}`?)" if near else "is unknown", name)


def _additional_properties(_: Any, rest: Any, value: Any, schema: Schema) -> Errors | None:
    if rest is True or not isinstance(value, dict) or value.keys() <= schema.get("properties", {}).keys():
        return None
    return _others(rest, value, [schema])


def _unevaluated_properties(_: Any, rest: Any, value: Any, schema: Schema) -> Errors:
    if isinstance(value, dict):
        parts = list(facets(schema, _run.get()[0].defs, lambda part: not _first(_errors(part, value), 1)))
        taken = any("unevaluatedProperties" in part for part in parts[1:])
        if not taken and not any("additionalProperties" in part for part in parts):
            yield from _others(rest, value, parts + conditions(parts))


def _property_names(_: Any, names: Any, value: Any, schema: Schema) -> Errors:
    for name in value if isinstance(value, dict) else ():
        for _path, text in _first(_errors(names, name), 1):
            yield say(f"has a name that {text}", name)


def _items(_: Any, item: Any, value: Any, schema: Schema) -> Errors | None:
    if not isinstance(value, list):
        return None
    places: Iterable[int] = range(len(schema.get("prefixItems", ())), len(value))
    if isinstance(item, dict) and item.keys() <= _ONLY_A_TYPE:  # Long arrays mostly hold such plain values.
        fitting = [_SURELY.get(kind) for kind in types_of(item)]
        places = (index for index in places if type(value[index]) not in fitting)
    return _within(((index, item) for index in places), value)


_Validator = validators.extend(  # type: ignore[no-untyped-call]
    Draft202012Validator,
    {
        "$ref": _reference,
        "anyOf": _union(exclusive=False),
        "oneOf": _union(exclusive=True),
        "properties": _properties,
        "patternProperties": _pattern_properties,
        "additionalProperties": _additional_properties,
        "unevaluatedProperties": _unevaluated_properties,
        "propertyNames": _property_names,
        "items": _items,
        **KEYWORDS,
    },
    type_checker=Draft202012Validator.TYPE_CHECKER.redefine("integer", is_integer),
)
