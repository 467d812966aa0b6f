import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from tests.support.console import text_of
from tests.support.reviews import fields_of, save_review, sealed_draft, send_form
from tests.support.shop import READS
from toolbooth import jsontext
from toolbooth.console.roles.rule_form import as_rows, from_rows
from toolbooth.policy.document import ArgumentRule

EDITOR = "/roles/support"


def role(shop, name="support"):
    return shop.gateway.snapshot().policy.roles[name].plain()


def edit(client, changes=None, **more):
    return send_form(client, client.get(EDITOR), EDITOR, changes, **more)


def preview(client, changes=None, **more):
    fields = fields_of(client.get(EDITOR), EDITOR) | (changes or {}) | more
    return client.post("/roles/-/preview?name=support", data=fields)


def rule_fields(kind, tool, *rows):
    fields = {f"{kind}-0-tool": tool}
    for index, row in enumerate(rows):
        fields |= {
            f"{kind}-0-tests-{index}-{key}": value
            for key, value in zip(("argument", "test", "value"), row, strict=True)
        }
    return fields


def test_the_list_counts_tools_and_writes(shop, auditor):
    assert "support 10 6 an approver bot" in text_of(auditor.get("/roles?page=9"))


def test_a_change_holds_only_after_its_review(shop, admin):
    review = edit(admin, allowed_tools=' "shop.orders.*",\r\n\r\n shop.customers.* ', methods=["list", "get"])
    assert "Loses 6 tools" in text_of(review)
    assert len(shop.bot.catalog()) == 10
    assert save_review(admin, review, comment="Reads only").location == EDITOR
    assert shop.bot.catalog() == READS
    assert role(shop) == {"allowed_tools": ["shop.orders.*", "shop.customers.*"], "methods": ["list", "get"]}


def test_no_method_ticked_means_none_and_not_all(shop, admin):
    save_review(admin, edit(admin, methods=[]))
    assert shop.bot.catalog() == []


def test_the_preview_says_what_each_pattern_and_restriction_does(shop, admin):
    shop.apply(tools={"shop.mail.send": {"enabled": False}})
    text = text_of(
        preview(
            admin, allowed_tools="shop.*\nnope.*", denied_tools="*.delete", methods=["list", "get", "delete"]
        )
    )
    for expected in (
        "Tools 4 Writes 0",
        "Loses 5 tools",
        "shop.* grants 4 of 10",
        "nope.* It matches no tool.",
        "Role support denies *.delete 1 delete shop.customers.delete",
        "The restriction on role support leaves out update. 3",
        "Not enabled, for any role. 1 action shop.mail.send",
        "system.search_tools locked on",
    ):
        assert expected in text
    assert role(shop) == {"allowed_tools": ["shop.*"]}


def test_the_preview_goes_on_while_another_field_is_wrong(shop, admin):
    text = text_of(preview(admin, allowed_tools="shop.orders.get", rate_limit="fast"))
    assert "'fast' is not a rate" in text
    assert "Tools 1 " in text


def test_a_long_catalog_gets_a_warning_unless_it_is_searched(shop, admin):
    paths = {f"/things{n}": {"get": {"operationId": f"listThings{n}", "responses": {}}} for n in range(130)}
    (shop.folder / "big.json").write_bytes(jsontext.dumps({"openapi": "3.0.3", "info": {}, "paths": paths}))
    shop.apply(sources={"big": shop.source | {"spec": "big.json"}})
    assert "The catalog lists 132 tools" in text_of(preview(admin, allowed_tools="big.*"))
    assert "The catalog lists" not in text_of(preview(admin, allowed_tools="big.*", listing="search"))


def test_a_rule_is_offered_the_real_arguments_and_then_enforced(shop, admin):
    page = edit(admin, resize="require")
    assert "require-0-tests-0-argument" in fields_of(page, EDITOR)
    rule = rule_fields(
        "require", "shop.orders.update", ("discount", "at_least", "0"), ("discount", "at_most", " 30 ")
    )
    assert '<option value="ship.city">string</option>' in preview(admin, rule).text
    save_review(admin, send_form(admin, page, EDITOR, rule))
    assert [shop.bot.call("shop.orders.update", id=1, discount=each).status_code for each in (30, 31)] == [
        202,
        403,
    ]
    save_review(admin, send_form(admin, edit(admin, resize="require-0"), EDITOR))
    assert "require" not in role(shop)


def test_an_exception_without_tests_does_not_cover_every_call(shop, admin):
    save_review(admin, edit(admin, rule_fields("auto_approve", "shop.orders.update")))
    assert shop.bot.call("shop.orders.update", id=1, discount=99).status_code == 202


def test_a_number_for_a_text_argument_is_pointed_out(shop, admin):
    rule = rule_fields("require", "shop.orders.update", ("ship.zip", "equals", "1234"))
    assert "ship.zip of shop.orders.update is text" in text_of(preview(admin, rule))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"rate_limit": "lots"}, "'lots' is not a rate"),
        ({"confirmation": "nobody"}, "Input should be"),
        (rule_fields("require", "shop.orders.update", ("discont", "at_most", "3")), "Did you mean discount?"),
        (rule_fields("require", "shop.orders.update", ("discount", "at_most", "1,5")), "1,5 is not a number"),
        (rule_fields("require", "shop.orders.update", ("note", "equals", '"open')), "Not valid JSON"),
        (rule_fields("require", "shop.orders.update", ("note", "equals", "")), "give a test and its value"),
        (rule_fields("require", "shop.orders.update", *[("id", "equals", "1")] * 2), "twice"),
        (rule_fields("require", "", ("id", "equals", "1")), "Name the tool"),
        (rule_fields("auto_approve", "shop.*", ("id", "any", "")), "exact name"),
    ],
)
def test_a_mistake_is_named_and_nothing_typed_is_lost(shop, admin, changes, message):
    page = edit(admin, changes, denied_tools="typed.*")
    assert (page.status_code, fields_of(page, EDITOR)["denied_tools"]) == (400, ["typed.*"])
    assert message in text_of(page)
    assert preview(admin, changes).status_code < 500


@pytest.mark.parametrize(
    "changes", [{"listing": "some"}, {"methods": ["fetch"]}, {"base": "x"}, {"base": "99"}]
)
def test_values_that_the_form_does_not_offer_are_no_fault(shop, admin, changes):
    assert max(edit(admin, changes).status_code, preview(admin, changes).status_code) < 500


def test_a_role_from_a_file_goes_through_the_form_unchanged(shop, admin):
    tests = {
        "discount": {"at_least": 0, "at_most": 2.5, "optional": True},
        "note": {"one_of": ["a, b", "17", 17, None, "", "true"], "matches": " *\n"},
        "ship": {"equals": {"city": "Oslo"}},
        "id": "any",
    }
    rules = [{"tool": "shop.orders.update", "arguments": tests}]
    shop.set_role(
        description="Two\nlines",
        methods="list, get, search, create, update, delete, action",
        rate_limit="5/second",
        listing="search",
        confirmation="caller",
        require=rules,
        auto_approve=[*rules, {"tool": "shop.mail.send"}, {"tool": "shop.mail.send", "arguments": {}}],
    )
    assert "Nothing would change" in text_of(edit(admin))


numbers = st.integers() | st.floats(allow_nan=False, allow_infinity=False)
texts = (
    st.text(max_size=6) | st.text(' ,"\\[1.e-*\n', max_size=5) | st.sampled_from(["null", "true", "1e999"])
)
scalars = st.booleans() | numbers | texts
checks = st.fixed_dictionaries(
    {"optional": st.booleans()},
    optional={
        "equals": scalars | st.lists(scalars, max_size=2) | st.dictionaries(texts, scalars, max_size=2),
        "one_of": st.lists(scalars | st.none(), max_size=3),
        "at_most": numbers,
        "matches": texts,
    },
).filter(lambda test: len(test) > 1)
words = texts.filter(lambda text: text.strip())


@seed(1)
@settings(max_examples=300, deadline=None, database=None)
@given(words, st.dictionaries(words, checks | st.just("any"), max_size=3))
def test_the_rows_of_the_form_lose_no_rule(tool, arguments):
    rule = ArgumentRule(tool=tool, arguments=arguments)
    rows = as_rows(rule)
    assert not {"\n", "\r"} & set(
        rows["tool"] + "".join(row["argument"] + row["value"] for row in rows["tests"])
    )
    assert jsontext.same(ArgumentRule.model_validate(from_rows(rows, ())).plain(), rule.plain())


def test_the_second_of_two_admins_sees_the_conflict_and_keeps_what_they_typed(shop, admin, signed_in):
    second = signed_in("second", "admin")
    opened = second.get(EDITOR)
    save_review(
        admin, edit(admin, denied_tools="*.delete", allowed_tools="shop.mail.*"), comment="No deletes"
    )
    typed = fields_of(opened, EDITOR) | {"allowed_tools": "shop.customers.*"}
    assert "*.delete removes 1" in text_of(second.post("/roles/-/preview?name=support", data=typed))
    conflict = send_form(second, opened, EDITOR, allowed_tools="shop.orders.*")
    assert conflict.status_code == 409
    assert "admin saved revision 2 just now : No deletes" in text_of(conflict)
    assert role(shop)["allowed_tools"] == ["shop.mail.*"]
    editor = second.submit("/roles/-/resume", {"draft": sealed_draft(conflict)})
    save_review(second, send_form(second, editor, EDITOR))
    assert role(shop) == {"allowed_tools": ["shop.orders.*"], "denied_tools": ["*.delete"]}


def test_a_role_can_be_duplicated_under_any_free_name_and_removed(shop, admin):
    page = admin.get("/roles/-/new?like=support")
    for name, message in (
        ("support", "already"),
        ("Support", "only in case"),
        ("a b", "will not do"),
        (" ", "a name"),
    ):
        assert message in text_of(send_form(admin, page, "/roles/-/new", name=name))
    assert save_review(admin, send_form(admin, page, "/roles/-/new", name=" new ")).location == "/roles"
    assert role(shop, "new") == role(shop)
    assert "Remove this role" in text_of(admin.get("/roles/new"))
    save_review(admin, admin.submit("/roles/new/remove"))
    assert admin.get("/roles/new").status_code == 404
    assert "another role first: bot" in text_of(admin.submit(f"{EDITOR}/remove", follow_redirects=True))


def test_an_auditor_reads_a_role_and_gets_no_buttons(shop, auditor):
    shop.bot.call("shop.orders.list")
    text = text_of(auditor.get(EDITOR)) + text_of(auditor.get(f"{EDITOR}/usage"))
    assert "proves no human" in text
    assert not any(
        button in text for button in ("Review and save", "Duplicate", "Add a", "Remove", "Keep only")
    )


def test_least_privilege_keeps_what_was_used(shop, admin):
    shop.set_role(allowed_tools=["shop.*", "shop.orders.get", "gone.*"], denied_tools=["*.delete"])
    assert admin.submit(f"{EDITOR}/tighten").status_code == 302
    shop.bot.call("shop.orders.list")
    shop.bot.hold("shop.orders.update", id=1, discount=3)
    for _ in range(3):
        shop.bot.call("shop.customers.delete", id=17)
    text = text_of(admin.get(f"{EDITOR}/usage"))
    for expected in (
        "Tools used 2 of 9 granted",
        "shop.customers.delete 3 denied by role",
        "gone.* It matches no tool",
    ):
        assert expected in text
    review = admin.submit(f"{EDITOR}/tighten")
    assert "Writes gained 0 Reads gained 0 Tools lost 7 Past calls now refused 0" in text_of(review)
    save_review(admin, review)
    assert shop.bot.catalog() == ["shop.orders.list", "shop.orders.update"]
    assert "Keep only" not in text_of(admin.get(f"{EDITOR}/usage"))
