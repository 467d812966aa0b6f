"""The JSON API. Each module here that has a `blueprint` is registered without being listed."""

import importlib
import pkgutil

from flask import Flask

from ..errors import ToolboothError
from ..front import error_response


def register(app: Flask) -> None:
    for each in pkgutil.iter_modules(__path__):
        if blueprint := getattr(importlib.import_module(f"{__name__}.{each.name}"), "blueprint", None):
            app.register_blueprint(blueprint)
            app.error_handler_spec[blueprint.name][None][ToolboothError] = error_response
