import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolbooth.tools.search import Index, selected_categories

TOOLS = {
    "shop.invoices.list": "List the bills.",
    "shop.invoices.delete": "Remove a bill.",
    "shop.orders.get": "An order, with its invoice.",
    "fr.lire": "Les catégories et les taxes d'un dépôt GitHub.",
    "jp.find": "顧客の請求書を検索します",
    "ru.find": "Найти счета клиента",
    "hi.find": "किताब खोजें",
    "crm.findCompanies": "",
}


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("INVOICE", ["shop.invoices.list", "shop.invoices.delete", "shop.orders.get"]),
        ("please delete the invoices", ["shop.invoices.delete", "shop.invoices.list", "shop.orders.get"]),
        ("shop_orders_get", ["shop.orders.get", "shop.invoices.list", "shop.invoices.delete"]),
        ("getOrder", ["shop.orders.get"]),
        ("company", ["crm.findCompanies"]),
        *((word, ["fr.lire"]) for word in ("DEPOTS", "categorie", "taxe", "github")),
        ("請求書を見せて", ["jp.find"]),
        ("客", ["jp.find"]),
        ("СЧЁТ", ["ru.find"]),
        ("किताब", ["hi.find"]),
        ("voice", []),
        (" ?! ", []),
    ],
)
def test_matches_come_best_first(query, found):
    assert Index(TOOLS.items()).rank(query, TOOLS) == found


WORDS = st.lists(st.sampled_from(["red", "green", "blue", "redGreen"]), max_size=3).map(" ".join)


@given(st.lists(st.tuples(WORDS, WORDS, st.booleans()), max_size=8), WORDS)
def test_hidden_tools_have_no_effect(drawn, query):
    tools = [(f"{name}.{number}", text, shown) for number, (name, text, shown) in enumerate(drawn)]
    visible = {name: text for name, text, shown in tools if shown}
    whole = Index((name, text) for name, text, _ in tools)
    assert whole.rank(query, visible) == Index(visible.items()).rank(query, visible)


@pytest.mark.parametrize(
    ("query", "selected"),
    [
        ("Overdue INVOICES?", {"billing"}),
        ("billing and stocks", {"billing", "stock"}),
        ("two credit-notes", {"billing"}),
        ("a note on credit", set()),
        ("ENTREPOTS", {"stock"}),
        ("今月の請求書を見せて", {"billing"}),
        ("restock", set()),
        ("", set()),
    ],
)
def test_a_query_selects_categories_by_name_or_keyword(query, selected):
    categories = {"billing": ["invoice", "credit note", "請求書"], "stock": ["entrepôt", ""]}
    assert selected_categories(query, categories) == selected
