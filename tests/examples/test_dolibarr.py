"""examples/dolibarr.yaml against a small look-alike with the ERP's habits."""

from pathlib import Path

import pytest

from tests.support.shop import refusal

POLICY = Path(__file__).parents[2] / "examples/dolibarr.yaml"
ROOT, KEY = "/api/index.php", "a-dolibarr-key-0123456789"
CATEGORIES = {
    "billing": "thirdparties invoices contracts members subscriptions expensereports",
    "commercial": "thirdparties proposals orders products interventions contracts shipments",
    "thirdparty": "thirdparties categories invoices proposals orders agendaevents members "
    "subscriptions tickets shipments receptions",
    "stock": "categories products stockmovements warehouses shipments receptions",
    "project": "projects tasks agendaevents interventions tickets",
}
RESOURCES = {resource for resources in CATEGORIES.values() for resource in resources.split()}
ACME = {"id": "4", "name": "Acme", "town": "Nantes", "array_options": {"options_birthplace": "Rezé"}}


def description(resources):
    id = {"name": "id", "in": "path", "type": "integer", "required": True}
    body = {"name": "model", "in": "body", "schema": {"$ref": "#/definitions/Placeholder"}}
    listing = [
        {
            "name": name,
            "in": "query",
            "type": "string" if isinstance(value, str) else "integer",
            "defaultValue": value,
        }
        for name, value in {
            "sortfield": "t.rowid",
            "sortorder": "ASC",
            "limit": 100,
            "page": 0,
            "sqlfilters": "",
        }.items()
    ]
    paths = {}

    def add(verb, path, name, *parameters):
        operation = {"operationId": name, "tags": [path.split("/")[1]], "parameters": list(parameters)}
        paths.setdefault(path, {})[verb] = operation

    for resource in [*sorted(resources), "users"]:
        add("get", f"/{resource}", f"list{resource.title()}", *listing)
        add("post", f"/{resource}", f"create{resource.title()}", body)
        add("get", f"/{resource}/{{id}}", f"retrieve{resource.title()}", id)
        add("put", f"/{resource}/{{id}}", f"update{resource.title()}", id, body)
        add("delete", f"/{resource}/{{id}}", f"remove{resource.title()}", id)
    add("post", "/invoices/{id}/validate", "invoicesValidate", id)
    add("get", "/thirdparties/{id}/bankaccounts", "thirdpartiesRetrieveCompanyBankAccount", id)
    return {
        "swagger": "2.0",
        "info": {"title": "ERP", "version": "1"},
        "basePath": ROOT,
        "securityDefinitions": {"api_key": {"type": "apiKey", "name": "DOLAPIKEY", "in": "query"}},
        "definitions": {
            "Placeholder": {"properties": {"request_data": {"type": "array", "items": {"type": "string"}}}}
        },
        "paths": paths,
    }


@pytest.fixture
def install(shop, upstream):
    def with_modules(resources=RESOURCES):
        upstream.answers[f"GET {ROOT}/explorer/swagger.json"] = description(resources)
        upstream.answers[f"GET {ROOT}/thirdparties/4"] = ACME
        upstream.answers[f"GET {ROOT}/invoices/9"] = {"id": "9", "ref": "(PROV9)", "statut": "0"}
        policy = POLICY.read_text(encoding="utf-8").replace("https://erp.example.com", upstream.url)
        return shop.apply(policy, environment={"DOLIBARR_API_KEY": KEY}, prune=True)

    return with_modules


def resources_in(agent, query=""):
    return {name.split(".")[1] for name in agent.catalog(query)}


def test_the_reader_gets_the_reads_of_business_records_by_category(shop, install):
    assert install().warnings == []
    reader = shop.agent("assistant")
    assert set(reader.catalog()) == {
        f"dolibarr.{each}.{read}" for each in RESOURCES for read in ("list", "retrieve")
    }
    for category, resources in CATEGORIES.items():
        assert resources_in(reader, f"?category={category}") == set(resources.split())


def test_it_applies_with_most_modules_off(shop, install):
    install({"thirdparties", "invoices"})
    assert resources_in(shop.agent("assistant")) == {"thirdparties", "invoices"}


def test_questions_in_english_and_french_pick_their_category(shop, install):
    install()
    reader = shop.agent("assistant")
    questions = {
        "billing": ["Which invoices are overdue?", "Quelles factures sont impayées ?", "mes notes de frais"],
        "commercial": ["Send me the open quotes", "Où en est le devis ?", "les dernières commandes"],
        "thirdparty": ["Find the third parties in Lyon", "Cherche la societe Acme", "la liste des TIERS"],
        "stock": ["What is in the warehouses?", "Que reste-t-il dans l'entrepôt ?", "les livraisons du jour"],
        "project": ["My tasks for today", "Quelles tâches restent ?", "mes rendez-vous"],
        "reporting": ["Show the turnover", "Quel est le chiffre d’affaires ?"],
    }
    for category, asked in questions.items():
        for question in asked:
            expected = set(CATEGORIES[category].split()) if category in CATEGORIES else RESOURCES
            assert resources_in(reader, f"?q={question}") == expected, question


def test_a_list_is_bounded_and_the_key_goes_in_the_header_only(shop, upstream, install):
    install()
    reader, wanted = shop.agent("assistant"), "(t.ref:like:'FA%')"
    assert reader.call("dolibarr.invoices.list", limit=0, page=0, sqlfilters=wanted).status_code == 200
    assert upstream.received[-1].query == {"limit": ["25"], "page": ["0"], "sqlfilters": [wanted]}
    assert all(each.headers["DOLAPIKEY"] == KEY and KEY not in each.target for each in upstream.received)
    assert reader.call("dolibarr.thirdparties.retrieve", id=4).json["result"] == ACME | {"array_options": {}}


def test_writes_are_held_sent_flat_and_never_delete(shop, upstream, install, staff_api):
    install()
    bookkeeper, approver = shop.agent("bookkeeper"), staff_api("approver")
    update = bookkeeper.hold("dolibarr.thirdparties.update", id=4, body={"town": "Lyon"})
    assert {"field": "town", "before": "Nantes", "after": "Lyon"} in update["changes"]
    create = bookkeeper.hold("dolibarr.invoices.create", body={"socid": 4})
    validate = bookkeeper.hold("dolibarr.invoices.validate", id=9)
    assert upstream.writes == []
    for held in (update, create, validate):
        approver.approve(held)
        assert bookkeeper.run(held).status_code == 200
    assert [(each.method, each.path.removeprefix(ROOT), each.body) for each in upstream.writes] == [
        ("PUT", "/thirdparties/4", b'{"town":"Lyon"}'),
        ("POST", "/invoices", b'{"socid":4}'),
        ("POST", "/invoices/9/validate", b""),
    ]
    shop.apply(tools={"dolibarr.invoices.remove": {"enabled": True}})
    assert refusal(bookkeeper.call("dolibarr.invoices.remove", id=9)) == (404, "unknown_tool")
