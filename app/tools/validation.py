"""Checking a call's arguments against the tool's full schema."""

from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from itertools import islice
from typing import Any

from ..errors import ToolboothError
from .definition import Arguments, Schema
from .normal import normalize
from .schemas import exact, shorten


def validator(schema: Schema) -> Callable[[Arguments], None]:
    """Build it once for a tool. Its refusals quote no value that was sent, which may be a secret."""
    from .checker import MOST_FAULTS, Checker  # jsonschema is slow to import.

    checker = Checker(normalize(schema))

    def validate(arguments: Arguments) -> None:
        try:
            endless = islice(_not_finite(arguments), MOST_FAULTS)
            faults = [(path, "must be a finite number") for path in endless] or checker.faults(arguments)
        except RecursionError:
            faults = [((), "are nested too deeply to be checked")]
        if faults:
            texts = dict.fromkeys(f"{_place(path)} {shorten(text, 400)}" for path, text in faults)
            more = "; and perhaps more" if len(faults) == MOST_FAULTS else ""
            raise ToolboothError(f"Invalid arguments: {'; '.join(texts)}{more}.", "invalid_arguments")

    return validate


def _not_finite(value: Any) -> Iterator[tuple[str | int, ...]]:
    """NaN compares false with every bound, so it would pass them all."""
    if isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            if not isinstance(each, str | int):
                yield from ((key, *path) for path in _not_finite(each))
    elif isinstance(value, float | Decimal) and not exact(value).is_finite():
        yield ()


def _place(path: Sequence[str | int]) -> str:
    text = "".join(f"[{step}]" if isinstance(step, int) else f".{step[:64]}" for step in path)
    return f"`{shorten(text.removeprefix('.'), 200)}`" if path else "the arguments"
