"""What needs no key."""

from flask import Blueprint, Response

from ..errors import ToolboothError
from ..front import current_gateway, json_response, public_url
from ..policy.document import file_schema

blueprint = Blueprint("api_public", __name__)


@blueprint.get("/healthz")
def health() -> Response:
    return json_response({"status": "ok"})


@blueprint.get("/readyz")
def readiness() -> Response:
    gateway = current_gateway()
    gateway.live()
    if gateway.log.failure:
        raise ToolboothError("The log cannot be written.", "unavailable")
    return json_response({"status": "ok"})


@blueprint.get("/api/v1/policy.schema.json")
def policy_schema() -> Response:
    return json_response(file_schema())


@blueprint.get("/.well-known/oauth-protected-resource/mcp")
@blueprint.get("/.well-known/oauth-protected-resource")
def protected_resource() -> Response:
    gateway = current_gateway()
    if gateway.issuer is None:
        raise ToolboothError("Agents use keys here. No OAuth issuer is configured.", "not_found")
    return json_response(
        {
            "resource": f"{public_url()}/mcp",
            "resource_name": "Toolbooth",
            "authorization_servers": [gateway.settings.jwt_issuer],
            "bearer_methods_supported": ["header"],
        }
    )
