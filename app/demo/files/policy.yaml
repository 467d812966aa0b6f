# The demo's policy. To try a change, edit the copy that the demo names, and in its folder run:
#   TOOLBOOTH_HOME=.. "${PYTHON}" -m toolbooth apply policy.yaml

categories:  # The words that select each in a query.
  billing: [invoice, payment, overdue, refund, credit, price]
  delivery: [order, parcel, shipping, delivery, tracking]
  stock: [product, stock, inventory, warehouse]

sources:
  shop:
    kind: openapi
    spec: "${SHOP_URL}/openapi.yaml"
    base_url: "${SHOP_URL}/api"
    headers: {Authorization: "Bearer ${SHOP_TOKEN}"}
    personal_fields: ["contact_*"]  # No agent gets these, and the log masks them.
    categories: {invoices: [billing], orders: [billing, delivery], products: [stock]}
  tickets:
    kind: manifest
    path: tickets/module.json
    methods: [get, search, update]  # Whatever a role says, no ticket is deleted.
  pricing:
    kind: python
    path: pricing.py
  carrier:
    kind: mcp
    command: ["${PYTHON}", carrier.py]
    trust_hints: true

tools:  # Every write is off until it is named here.
  shop.customers.update: {enabled: true}
  shop.customers.export: {enabled: true}
  shop.orders.create: {enabled: true}
  shop.orders.update: {enabled: true}
  shop.orders.cancel: {enabled: true, summary: "Cancel order {id}", read_with: shop.orders.get}
  shop.invoices.refund: {enabled: true, summary: "Refund €{amount} of invoice {id}", read_with: shop.invoices.get}
  shop.products.update: {enabled: true}
  shop.products.delete: {enabled: true}
  tickets.update: {enabled: true, summary: "Answer ticket {id}", read_with: tickets.get}
  carrier.track_parcel: {categories: [delivery]}
  carrier.book_pickup: {enabled: true, categories: [delivery]}

roles:
  support:
    description: Answers customers. Small discounts need no approval.
    allowed_tools:
      - shop.customers.*
      - shop.orders.*
      - shop.invoices.*
      - tickets.*
      - pricing.*
      - carrier.track_parcel
    denied_tools: ["*.export*", "*.refund"]
    require:
      - {tool: shop.orders.update, arguments: {discount: {at_least: 0, at_most: 30, optional: true}}}
    auto_approve:
      - {tool: shop.orders.update, arguments: {id: any, discount: {at_least: 0, at_most: 5}}}
  operations:
    description: Runs stock, shipping and refunds. Two people approve each write.
    allowed_tools: [shop.orders.*, shop.products.*, shop.invoices.*, carrier.*]
    confirmation: two_approvers
  analytics:
    description: Reads the shop for reports, and changes nothing.
    allowed_tools: [shop.*, pricing.*]
    methods: [list, get, search]
    rate_limit: 600/minute

agents:
  helpdesk: {role: support, description: The chat on the shop's site}
  portal: {role: support, description: "The staff assistant, which acts for whoever is using it"}
  warehouse: {role: operations, description: Plans packing and pickups}
  reporting: {role: analytics, description: Writes the weekly figures}

users:  # Whom the portal agent acts for. It gets what both its role and the user allow.
  u-104: {permissions: [shop.customers.view, shop.orders.*, shop.invoices.view, tickets.*]}
  u-221: {permissions: [shop.orders.view, tickets.view]}

expect:  # A change that would break one of these is refused.
  - {agent: helpdesk, may: [shop.orders.get], may_not: ["*.export*", "*.delete", shop.invoices.refund]}
  - {agent: reporting, may_not: ["*.create", "*.update", "*.delete"]}
