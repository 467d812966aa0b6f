"""The operations of a description, the same whichever version it is written in."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urljoin, urlsplit

from ...errors import ToolboothError
from ...policy.fields import is_url
from .binding import PARAMETER
from .description import Description, Node, listed, mapping, prose, text

_VERBS = ("get", "head", "post", "put", "patch", "delete", "options", "trace", "query")
_STYLES = {"ssv": "spaceDelimited", "tsv": "tabDelimited", "pipes": "pipeDelimited"}


@dataclass(frozen=True)
class Operation:
    description: Description
    verb: str  # In capitals.
    path: str  # As the description spells it.
    item: Node  # The path item.
    node: Node

    @property
    def origin(self) -> str:
        return f"{self.verb} {self.path}"

    @property
    def route(self) -> str:
        """Some descriptions tell operations apart by a query or a fragment after the path."""
        return "/" + re.split(r"[?#](?![^{]*\})", self.path.strip())[0].removeprefix("/")

    @property
    def id(self) -> str:
        return text(self.node.get("operationId"))

    @property
    def tag(self) -> str:
        return text(next(iter(listed(self.node.get("tags"))), None))

    @property
    def text(self) -> str:
        summary = prose(self.node.get("summary") or self.item.get("summary"))
        details = prose(self.node.get("description") or self.item.get("description"))
        if details.lower().startswith(summary.lower().rstrip(".")):
            summary = ""
        said = "\n\n".join(filter(None, (summary, details))) or self.origin
        return f"Deprecated. {said}" if self.node.get("deprecated") is True else said

    @property
    def server(self) -> str:
        """The first server that the description names for it, or an empty string."""
        root, location = self.description.root, self.description.location
        if self.description.is_swagger:
            schemes = listed(self.node.get("schemes") or root.get("schemes"))
            own = location.partition(":")[0] if is_url(location) else "https"
            scheme = "https" if "https" in schemes else "http" if "http" in schemes else own
            url = f"/{text(root.get('basePath')).lstrip('/')}"
            url = f"{scheme}://{text(root['host'])}{url}" if root.get("host") else url
        else:
            servers = self.node.get("servers") or self.item.get("servers") or root.get("servers") or {}
            first = mapping(listed(servers)[0])
            variables, url = mapping(first.get("variables")), text(first.get("url"))
            url = PARAMETER.sub(lambda at: text(mapping(variables.get(at[1])).get("default", at[0])), url)
        with suppress(ValueError):
            url = urljoin(location, url or "/") if is_url(location) else url
            if is_url(url) and urlsplit(url).hostname and not re.search(r"[{\s]", url):
                return url
        return ""

    def parameters(self) -> list[Node]:
        """As OpenAPI 3 writes them, with one for every name in the path."""
        found: dict[tuple[str, str], Node] = {}
        for each in self._declared():
            if each["in"] not in ("body", "formdata"):
                name = each["name"].lower() if each["in"] == "header" else each["name"]
                is_modern = "schema" in each or "content" in each
                found[each["in"], name] = each if is_modern else _from_swagger(each)
        in_path = [
            found.get(("path", name), {"in": "path", "name": name, "schema": {"type": ["string", "integer"]}})
            | {"required": True}
            for name in dict.fromkeys(PARAMETER.findall(self.route))
        ]
        return in_path + [each for each in found.values() if each["in"] != "path"]

    def body(self) -> Node:
        """As OpenAPI 3 writes it. Empty if there is none."""
        if "requestBody" in self.node:
            return self.description.follow(self.node["requestBody"])
        declared = self._declared()
        consumes = list(map(text, listed(self.node.get("consumes") or self.description.root.get("consumes"))))
        if whole := [each for each in declared if each["in"] == "body"]:
            content = {media: {"schema": whole[-1].get("schema")} for media in consumes or ["*/*"]}
            return whole[-1] | {"content": content}
        fields = {each["name"]: _from_swagger(each) for each in declared if each["in"] == "formdata"}
        return _form(fields, consumes) if fields else {}

    def _declared(self) -> list[Node]:
        """The path's parameters first, so that the operation's own replace them."""
        declared = []
        for node in listed(self.item.get("parameters")) + listed(self.node.get("parameters")):
            each = self.description.follow(node)
            name, place = text(each.get("name")), text(each.get("in")).lower()
            if place not in ("path", "query", "querystring", "header", "cookie", "body", "formdata"):
                raise ToolboothError(f"The parameter {name!r} does not say where it goes (`in`).")
            if not name and place != "body":
                raise ToolboothError(f"A {place} parameter has no name.")
            declared.append(each | {"name": name, "in": place})
        return declared


def operations_in(description: Description, skipped: list[str]) -> Iterator[Operation]:
    for path, node in mapping(description.follow(description.root.get("paths"))).items():
        try:
            item = {} if path.startswith("x-") else description.follow(node)
        except ToolboothError as error:
            skipped.append(f"{path}: {error.message}")
            continue
        usual = {verb: each for verb, each in item.items() if verb.lower() in _VERBS}
        for verb, each in (usual | mapping(item.get("additionalOperations"))).items():
            try:
                is_verb = re.fullmatch("[A-Za-z-]+", verb) and verb.upper() != "CONNECT"
                if not (is_verb and isinstance(each, dict)):
                    raise ToolboothError("It is not an operation.")
                yield Operation(description, verb.upper(), path, item, description.follow(each))
            except ToolboothError as error:
                skipped.append(f"{verb.upper()} {path}: {error.message}")


def _from_swagger(parameter: Node) -> Node:
    """Swagger 2.0 has the schema's keywords on the parameter itself, and joins lists with commas."""
    joined = text(parameter.get("collectionFormat"))
    style = {"style": _STYLES[joined]} if joined in _STYLES else {}
    schema = {key: value for key, value in parameter.items() if key != "required"}
    return {"schema": schema, "explode": joined == "multi"} | style | parameter


def _form(fields: dict[str, Node], consumes: list[str]) -> Node:
    has_file = any(each.get("type") == "file" for each in fields.values())
    only_multipart = consumes and all(media.startswith("multipart/") for media in consumes)
    required = [name for name, each in fields.items() if each.get("required") is True]
    properties = {name: each["schema"] for name, each in fields.items()}
    schema = {"type": "object", "properties": properties, "required": required}
    media = "multipart/form-data" if has_file or only_multipart else "application/x-www-form-urlencoded"
    return {"content": {media: {"schema": schema, "encoding": fields}}}
