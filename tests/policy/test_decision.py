from copy import deepcopy
from dataclasses import replace
from fnmatch import fnmatchcase

import pytest
from hypothesis import given

from tests.support.policies import (
    NAMES,
    callers,
    definition,
    definitions,
    documents,
    patterns,
    restrictions,
    snapshot_of,
)
from toolbooth.policy.caller import Caller, User
from toolbooth.policy.decision import decide, granted, visible
from toolbooth.policy.explain import explain
from toolbooth.tools.definition import Rights

TOOLS = [definition(name) for name in NAMES]


def allowed(document, tools, caller):
    snapshot = snapshot_of(document, tools)
    return {
        tool.name for tool in snapshot.tools if not tool.system and decide(snapshot, caller, tool).allowed
    }


def changed(document, caller, **fields):
    document = deepcopy(document)
    document["roles"][caller.role].update(fields)
    return document


def naive_reason(document, tool, caller):
    """The rules again, straight from their description and with nothing compiled."""
    role, source = document["roles"][caller.role], document["sources"][tool.name.split(".")[0]]
    own = document["tools"].get(tool.name, {})
    method = own.get("method", tool.method)
    level = {"list": "view", "get": "view", "search": "view", "create": "create"}.get(method, "manage")
    needed = own.get("permission") or (
        tool.rights is Rights.INFERRED and f"{tool.name.rsplit('.', 1)[0]}.{level}"
    )

    def covers(patterns, name):
        return any(fnmatchcase(name, pattern.lower()) for pattern in patterns)

    failures = {
        "unreviewed": tool.unreviewed,
        "disabled": not own.get("enabled", tool.method.is_read and method.is_read),
        "method_restricted": any(
            method not in place.get("methods", [method]) for place in (document, source, role)
        ),
        "denied_by_role": covers(role.get("denied_tools", ()), tool.name),
        "not_in_role": not covers(role.get("allowed_tools", ()), tool.name),
        "rights_undeclared": tool.rights is Rights.UNDECLARED and not needed,
        "paused": any(place.get("paused") for place in (document, source, document["agents"]["bot"])),
        "missing_scope": "scope" in own and own["scope"] not in caller.scopes,
        "superuser_only": own.get("superuser_only") and not caller.superuser,
        "missing_permission": caller.user
        and needed
        and not caller.superuser
        and not covers(caller.user.permissions, needed),
        "account_not_allowed": (caller.account or caller.accounts)
        and (caller.account not in caller.accounts or "account_header" not in source),
    }
    return next((reason for reason, failed in failures.items() if failed), None)


@given(documents, definitions, callers)
def test_the_decision_agrees_with_a_naive_evaluator(document, tools, caller):
    snapshot = snapshot_of(document, tools)
    for tool in tools:
        assert decide(snapshot, caller, snapshot.tools.get(tool.name)).reason == naive_reason(
            document, tool, caller
        )


@given(documents, definitions, callers)
def test_the_catalog_and_the_explanation_agree_with_the_decision(document, tools, caller):
    snapshot = snapshot_of(document, tools)
    listed = visible(snapshot, caller)
    assert listed == [tool for tool in snapshot.tools if decide(snapshot, caller, tool).allowed]
    assert set(listed) <= set(granted(snapshot, caller.role))
    for tool in snapshot.tools:
        explanation = explain(snapshot, caller, tool.wire_name)
        assert explanation.decision.allowed == (tool in listed)
        assert (
            next((step.refusal for step in explanation.steps if step.refusal), explanation.decision)
            == explanation.decision
        )


@given(documents, definitions, callers)
def test_an_empty_allow_list_grants_nothing(document, tools, caller):
    assert allowed(changed(document, caller, allowed_tools=[]), tools, caller) == set()


@given(documents, definitions, callers, patterns)
def test_a_deny_always_wins_and_lifts_nothing(document, tools, caller, pattern):
    denies = [*document["roles"][caller.role].get("denied_tools", ()), pattern]
    kept = {name for name in allowed(document, tools, caller) if not fnmatchcase(name, pattern.lower())}
    assert allowed(changed(document, caller, denied_tools=denies), tools, caller) == kept


@given(documents, definitions, callers)
def test_the_order_of_patterns_is_irrelevant(document, tools, caller):
    backwards = document["roles"][caller.role].get("allowed_tools", [])[::-1]
    assert allowed(changed(document, caller, allowed_tools=backwards), tools, caller) == allowed(
        document, tools, caller
    )


@given(documents, definitions, callers, restrictions)
def test_a_restriction_can_only_narrow(document, tools, caller, methods):
    document.pop("methods", None)
    assert allowed(document | {"methods": methods}, tools, caller) <= allowed(document, tools, caller)


@given(documents, definitions, callers)
def test_no_write_is_allowed_unless_it_is_enabled_by_name(document, tools, caller):
    for name in allowed(document, tools, caller):
        assert name.endswith(("get", "list")) or document["tools"][name]["enabled"]


def test_a_restriction_enables_nothing():
    document = {"roles": {"r": {"allowed_tools": ["crm.a.*"], "methods": "GET, delete"}}}
    assert allowed(document, TOOLS, Caller("r")) == {"crm.a.get"}


def test_overriding_the_method_enables_nothing():
    document = {
        "roles": {"r": {"allowed_tools": ["crm.a.*"]}},
        "tools": {"crm.a.update": {"method": "search"}},
    }
    assert allowed(document, TOOLS, Caller("r")) == {"crm.a.get", "crm.a.list"}


@pytest.mark.parametrize(
    ("denied", "left"),
    [
        (["*", "*.search*", "*.ping"], ["crm.ping", "system.run_confirmation", "system.search_tools"]),
        (["system.search*"], ["crm.ping", "system.run_confirmation"]),
        (["*", "System.*", "crm.*"], []),
    ],
)
def test_only_a_deny_that_names_their_source_removes_system_tools(denied, left):
    document = {"methods": [], "roles": {"r": {"denied_tools": denied}}}
    snapshot = snapshot_of(
        document, [definition("crm.ping", "get", system=True), definition("crm.wipe", "delete", system=True)]
    )
    assert [tool.name for tool in visible(snapshot, Caller("r"))] == left


def test_a_superuser_needs_no_permission_but_still_needs_the_scope():
    document = {"roles": {"r": {"allowed_tools": ["crm.a.*"]}}, "tools": {"crm.a.list": {"scope": "crm"}}}
    root = Caller("r", user=User("root", superuser=True), superuser=True, scopes=frozenset({"CRM", "crm*"}))
    assert allowed(document, TOOLS, root) == {"crm.a.get"}
    assert allowed(document, TOOLS, replace(root, superuser=False)) == set()
