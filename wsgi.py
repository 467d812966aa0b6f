"""For any WSGI server: point it at `wsgi:app`. Settings come from the environment."""

from toolbooth.web import create_app

app = create_app()
