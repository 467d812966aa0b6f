openapi: 3.1.0
info:
  title: Sample shop
  description: A wholesaler of packaging.
  version: "1.0"
security: [{token: []}]

paths:
  /customers:
    get:
      operationId: listCustomers
      tags: [customers]
      summary: List customers, or find them by name
      parameters:
        - $ref: "#/components/parameters/q"
        - {name: tier, in: query, schema: {$ref: "#/components/schemas/Tier"}}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/offset"
    post:
      operationId: createCustomer
      tags: [customers]
      summary: Add a customer
      requestBody:
        required: true
        content:
          application/json:
            schema: {allOf: [{$ref: "#/components/schemas/Customer"}, {required: [name, country]}]}
  /customers/export:
    get:
      operationId: exportCustomers
      tags: [customers]
      summary: Export every customer at once
  /customers/{id}:
    parameters: [$ref: "#/components/parameters/id"]
    get:
      operationId: getCustomer
      tags: [customers]
      summary: Get a customer, with their tier and credit limit
    patch:
      operationId: updateCustomer
      tags: [customers]
      summary: Change a customer
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Customer"}}}
    delete:
      operationId: deleteCustomer
      tags: [customers]
      summary: Delete a customer

  /orders:
    get:
      operationId: listOrders
      tags: [orders]
      summary: List orders
      parameters:
        - $ref: "#/components/parameters/customer_id"
        - name: status
          in: query
          schema: {type: string, enum: [placed, packed, shipped, delivered, cancelled]}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/offset"
    post:
      operationId: createOrder
      tags: [orders]
      summary: Place an order
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [customer_id, product_id, quantity]
              properties:
                customer_id: {type: integer}
                product_id: {type: integer}
                quantity: {type: integer, minimum: 1}
  /orders/{id}:
    parameters: [$ref: "#/components/parameters/id"]
    get:
      operationId: getOrder
      tags: [orders]
      summary: Get an order, with its status and discount
    patch:
      operationId: updateOrder
      tags: [orders]
      summary: Change an order's quantity, discount or note
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                quantity: {type: integer, minimum: 1}
                discount: {type: number, minimum: 0, maximum: 100, description: In percent}
                note: {type: string, maxLength: 500, description: Printed on the delivery note}
  /orders/{id}/cancel:
    parameters: [$ref: "#/components/parameters/id"]
    post:
      operationId: cancelOrder
      tags: [orders]
      summary: Cancel an order that has not been shipped

  /invoices:
    get:
      operationId: listInvoices
      tags: [invoices]
      summary: List invoices
      parameters:
        - $ref: "#/components/parameters/customer_id"
        - {name: status, in: query, schema: {type: string, enum: [open, overdue, paid]}}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/offset"
  /invoices/{id}:
    parameters: [$ref: "#/components/parameters/id"]
    get:
      operationId: getInvoice
      tags: [invoices]
      summary: Get an invoice, with its total and due date
  /invoices/{id}/refund:
    parameters: [$ref: "#/components/parameters/id"]
    post:
      operationId: refundInvoice
      tags: [invoices]
      summary: Refund all or part of a paid invoice
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [amount, reason]
              properties:
                amount: {type: number, exclusiveMinimum: 0, description: In euros}
                reason: {type: string, maxLength: 500}

  /products:
    get:
      operationId: listProducts
      tags: [products]
      summary: List products, or find them by name
      parameters:
        - $ref: "#/components/parameters/q"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/offset"
  /products/{id}:
    parameters: [$ref: "#/components/parameters/id"]
    get:
      operationId: getProduct
      tags: [products]
      summary: Get a product, with its price and stock
    patch:
      operationId: updateProduct
      tags: [products]
      summary: Change a product's name, price or stock
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                name: {type: string}
                price: {type: number, minimum: 0, description: In euros}
                stock: {type: integer, minimum: 0}
    delete:
      operationId: deleteProduct
      tags: [products]
      summary: Delete a product

components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    id: {name: id, in: path, required: true, schema: {type: integer, minimum: 1}}
    q: {name: q, in: query, description: Part of the name, schema: {type: string}}
    customer_id: {name: customer_id, in: query, description: Only this customer's, schema: {type: integer}}
    limit: {name: limit, in: query, schema: {type: integer, default: 100}}
    offset: {name: offset, in: query, schema: {type: integer, minimum: 0}}
  schemas:
    Tier: {type: string, enum: [basic, silver, gold]}
    Customer:
      type: object
      properties:
        name: {type: string}
        city: {type: string}
        country: {type: string, pattern: "^[A-Z]{2}$", description: "Two letters, such as FR"}
        tier: {$ref: "#/components/schemas/Tier"}
        credit_limit: {type: integer, minimum: 0, description: In euros}
        contact_email: {type: string, format: email}
        contact_phone: {type: string}
