"""A morning at the shop, as real requests to the running server."""

from dataclasses import dataclass
from typing import Any

import urllib3

from ..errors import ToolboothError


@dataclass(frozen=True)
class Client:
    url: str
    key: str
    user: str | None = None

    def post(self, path: str, body: dict[str, Any], status: int = 200) -> Any:
        headers = {"Authorization": f"Bearer {self.key}"} | (
            {"X-On-Behalf-Of": self.user} if self.user else {}
        )
        url = f"{self.url}/api/v1{path}"
        try:
            answer = urllib3.request("POST", url, json=body, headers=headers, retries=False, timeout=120)
        except urllib3.exceptions.HTTPError as error:
            raise ToolboothError(f"The demo got no answer from {path}: {error}") from None
        if answer.status != status:
            raise ToolboothError(f"The demo expected {status} from {path}, and got: {answer.data.decode()}")
        return answer.json()

    def call(self, tool: str, expect: int = 200, /, **arguments: Any) -> Any:
        return self.post(f"/tools/{tool}", {"arguments": arguments}, expect)

    def ask(self, tool: str, /, **arguments: Any) -> str:
        """A write that is held. Gives the path of its confirmation."""
        return f"/confirmations/{self.call(tool, 202, **arguments)['confirmation']['id']}"


def play(url: str, keys: dict[str, str]) -> None:
    helpdesk, warehouse, reporting, admin, approver = (
        Client(url, keys[name]) for name in ("helpdesk", "warehouse", "reporting", "admin", "approver")
    )
    clerk, trainee = (Client(url, keys["portal"], user) for user in ("u-104", "u-221"))
    _reads(helpdesk, warehouse, reporting, clerk)
    _mishaps(helpdesk, reporting, trainee)
    _decided_writes(helpdesk, warehouse, admin, approver)
    _waiting_writes(helpdesk, warehouse, clerk, admin)


def track_a_parcel(url: str, keys: dict[str, str]) -> None:
    """Apart from the rest, since it starts the carrier's MCP server, which takes longer than all of that."""
    Client(url, keys["warehouse"]).call("carrier.track_parcel", order_id=1003)


def _reads(helpdesk: Client, warehouse: Client, reporting: Client, clerk: Client) -> None:
    for number in range(1, 7):
        helpdesk.call("shop.customers.get", id=number)
        helpdesk.call("shop.orders.list", customer_id=number)
        warehouse.call("shop.products.get", id=number)
        clerk.call("shop.orders.get", id=1000 + number)
    for status in ("open", "overdue", "paid"):
        reporting.call("shop.invoices.list", status=status)
    helpdesk.call("system.search_tools", query="where is my parcel")
    helpdesk.call("tickets.search", q="invoice")
    helpdesk.call("pricing.get_quote", unit_price=18.5, quantity=120, country="FR")
    warehouse.call("shop.orders.list", status="placed")
    reporting.call("shop.products.list", limit=1000)


def _mishaps(helpdesk: Client, reporting: Client, trainee: Client) -> None:
    helpdesk.call("shop.customers.export", 404)
    helpdesk.call("shop.orders.update", 403, id=1005, discount=45)
    helpdesk.call("shop.orders.get", 422, id="the last one")
    helpdesk.call("shop.orders.get", 502, id=9999)
    reporting.call("shop.products.update", 404, id=2, price=0)
    trainee.call("shop.invoices.list", 403)


def _decided_writes(helpdesk: Client, warehouse: Client, admin: Client, approver: Client) -> None:
    helpdesk.call("shop.orders.update", id=1005, discount=3)

    discount = helpdesk.ask("shop.orders.update", id=1009, discount=10, note="Two boxes arrived wet.")
    approver.post(f"{discount}/approve", {})
    helpdesk.post(f"{discount}/run", {})

    stock = warehouse.ask("shop.products.update", id=4, stock=180)
    approver.post(f"{stock}/approve", {})
    admin.post(f"{stock}/approve", {})
    warehouse.post(f"{stock}/run", {})

    credit = helpdesk.ask("shop.customers.update", id=3, credit_limit=50_000)
    approver.post(f"{credit}/reject", {"reason": "Not while they have an invoice overdue."})
    helpdesk.post(f"{credit}/run", {}, 409)


def _waiting_writes(helpdesk: Client, warehouse: Client, clerk: Client, admin: Client) -> None:
    warehouse.ask("shop.products.delete", id=8)
    admin.post(
        f"{warehouse.ask('shop.invoices.refund', id=503, amount=240, reason='Billed twice.')}/approve", {}
    )
    helpdesk.ask("tickets.update", id=71, status="closed", reply="The corrected invoice is on its way.")
    clerk.ask("shop.orders.update", id=1013, discount=15, note="Goodwill for the late delivery.")
    helpdesk.ask("shop.customers.update", id=2, credit_limit=7500, tier="gold")
