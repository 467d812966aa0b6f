import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.policies import definition, snapshot_of
from toolbooth.policy.caller import Caller
from toolbooth.policy.explain import explain

TOOL = "crm.a.update"


def explained(kind, tests, arguments):
    role = {"allowed_tools": ["*"], kind: [{"tool": TOOL, "arguments": tests}]}
    snapshot = snapshot_of({"roles": {"r": role}, "tools": {TOOL: {"enabled": True}}}, [definition(TOOL)])
    return explain(snapshot, Caller("r"), TOOL, arguments)


def passes(tests, arguments):
    return explained("require", tests, arguments).decision.allowed


def covered(tests, arguments):
    return explained("auto_approve", tests, arguments).confirmation == "auto_approve"


@pytest.mark.parametrize(
    ("test", "good", "bad"),
    [
        ({"equals": 1}, [1, 1.0], [2, "1", True, None, [1]]),
        ({"equals": False}, [False], [0, "false", None]),
        ({"equals": "1"}, ["1"], [1]),
        ({"equals": [1, {"b": True}]}, [[1, {"b": True}]], [[True, {"b": True}], [1, {"b": 1}], [1]]),
        ({"one_of": ["x", 0, None]}, ["x", 0, None], ["X", False, ""]),
        ({"at_least": 0, "at_most": 30}, [0, 30, 29.5], [-1, 30.01, "5", True, None, 10**30]),
        (
            {"matches": "*@example.com"},
            ["a@example.com"],
            ["a@example.com\n", "a@example.com.evil", "a@EXAMPLE.com", 5],
        ),
    ],
)
def test_a_missing_or_wrongly_typed_value_fails_its_test(test, good, bad):
    assert [passes({"a": test}, {"a": value}) for value in good + bad] == [True] * len(good) + [False] * len(
        bad
    )
    assert not passes({"a": test}, {})
    assert passes({"a": test | {"optional": True}}, {})


def test_a_refusal_names_the_rule():
    decision = explained("require", {"a": {"at_least": 0, "at_most": 30}}, {"a": 31}).decision
    assert (decision.reason, decision.entry) == ("rule_failed", "roles.r")
    assert "a is at least 0 and at most 30" in decision.rule


def test_an_optional_path_is_not_absent_just_because_its_parent_has_another_shape():
    tests = {"a.b": {"at_most": 5, "optional": True}}
    assert [passes(tests, arguments) for arguments in ({}, {"a": {}}, {"a": {"b": 5}})] == [True] * 3
    assert not any(passes(tests, {"a": value}) for value in ({"b": 6}, [{"b": 6}], '{"b": 6}'))


@pytest.mark.parametrize(
    "rider",
    [
        {"note": ""},
        {"note": None},
        {"note": {}},
        {"note": []},
        {"ship": {"city": "x", "zip": "1"}},
        {"ship.city": "y"},
    ],
)
def test_nothing_rides_along_with_an_auto_approved_call(rider):
    tests, arguments = {"id": "any", "ship.city": {"equals": "x"}}, {"id": {"deep": 1}, "ship": {"city": "x"}}
    assert covered(tests, arguments)
    assert not covered(tests, arguments | rider)


@given(st.dictionaries(st.sampled_from("abc"), st.integers(0, 9)))
def test_an_entry_covers_a_call_only_if_it_names_every_value(arguments):
    assert covered({"a": {"at_most": 5}, "b": "any"}, arguments) == (
        arguments.get("a", 9) <= 5 and "c" not in arguments
    )
    assert covered({}, arguments) == (not arguments)
