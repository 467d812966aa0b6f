"""Small random schemas, and values drawn from so few parts that they often fit."""

from hypothesis import strategies as st

_KEYS = st.sampled_from("abc")
VALUES = st.recursive(
    st.sampled_from([None, True, 0, 1, 2.5, "", "a", "hunter2"]),
    lambda each: st.lists(each, max_size=3) | st.dictionaries(_KEYS, each, max_size=2),
    max_leaves=4,
)
_LEAVES = [
    *({"type": kind} for kind in ("string", "integer", "object", "array", ["number", "null"])),
    *({}, True, False, {"enum": [1, "a", None]}, {"const": True}, {"minimum": 1}, {"maxLength": 1}),
    *({"pattern": "^a"}, {"uniqueItems": True}, {"required": ["a"]}),
]


def _around(each):
    several = st.lists(each, min_size=1, max_size=3)
    fields = {"type": st.just("object"), "properties": st.dictionaries(_KEYS, each, max_size=2)}
    return st.one_of(
        st.fixed_dictionaries(fields, optional={"additionalProperties": each, "anyOf": several}),
        st.fixed_dictionaries({"type": st.just("array")}, optional={"items": each, "prefixItems": several}),
        st.dictionaries(st.sampled_from(["anyOf", "oneOf", "allOf"]), several, min_size=1),
        st.fixed_dictionaries({"not": each}),
    )


SCHEMAS = st.recursive(st.sampled_from(_LEAVES), _around, max_leaves=6)
