import html
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolbooth.clock import now
from toolbooth.console.formats import byte_size, relative, visible
from toolbooth.wording import plural


@pytest.mark.parametrize(
    "code", ["202E", "2066", "200B", "00AD", "00A0", "0000", "000D", "3164", "FE0F", "E0041"]
)
def test_a_hidden_character_is_shown_as_its_code(code):
    assert visible(f"a{chr(int(code, 16))}b") == f'a<span class="hidden-character">U+{code}</span>b'


@given(st.text(st.characters(categories=["Lu", "Ll", "N", "P", "Sm"]) | st.sampled_from(" \n\t<>&\"'語")))
def test_ordinary_text_stays_the_same_text(text):
    assert "<" not in visible(text)
    assert html.unescape(str(visible(text))) == text


def test_sizes_counts_and_times_read_naturally():
    assert [byte_size(size) for size in (0, 1023, 1536, 500 * 2**20)] == [
        "0 B",
        "1,023 B",
        "1.5 KiB",
        "500 MiB",
    ]
    assert [plural(count, "tool") for count in (1, 1200)] == ["1 tool", "1,200 tools"]
    spans = [timedelta(seconds=-5), timedelta(minutes=-61), timedelta(days=3)]
    assert [relative(now() + span) for span in spans] == ["just now", "1 hour ago", "in 3 days"]
