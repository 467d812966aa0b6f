import pytest

from tests.support.openapi import fields


@pytest.mark.parametrize(
    ("origin", "tag", "identifier", "name", "method", "enabled"),
    [
        ("GET /customers/{id}", None, "customers_get", "customers.get", "get", True),
        ("GET /invoices", "invoices", "listInvoices", "invoices.list", "list", True),
        ("GET /invoices/{id}", "invoices", "retrieveInvoices", "invoices.retrieve", "get", True),
        ("DELETE /invoices/{id}", "invoices", "removeInvoices", "invoices.remove", "delete", False),
        (
            "POST /invoices/{id}/validate",
            "invoices",
            "invoicesValidate",
            "invoices.validate",
            "action",
            False,
        ),
        ("POST /repos/{repo}/issues", "issue", "issueCreateIssue", "issue.create_issue", "create", False),
        (
            "GET /threads/{id}",
            "notification",
            "notifyGetThread",
            "notification.notify_get_thread",
            "get",
            True,
        ),
        ("GET /pets/{id}", None, "find pet/by id", "pets.find_pet_by_id", "get", True),
        ("GET /items/{item_id}", None, "read_item_items__item_id__get", "items.read", "get", True),
        ("GET /users", "user-controller", "getUsersUsingGET_1", "user.get", "list", True),
        (
            "GET /orders",
            "customers",
            "listOrdersByCustomer",
            "customers.list_orders_by_customer",
            "list",
            True,
        ),
        ("GET /api/v2/orders.json", None, None, "orders.list", "list", True),
        ("GET /orders/{id}/lines/{line}", None, None, "orders.get_line", "get", True),
        ("POST /orders/{id}/lines", None, None, "orders.create_line", "create", False),
        ("POST /orders/{id}/frobnicate", None, None, "orders.frobnicate", "action", False),
        ("GET /settings", None, None, "settings.get", "get", True),
        ("GET /post/{id}", None, None, "post.get", "get", True),
        ("GET /update-status", None, "getUpdateStatus", "update_status.get", "get", True),
        ("GET /runs", None, "listRuns", "runs.list", "list", True),
        ("GET /search/code", "search", "search/code", "search.code", "search", True),
        ("QUERY /orders", None, None, "orders.search", "search", True),
        ("GET /users/{id}/setPassword", None, None, "users.set_password", "action", False),
        ("GET /delete/{id}", None, None, "delete.delete", "action", False),
        ("GET /logout", "session", "getLogout", "session.get_logout", "get", False),
        ("GET /tidy", "index", "indexOptimize", "index.optimize", "get", False),
        ("GET /visits", None, "checkIn", "visits.check_in", "list", False),
        ("GET /users/{id}/token", None, None, "users.get_token", "get", False),
        ("POST /orders/search", None, "searchOrders", "orders.search", "action", False),
        ("POST /users/{id}/logout", None, "postLogout", "users.post_logout", "action", False),
        ("POST /v1/bills", None, "PostBills", "bills.post", "create", False),
        ("POST /v1/bills/{bill}", None, "PostBillsBill", "bills.post_bills", "action", False),
        ("POST /v1/bills/{id}/void", None, "PostBillsIdVoid", "bills.post_bills_id_void", "action", False),
        ("POST /jobs/{id}/erase", None, "postJobsIdErase", "jobs.post_jobs_id_erase", "delete", False),
        ("POST /blogs/{id}/comment", None, "postComment", "blogs.post_comment", "create", False),
        ("GET /albums/{id}", "Albums", "get-an-album", "albums.get", "get", True),
        ("GET /apps/{id}/env", "apps", "getEnvVars", "apps.get_env_vars", "get", False),
        ("GET /environments", None, "listEnvironments", "environments.list", "list", True),
    ],
)
def test_name_method_and_first_state(described, origin, tag, identifier, name, method, enabled):
    tool = described({origin: {"tags": [tag], "operationId": identifier}}).tools[origin]
    assert (tool.name, tool.method, not tool.caution) == (f"shop.{name}", method, enabled)


def test_a_tag_on_everything_gives_way_to_the_path(described):
    api = described(
        {
            f"GET /v1/{kind}": {"tags": ["Api"], "operationId": f"v1List{kind.title()}"}
            for kind in ("ants", "bees", "cats", "dogs", "eels")
        }
    )
    assert api.tools["GET /v1/bees"].name == "shop.bees.list"


def test_a_get_that_answers_with_an_array_is_a_list(described):
    answers = {"200": {"content": {"application/json": {"schema": {"type": "array"}}}}}
    api = described({"GET /timeline": {"operationId": "getTimeline", "responses": answers}})
    assert api.tools["GET /timeline"].method == "list"


@pytest.mark.parametrize(
    ("name", "more", "enabled"),
    [
        ("auth_token", {}, False),
        ("privateKey", {}, False),
        ("auth_token", {"writeOnly": True}, True),
        ("password", {"readOnly": True}, False),
        ("password", {}, True),
        ("has_secret", {"type": "boolean"}, True),
        ("next_page_token", {}, True),
        ("temp_clone_token", {}, True),
    ],
)
def test_a_read_that_answers_with_a_secret_starts_off(described, name, more, enabled):
    record = fields(**{name: {"type": "string"} | more})
    many = {"type": "array", "items": record}
    answers = {"one": record, "many": many, "page": fields(results=many), "envelope": fields(user=record)}
    api = described(
        {
            f"GET /{path}": {"responses": {"200": {"content": {"application/json": {"schema": schema}}}}}
            for path, schema in answers.items()
        }
    )
    assert [name not in tool.caution for tool in api.tools.values()] == [enabled] * 4
