"""Definitions made from a bare schema."""


def defined(schema, **fields):
    from toolbooth.tools.build import define
    from toolbooth.tools.methods import Method

    usual = {
        "name": "shop.orders.list",
        "origin": "GET /orders",
        "method": Method.LIST,
        "description": "Orders.",
    }
    return define(schema=schema, **usual | fields)


def taking(**properties):
    return {"type": "object", "properties": properties}
