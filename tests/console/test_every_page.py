"""Every page of a filled installation, in a real browser. A new page is covered without being listed."""

from flask import url_for

from tests.support.browser import LAPTOP, PHONE, assert_accessible, fits
from tests.support.shop import description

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
    with app.test_request_context():
        for rule in app.url_map.iter_rules():
            endpoint, section = rule.endpoint, rule.endpoint.partition(".")[0]
            is_console = app.view_functions[endpoint].__module__.startswith("toolbooth.console.")
            is_page = "." in endpoint and "GET" in rule.methods and endpoint not in FRAGMENTS | DOWNLOADS
            if is_console and is_page and not endpoint.startswith(FOR_STRANGERS):
                known = values | {"name": NAMES.get(section)}
                query = {"name": USER} if endpoint == "users.show" else {}
                yield url_for(endpoint, **{each: known[each] for each in rule.arguments}, **query)


def test_every_page_passes_axe_and_fits_a_phone(app, shop, page_as, add_staff):
    add_staff("auditor")
    shop.apply(users={USER: {"permissions": ["shop.*"]}})
    shop.upstream.answers["GET /api.json"] = description()
    shop.set_source(spec=f"{shop.upstream.url}/api.json")
    shop.bot.call("shop.customers.get", id=17)
    shop.bot.call("shop.nothing")
    held = shop.agent(user=USER, scopes=["billing"]).hold(TOOL, id=17, credit=250)
    entry = shop.log(outcome="held")[0]["id"]
    views = [
        f"/explain?agent=bot&tool={TOOL}",
        f"/explain?entry={entry}",
        f"/matrix?tool={TOOL}",
        "/matrix?resource=shop.customers",
        "/access-review?agent=bot",
    ]
    page = page_as("admin")
    for path in (*paths_of(app, confirmation_id=held["id"], entry_id=entry, revision=1), *views):
        page.set_viewport_size(LAPTOP)
        assert page.goto(path).status == 200, path
        assert_accessible(page)
        page.set_viewport_size(PHONE)
        assert fits(page), path
