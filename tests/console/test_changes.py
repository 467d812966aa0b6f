import base64

import pytest

from tests.support.console import text_of
from tests.support.reviews import save_review, sealed_draft
from tests.support.shop import description, operation
from toolbooth.cli.report import full_report
from toolbooth.console.changes.drafts import new_draft
from toolbooth.console.changes.review import review
from toolbooth.gateway.changes.draft import Draft, Via
from toolbooth.gateway.changes.proposal import prepare

SECRET = "marker-4f9a1c77"


@pytest.fixture
def reviewed(shop, app, admin):
    """The review of any draft, as some page would ask for it."""

    def page(entries, **fields):
        app.view_functions["roles.index"] = lambda: review(new_draft(entries=entries, **fields), "/back")
        return admin.get("/roles")

    return page


@pytest.fixture
def remote(upstream):
    upstream.answers["GET /spec"] = lambda request: described
    described = description()
    entry = {"kind": "openapi", "spec": f"{upstream.url}/spec", "base_url": upstream.url}
    return described, entry | {"headers": {"Authorization": f"Bearer {SECRET}"}}


def test_a_new_source_shows_what_was_found_and_never_its_credentials(shop, admin, reviewed, remote):
    described, entry = remote
    described["paths"]["/bad"] = {"get": operation("getBad", {"$ref": "#/nowhere"})}
    page = reviewed({"sources.two": entry})
    assert "10 tools , 4 enabled" in text_of(page)
    assert "Skipped 1 GET /bad" in text_of(page)
    assert SECRET not in page.text + base64.urlsafe_b64decode(sealed_draft(page)).decode("latin-1")
    assert save_review(admin, page).location == "/back"
    assert list(shop.gateway.live().secrets["two"].values()) == [f"Bearer {SECRET}"]


def test_a_description_that_changes_after_the_review_is_reviewed_again(shop, admin, reviewed, remote):
    described, entry = remote
    page = reviewed({"sources.two": entry})
    described["paths"]["/more"] = {"get": operation("listMore")}
    again = save_review(admin, page)
    assert (again.status_code, "two" in shop.gateway.snapshot().policy.sources) == (409, False)
    assert "11 tools" in text_of(again)
    assert save_review(admin, again).status_code == 302


def test_a_source_that_is_down_at_saving_loses_nothing(shop, admin, reviewed, remote, upstream):
    page = reviewed({"sources.two": remote[1]})
    answer, upstream.answers["GET /spec"] = upstream.answers["GET /spec"], lambda request: ["not it"]
    failed = save_review(admin, page, comment="Typed with care")
    assert (failed.status_code, "Typed with care" in failed.text) == (422, True)
    upstream.answers["GET /spec"] = answer
    assert save_review(admin, failed).status_code == 302


def test_only_its_author_can_save_a_draft_and_only_unaltered(shop, admin, reviewed, signed_in):
    page = reviewed({"methods": ["get"]})
    assert save_review(signed_in("second", "admin"), page).status_code == 403
    for text in ("", "é", sealed_draft(page)[:-9], shop.gateway.store.vault.seal(b"{}").decode()):
        assert "damaged" in text_of(admin.submit("/changes", {"draft": text}))
    assert shop.gateway.snapshot().revision == 1


def test_saving_twice_makes_one_revision(shop, admin, reviewed):
    page = reviewed({"methods": ["get"]})
    assert [save_review(admin, page).status_code for _ in range(2)] == [302, 302]
    assert shop.gateway.snapshot().revision == 2


def test_a_conflict_at_saving_keeps_both_changes(shop, admin, reviewed):
    page = reviewed({"roles.support": {"allowed_tools": ["shop.orders.*"]}})
    shop.set_role(confirmation="two_approvers")
    conflict = save_review(admin, page, comment="Mine")
    assert conflict.status_code == 409
    assert "confirmation approver two_approvers" in text_of(conflict)
    assert ">Mine</textarea>" in conflict.text
    save_review(admin, conflict)
    assert shop.gateway.snapshot().policy.roles["support"].plain() == {
        "allowed_tools": ["shop.orders.*"],
        "confirmation": "two_approvers",
    }


def test_a_write_that_the_review_did_not_show_is_not_gained(shop, admin, reviewed):
    shop.apply(tools={"shop.mail.send": {"enabled": False}})
    page = reviewed({"roles.mailer": {"allowed_tools": ["shop.mail.*"]}})
    shop.apply(tools={"shop.mail.send": {"enabled": True}})
    again = save_review(admin, page)
    assert (again.status_code, "Gains 1 write" in text_of(again)) == (409, True)


def test_the_replay_names_agents_and_its_window_can_be_chosen(shop, admin, reviewed):
    shop.bot.call("shop.orders.list")
    shop.bot.hold("shop.mail.send", api_key=SECRET)
    rules = [{"tool": "shop.mail.send", "arguments": {"api_key": {"equals": "x"}}}]
    page = reviewed({"roles.support": {"allowed_tools": ["shop.mail.*"], "require": rules}})
    assert "1 call by bot would now be refused" in text_of(page)
    assert "1 call by bot cannot be decided" in text_of(page)
    assert f'href="/log/{shop.log(tool="shop.orders.list")[0]["id"]}"' in page.text
    assert "2 calls in the last 7 days" in text_of(save_review(admin, page, days="7"))
    assert shop.gateway.snapshot().revision == 1


def test_a_review_leaves_out_figures_and_a_replay_that_have_nothing_to_say(shop, reviewed):
    assert 'id="figures" hidden' not in reviewed({"methods": ["get"]}).text
    shop.apply(sources={"shop": shop.source}, prune=True, agents={}, roles={})
    page = reviewed({"methods": ["get"]}).text
    assert 'id="figures" hidden' in page and 'id="replay"' not in page


def test_fewer_eyes_on_writes_is_a_warning_although_no_tool_is_gained(shop, reviewed):
    role = {
        "allowed_tools": ["shop.*"],
        "confirmation": "caller",
        "auto_approve": [{"tool": "shop.mail.send"}],
    }
    text = text_of(reviewed({"roles.support": role}))
    assert "The agent itself would be enough to confirm a write" in text
    assert "lets shop.mail.send run unconfirmed" in text


def test_among_many_roles_none_is_left_out_and_gained_writes_come_first(shop, reviewed):
    roles = {f"roles.r{number:02}": {"allowed_tools": ["*.list"]} for number in range(12)}
    text = text_of(reviewed(roles | {"roles.z": {"allowed_tools": ["*.delete"]}}))
    assert "Who gains and loses tools Role z used by no agent Gains 1 write" in text
    assert "r11 0 2 0 shop.customers.list, shop.orders.list" in text


def test_removing_an_agent_names_the_keys_that_it_revokes(shop, reviewed):
    text = text_of(reviewed({"agents.bot": None}))
    assert "1 key would be revoked" in text
    assert shop.bot.token not in text
    removal = prepare(shop.gateway, Draft(author="test", via=Via.FILE, entries={"agents.bot": None}))
    assert "Keys revoked for good" in full_report(shop.gateway, removal)


def test_the_same_change_to_many_tools_is_shown_once(shop, reviewed):
    page = reviewed({f"tools.shop.orders.{name}": {"enabled": False} for name in ("get", "list")})
    assert "2 tools shop.orders.get shop.orders.list enabled as discovered false" in text_of(page)


@pytest.mark.parametrize(
    ("section", "name", "mine", "theirs"),
    [
        ("tools", "shop.orders.get", {"description": "Mine"}, {"scope": "orders"}),
        ("roles", "new", {"allowed_tools": ["shop.*"]}, {"denied_tools": ["*.delete"]}),
    ],
)
def test_two_who_make_the_same_entry_keep_each_others_fields(
    shop, admin, reviewed, section, name, mine, theirs
):
    page = reviewed({f"{section}.{name}": mine})
    shop.apply(**{section: {name: theirs}})
    save_review(admin, save_review(admin, page))
    assert shop.gateway.snapshot().policy.plain()[section][name] == mine | theirs


def test_a_loosening_that_the_review_did_not_show_is_not_saved(shop, admin, reviewed):
    shop.apply(roles={"other": {"allowed_tools": ["shop.*"]}})
    page = reviewed({"agents.bot": {"role": "other"}})
    shop.apply(roles={"other": {"allowed_tools": ["shop.*"], "confirmation": "caller"}})
    again = save_review(admin, page)
    assert (again.status_code, "The agent itself would be enough" in text_of(again)) == (409, True)


def test_a_dry_run_and_the_api_say_what_is_loosened(shop, staff_api):
    draft = Draft(author="test", via=Via.FILE)
    draft.update(shop.gateway.snapshot(), "tools.shop.mail.send", method="get")
    assert "shop.mail.send would count as a read" in full_report(shop.gateway, prepare(shop.gateway, draft))
    answer = staff_api("admin").post("/roles/support/impact", {"confirmation": "caller"})
    assert answer.json["loosened"] == ["The agent itself would be enough to confirm a write."]


def test_a_long_log_is_replayed_on_request(shop, admin, reviewed, monkeypatch):
    monkeypatch.setattr("toolbooth.console.changes.review._QUICK_REPLAY", 0)
    shop.bot.call("shop.orders.list")
    page = reviewed({"methods": ["get"]})
    assert "Replay the last 30 days" in text_of(page)
    assert "1 call by bot would now be refused" in text_of(save_review(admin, page, days="30"))
