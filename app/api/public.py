"""What needs no key."""

from urllib.parse import unquote, urlsplit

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


@blueprint.get("/.well-known/oauth-protected-resource/<path:path>")
@blueprint.get("/.well-known/oauth-protected-resource")
def protected_resource(path: str = "mcp") -> Response:
    """RFC 9728 puts the resource's whole path, prefix included, after the well-known part."""
    gateway, resource = current_gateway(), f"{public_url()}/mcp"
    if gateway.issuer is None:
        raise ToolboothError("Agents use keys here. No OAuth issuer is configured.", "not_found")
    if f"/{path}" not in ("/mcp", unquote(urlsplit(resource).path)):
        raise ToolboothError(f"The only resource here is {resource}.", "not_found")
    return json_response(
        {
            "resource": resource,
            "resource_name": "Toolbooth",
            "authorization_servers": [gateway.settings.jwt_issuer],
            "bearer_methods_supported": ["header"],
        }
    )
