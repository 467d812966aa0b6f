"""The console. Each module here that has a `blueprint` is a page, and is registered without being listed.

The hooks belong to those blueprints, not to the app, so that an agent's request pays for none of them.
"""

from flask import Flask

from ..front import blueprints_in
from ..gateway.gateway import Gateway
from . import access, browser, errors, templating


def register(app: Flask, gateway: Gateway) -> None:
    browser.register(app, gateway)
    access.register(app)
    templating.register(app)
    errors.register(app)
    for blueprint in blueprints_in(__name__):
        app.register_blueprint(blueprint)
        app.before_request_funcs[blueprint.name].insert(0, access.guard)
        app.after_request_funcs[blueprint.name].append(browser.protect)
