import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolbooth.policy.patterns import first_match, matches, parse_patterns, select

texts = st.text("ab.?[", max_size=6)
patterns = st.text("ab.?[**", max_size=6)


def test_a_star_crosses_dots_and_nothing_else_is_special():
    assert select(" CRM.* ", sorted(["crm.get", "crm.a.b", "xcrm.get", "crm2.get"])) == ["crm.a.b", "crm.get"]
    assert not first_match(["crm.ge?", "crm.[g]et", "crm.get.*"], "crm.get")


@given(patterns, texts)
def test_matching_agrees_with_a_regular_expression(pattern, text):
    assert matches(pattern, text) == bool(re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), text))


@given(patterns, st.sets(texts))
def test_selecting_finds_exactly_the_names_that_match(pattern, names):
    assert list(select(pattern, sorted(names))) == [name for name in sorted(names) if matches(pattern, name)]


def test_many_stars_do_not_backtrack():
    assert not matches("*a" * 200 + "*b*", "a" * 100_000)


@pytest.mark.parametrize(
    "pasted",
    [
        "a.*\nb.get",
        "\ufeff a.* ,\r\n\r\n  b.get,\r\n",
        '["a.*", "b.get"]',
        "- 'a.*'\n- “b.get”",
        "a.*; b.get; A.*",
        [" a.* ", "", "b.get"],
    ],
)
def test_pasted_patterns_are_the_same_as_clean_ones(pasted):
    assert parse_patterns(pasted) == ["a.*", "b.get"]
