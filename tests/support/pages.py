"""The console's pages, found among the application's routes."""

from flask import url_for

FRAGMENTS = {"explain.tools", "sidebar.waiting"}
DOWNLOADS = {"access_review.download", "log.download", "restrictions.export", "sources.download"}
FOR_STRANGERS = ("sign_in.", "sso.")
TOOL, USER = "shop.customers.update", "a.user.with.quite.a.long.name@a-long-domain.example.com"
NAMES = {
    "agents": "bot",
    "roles": "support",
    "sources": "shop",
    "staff": "auditor",
    "tools": TOOL,
}


def paths_of(app, **values):
    """With no values, only the pages that show no one thing."""
    with app.test_request_context():
        for rule in app.url_map.iter_rules():
            endpoint, section = rule.endpoint, rule.endpoint.partition(".")[0]
            is_console = app.view_functions[endpoint].__module__.startswith("toolbooth.console.")
            is_page = "." in endpoint and "GET" in rule.methods and endpoint not in FRAGMENTS | DOWNLOADS
            if is_console and is_page and not endpoint.startswith(FOR_STRANGERS):
                if not values and (rule.arguments or endpoint == "users.show"):
                    continue
                known = values | {"name": NAMES.get(section)}
                query = {"name": USER} if endpoint == "users.show" else {}
                yield url_for(endpoint, **{each: known[each] for each in rule.arguments}, **query)
