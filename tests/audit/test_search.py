import random
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.log import call_entry, logged, run_sql, write_history
from toolbooth import clock
from toolbooth.audit import search, summaries
from toolbooth.audit.filters import Filter
from toolbooth.audit.summaries import fold
from toolbooth.errors import ToolboothError
from toolbooth.policy.patterns import matches

VALUES = {
    "agent": ["a", "b", "c"],
    "user": [None, "u-1", "u-2"],
    "account": [None, "acme"],
    "outcome": ["ok", "refused"],
    "tool": ["shop.a_b", "shop.aXb", "Shop.100%", "crm.a\\b"],
    "call_id": [f"call-{n}" for n in range(20)],
}
FILTERS = st.fixed_dictionaries(
    {},
    optional={
        "agent": st.sampled_from(["a", "b", "nobody"]),
        "user": st.just("u-1"),
        "account": st.just("acme"),
        "outcome": st.just("refused"),
        "tool": st.sampled_from(["*", "SHOP.*", "shop.a_b", "*%", "*\\*", "shop"]),
        "call_id": st.sampled_from(["", "", "call-3"]),
        "since": st.sampled_from(["84h", "36h"]),
        "until": st.sampled_from(["12h", "35h"]),
    },
)


def naively_matches(entry, wanted):
    special = {
        "tool": lambda pattern: matches(pattern.lower(), entry.tool.lower()),
        "since": lambda time: entry.at >= time,
        "until": lambda time: entry.at < time,
    }
    return all(
        special[name](value) if name in special else getattr(entry, name) == value
        for name, value in wanted.given().items()
    )


def test_every_way_of_reading_agrees_with_a_plain_scan(store, monkeypatch):
    for module in (search, summaries):
        monkeypatch.setattr(module, "BLOCK", 8)
    monkeypatch.setattr(search, "BLOCKS_AT_ONCE", 3)
    chance = random.Random(1)
    for day in range(5, -1, -1):
        entries = [call_entry(**{k: chance.choice(v) for k, v in VALUES.items()}) for _ in range(25)]
        write_history(store, entries, days_ago=day)
        if day > 1:
            fold(store)
    everything = logged(store)
    assert len(everything) == 150
    monkeypatch.setattr(search, "NEARBY", 7)

    @given(FILTERS, st.integers(5, 30))
    def check(filters, limit):
        wanted = Filter.parse(filters)
        expected = [entry for entry in everything if naively_matches(entry, wanted)]
        page = search.newest(store, wanted, limit)
        found = page.entries
        while page.next_cursor:
            page = search.newest(store, wanted, limit, page.next_cursor)
            found += page.entries
        assert found == expected[::-1]
        found, cursor = [], 0
        while (page := search.following(store, wanted, limit, cursor)).entries:
            found, cursor = found + page.entries, page.next_cursor
        assert found == expected

    check()


def test_a_user_is_found_across_a_gap_of_any_size(store, monkeypatch):
    monkeypatch.setattr(search, "NEARBY", 1)
    write_history(store, [call_entry(user="u-1")] * 4)
    run_sql(store, f"UPDATE log_entries SET id = id + {2**60} WHERE id > 2")
    fold(store)
    found = search.newest(store, Filter(user="u-1"), 10).entries
    assert [entry.id for entry in found] == [2**60 + 4, 2**60 + 3, 2, 1]


def test_a_follower_is_moved_past_what_does_not_match_and_misses_nothing_new(store, log):
    wanted = Filter(agent="rare")
    assert search.following(store, wanted, 10, 0) == ([], 0)
    log.write(call_entry())
    assert search.following(store, wanted, 10, 0) == ([], 1)
    log.write(call_entry(agent="rare"))
    assert [entry.id for entry in search.following(store, wanted, 10, 1).entries] == [2]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *[(day, "2026-03-04T00:00") for day in ("2026-03-04", " 2026/3/4 ", "20260304", "4 Mar 2026")],
        ("March 4, 2026", "2026-03-04T00:00"),
        *[(f"2026-03-04{time}", "2026-03-04T09:30") for time in ("T09:30", " 9:30:00 UTC", "t09:30:00.000z")],
        *[(f"2026-03-04T11:30:00{zone}", "2026-03-04T09:30") for zone in ("+02:00", " 02:00", " +0200")],
    ],
)
def test_times_are_read_as_people_write_them(text, expected):
    assert Filter.parse({"since": text}).since.isoformat() == f"{expected}:00+00:00"


def test_until_takes_in_the_whole_of_a_bare_date_and_durations_count_back():
    assert Filter.parse({"until": "2026-03-04"}).until.isoformat() == "2026-03-05T00:00:00+00:00"
    assert abs(clock.now() - Filter.parse({"since": "24h"}).since - timedelta(days=1)) < timedelta(minutes=1)


def test_words_may_come_in_any_case():
    assert Filter.parse({"kind": " Sign-In", "agent": ""}) == Filter(kind="sign_in")


@pytest.mark.parametrize(
    ("filters", "words"),
    [
        ({"since": "03/04/2026"}, "either way round"),
        ({"since": "2026-02-30"}, "not a time"),
        ({"until": "9999-12-31"}, "not a time"),
        ({"since": "1h", "until": "2h"}, "earlier than since"),
        ({"outcome": "denied"}, "not one of ok, refused"),
        ({"agnet": "a"}, "no filter 'agnet'"),
    ],
)
def test_a_bad_filter_says_what_is_wrong(filters, words):
    with pytest.raises(ToolboothError, match=words):
        Filter.parse(filters)


@given(st.text("0123456789-+:/.TZ hd\0", max_size=30))
def test_no_time_gives_anything_but_a_time_or_a_clear_error(text):
    try:
        since = Filter.parse({"since": text}).since
    except ToolboothError as error:
        assert error.details == {"field": "since"}
    else:
        assert since is None or since.utcoffset() == timedelta(0)
