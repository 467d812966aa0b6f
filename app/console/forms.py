"""What the console's forms share."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from flask import render_template
from flask_wtf import FlaskForm
from wtforms import Field, Form

from ..errors import ToolboothError
from ..policy.problems import InvalidPolicy, Path
from ..tools.methods import Method


class PageForm(FlaskForm):  # type: ignore[misc]
    """Fills itself from the request."""


def stripped(text: str | None) -> str:
    return (text or "").strip()


def unix_lines(text: str | None) -> str:
    return (text or "").replace("\r\n", "\n")


def restriction(ticked: Collection[str], saved: list[Method] | None = None) -> list[str] | None:
    """Every box ticked means no restriction, unless the policy spells them all out."""
    return None if set(ticked) == set(Method) != set(saved or ()) else list(ticked)


def status_of(form: Form) -> int:
    return 400 if form.errors else 200


def form_page(template: str, form: Form, **shown: Any) -> tuple[str, int]:
    return render_template(template, form=form, **shown), status_of(form)


def add_error(field: Field, message: str) -> None:
    field.errors = [*field.errors, message]


@contextmanager
def errors_on(
    form: Form, field: str = "", *, at: Path | None = None, beside: Mapping[str, str] | None = None
) -> Iterator[None]:
    """Put a refusal beside the field that it names, or `field`, or else above the form; then carry on.

    If the form edits the part of the policy `at` a path such as ("roles", "support"), each problem there
    goes to the field named like its next step, or the one that `beside` gives for that step. The step of a
    problem with the entry itself is `name`.
    """
    try:
        yield
    except ToolboothError as error:
        if not isinstance(error, InvalidPolicy):
            _place(form, error.details.get("field", field), error.message)
            return
        for problem in error.problems:
            step, *rest = map(str, problem.path[len(at or ()) :] or ["name"])
            name = (beside or {}).get(step, step)
            if problem.path[: len(at or ())] == at and name in form:
                add_error(form[name], f"{'.'.join(rest)}: {problem.message}" if rest else problem.message)
            else:
                _place(form, field, str(problem))


def _place(form: Form, name: str, message: str) -> None:
    if name in form:
        add_error(form[name], message)
    else:
        form.form_errors.append(message)
