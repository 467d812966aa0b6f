import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.programs import free_port
from toolbooth.documents import read_document
from toolbooth.errors import ToolboothError
from toolbooth.gateway.changes.commit import commit
from toolbooth.gateway.changes.conflicts import Conflict
from toolbooth.gateway.changes.draft import Draft, Via
from toolbooth.gateway.changes.files import draft_from, export_policy
from toolbooth.gateway.gateway import Gateway
from toolbooth.identity.users import digest_of
from toolbooth.policy.document import file_schema
from toolbooth.settings import Settings
from toolbooth.yamltext import as_yaml

FULL = """\
methods: [list, get, search, create, update]
categories:
  billing: [invoice, payment, überfällig]
tools:
  shop.orders.list: {description: Figures are in euros., params: {limit: How many}, scope: shop__reports}
roles:
  no:
    allowed_tools: [shop.orders.get, shop.orders.update, "shop.customers.*"]
    denied_tools: ["*.delete*"]
    methods: INDEX, get, update
    rate_limit: 6000/minute
    require:
      - {tool: shop.orders.update, arguments: {discount: {at_least: 0, at_most: 30}, note: {equals: "1e3"}}}
    auto_approve:
      - {tool: shop.orders.update, arguments: {id: any, ship.city: {one_of: [on, null], optional: true}}}
agents:
  helpdesk: {role: no}
users:
  104: {permissions: [customers.view, "shop.orders.*"]}
expect:
  - {agent: helpdesk, may: [shop.orders.get], may_not: ["*.delete"]}
"""


def edit(gateway, entry, value, base=None, author="someone"):
    return commit(gateway, Draft(author=author, via=Via.CONSOLE, base=base, entries={entry: value}))


def test_export_and_apply_round_trip_exactly(shop, tmp_path):
    shop.apply(FULL)
    exported = export_policy(shop.gateway)
    assert shop.apply(exported, prune=True).changed == []
    (tmp_path / "exported.yaml").write_text(exported)
    with closing(Gateway(Settings(home=tmp_path / "elsewhere"))) as other:
        with draft_from(other, tmp_path / "exported.yaml", "test") as draft:
            commit(other, draft)
        assert export_policy(other).splitlines()[1:] == exported.splitlines()[1:]
    jsonschema.validate(read_document(exported.encode(), "exported"), file_schema())


@given(
    st.text()
    | st.from_regex(r"[-+]?[0-9._xoe:]{1,5}|null|~|on|No|TRUE|\.inf|<<|=", fullmatch=True)
    | st.floats(allow_nan=False, allow_infinity=False)
)
@settings(max_examples=400)
def test_every_value_is_exported_as_it_will_be_read(value):
    document = {"key": value, f"{value}": 1}
    assert read_document(as_yaml(document).encode(), "exported", strict=True) == document


@pytest.mark.parametrize(
    "saved",
    [
        FULL.encode("utf-8-sig"),
        FULL.replace("\n", "\r\n").encode(),
        FULL.encode("utf-16"),
        FULL.replace("shop.orders.list:", "Shop.Orders.List:").encode(),
    ],
    ids=["bom", "crlf", "utf-16", "case"],
)
def test_a_file_as_people_save_it_is_the_same_as_a_clean_one(shop, saved):
    shop.apply(FULL)
    proposal = shop.apply(saved)
    assert (proposal.changed, proposal.user_changes) == ([], [])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            "roles:\n  a:\n    alowed_tools: []",
            "line 3: roles.a.alowed_tools: Unknown key. Did you mean allowed_tools?",
        ),
        ("role: {}", "line 1: role: Unknown key. Did you mean roles?"),
        (
            "sources:\n  a: {kind: mcp, url: 'http://a', trust_hint: true}",
            "sources.a.trust_hint: Unknown key. Did you mean trust_hints?",
        ),
        (
            "sources:\n  a: {kind: openapi, spec: a, basic_auth: {usernam: a}}",
            "sources.a.basic_auth.usernam: Unknown key. Did you mean username?",
        ),
        (
            "roles:\n  a: {require: [{tool: x, arguments: {n: {at_mots: 1}}}]}",
            "require.0.arguments.n.at_mots: Unknown key. Did you mean at_most?",
        ),
        (
            "roles:\n  a: {require: [{tool: x, arguments: {n: {at_most: '1'}}}]}",
            "arguments.n.at_most: Input should be a valid number",
        ),
        ("roles:\n  a: {require: [{tool: x, arguments: {n: 5}}]}", "arguments.n: Write `any`, or a test"),
        ("roles:\n  a: {}\n  a: {}", "line 3"),
        ("roles:\n  a:\n    allowed_tools: [*.get]", "quote"),
        ("roles:\n  a:\n    methods:\n", "methods is blank"),
        ("roles:\n  a: {auto_approve: [{tool: shop.orders.update, arguments: }]}", "arguments is blank"),
        ("roles:\n  a: {require: [{tool: x, arguments: {n: {at_least: 0, at_most: }}}]}", "at_most is blank"),
        (
            'sources:\n  a: {kind: openapi, spec: a, base_url: "http://127.0.0.1:1", headers: {K: "a\\nb"}}',
            "headers.K: A header cannot hold a line break",
        ),
        ("methods: [list, fetch]", "'fetch' is not a method"),
        ("roles:\n  a: {rate_limit: fast}", "Write it like 6000/minute"),
        ("roles:\n  Support: {}", "differs from support only in case"),
        ("agents:\n  a: {role: suport}", "Did you mean support?"),
        ("sources:\n  system: {kind: openapi, spec: a}", "`system` is reserved"),
        ("sources:\n  a.b: {kind: openapi, spec: a}", "sources.a.b: 'a.b' will not do"),
        ("sources:\n  a: {kind: soap}", "Its kind must be one of openapi"),
        ("sources:\n  a: {kind: openapi, spec: missing.yaml}", "missing.yaml cannot be read"),
        ("sources:\n  a: {kind: openapi, spec: shop.json, headers: {Key: abc}}", "headers needs base_url"),
        ("sources:\n  a: {kind: openapi, spec: shop.json, rights: downstream}", "must learn the user"),
        ("tools:\n  shop.order.update: {enabled: false}", "Did you mean shop.orders.update?"),
        ("tools:\n  shop.*: {enabled: true}", "exact name, not a pattern"),
        ("tools:\n  system.search_tools: {enabled: false}", "locked on"),
        ("tools:\n  shop.orders.list: {params: {limt: x}}", "Did you mean limit?"),
        ("tools:\n  shop.orders.update: {summary: 'Order {number}'}", "{number} is not an argument"),
        ("tools:\n  shop.orders.update: {read_with: shop.mail.send}", "is not a read"),
        (
            "roles:\n  a: {require: [{tool: 'shop.*', arguments: {discont: {at_most: 1}}}]}",
            "Did you mean discount?",
        ),
        (
            "roles:\n  a: {require: [{tool: 'shop.*', arguments: {ship.country: any}}]}",
            "has the argument ship.country",
        ),
        ("roles:\n  a: {auto_approve: [{tool: 'shop.*'}]}", "exact name, not a pattern"),
        ("expect: [{agent: bot, may_not: [shop.mail.send]}]", "bot could call shop.mail.send"),
        ("- a list", "must be a mapping"),
        ("# nothing", "empty"),
    ],
)
def test_a_broken_file_changes_nothing_and_says_where_and_why(shop, text, said):
    before = export_policy(shop.gateway)
    with pytest.raises(ToolboothError) as failure:
        shop.apply(text)
    assert said in failure.value.message
    assert export_policy(shop.gateway) == before


def test_apply_is_all_or_nothing_when_a_source_cannot_be_reached(shop):
    before = export_policy(shop.gateway)
    with pytest.raises(ToolboothError, match=r"sources\.gone"):
        shop.apply(
            sources={"gone": {"kind": "openapi", "spec": f"http://127.0.0.1:{free_port()}/"}},
            users={"u": {}},
            roles={"r": {}},
        )
    assert export_policy(shop.gateway) == before


def test_a_pattern_that_matches_nothing_is_saved_with_a_warning(shop):
    proposal = shop.set_role(allowed_tools=["shop_orders_get"])
    assert [each.message for each in proposal.warnings] == [
        "shop_orders_get matches no tool. Patterns go by dotted names: write shop.orders.get"
    ]
    assert shop.gateway.snapshot().policy.roles["support"].allowed_tools == ["shop_orders_get"]


def test_entries_that_the_file_does_not_name_stay_unless_it_prunes(shop):
    shop.apply(FULL)
    shop.apply(roles={"extra": {}})
    assert list(shop.gateway.snapshot().policy.roles) == ["support", "no", "extra"]
    shop.apply(prune=True, roles={"extra": {}})
    assert export_policy(shop.gateway) == "revision: 4\nroles:\n  extra: {}\n"


def test_a_rule_on_true_is_not_taken_for_the_rule_on_one(shop):
    for value in (1, True):
        assert shop.set_role(
            require=[{"tool": "shop.orders.update", "arguments": {"discount": {"equals": value}}}]
        ).changed
    assert shop.bot.call("shop.orders.update", id=1, discount=1).status_code == 403


@pytest.mark.parametrize(
    ("entry", "value"),
    [("roles.no", {}), ("users.104", None), ("methods", ["get"]), ("tools.shop.orders.list", None)],
)
def test_a_file_never_silently_undoes_an_edit(shop, entry, value):
    text = FULL.partition("expect:")[0]
    shop.apply(text)
    edit(shop.gateway, entry, value)
    shop.apply(roles={"unrelated": {}})
    with pytest.raises(ToolboothError, match=rf"(?s){entry} was changed by someone.*--force"):
        shop.apply(text)
    shop.apply(text, force=True)
    assert shop.apply(text.replace("6000", "10")).changed == ["roles.no"]


def test_a_file_exported_after_an_edit_may_change_it_and_one_from_before_may_not(shop):
    stale = export_policy(shop.gateway)
    edit(shop.gateway, "roles.support", {"description": "Edited"})
    with pytest.raises(ToolboothError, match=r"roles\.support"):
        shop.apply(stale)
    assert shop.apply(export_policy(shop.gateway).replace("Edited", "Edited again")).changed == [
        "roles.support"
    ]


def test_the_same_holds_for_a_user_whose_edit_makes_no_revision(shop):
    edit(shop.gateway, "users.u-1", {"permissions": ["first.view"]})
    stale = export_policy(shop.gateway)
    edit(shop.gateway, "users.u-1", {"permissions": ["second.view"]})
    fresh = export_policy(shop.gateway)
    edit(shop.gateway, "users.u-2", {})
    with pytest.raises(ToolboothError, match=r"users\.u-1"):
        shop.apply(stale)
    assert len(shop.apply(fresh.replace("second", "third")).user_changes) == 1


def test_a_file_exported_from_an_installation_that_is_further_on_undoes_no_edit(shop):
    edit(shop.gateway, "roles.support", {"description": "Edited"})
    edit(shop.gateway, "users.u-1", {"permissions": ["first.view"]})
    with pytest.raises(Conflict) as refused:
        shop.apply("{revision: 50, users_revision: 50, roles: {support: {}}, users: {u-1: {}}}")
    assert sorted(refused.value.entries) == ["roles.support", "users.u-1"]


def test_nor_does_one_that_is_further_on_in_its_users_alone(shop):
    edit(shop.gateway, "users.u-1", {"permissions": ["first.view"]})
    with pytest.raises(Conflict, match="u-1 was changed"):
        shop.apply(revision=shop.gateway.snapshot().revision, users_revision=50, users={"u-1": {}})


def test_of_simultaneous_edits_of_one_user_as_shown_only_one_lands(shop):
    def attempt(number):
        entries = {"users.u-1": {"permissions": [f"p{number}"]}}
        with suppress(Conflict):
            draft = Draft(
                author="someone", via=Via.CONSOLE, entries=entries, seen={"users.u-1": digest_of({})}
            )
            return commit(shop.gateway, draft)

    with ThreadPoolExecutor(8) as pool:
        added = pool.map(lambda _: edit(shop.gateway, "users.u-1", {}).user_changes, range(8))
        assert sum(map(len, added)) == 1
        assert sum(map(bool, pool.map(attempt, range(8)))) == 1


def test_a_file_that_has_caught_up_with_an_edit_owns_the_entry_again(shop):
    edit(shop.gateway, "roles.support", {"description": "Edited"})
    shop.apply(roles={"support": {"description": "Edited"}})
    assert shop.apply(roles={"support": {}}).changed == ["roles.support"]


def test_pruning_does_not_lift_a_pause_made_in_the_console(shop):
    before = export_policy(shop.gateway)
    edit(shop.gateway, "paused", True)
    with pytest.raises(ToolboothError, match="paused was changed"):
        shop.apply(before, prune=True)


def test_drafts_from_one_revision_conflict_only_on_the_same_entry(shop):
    edit(shop.gateway, "roles.support", {"description": "First"}, base=1, author="first")
    edit(shop.gateway, "roles.other", {}, base=1)
    with pytest.raises(ToolboothError, match=r"roles\.support was changed by first in revision 2"):
        edit(shop.gateway, "roles.support", {"description": "Second"}, base=1)


def test_simultaneous_changes_all_land(shop):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: edit(shop.gateway, f"roles.r{number}", {}, base=1), range(8)))
    assert (shop.gateway.snapshot().revision, len(shop.gateway.snapshot().policy.roles)) == (9, 9)


def test_an_expectation_blocks_any_change_that_breaks_it_but_not_a_pause(shop):
    shop.apply(expect=[{"agent": "bot", "may": ["shop.orders.get"]}])
    for entry, value in [
        ("methods", ["list"]),
        ("roles.support", {}),
        ("sources.shop", None),
        ("agents.bot", None),
    ]:
        with pytest.raises(ToolboothError, match="expect"):
            edit(shop.gateway, entry, value)
    assert edit(shop.gateway, "paused", True).changed == ["paused"]


def test_a_removed_source_takes_its_enabled_writes_with_it(shop):
    edit(shop.gateway, "sources.shop", None)
    shop.apply(force=True, sources={"shop": shop.source})
    assert "shop.mail.send" not in shop.bot.catalog()


def test_paths_are_relative_to_the_file(shop, monkeypatch):
    monkeypatch.chdir(shop.folder.parent)
    (shop.folder / "policy.json").write_text(json.dumps({"sources": {"second": shop.source}}))
    with draft_from(shop.gateway, Path(shop.folder.name) / "policy.json", "test") as draft:
        assert commit(shop.gateway, draft).after.policy.sources["second"].spec == str(
            shop.folder / "shop.json"
        )


def test_many_users_are_compared_like_few(shop, monkeypatch):
    shop.apply(users={"same": {"permissions": ["a"]}, "edited": {"superuser": True}, "unnamed": {}})
    monkeypatch.setattr("toolbooth.identity.users._MOST_LOOKED_UP", 1)
    changes = shop.apply(users={"same": {"permissions": ["a"]}, "edited": {}, "new": {}}).user_changes
    assert [(each.name, each.before, each.after) for each in changes] == [
        ("edited", {"superuser": True}, {}),
        ("new", None, {}),
    ]


def test_keywords_may_be_in_any_letter_case(shop):
    def policy(case):
        rule = {"tool": "shop.orders.update", "arguments": {"id": case("any")}}
        shop.set_source(kind=case("openapi"), rights=case("inferred"))
        shop.set_role(confirmation=case("caller"), listing=case("search"), auto_approve=[rule])
        return shop.gateway.snapshot().policy

    assert policy(str.title) == policy(str.lower)
