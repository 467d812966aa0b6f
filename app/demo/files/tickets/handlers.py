"""The code behind module.json. Each handler takes one dict and returns one."""

# Toolbooth loads this file by its path, so it imports the toolkit by a name that mypy does not know here.
# mypy: disable-error-code="import-not-found"

from typing import Any

from toolbooth.toolkit import InvalidParams

Values = dict[str, Any]

TICKETS: dict[int, Values] = {
    id: {"id": id, "customer_id": customer, "subject": subject, "status": "open", "reply": ""}
    for id, customer, subject in [
        (71, 2, "Wrong VAT number on our invoice"),
        (72, 3, "Two boxes arrived wet"),
        (73, 1, "Order 1013 is late"),
    ]
}


def search(arguments: Values) -> Values:
    found = [each for each in TICKETS.values() if arguments["q"].lower() in each["subject"].lower()]
    return {"tickets": [each for each in found if arguments.get("status") in (None, each["status"])]}


def get(arguments: Values) -> Values:
    if arguments["id"] not in TICKETS:
        raise InvalidParams(f"There is no ticket {arguments['id']}.")
    return TICKETS[arguments["id"]]


def update(arguments: Values) -> Values:
    get(arguments).update(arguments)
    return get(arguments)


def delete(arguments: Values) -> Values:
    return TICKETS.pop(get(arguments)["id"])
