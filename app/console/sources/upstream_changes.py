"""What has changed at a source and waits for review."""

import re
from collections.abc import Iterator
from dataclasses import fields
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from flask import flash, redirect, request, url_for
from flask.typing import ResponseReturnValue

from ... import jsontext
from ...front import current_gateway
from ...identity.staff import StaffRole
from ...tools.definition import Definition
from ..access import allow
from ..changes.drafts import base_of, new_draft
from ..changes.review import review_or_return
from ..formats import as_json
from ..query import page_of
from .lookup import blueprint, source_named, tab

PAGE_SIZE = 20
_LONGEST_MARKED = 1000  # Words and marks. Comparing takes time by the square.
_UNTOLD = {"name", "wire_name", "unreviewed", "digest", "published", "packed", "page_size"}
_OF_NEW = ("description", "method", "origin", "claim", "parameter", "required", "shared schema")
_ABSENT: Any = object()

Runs = list[tuple[str, bool]]  # Pieces of a text, each with whether the other side lacks it.


class Row(NamedTuple):
    path: tuple[str, ...]
    before: Runs | None
    after: Runs | None


@blueprint.get("/<name>/changes")
@allow(StaffRole.AUDITOR)
def changes(name: str) -> str:
    live = current_gateway().live()
    source_named(live.snapshot, name)
    found = live.snapshot.discoveries[name]
    page = page_of(found.proposed, PAGE_SIZE)
    waiting = [(old := found.accepted_form(new), new, differences(old, new)) for new in page.rows]
    return tab("sources/upstream_changes.html", live, name, waiting=waiting, page=page)


@blueprint.post("/<name>/changes")
def accept(name: str) -> ResponseReturnValue:
    snapshot, here = current_gateway().snapshot(), url_for(".changes", name=name)
    source_named(snapshot, name)
    names = None if "all" in request.form else request.form.getlist("tool")
    if names == []:
        flash("Select the changes to accept.", "info")
        return redirect(here)
    return review_or_return(new_draft(base_of(request.form), accept={name: names}), here)


def differences(old: Definition | None, new: Definition) -> list[Row]:
    """Never empty. For a new tool, what a reviewer needs to judge it."""
    if old is None:
        said = _said(new)
        after = {key: said[key] for key in _OF_NEW if said[key]}
        blank: dict[str, Any] = {key: {} if isinstance(after[key], dict) else _ABSENT for key in after}
        return list(_compare((), blank, after))
    unseen = (
        "A part that models are not shown: inline tags, spaces around the description, or its cut-off end"
    )
    return list(_compare((), _said(old), _said(new))) or [_row((unseen,), old.digest[:12], new.digest[:12])]


def _said(definition: Definition) -> dict[str, Any]:
    schema = dict(definition.schema)
    return (
        {"description": definition.description, "method": definition.method, "origin": definition.origin}
        | {"parameter": schema.pop("properties", {}), "shared schema": schema.pop("$defs", {})}
        | {"required": schema.pop("required", []), "schema": schema, "request": definition.binding}
        | {
            each.name: getattr(definition, each.name)
            for each in fields(definition)
            if each.name not in _UNTOLD
        }
    )


def _compare(path: tuple[str, ...], before: Any, after: Any) -> Iterator[Row]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from _compare((*path, key), before.get(key, _ABSENT), after.get(key, _ABSENT))
    elif not jsontext.same(before, after):
        yield _row(path, before, after)


def _row(path: tuple[str, ...], before: Any, after: Any) -> Row:
    if before is _ABSENT:
        return Row(path, None, [(_text(after), False)])
    if after is _ABSENT:
        return Row(path, [(_text(before), False)], None)
    both_text = isinstance(before, str) and isinstance(after, str)  # Otherwise "1" must not look like 1.
    texts = (_text(each) if both_text else as_json(each, None) for each in (before, after))
    old, new = (re.findall(r"\w+|\W", text) for text in texts)
    if max(len(old), len(new)) > _LONGEST_MARKED:
        return Row(path, [("".join(old), False)], [("".join(new), False)])
    steps = SequenceMatcher(None, old, new).get_opcodes()
    return Row(
        path,
        [("".join(old[start:end]), step != "equal") for step, start, end, _, _ in steps if start < end],
        [("".join(new[start:end]), step != "equal") for step, _, _, start, end in steps if start < end],
    )


def _text(value: Any) -> str:
    return value if isinstance(value, str) and value.strip() else as_json(value, None)
