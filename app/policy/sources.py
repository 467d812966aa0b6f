"""The `sources` section of the policy document."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from .fields import (
    FieldPatterns,
    HeaderName,
    HeaderValue,
    Location,
    Restriction,
    Strict,
    Url,
    Words,
    is_url,
    keyword,
)

UPLOAD = "upload:"  # Followed by the digest of a description that was uploaded in the console.
CREDENTIALS = ("headers", "query", "basic_auth", "oauth_client")
SENT_UPSTREAM = (*CREDENTIALS, "user_header", "account_header", "user_credential_header")
# Settings that govern a source's tools without changing what they are, so they need no discovery.
GOVERNING = {"methods", "page_limit", "timeout", "personal_fields", "categories", "rights", "paused"}


class BasicAuth(Strict):
    username: str
    password: str = ""


class OAuthClient(Strict):
    token_url: Url
    client_id: str
    client_secret: str
    scope: str = ""
    audience: str = ""


class SourceConfig(Strict):
    kind: str
    methods: Restriction | None = None
    page_limit: int = Field(default=25, gt=0)
    timeout: float | None = Field(default=None, gt=0, le=3600)
    personal_fields: FieldPatterns = []
    categories: dict[str, Words] = {}
    rights: Annotated[Literal["inferred", "downstream"], BeforeValidator(keyword)] = "inferred"
    prefix: bool = True
    paused: bool = False

    @property
    def location(self) -> str:
        """Where the tools are described: a path, a URL, an upload or a command."""
        raise NotImplementedError

    @property
    def upstream(self) -> str | None:
        """The URL that calls go to, if the policy names one."""
        return None

    @property
    def in_process(self) -> bool:
        return False

    @property
    def remote(self) -> bool:
        """Whether someone else can change the tools, so that changes wait for review."""
        return is_url(self.location)

    @property
    def file_only(self) -> bool:
        """Whether the source runs code on this machine or reads its files."""
        return self.in_process or not (is_url(self.location) or self.location.startswith(UPLOAD))

    @property
    def learns_account(self) -> bool:
        return self.in_process

    @property
    def needs_user_credential(self) -> bool:
        """Whether a call for a user goes with that user's own credential, and never the shared one."""
        return False


class HttpConfig(SourceConfig):
    """What every source that may be reached over HTTP shares."""

    headers: dict[HeaderName, HeaderValue] = {}
    query: dict[str, str] = {}
    basic_auth: BasicAuth | None = None
    oauth_client: OAuthClient | None = None
    user_header: HeaderName | None = None
    account_header: HeaderName | None = None
    user_credential_header: HeaderName | None = None

    @property
    def learns_account(self) -> bool:
        return self.in_process or self.account_header is not None

    @property
    def needs_user_credential(self) -> bool:
        return self.user_credential_header is not None

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if not self.upstream and (given := [name for name in SENT_UPSTREAM if getattr(self, name)]):
            key = "url" if self.kind == "mcp" else "base_url"
            raise ValueError(f"{given[0]} needs {key}, the only place that it is ever sent to.")
        if self.basic_auth and self.oauth_client:
            raise ValueError("Give basic_auth or oauth_client, not both.")
        if self.rights == "downstream" and not (
            self.in_process or self.user_header or self.user_credential_header
        ):
            raise ValueError(
                "rights: downstream leaves the check to the upstream, which must learn the user. "
                "Set user_header or user_credential_header."
            )
        return self


class OpenApiConfig(HttpConfig):
    kind: Literal["openapi"]
    spec: Location
    base_url: Url | None = None

    @property
    def location(self) -> str:
        return self.spec

    @property
    def upstream(self) -> str | None:
        return self.base_url


class ManifestConfig(HttpConfig):
    kind: Literal["manifest"]
    path: Location
    base_url: Url | None = None
    disabled_modules: Words = []

    @property
    def location(self) -> str:
        return self.path

    @property
    def upstream(self) -> str | None:
        return self.base_url

    @property
    def in_process(self) -> bool:
        return self.base_url is None


class McpConfig(HttpConfig):
    kind: Literal["mcp"]
    url: Url | None = None
    command: list[str] = []
    env: dict[str, str] = {}
    cwd: str | None = None
    trust_hints: bool = False

    @property
    def location(self) -> str:
        return self.url or " ".join(self.command)

    @property
    def upstream(self) -> str | None:
        return self.url

    @property
    def remote(self) -> bool:
        return True

    @property
    def file_only(self) -> bool:
        return bool(self.command)

    @model_validator(mode="after")
    def _one_transport(self) -> Self:
        if bool(self.url) == bool(self.command):
            raise ValueError("Give either url or command.")
        if self.url and (self.env or self.cwd):
            raise ValueError("env and cwd go with command, not with url.")
        return self


class PythonConfig(SourceConfig):
    kind: Literal["python"]
    path: str

    @property
    def location(self) -> str:
        return self.path

    @property
    def in_process(self) -> bool:
        return True


def _kind_in_any_case(source: Any) -> Any:
    has_kind = isinstance(source, dict) and "kind" in source
    return source | {"kind": keyword(source["kind"])} if has_kind else source


AnySource = Annotated[
    OpenApiConfig | ManifestConfig | McpConfig | PythonConfig,
    Field(discriminator="kind"),
    BeforeValidator(_kind_in_any_case),
]
