"""Who is asking the API, and what they sent."""

from typing import Any

from flask import request

from ..audit.entry import Entry, Kind, Outcome
from ..errors import ToolboothError
from ..front import Incoming, current_gateway, incoming
from ..gateway.admission import Visit
from ..identity.staff import GROUPS_LIFE, Staff, StaffRole, staff_for_token
from ..identity.tokens import STAFF_TOKEN
from ..wording import suggestion


def is_staff() -> bool:
    """Whether the request claims to be from staff, for the routes that agents may use as well."""
    return incoming().token.startswith(f"{STAFF_TOKEN}_")


def require_agent() -> Visit:
    return incoming().admit("json")


def require_staff(*roles: StaffRole) -> Staff:
    """The member of staff whose token this is, if they are an admin or have one of these roles."""
    gateway = current_gateway()
    if not is_staff():
        require_agent()
        raise ToolboothError("This needs a staff token, not an agent's key.", "forbidden")
    staff = staff_for_token(gateway.store, incoming().token)
    if staff is None:
        gateway.log.count(Entry(kind=Kind.SIGN_IN, outcome=Outcome.REFUSED, reason="token_invalid"))
        raise ToolboothError(
            "This staff token is unknown, expired or revoked, "
            f"or its holder's last single sign-on was over {GROUPS_LIFE.days} days ago.",
            "unauthenticated",
        )
    if staff.role not in (StaffRole.ADMIN, *roles):
        raise ToolboothError(f"This is not open to an {staff.role}.", "forbidden")
    return staff


def object_body(*keys: str, of: Incoming | None = None) -> dict[str, Any]:
    """The body, which must be an object or absent. If keys are given, it may have no others."""
    body = (of or incoming()).json()
    if not isinstance(body, dict | None):
        raise ToolboothError("The body must be a JSON object.")
    for key in (body or {}).keys() - keys if keys else ():
        raise ToolboothError(
            f"The body has an unknown key.{suggestion(key, keys)} It takes: {', '.join(keys)}."
        )
    return body or {}


def query(*names: str) -> dict[str, str]:
    """A name that is misspelt or repeated is refused: ignoring it would give a wrong answer."""
    for name, values in request.args.lists():
        if name not in names:
            raise ToolboothError(
                f"The query has an unknown name.{suggestion(name, names)} It takes: {', '.join(names)}."
            )
        if len(values) > 1:
            raise ToolboothError(f"Give {name} once.")
    return request.args.to_dict()


def number(name: str, default: float, most: float) -> float:
    """A query value that is cut down to `most`."""
    try:
        if (value := float(request.args.get(name) or default)) >= 0:
            return min(value, most)
    except ValueError:
        pass
    raise ToolboothError(f"{name} must be a number, zero or more.")


def page_size(most: int) -> int:
    return int(number("limit", 100, most)) or 100
