from copy import deepcopy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.policies import NAMES, definition, definitions, documents, snapshot_of
from toolbooth.policy.document import ArgumentTest
from toolbooth.policy.loosening import loosened
from toolbooth.policy.rules import ABSENT, holds

TOOLS = [definition(name) for name in NAMES]


def rules(test, tool="crm.a.update"):
    return [{"tool": tool, "arguments": {"n": test}}]


BASE = {
    "sources": {
        "crm": {"personal_fields": ["born"], "user_header": "X-User", "paused": True},
        "crm2": {"user_credential_header": "X-Own"},
    },
    "tools": {"crm.a.update": {"enabled": True}, "crm.a.get": {"scope": "x", "superuser_only": True}},
    "roles": {
        "one": {
            "allowed_tools": ["crm.*"],
            "require": rules({"at_most": 30}),
            "auto_approve": [*rules({"equals": 1}), {"tool": "crm.b.delete"}],
        },
        "two": {"allowed_tools": ["crm.*"], "confirmation": "caller"},
    },
    "agents": {"bot": {"role": "one"}},
    "expect": [{"agent": "bot", "may_not": ["crm2.*"]}],
}


def said(section, name, fields, base=BASE):
    new = deepcopy(base)
    new[section] = new[section] | {name: new[section].get(name, {}) | fields} if name else fields
    before = snapshot_of(base, TOOLS)
    return " ".join(map(str, loosened(before, snapshot_of(new, TOOLS, before))))


@pytest.mark.parametrize(
    ("section", "name", "fields", "words"),
    [
        ("tools", "crm.a.update", {"method": "search"}, "crm.a.update would count as a read"),
        ("tools", "crm.a.delete", {"method": "get", "enabled": True}, "crm.a.delete would count as a read"),
        ("tools", "crm.a.get", {"scope": None}, "no longer need the scope x"),
        ("tools", "crm.a.get", {"superuser_only": False}, "no longer be kept for superusers"),
        ("tools", "crm.a.update", {"permission": "crm.a.view"}, "need another permission"),
        ("tools", "crm.b.delete", {"enabled": True}, "lets crm.b.delete run unconfirmed"),
        ("tools", "crm.a.delete", {"enabled": True}, "itself would be enough to confirm crm.a.delete"),
        ("sources", "crm", {"rights": "downstream"}, "and 2 more would need no permission"),
        ("sources", "crm", {"personal_fields": []}, "born would no longer be removed"),
        ("sources", "crm", {"account_header": "X-Tenant"}, "keys that are limited to accounts"),
        ("sources", "crm", {"paused": False}, "pause would be lifted"),
        ("sources", "crm2", {"user_credential_header": None}, "with the shared credentials"),
        ("agents", "bot", {"role": "two"}, "agents.bot: The agent itself would be enough"),
        ("agents", "bot", {"role": "two"}, "required of crm.a.update that n is at most 30"),
        ("roles", "one", {"require": rules({"at_most": 31})}, "that n is at most 30"),
        ("roles", "one", {"require": rules({"at_most": 30}, "crm.b.*")}, "that n is at most 30"),
        ("roles", "one", {"auto_approve": rules({"equals": True})}, "lets crm.a.update run unconfirmed"),
        ("expect", "", [], "expected that bot may not call crm2.*"),
    ],
)
def test_what_widens_access_without_granting_a_tool_is_named(section, name, fields, words):
    assert words in said(section, name, fields)


@pytest.mark.parametrize(
    "fields",
    [
        {"require": rules({"at_least": 0, "at_most": 20}, "crm.*")},
        {"require": rules({"one_of": [1, 30]})},
        {"require": [], "denied_tools": ["*.update"]},
        {"auto_approve": [], "confirmation": "two_approvers"},
    ],
)
def test_tightening_a_role_loosens_nothing(fields):
    assert said("roles", "one", fields) == ""


@given(documents, definitions)
def test_no_change_loosens_nothing(document, tools):
    assert not list(loosened(snapshot_of(document, tools), snapshot_of(document, tools)))


VALUES = [0, 1, 2, True, "a", "ab"]
tests = st.builds(
    lambda test, optional: test | {"optional": optional},
    st.sampled_from(
        [{key: value} for key in ("at_least", "at_most") for value in (0, 1)]
        + [{"equals": value} for value in VALUES]
        + [{"one_of": [0, 1]}, {"one_of": [1, "a"]}, {"matches": "a"}, {"matches": "a*"}]
    ),
    st.booleans(),
)


@given(tests, tests)
def test_a_bound_that_lets_a_new_value_through_is_always_named(old, new):
    base = BASE | {"roles": {"one": {"allowed_tools": ["crm.*"], "require": rules(old)}}}
    if any(holds(ArgumentTest(**new), v) and not holds(ArgumentTest(**old), v) for v in [*VALUES, ABSENT]):
        assert "no longer be required" in said("roles", "one", {"require": rules(new)}, base)
