from datetime import timedelta

import pytest

from tests.support.log import call_entry, write_history
from toolbooth import clock
from toolbooth.audit import usage
from toolbooth.audit.figures import Figures
from toolbooth.audit.rows import whole_arguments
from toolbooth.audit.summaries import DAY, HOUR, fold
from toolbooth.audit.usage import call_groups, calls_in

SINCE = clock.now() - timedelta(days=30)
CLOSES = {"closes": True}


@pytest.fixture(params=["unfolded", "half folded", "folded"])
def write(request, store):
    def write_all(entries, days_ago=0):
        write_history(store, entries[: len(entries) // 2], days_ago)
        if request.param != "unfolded":
            fold(store)
        write_history(store, entries[len(entries) // 2 :], days_ago)
        if request.param == "folded":
            fold(store)

    return write_all


def test_each_attempt_counts_once(store, write):
    write([call_entry()], days_ago=40)
    confirmed = {"confirmation": "c1"}
    write(
        [
            call_entry(),
            call_entry(reason="preview"),
            call_entry(tool="shop.update", outcome="held", detail=confirmed),
            call_entry(tool="shop.update", kind="confirmation", reason="approved"),
            call_entry(tool="shop.update", outcome="started", detail=confirmed),
            call_entry(tool="shop.update", detail=confirmed | CLOSES),
            call_entry(tool="shop.tag", outcome="started", detail={"key": "tb_1"}),
            call_entry(tool="shop.tag", outcome="error", reason="upstream_error", detail=CLOSES),
            call_entry(outcome="refused", reason="rate_limited", detail={"count": 40}),
            call_entry(agent=None, outcome="refused", reason="unauthenticated"),
            call_entry(),
            call_entry(tool="shop.update", reason="stored_answer", detail=confirmed),
        ]
    )
    assert {
        (g.tool, g.outcome, g.reason, g.calls, g.example_id) for g in call_groups(store, SINCE, ["bot"])
    } == {
        ("shop.get", "ok", None, 2, 12),
        ("shop.update", "held", None, 1, 4),
        ("shop.tag", "started", None, 1, 8),
        ("shop.get", "refused", "rate_limited", 40, 10),
    }


def test_groups_can_be_narrowed_to_agents(store, write):
    write([call_entry(agent=agent) for agent in "abab"])
    assert [(group.agent, group.calls) for group in call_groups(store, SINCE, ["b"])] == [("b", 2)]
    assert list(call_groups(store, SINCE, [])) == []


def test_arguments_come_as_logged_and_cut_ones_are_never_guessed(store, write):
    sent = [{"a": 1}, {"a": 2}, {"a": "x" * 20_000}, {"a": 1}]
    write(
        [*(call_entry(arguments=each) for each in sent), call_entry(tool="other"), call_entry(agent="other")]
    )
    wanted = [group.id for group in call_groups(store, SINCE, ["bot"]) if group.tool == "shop.get"]
    found = {
        call[1]: whole_arguments(*call[-2:]) for _, calls in calls_in(store, SINCE, wanted) for call in calls
    }
    assert found == {1: {"a": 1}, 2: {"a": 2}, 3: None, 4: {"a": 1}}


@pytest.mark.parametrize("most_parameters", [1, 500])
def test_users_share_a_group_and_can_be_told_apart_in_it(store, write, monkeypatch, most_parameters):
    monkeypatch.setattr(usage, "MOST_PARAMETERS", most_parameters)
    write([call_entry(user=user, account=f"of {user}") for user in "abcabc"])
    (group,) = call_groups(store, SINCE, ["bot"])
    found = [call[1:5] for _, calls in calls_in(store, SINCE, [group.id], {"a", "c"}) for call in calls]
    assert sorted(found) == [
        (1, 1, "a", "of a"),
        (3, 1, "c", "of c"),
        (4, 1, "a", "of a"),
        (6, 1, "c", "of c"),
    ]


def test_figures_add_up_by_outcome_name_and_duration(store, write):
    write([call_entry(duration_ms=10)], days_ago=3)
    refused = call_entry(tool="shop.delete", outcome="refused")
    uncounted = [call_entry(outcome="started"), call_entry(reason="preview"), call_entry(kind="change")]
    write([refused, *(call_entry(duration_ms=ms) for ms in range(1, 101)), *uncounted, refused])
    day, week = Figures(store, HOUR, 24), Figures(store, DAY, 7)
    assert (day.whole.outcomes, week.whole.outcomes) == ({"ok": 100, "refused": 2}, {"ok": 101, "refused": 2})
    assert sum(period.outcomes.total() for period in week.periods[:5]) == 1
    assert (day.agents.calls, day.tools.refused) == ({"bot": 102}, {"shop.delete": 2})
    assert [day.whole.percentile(share) for share in (0.5, 0.95)] == pytest.approx([50, 95], rel=0.05)
