import pytest

from toolbooth.tools.methods import Method
from toolbooth.tools.verbs import caution_for, method_of


@pytest.mark.parametrize(
    ("method", "names"),
    [
        ("list", "crm.invoices.index crm.list_runs crm.orders_list crm.customer_list git.git_list_branches"),
        ("get", "customers.get crm.getUpdateStatus crm.customer_get git.get_diff_or_patch"),
        ("search", "crm.find_customer customers.search crm.customer_search"),
        ("create", "crm.add_note crm.get_or_create_user crm.repo_fork_create"),
        ("update", "crm.set_list crm.save_search"),
        ("delete", "search.delete_index crm.find_and_remove crm.purge_list"),
        ("action", "crm.frobnicate crm.shuffle_list crm.list.frobnicate crm.run_query k8s.connect_get_exec"),
    ],
)
def test_the_first_verb_decides(method, names):
    assert {name: method_of(name) for name in names.split()} == dict.fromkeys(names.split(), method)


@pytest.mark.parametrize(
    "text",
    [
        "a.get_client_secret",
        "/runners/registration-token",
        "getAPIKeys",
        "/privateKey",
        "/accesstokens",
        "passwords",
    ],
)
def test_a_read_that_speaks_of_secrets_starts_off(text):
    assert "secrets" in caution_for(Method.GET, "shop.things.get", text)


def test_only_a_harmless_read_has_no_caution():
    assert caution_for(Method.LIST, "staff.secretaries.list", "/gpg_keys", "tokenize") == ""
    assert all(caution_for(method, "shop.orders") for method in Method if not method.is_read)
