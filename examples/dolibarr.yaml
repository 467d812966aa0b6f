# A policy for the Dolibarr ERP. Switch on its REST API module, make a key for a user of the agents' own,
# put your address in the two URLs below, and run:
#
#   DOLIBARR_API_KEY=... toolbooth apply examples/dolibarr.yaml
#   toolbooth key create assistant
#
# Dolibarr describes only the modules that are switched on. This file needs Third parties and Invoices;
# for any other that is off, apply warns and goes on.

categories:  # Case, accents and plurals are ignored in a query.
  billing: [invoice, bill, payment, paid, unpaid, overdue, credit note, vat, expense, subscription, contract,
            facture, facturation, paiement, règlement, payée, impayé, impayée, échéance, relance, tva,
            note de frais, abonnement, cotisation, contrat]
  commercial: [quote, quotation, proposal, order, sale, price, discount, contract, intervention,
               devis, proposition, propale, commande, vente, prix, tarif, remise, contrat]
  thirdparty: [third party, customer, client, supplier, vendor, prospect, company, member,
               tiers, fournisseur, société, entreprise, adhérent]
  stock: [product, inventory, warehouse, shipment, shipping, delivery, reception,
          produit, article, inventaire, entrepôt, expédition, livraison, mouvement]
  project: [task, time spent, timesheet, agenda, event, meeting, appointment, ticket, intervention,
            projet, tâche, temps passé, événement, réunion, rendez-vous, chantier]
  reporting: [report, statistics, summary, revenue, turnover, dashboard, trend,
              rapport, statistique, synthèse, bilan, chiffre d'affaires, tableau de bord, tendance]

sources:
  dolibarr:
    kind: openapi
    spec: https://erp.example.com/api/index.php/explorer/swagger.json
    base_url: https://erp.example.com/api/index.php
    headers: {DOLAPIKEY: "${DOLIBARR_API_KEY}"}  # The description says the query, where logs would keep it.
    methods: [list, get, search, create, update, action]  # Nothing is ever deleted.
    page_limit: 25  # Also in place of limit=0, which to Dolibarr means everything.
    # options_* are the custom fields. A filter in sqlfilters can still test a field that is removed here.
    personal_fields: ["options_*", note_private, birth, birthday, phone_perso, phone_mobile, "iban*",
                      pass, "pass_*", api_key]
    categories:  # Reports draw on everything, so that category has no resources and narrows nothing.
      agendaevents: [thirdparty, project]
      categories: [thirdparty, stock]
      contracts: [billing, commercial]
      expensereports: [billing]
      interventions: [commercial, project]
      invoices: [billing, thirdparty]
      members: [billing, thirdparty]
      orders: [commercial, thirdparty]
      products: [commercial, stock]
      projects: [project]
      proposals: [commercial, thirdparty]
      receptions: [thirdparty, stock]
      shipments: [commercial, thirdparty, stock]
      stockmovements: [stock]
      subscriptions: [billing, thirdparty]
      tasks: [project]
      thirdparties: [billing, commercial, thirdparty]
      tickets: [thirdparty, project]
      warehouses: [stock]

tools:  # Every other write stays off. Each of these waits for an approver.
  dolibarr.thirdparties.create:
    enabled: true
    params: {body: 'The fields, such as {"name": "Acme", "client": 1, "town": "Lyon"}.'}
  dolibarr.thirdparties.update:
    enabled: true
    summary: Change third party {id}. Dolibarr keeps the fields that are left out.
    params: {body: 'Only the fields to change, such as {"town": "Lyon"}.'}
  dolibarr.invoices.create:
    enabled: true
    description: It starts as a draft.
    params: {body: 'The fields, such as {"socid": 4}, where socid is the third party.'}
  dolibarr.invoices.validate:
    enabled: true
    summary: Validate invoice {id}, which gives it its final number
    read_with: dolibarr.invoices.retrieve

roles:
  reader:
    description: Answers questions from the business records. No users, set-up or documents.
    methods: [list, get, search]
    allowed_tools: [dolibarr.agendaevents.*, dolibarr.categories.*, dolibarr.contracts.*,
                    dolibarr.expensereports.*, dolibarr.interventions.*, dolibarr.invoices.*,
                    dolibarr.members.*, dolibarr.orders.*, dolibarr.products.*, dolibarr.projects.*,
                    dolibarr.proposals.*, dolibarr.receptions.*, dolibarr.shipments.*,
                    dolibarr.stockmovements.*, dolibarr.subscriptions.*, dolibarr.tasks.*,
                    dolibarr.thirdparties.*, dolibarr.tickets.*, dolibarr.warehouses.*]
    denied_tools: ["*bank*", "*account*"]
  billing:
    description: Keeps third parties up to date, and drafts and validates invoices.
    allowed_tools: [dolibarr.thirdparties.*, dolibarr.invoices.*]
    denied_tools: ["*bank*", "*account*"]

agents:
  assistant: {role: reader}
  bookkeeper: {role: billing}
