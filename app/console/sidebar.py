"""The part of the sidebar that updates itself."""

from flask import Blueprint

from ..front import current_gateway
from ..identity.staff import StaffRole
from .access import allow

blueprint = Blueprint("sidebar", __name__)


@blueprint.get("/sidebar/waiting")
@allow(StaffRole.APPROVER, StaffRole.AUDITOR)
def waiting() -> str:
    return str(current_gateway().confirmations.waiting() or "")
