"""What is wrong with a policy, said so that its author can find the place and mend it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from ..errors import ToolboothError
from ..wording import suggestion
from .sources import AnySource

Path = tuple[str | int, ...]
ModelT = TypeVar("ModelT", bound=BaseModel)

_MOST_SHOWN = 20
_KINDS = {
    get_args(kind.model_fields["kind"].annotation)[0]: kind for kind in get_args(get_args(AnySource)[0])
}
_PLAINER = {
    "missing": "This is required.",
    "dict_type": "This must be a mapping of names to values.",
    "model_type": "This must be a mapping of keys to values.",
    "model_attributes_type": "This must be a mapping of keys to values.",
    "list_type": "This must be a list.",
    "string_type": "This must be text. Put it in quotes.",
    "union_tag_not_found": f"Give its kind: {', '.join(_KINDS)}.",
    "union_tag_invalid": f"Its kind must be one of {', '.join(_KINDS)}.",
}


class Problem(NamedTuple):
    path: Path  # Into the document, such as ("roles", "support", "methods").
    message: str

    def __str__(self) -> str:
        return f"{'.'.join(map(str, self.path))}: {self.message}" if self.path else self.message


class InvalidPolicy(ToolboothError):
    def __init__(self, problems: Sequence[Problem], place: Callable[[Path], str] = lambda path: "") -> None:
        self.problems = problems
        lines = [f"{place(problem.path)}{problem}" for problem in problems[:_MOST_SHOWN]]
        if len(problems) > _MOST_SHOWN:
            lines.append(f"And {len(problems) - _MOST_SHOWN} more.")
        super().__init__("\n".join(lines), "invalid_policy")


def validated(model: type[ModelT], data: Any, at: Path = ()) -> ModelT:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        found = (_problem(model, detail) for detail in error.errors(include_input=False))
        # Each side of a union fails on its own, and the last says enough.
        by_path = {problem.path: Problem((*at, *problem.path), problem.message) for problem in found}
        raise InvalidPolicy(list(by_path.values())) from None


def _problem(root: type[BaseModel], detail: ErrorDetails) -> Problem:
    """Follows pydantic's location through the models, leaving out the steps that are not in the document."""
    path: list[str | int] = []
    model: type[BaseModel] | None = root
    holder, annotation = root, None
    for step in detail["loc"]:
        if annotation is not None and _takes_keys(annotation):
            annotation = None
        elif len(path) == 2 and path[0] == "sources" and step in _KINDS:
            model = _KINDS[step]
            continue
        elif model is None or step == "[key]":
            continue
        else:
            holder, field = model, model.model_fields.get(str(step))
            annotation = field.annotation if field else None
            model = _model_in(annotation)
        path.append(step)
    if detail["type"] == "extra_forbidden":
        keys = list(holder.model_fields)
        return Problem(
            tuple(path), "Unknown key." + (suggestion(str(path[-1]), keys) or f" Use: {', '.join(keys)}.")
        )
    return Problem(tuple(path), _PLAINER.get(detail["type"]) or detail["msg"].removeprefix("Value error, "))


def _takes_keys(annotation: Any) -> bool:
    sides = (annotation, *get_args(annotation)) if type(None) in get_args(annotation) else (annotation,)
    return len(sides) <= 3 and any(getattr(side, "__origin__", None) in (dict, list) for side in sides)


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)
