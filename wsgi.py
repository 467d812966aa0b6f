"""For any WSGI server: point it at `wsgi:app`. Settings come from the environment."""

import logging.config

from toolbooth import process_log
from toolbooth.web import create_app

logging.config.dictConfig(process_log.CONFIG)
app = create_app()
