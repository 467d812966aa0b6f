"""Whatever is read from the summaries, against the entries themselves, as the log grows and is pruned."""

import random
from collections import Counter
from datetime import timedelta
from itertools import product

from tests.support.log import call_entry, logged, write_history
from toolbooth import clock
from toolbooth.audit import coverage, search, summaries
from toolbooth.audit.activity import last_calls
from toolbooth.audit.figures import Figures
from toolbooth.audit.filters import Filter
from toolbooth.audit.prune import prune
from toolbooth.audit.usage import call_groups, calls_in
from toolbooth.audit.verify import verify

AGENTS = ["a", "b", "c"]
VALUES = {
    "kind": ["call", "call", "call", "change"],
    "outcome": ["ok", "refused", "error", "started"],
    "reason": [None, None, "preview"],
    "agent": [None, *AGENTS],
    "user": [None, "u-1", "u-2"],
    "account": [None, "acme", "globex"],
    "tool": [None, "shop.get", "shop.list"],
    "detail": [{}, {"method": "get"}, {"count": 3}],
}


def tally(entries, *names):
    counts = Counter()
    for entry in entries:
        if all(key := tuple(getattr(entry, name) for name in names)):
            counts[key if len(key) > 1 else key[0]] += entry.detail.get("count", 1)
    return counts


def check_filters(store, everything):
    for user, account, agent in product([None, "u-1"], [None, "acme"], [None, "b"]):
        wanted = Filter(user=user, account=account, agent=agent)
        given = wanted.given().items()
        expected = [each for each in everything if all(getattr(each, name) == value for name, value in given)]
        found, cursor = search.newest(store, wanted, 11)
        while cursor:
            entries, cursor = search.newest(store, wanted, 11, cursor)
            found += entries
        assert found == expected[::-1]
        assert search.following(store, wanted, 1000, 0).entries == expected


def check_figures(store, everything):
    calls = [each for each in everything if each.kind == "call"]
    assert last_calls(store, AGENTS) == {each.agent: each.at for each in calls if each.agent}
    attempts = [each for each in calls if each.reason != "preview"]
    answers = [each for each in attempts if each.outcome != "started"]
    figures = Figures(store, summaries.DAY, 30)
    assert figures.whole.outcomes == tally(answers, "outcome")
    assert figures.agents.calls == tally(answers, "agent")
    assert figures.tools.errors == tally([each for each in answers if each.outcome == "error"], "tool")

    since = clock.now() - timedelta(days=6, hours=12)
    recent = [each for each in attempts if each.at >= since and each.agent and each.tool]
    groups = {group.id: group for group in call_groups(store, since, AGENTS)}
    assert {group[:3]: group.calls for group in groups.values()} == tally(recent, "agent", "tool", "outcome")
    found = [(call[1], *call[3:5]) for _, some in calls_in(store, since, groups, {"u-2"}) for call in some]
    assert sorted(found) == [(each.id, each.user, each.account) for each in recent if each.user == "u-2"]


def test_the_summaries_agree_with_the_entries_through_folding_and_pruning(store, monkeypatch):
    for module in (coverage, search, summaries):
        monkeypatch.setattr(module, "BLOCK", 8)
    monkeypatch.setattr(search, "BLOCKS_AT_ONCE", 2)
    monkeypatch.setattr(search, "NEARBY", 5)
    monkeypatch.setattr(coverage, "BATCH", 17)
    monkeypatch.setattr("toolbooth.audit.prune.BATCH", 13)
    chance = random.Random(1)

    def check():
        everything = logged(store)
        check_filters(store, everything)
        check_figures(store, everything)
        assert verify(store).problems == []

    def write(days_ago):
        made = [{name: chance.choice(values) for name, values in VALUES.items()} for _ in range(45)]
        write_history(store, [call_entry(**fields) for fields in made], days_ago)

    for days_ago in (9, 8, 7, 5, 3):
        write(days_ago)
        summaries.fold(store, most=30, batch=10)
        check()
    for days in (8.5, 4):
        assert prune(store, clock.now() - timedelta(days=days), None)
        write(0)
        check()
