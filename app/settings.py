"""Settings. Each field is read from the environment as TOOLBOOTH_ and its name in capitals."""

import os
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from platformdirs import user_data_path
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ByteSize,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from .clock import parse_duration
from .errors import ToolboothError

KIB = 1024
MIB = 1024 * KIB


def _duration(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    try:
        return parse_duration(f"{value}s" if value.isdigit() else value)
    except ToolboothError as error:
        raise ValueError(error.message) from None


def _url(value: str) -> str:
    if value and not (value.startswith(("http://", "https://")) and urlsplit(value).hostname):
        raise ValueError("it must start with http:// or https:// and a host")
    return value


def _base(url: str) -> str:
    if "?" in url or "#" in url:
        raise ValueError("paths are added to it, so it can have no ? or #")
    return url.rstrip("/")


Count = Annotated[int, Field(gt=0)]
Size = Annotated[ByteSize, Field(gt=0)]
Duration = Annotated[timedelta, BeforeValidator(_duration), Field(gt=timedelta(0))]
Url = Annotated[str, AfterValidator(_url)]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    home: Annotated[Path, AfterValidator(Path.expanduser)] = user_data_path("toolbooth")
    database_url: str = Field("", repr=False)
    secret_key: str = Field("", repr=False)
    public_url: Annotated[Url, AfterValidator(_base)] = ""
    proxies: int = Field(0, ge=0)

    max_request_size: Size = ByteSize(MIB)
    max_request_nesting: int = Field(64, gt=0, le=128)
    max_answer_size: Size = ByteSize(10 * MIB)
    upstream_timeout: Duration = timedelta(seconds=30)
    max_description_size: Size = ByteSize(64 * MIB)
    max_operations: Count = 25_000
    calls_per_minute: Count = 6_000
    max_pending_confirmations: Count = 100
    max_calls_in_flight: Count = 64
    confirmation_life: Duration = timedelta(hours=1)
    max_logged_arguments: Size = ByteSize(16 * KIB)

    refresh_interval: Duration = timedelta(days=1)
    log_retention: Duration | None = None
    metrics_token: str = Field("", repr=False)
    webhook_url: Url = Field("", repr=False)
    webhook_secret: str = Field("", repr=False)

    oidc_issuer: Url = ""
    oidc_client_id: str = ""
    oidc_client_secret: str = Field("", repr=False)
    oidc_groups_claim: str = "groups"
    oidc_groups: str = ""

    jwt_issuer: Url = ""
    jwt_audience: str = ""
    jwt_agent_claim: str = "client_id"
    jwt_user_claim: str = ""

    @model_validator(mode="after")
    def _webhook_is_complete(self) -> Self:
        """Its links cannot come from the Host header, which the agent chose."""
        if self.webhook_url and not (self.webhook_secret and self.public_url):
            raise ToolboothError(
                "TOOLBOOTH_WEBHOOK_URL needs TOOLBOOTH_WEBHOOK_SECRET and TOOLBOOTH_PUBLIC_URL."
            )
        return self

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ) -> Self:
        given = {name: environment.get(variable(name), "").strip() for name in cls.model_fields}
        try:
            return cls.model_validate({name: value for name, value in given.items() if value})
        except ValidationError as error:
            first = error.errors()[0]
            cause = first["msg"].removeprefix("Value error, ")
            raise ToolboothError(f"{variable(str(first['loc'][0]))} is not valid: {cause}") from None

    def limit(self, name: str) -> str:
        """A limit as a refusal names it, such as `1.0MiB (TOOLBOOTH_MAX_REQUEST_SIZE)`."""
        value = getattr(self, name)
        return f"{value.human_readable() if isinstance(value, ByteSize) else value} ({variable(name)})"


def variable(name: str) -> str:
    return f"TOOLBOOTH_{name.upper()}"
