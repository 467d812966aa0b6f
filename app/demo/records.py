"""The sample shop's data. It sells packaging, and its customers are invented."""

from datetime import timedelta
from typing import Any

from .. import clock

Record = dict[str, Any]

_CUSTOMERS = [
    ("Quillmere Books", "Leeds", "GB", "gold", 12_000),
    ("Tarnwick Coffee Roasters", "Cork", "IE", "silver", 5000),
    ("Atelier Brumelune", "Lyon", "FR", "basic", 2000),
    ("Velderhof Seeds", "Utrecht", "NL", "silver", 6000),
    ("Olmedara Ceramics", "Valencia", "ES", "gold", 15_000),
    ("Nebelwinkel Tea", "Bremen", "DE", "basic", 1500),
]
_PRODUCTS = [
    ("BOX-S", "Small shipping boxes, 50", 18.5, 640),
    ("BOX-L", "Large shipping boxes, 25", 27.0, 410),
    ("TAPE-P", "Paper tape, 6 rolls", 14.4, 950),
    ("WRAP-H", "Honeycomb wrap, 100 m", 39.9, 12),
    ("MAIL-A4", "Padded mailers, 100", 31.0, 275),
    ("LABEL-T", "Thermal labels, 1,000", 11.2, 1300),
    ("TUBE-60", "Poster tubes, 20", 22.8, 88),
    ("FOAM-C", "Foam chips, 400 l", 45.0, 0),
]


def sample() -> dict[str, dict[int, Record]]:
    """Each resource's records by id."""
    orders = [_order(index) for index in range(36)]
    billed = [order for order in orders if order["status"] in ("shipped", "delivered")]
    tables = {
        "customers": [_customer(id, *row) for id, row in enumerate(_CUSTOMERS, 1)],
        "products": [
            dict(zip(("id", "sku", "name", "price", "stock"), (id, *row), strict=True))
            for id, row in enumerate(_PRODUCTS, 1)
        ],
        "orders": orders,
        "invoices": [_invoice(index, order) for index, order in enumerate(billed)],
    }
    return {name: {record["id"]: record for record in records} for name, records in tables.items()}


def _customer(id: int, name: str, city: str, country: str, tier: str, credit_limit: int) -> Record:
    domain = name.lower().replace(" ", "-")
    return {
        "id": id,
        "name": name,
        "city": city,
        "country": country,
        "tier": tier,
        "credit_limit": credit_limit,
        "contact_email": f"buyer@{domain}.example",
        "contact_phone": f"+44 20 7946 0{id:03}",  # A range that is kept for fiction.
    }


def _order(index: int) -> Record:
    return {
        "id": 1001 + index,
        "customer_id": 1 + index % len(_CUSTOMERS),
        "product_id": 1 + index % 7,
        "quantity": 5 * (1 + index * 7 % 12),
        "discount": 0,
        "status": ("placed", "packed", "shipped", "delivered")[index % 4],
        "placed_on": _day(index - 36),
        "note": "",
    }


def _invoice(index: int, order: Record) -> Record:
    return {
        "id": 501 + index,
        "order_id": order["id"],
        "customer_id": order["customer_id"],
        "total": round(order["quantity"] * _PRODUCTS[order["product_id"] - 1][2], 2),
        "refunded": 0,
        "status": "paid" if index % 3 else "overdue" if index < 6 else "open",
        "due_on": _day(2 * index - 11),
    }


def _day(from_today: int) -> str:
    return f"{clock.now() + timedelta(days=from_today):%Y-%m-%d}"
