"""The two ends of a single sign-on: off to the identity provider, and back."""

from typing import TYPE_CHECKING

from flask import Blueprint, current_app, flash, redirect, request, session, url_for
from flask.blueprints import BlueprintSetupState
from flask.typing import ResponseReturnValue

from ...audit.entry import Outcome
from ...errors import ToolboothError
from ...front import current_gateway, public_url
from ...identity.sessions import sign_in_entry
from ..access import public
from .sign_in import let_in, visitor

if TYPE_CHECKING:
    from ...identity.oidc import SingleSignOn

blueprint = Blueprint("sso", __name__, url_prefix="/sign-in/sso")


@blueprint.record_once
def _configure(state: BlueprintSetupState) -> None:
    settings = state.app.extensions["toolbooth"].settings
    if settings.oidc_issuer:
        from ...identity.oidc import SingleSignOn

        state.app.extensions["sso"] = SingleSignOn(settings)


@blueprint.get("")
@public
def start() -> ResponseReturnValue:
    sso, destination = _single_sign_on(), request.args.get("next")
    try:
        url, attempt = sso.begin(f"{public_url()}/sign-in/sso/callback")
    except ToolboothError as error:
        return _turn_away(error, destination)
    session["sso"] = [destination, *attempt]
    return redirect(url)


@blueprint.get("/callback")
@public
def callback() -> ResponseReturnValue:
    sso, gateway = _single_sign_on(), current_gateway()
    from ...identity.oidc import Attempt, enrol

    destination, *kept = session.pop("sso", [None])
    try:
        if not kept or request.args.get("state") != Attempt(*kept).state:
            raise ToolboothError("This sign-in was not started in this browser, or is over. Try again.")
        if refusal := request.args.get("error"):
            raise ToolboothError(f"The identity provider refused: {refusal[:100]}")
        person = sso.finish(Attempt(*kept), request.args.get("code", ""))
    except ToolboothError as error:
        return _turn_away(error, destination)
    if member := enrol(gateway.store, gateway.log, person):
        return let_in(member, destination)
    gateway.log.write(sign_in_entry(Outcome.REFUSED, "no_group", None, visitor(), subject=person.subject))
    flash(f"{person.name} is in no group that has a role here. Ask an admin.", "danger")
    return redirect(url_for("sign_in.index"))


def _turn_away(error: ToolboothError, destination: str | None) -> ResponseReturnValue:
    cause = f"{error.message} {error.private}".strip()
    current_gateway().log.count(sign_in_entry(Outcome.REFUSED, "sso_failed", None, visitor(), message=cause))
    flash(error.message[:300], "danger")
    return redirect(url_for("sign_in.index", next=destination))


def _single_sign_on() -> "SingleSignOn":
    sso: SingleSignOn | None = current_app.extensions.get("sso")
    if sso is None:
        raise ToolboothError("Single sign-on is not set up here.", "not_found")
    return sso
