"""A description's parsed files, and the references between their parts."""

import hashlib
import re
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from ...documents import read_document
from ...errors import ToolboothError
from .files import Files

Node = dict[str, Any]

_LINK = re.compile(r"\[([^\[\]\n]+)\]\((?:https?://|/|#)[^\s()\[]*\)")


def mapping(value: Any) -> Node:
    return value if isinstance(value, dict) else {}


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def text(value: Any) -> str:
    return "" if value is None or isinstance(value, dict | list) else str(value).strip()


def prose(value: Any) -> str:
    """Text for a model, which cannot follow links and pays for every character of them."""
    return _LINK.sub(r"\1", text(value))


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class Description:
    """Every `$ref` in it is rewritten to `FILE#POINTER`, where the first file is the empty string."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self.name = files.shown(files.root)
        self.location = files.root
        self.root: Node = mapping(read_document(files.contents[files.root], self.name))
        self.is_swagger = self._version().startswith("2")
        self.unread: dict[str, str] = {}  # Why, for each file that a reference names in vain.
        self.field_names: set[str] = set()  # Of all its schemas, noted while the references are read.
        self._documents: dict[str, Any] = {"": self.root}
        self._anchors: dict[str, Node] = {}
        wanted = self._link("", self.root)
        while wanted:
            wanted |= self._load(wanted.pop())

    @property
    def digest(self) -> str:
        """For a description that is one file or one zip, the digest of just that."""
        original = digest_of(self._files.original)
        if self._files.original.startswith(b"PK") or len(self._documents) + len(self.unread) == 1:
            return original
        digests = sorted((file, digest_of(data)) for file, data in self._files.contents.items())
        return digest_of(repr(digests).encode())

    def target(self, reference: str) -> Any:
        if reference in self._anchors:
            return self._anchors[reference]
        file, _, pointer = reference.partition("#")
        if file in self.unread:
            raise ToolboothError(self.unread[file])
        try:
            node = self._documents[file]
            for step in unquote(pointer).removeprefix("/").split("/") if pointer else ():
                key = step.replace("~1", "/").replace("~0", "~")
                node = node[int(step) if isinstance(node, list) else key]
        except (LookupError, TypeError, ValueError):
            shown = file and self._files.shown(file)
            raise ToolboothError(f"The reference {shown}#{pointer} leads to nothing.") from None
        return node

    def follow(self, given: Any) -> Node:
        """What a node stands for. Whatever it says beside its `$ref` wins."""
        node, seen = mapping(given), set()
        while isinstance(reference := node.get("$ref"), str):
            if reference in seen:
                raise ToolboothError(f"The reference #{reference.partition('#')[2]} leads back to itself.")
            seen.add(reference)
            node = mapping(self.target(reference)) | {key: node[key] for key in node if key != "$ref"}
        return node

    def scheme_names(self) -> list[str]:
        """The parameters that its security schemes use."""
        components = mapping(self.root.get("components"))
        schemes = mapping(self.root.get("securityDefinitions") or components.get("securitySchemes"))
        names = set()
        for scheme in schemes.values():
            with suppress(ToolboothError):
                names.add(text(self.follow(scheme).get("name")))
        return sorted(names - {""})

    def _version(self) -> str:
        root = self.root
        if not (version := text(root.get("openapi") or root.get("swagger") or root.get("swaggerVersion"))):
            message = f"{self.name} is not an OpenAPI description: it has no `openapi` or `swagger` key."
            raise ToolboothError(message)
        if version.partition(".")[0] not in ("2", "3"):
            raise ToolboothError(f"{self.name} has version {version}. Swagger 2.0 and OpenAPI 3 can be read.")
        return version

    def _load(self, file: str) -> set[str]:
        if file in self._documents or file in self.unread or f"{file}#" in self._anchors:
            return set()
        shown = self._files.shown(file)
        try:
            self._documents[file] = read_document(self._files.read(file), shown)
        except ToolboothError as error:
            # A server's bad moment must not be taken for the removal of every tool in that file.
            if error.code != "bad_request" and error.details.get("upstream_status") != 404:
                raise
            self.unread[file] = f"The reference to {shown} was not followed: {error.message.rstrip('.')}."
            return set()
        return self._link(file, self._documents[file])

    def _link(self, file: str, document: Any) -> set[str]:
        """Rewrite one file's references, and give the files that they name."""
        wanted: set[str] = set()
        pending, done = [document], set()
        while pending:
            node = pending.pop()
            if type(node) is list:
                pending += node
            elif type(node) is dict:
                pending += node.values()
                if type(node.get("properties")) is dict:
                    self.field_names.update(node["properties"])
                if "$anchor" in node or "$id" in node:
                    self._remember(file, node)
                if type(node.get("$ref")) is str and id(node) not in done:  # YAML aliases share nodes.
                    done.add(id(node))
                    other, _, pointer = node["$ref"].strip().partition("#")
                    wanted.add(other := self._file(other, file))
                    node["$ref"] = f"{other}#{pointer}"
        return wanted

    def _remember(self, file: str, node: Node) -> None:
        if anchor := text(node.get("$anchor")):
            self._anchors[f"{file}#{anchor}"] = node
        if "://" in (identifier := text(node.get("$id"))):
            self._anchors[f"{identifier}#"] = node

    def _file(self, reference: str, beside: str) -> str:
        file = self._files.locate(reference, beside or self._files.root) if reference else beside
        return "" if file == self._files.root else file
