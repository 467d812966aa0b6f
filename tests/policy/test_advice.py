from dataclasses import replace

from hypothesis import given, seed, settings
from hypothesis import strategies as st

from toolbooth.policy.advice import anatomy, tightened, unused
from toolbooth.policy.decision import granted
from toolbooth.policy.document import Policy
from toolbooth.policy.snapshot import Snapshot
from toolbooth.tools.build import define
from toolbooth.tools.discovery import Discovery
from toolbooth.tools.methods import Method

NAMES = ["s.a.get", "s.a.list", "s.a.update", "s.a.delete", "s.b.get", "s.B.list", "s.b.*.get", "s.b.x.get"]
PATTERNS = [*NAMES, "*", "s.*", "s.a.*", "S.B.*", "*.get", "*.list", "system.*", "none.*"]


def definition(name):
    method = Method(name.rpartition(".")[2])
    made = define(
        name=name, origin=name, method=method, description="", schema={"type": "object"}, caution=""
    )
    return replace(made, wire_name=name.replace(".", "_"))


DISCOVERY = Discovery(digest="", settings="", version="", definitions=tuple(map(definition, NAMES)))


def with_role(**role):
    document = {
        "sources": {"s": {"kind": "python", "path": "/tools.py"}},
        "tools": {"s.a.update": {"enabled": True}},
        "roles": {"r": role},
    }
    return Snapshot(1, Policy.model_validate(document), {"s": DISCOVERY})


def names(tools):
    return [tool.name for tool in tools if not tool.system]


def test_each_tool_that_is_left_out_is_put_down_to_its_cause():
    snapshot = with_role(allowed_tools=["s.a.*"], denied_tools=["*.list"], methods=["get", "list", "delete"])
    found = anatomy(snapshot, "r")
    assert {cause.reason: names(tools) for cause, tools in found.withheld.items()} == {
        "disabled": ["s.a.delete"],
        "denied_by_role": ["s.a.list"],
        "method_restricted": ["s.a.update"],
    }
    assert [(len(each.matched), names(each.effective)) for each in found.patterns] == [
        (4, ["s.a.get"]),
        (2, ["s.a.list"]),
    ]


def test_patterns_that_do_nothing_say_why():
    snapshot = with_role(
        allowed_tools=["s.a.get", "s.a.*", "x.*", "s.b.get", "system.*"], denied_tools=["s.b.*", "s.b.get"]
    )
    assert [each.fault for each in anatomy(snapshot, "r").patterns] == [
        "Other patterns allow all that it matches.",
        "",
        "It matches no tool.",
        "All that it matches is denied.",
        "System tools need no pattern.",
        "",
        "Other patterns deny all that it matches.",
    ]


def test_a_pattern_stays_only_if_all_that_it_matches_was_used():
    rules = [{"tool": "s.a.update"}]
    snapshot = with_role(allowed_tools=["*.list", "s.a.*", "s.b.get"], auto_approve=rules)
    used = {"s.a.list", "s.b.list", "s.a.get", "s.a.delete"}
    assert tightened(snapshot, "r", used) == {"allowed_tools": ["*.list", "s.a.get"], "auto_approve": []}
    assert names(unused(snapshot, "r", used)) == ["s.a.update", "s.b.get"]


roles = st.fixed_dictionaries(
    {key: st.lists(st.sampled_from(PATTERNS), max_size=4) for key in ("allowed_tools", "denied_tools")},
    optional={"methods": st.lists(st.sampled_from(Method))},
)


@seed(1)
@settings(max_examples=200, deadline=None, database=None)
@given(roles, st.sets(st.sampled_from([name.lower() for name in NAMES])))
def test_tightening_gains_nothing_and_keeps_all_that_was_used(role, used):
    before = with_role(**role)
    after = with_role(**role | tightened(before, "r", used))
    had, has = ({tool.key for tool in granted(each, "r") if not tool.system} for each in (before, after))
    assert had & used <= has <= had
    assert after.role("r").allowed.keys() <= before.role("r").allowed.keys()
    assert has == had & used or "s.b.*.get" in has


@seed(1)
@settings(max_examples=200, deadline=None, database=None)
@given(roles)
def test_all_the_patterns_that_do_nothing_can_go_together(role):
    before = with_role(**role)
    needed = [each for each in anatomy(before, "r").patterns if not each.fault]
    allowed, denied = ([each.pattern for each in needed if each.denies == side] for side in (False, True))
    after = with_role(**role | {"allowed_tools": allowed, "denied_tools": denied})
    assert [tool.key for tool in granted(after, "r")] == [tool.key for tool in granted(before, "r")]
