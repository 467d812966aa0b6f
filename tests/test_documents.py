import json
import re
from contextlib import suppress

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from toolbooth.documents import line_of, read_document
from toolbooth.errors import ToolboothError

YAML = "roles:\n  no:\n    description: Café\n    allowed_tools:\n      - a.get\n      - b.get\n"
VALUE = {"roles": {"no": {"description": "Café", "allowed_tools": ["a.get", "b.get"]}}}


def refusal(text, name="policy.yaml"):
    with pytest.raises(ToolboothError) as raised:
        read_document(text if isinstance(text, bytes) else text.encode(), name, strict=True)
    return raised.value.message


@pytest.mark.parametrize("text", [YAML, json.dumps(VALUE, indent="\t")])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_how_a_file_was_saved_makes_no_difference(text, encoding, line_end):
    data = text.replace("\n", line_end).encode(encoding)
    assert read_document(data, "policy", strict=True) == VALUE
    assert line_of(data, ["roles", "no", "allowed_tools", 1]) in (6, 7)


def test_scalars_are_those_of_yaml_1_2_and_keys_are_text():
    text = b"200: [yes, off, 2026-01-02, 12:30, 1_000, 007, 1e3, 0x1f, ~, True, '1', .nan, 9e999]"
    values = [
        "yes",
        "off",
        "2026-01-02",
        "12:30",
        "1_000",
        "007",
        1000.0,
        31,
        None,
        True,
        "1",
        ".nan",
        "9e999",
    ]
    assert read_document(text, "f") == {"200": values}


def test_a_mapping_keeps_its_own_keys_over_merged_ones():
    assert read_document(b"a: &a {x: 1, y: 2}\nb: {y: 3, <<: *a}", "f", strict=True)["b"] == {"x": 1, "y": 3}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a: 1\nallowed_tools: [*.get]", "line 2: .*needs quotes"),
        ("a:\n  - *", "line 2: .*needs quotes"),
        ("a:\n  - *_export", "line 2: .*needs quotes"),
        ("headers: {Authorization: Bearer ${TOKEN}}", "line 1: .*needs quotes"),
        ("a:\n  kind:\xa0openapi\n  spec: x", "line 2: .*no-break space"),
        ("a: !secret", "line 1: .*needs quotes"),
        ("a:\n\tb: 1", "line 2: .*not tabs"),
        ("```yaml\na: 1\n```", "line 1: .*Markdown fence"),
        ("a: 1\nb: 2\na: 3", "line 3: the key 'a' is repeated"),
        ('{\n\t"a": "\\ud83d\\ude00",\n\t"a": 2\n}', "line 3: the key 'a' is repeated"),
        ('{"a": 1,\n "b": 2\n "c": 3}', "line 3: this is not valid JSON"),
        ("a: 1\n---\nb: 2", "line 2: a second document"),
        ("a: 1\nb: caf\xe9".encode("latin-1"), "line 2: this is not UTF-8"),
        ("a: &a [*a]", "line 1: no complete anchor"),
    ],
)
def test_an_error_says_where_and_why(text, said):
    assert re.match(f"policy.yaml, {said}", refusal(text))


@pytest.mark.parametrize(
    "text", ["[" * 100_000, "[" * 200 + "]" * 200, "a: " + "[" * 100_000, "- " * 100_000], ids=len
)
def test_deep_nesting_is_refused(text):
    assert "more than 128 levels" in refusal(text)


def test_aliases_can_neither_multiply_a_document_nor_deepen_it():
    laughs = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(30))
    chain = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(500))
    assert "aliases expand to more than 1,000,000" in refusal(laughs)
    assert "more than 128 levels" in refusal(chain)


def test_a_line_is_that_of_the_deepest_part_that_exists():
    assert line_of(YAML.encode(), ["roles", "no", "nothing", 4]) == 2
    assert line_of(YAML.encode(), ["nothing"]) is None
    assert line_of(b"a: [", ["a"]) is None


WORDS = st.text("abcxyz :#-'\"\n\té😀*")
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | WORDS,
    lambda inner: st.lists(inner) | st.dictionaries(WORDS, inner),
    max_leaves=10,
)


@given(st.dictionaries(WORDS, VALUES, max_size=3))
def test_what_was_written_is_read_back(value):
    assert read_document(yaml.safe_dump(value).encode(), "f", strict=True) == value
    assert read_document(json.dumps(value).encode(), "f", strict=True) == value


@given(st.binary() | st.text("ab1:-[]{},&*!<?|>'\" \n").map(str.encode))
def test_any_bytes_give_a_value_or_a_clear_error(data):
    with suppress(ToolboothError):
        read_document(data, "f", strict=True)
    line_of(data, ["a", 0])
