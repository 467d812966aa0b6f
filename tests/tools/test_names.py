import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.definitions import defined
from toolbooth.tools.names import assign_names
from toolbooth.tools.words import singular, snake

TOOL = defined({"type": "object"})


def assigned(proposed, prefix=True, known=None, taken=()):
    """`proposed` maps origins to names, or lists names that are their own origins."""
    pairs = proposed.items() if isinstance(proposed, dict) else zip(proposed, proposed, strict=True)
    tools = [replace(TOOL, origin=origin, name=name) for origin, name in pairs]
    named = assign_names(tools, prefix=prefix, known=known or {}, taken=taken)
    return {tool.origin: (tool.name, tool.wire_name) for tool in named}


@pytest.mark.parametrize(
    ("text", "spelled"),
    [
        ("getHTTPServerIDs", "get_http_server_ids"),
        ("find pet/by-id", "find_pet_by_id"),
        ("OAuth2App", "oauth2_app"),
        ("CoreV1API", "core_v1_api"),
        ("Größe", "größe"),
    ],
)
def test_snake_case(text, spelled):
    assert snake(text) == spelled


def test_singulars():
    plurals = "invoices policies addresses boxes branches statuses status alias people caches"
    singulars = "invoice policy address box branch status status alias person cache"
    assert [singular(word) for word in plurals.split()] == singulars.split()


def test_a_clash_is_settled_by_what_sets_the_origins_apart():
    names = assigned(
        dict.fromkeys(["GET /pets", "GET /pets/{id}", "GET /shops/pets", "HEAD /pets"], "s.pets.get")
    )
    assert [name for name, _ in names.values()] == [
        "s.pets.get",
        "s.pets.get_by_id",
        "s.pets.get_shops",
        "s.pets.get_head",
    ]


def test_names_stay_with_their_operations_and_never_pass_on():
    known = {"GET /a/{id}": ("s.a.get", "s_a_get"), "GET /gone": ("s.b.list", "s_b_list")}
    names = assigned({"GET /a/{key}": "s.a.fetch", "GET /new": "s.b.list", "GET /c": "s.a.get"}, known=known)
    assert names["GET /a/{key}"] == ("s.a.get", "s_a_get")
    assert names["GET /new"] == ("s.b.list_new", "s_b_list_new")
    assert names["GET /c"][0] == "s.a.get_c"


def test_without_a_prefix_a_tool_keeps_its_own_spelling_unless_it_is_taken():
    names = assigned(["git.Show-Log", "git.status", "git.2fa"], prefix=False, taken={"status"})
    assert names["git.Show-Log"][1] == "Show-Log"
    assert re.fullmatch("status_[0-9a-f]{4}", names["git.status"][1])
    assert names["git.2fa"][1] == "git_2fa"


def test_a_long_wire_name_loses_repeated_words_and_keeps_its_verb():
    name = "gitea.repository.repo_delete_pull_review_requests"
    assert assigned([name])[name][1] == "gitea_repository_delete_pull_review_requests"


def test_a_shortened_name_cannot_be_taken_for_another_tool():
    short, long = "netbox.dcim.front_port_bulk_update", "netbox.dcim.front_port_templates_bulk_partial_update"
    others = ["netbox.dcim.templates_partial_a", "netbox.dcim.templates_partial_b"]
    assert re.search("templates|partial|_[0-9a-f]{4}$", assigned([short, long, *others])[long][1])


PARTS = st.sampled_from(
    ["a_b", "a.b", "a-b", "A_B", "заказ", "é", "1", "x" * 60, "list_all_the_" * 5, "- " * 30]
)


@given(
    st.lists(st.lists(PARTS, min_size=1, max_size=2).map(".".join), unique=True),
    st.booleans(),
    st.sampled_from(["s", "s" * 30]),
)
def test_names_fit_and_are_distinct_in_any_order(rests, prefix, source):
    proposed = [f"{source}.{rest}" for rest in rests]
    names = assigned(proposed, prefix)
    assert names == assigned(proposed[::-1], prefix) == assigned(proposed, prefix, known=names)
    assert len({name.lower() for pair in names.values() for name in pair}) == 2 * len(proposed)
    assert all(re.fullmatch("[A-Za-z][A-Za-z0-9_-]{0,45}", wire_name) for _, wire_name in names.values())
