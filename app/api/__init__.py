"""The JSON API. Each module here that has a `blueprint` is registered without being listed."""

from flask import Flask

from ..errors import ToolboothError
from ..front import blueprints_in, error_response


def register(app: Flask) -> None:
    for blueprint in blueprints_in(__name__):
        app.register_blueprint(blueprint)
        app.error_handler_spec[blueprint.name][None][ToolboothError] = error_response
