"""What the console's forms share."""

from collections.abc import Iterator
from contextlib import contextmanager

from wtforms import Form

from ..errors import ToolboothError


@contextmanager
def errors_on(form: Form, field: str | None = None) -> Iterator[None]:
    """Put a refusal beside the field that it names, or `field`, or else above the form; then carry on."""
    try:
        yield
    except ToolboothError as error:
        name = error.details.get("field", field)
        if name and name in form:
            form[name].errors = [*form[name].errors, error.message]
        else:
            form.form_errors.append(error.message)
