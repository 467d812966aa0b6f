"""The parts of the policy that hold for every role."""

from collections import Counter
from typing import Any

from flask import Blueprint, Response, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from wtforms import FieldList, Form, FormField, HiddenField, StringField

from ..front import current_gateway
from ..gateway.changes.files import export_policy
from ..identity.staff import StaffRole
from ..policy.checks import unmet
from ..policy.problems import InvalidPolicy
from ..policy.snapshot import Snapshot
from ..tools.methods import Method
from .access import allow
from .browser import attachment
from .changes.drafts import base_of, new_draft
from .changes.review import review, save
from .forms import PageForm, errors_on, restriction, stripped

blueprint = Blueprint("restrictions", __name__, url_prefix="/restrictions")

_BLANK_ROWS = 2


class MethodsForm(PageForm):
    """Its boxes are named after entries, such as `sources.shop`, and `shown` lists those."""

    base = HiddenField()


class CategoryForm(Form):
    was = HiddenField()
    category = StringField("Category", default="")
    keywords = StringField("Keywords", default="")


class CategoriesForm(MethodsForm):
    categories = FieldList(FormField(CategoryForm))


class ExpectationForm(Form):
    agent = StringField("Agent", default="")
    may = StringField("May call", default="")
    may_not = StringField("May not call", default="")


class ExpectForm(MethodsForm):
    expect = FieldList(FormField(ExpectationForm))


@blueprint.get("")
@allow(StaffRole.AUDITOR)
def index() -> str:
    return _page()


def _page(**posted: Any) -> str:
    snapshot = current_gateway().snapshot()
    policy, base, blank = snapshot.policy, snapshot.revision, [None] * _BLANK_ROWS
    categories = [
        {"was": name, "category": name, "keywords": ", ".join(words)}
        for name, words in sorted(policy.categories.items())
    ]
    expect = [
        {"agent": each.agent, "may": ", ".join(each.may), "may_not": ", ".join(each.may_not)}
        for each in policy.expect
    ]
    restrictions = {"methods": policy.methods} | {
        f"sources.{name}": each.methods for name, each in sorted(policy.sources.items())
    }
    forms = {
        "methods_form": MethodsForm(formdata=None, base=base),
        "categories_form": CategoriesForm(formdata=None, base=base, categories=categories + blank),
        "expect_form": ExpectForm(formdata=None, base=base, expect=expect + blank),
    }
    return render_template(
        "restrictions.html",
        policy=policy,
        methods=list(Method),
        restrictions=restrictions,
        removed=_removed(snapshot),
        unmet=list(unmet(snapshot)),
        **forms | posted,
    )


def _removed(snapshot: Snapshot) -> Counter[tuple[str, bool]]:
    """How many tools each restriction leaves out, by its entry and by whether they are enabled."""
    policy = snapshot.policy
    kinds = Counter((tool.source, tool.method, tool.enabled) for tool in snapshot.tools if not tool.system)
    removed: Counter[tuple[str, bool]] = Counter()
    for (source, method, enabled), count in kinds.items():
        for entry, holder in (("methods", policy), (f"sources.{source}", policy.sources[source])):
            if holder.methods is not None and method not in holder.methods:
                removed[entry, enabled] += count
    return removed


@blueprint.post("/methods")
def set_methods() -> ResponseReturnValue:
    snapshot, form, shown = current_gateway().snapshot(), MethodsForm(), set(request.form.getlist("shown"))
    with errors_on(form):
        draft = new_draft(base_of(request.form))
        if "methods" in shown:
            draft.entries["methods"] = restriction(request.form.getlist("methods"), snapshot.policy.methods)
        for name, source in snapshot.policy.sources.items():
            ticked = restriction(request.form.getlist(entry := f"sources.{name}"), source.methods)
            if entry in shown and ticked != source.methods:
                draft.update(snapshot, entry, methods=ticked)
        return review(draft, url_for(".index"))
    return _page(methods_form=form, ticked=request.form), 400


@blueprint.post("/categories")
def set_categories() -> ResponseReturnValue:
    form, saved = CategoriesForm(), current_gateway().snapshot().policy.categories
    entries: dict[str, Any] = {f"categories.{row.was.data}": None for row in form.categories if row.was.data}
    for row in form.categories:
        name, keywords = stripped(row.category.data), row.keywords.data or ""
        entry = f"categories.{name}"
        if not name:
            if keywords.strip() and not row.was.data:
                form.form_errors.append(f"Name the category of {keywords}.")
        elif entries.get(entry) is not None:
            form.form_errors.append(f"There are two rows for {name}.")
        else:  # A file can hold a keyword with a comma in it.
            entries[entry] = saved[name] if name in saved and keywords == ", ".join(saved[name]) else keywords
    with errors_on(form):
        if not form.form_errors:
            return review(new_draft(base_of(request.form), entries=entries), url_for(".index"))
    return _page(categories_form=form), 400


@blueprint.post("/expect")
def set_expectations() -> ResponseReturnValue:
    form = ExpectForm()
    rows = [row for row in form.expect if stripped(row.may.data) or stripped(row.may_not.data)]
    expect = [row.data | {"agent": stripped(row.agent.data)} for row in rows]
    with errors_on(form):
        try:
            draft = new_draft(base_of(request.form), entries={"expect": expect or None})
            return review(draft, url_for(".index"))
        except InvalidPolicy as error:
            for problem in error.problems:
                match problem.path:
                    case ("expect", int(index), str(name), *_):
                        rows[index][name].errors = [problem.message]
                    case _:
                        form.form_errors.append(str(problem))
    return _page(expect_form=form), 400


@blueprint.post("/pause")
def pause() -> ResponseReturnValue:
    save(new_draft(entries={"paused": True}, comment="Pause everything"), "Everything is paused.")
    return redirect(url_for(".index"))


@blueprint.post("/resume")
def resume() -> ResponseReturnValue:
    save(new_draft(entries={"paused": None}, comment="Resume everything"), "Agents can call tools again.")
    return redirect(url_for(".index"))


@blueprint.get("/export")
@allow(StaffRole.AUDITOR)
def export() -> Response:
    return attachment(export_policy(current_gateway()), "application/yaml", "toolbooth-policy.yaml")
