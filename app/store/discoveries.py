"""Discovered tools, the names given to them, and uploaded descriptions."""

import hashlib
from dataclasses import fields
from datetime import timedelta
from typing import Any

from sqlalchemy import delete, insert, select, update
from sqlalchemy.orm import Session

from .. import clock, jsontext
from ..errors import ToolboothError
from ..policy.sources import UPLOAD
from ..tools.definition import Definition, Rights
from ..tools.discovery import Discovery
from ..tools.methods import Method
from .models.policy import DiscoveryRow, ToolName, ToolRow, Upload
from .store import Store

_UNSAVED_LIFE = timedelta(days=1)
_SUMMARY = [field.name for field in fields(Discovery) if field.name not in ("id", "definitions", "proposed")]
_SMALL = [field.name for field in fields(Definition) if field.name not in ("published", "packed")]


def save_discovery(session: Session, source: str, discovery: Discovery) -> None:
    session.add(DiscoveryRow(id=discovery.id, summary={name: getattr(discovery, name) for name in _SUMMARY}))
    session.flush()
    rows = [
        {
            "discovery": discovery.id,
            "name": each.name,
            "proposed": proposed,
            "fields": jsontext.dumps({name: getattr(each, name) for name in _SMALL}),
            "published": each.published,
            "packed": each.packed,
        }
        for proposed, definitions in ((False, discovery.definitions), (True, discovery.proposed))
        for each in definitions
    ]
    known = known_names(session, source)
    names = [
        {"source": source, "origin": each.origin, "name": each.name, "wire_name": each.wire_name}
        for each in {each.origin: each for each in discovery.definitions + discovery.proposed}.values()
        if each.origin not in known
    ]
    for table, values in ((ToolRow, rows), (ToolName, names)):
        if values:
            session.connection().execute(insert(table), values)


def load_discovery(session: Session, discovery_id: str) -> Discovery:
    query = select(ToolRow.proposed, ToolRow.fields, ToolRow.published, ToolRow.packed)
    found: dict[bool, list[Definition]] = {False: [], True: []}
    for proposed, small, published, packed in session.execute(query.where(ToolRow.discovery == discovery_id)):
        found[proposed].append(_definition(jsontext.loads(small), published, packed))
    definitions, proposals = (tuple(sorted(each, key=lambda tool: tool.name)) for each in found.values())
    summary = session.get_one(DiscoveryRow, discovery_id).summary
    return Discovery(id=discovery_id, definitions=definitions, proposed=proposals, **summary)


def _definition(small: dict[str, Any], published: bytes, packed: bytes) -> Definition:
    small.update(
        method=Method(small["method"]), rights=Rights(small["rights"]), categories=tuple(small["categories"])
    )
    return Definition(published=published, packed=packed, **small)


def known_names(session: Session, source: str) -> dict[str, tuple[str, str]]:
    """The name and wire name of every origin that the source ever had."""
    query = select(ToolName.origin, ToolName.name, ToolName.wire_name).where(ToolName.source == source)
    return {origin: (name, wire_name) for origin, name, wire_name in session.execute(query)}


def save_upload(store: Store, content: bytes) -> str:
    """Gives the location that a source can name."""
    digest = hashlib.sha256(content).hexdigest()
    with store.write() as session:
        if not session.scalar(select(Upload.digest).where(Upload.digest == digest)):
            session.add(Upload(digest=digest, unsaved_since=clock.now(), content=content))
        unsaved = update(Upload).where(Upload.digest == digest, Upload.unsaved_since.is_not(None))
        session.execute(unsaved.values(unsaved_since=clock.now()))
    return UPLOAD + digest


def keep_upload(session: Session, location: str) -> None:
    if location.startswith(UPLOAD):
        digest = location.removeprefix(UPLOAD)
        session.execute(update(Upload).where(Upload.digest == digest).values(unsaved_since=None))


def drop_unsaved_uploads(store: Store) -> None:
    with store.write() as session:
        session.execute(delete(Upload).where(Upload.unsaved_since < clock.now() - _UNSAVED_LIFE))


def read_upload(store: Store, location: str) -> bytes:
    with store.read() as session:
        if upload := session.get(Upload, location.removeprefix(UPLOAD)):
            return upload.content
    raise ToolboothError(
        "This description was uploaded to another installation, or was not saved within a day. "
        "Upload it again, or download it from the source's page there and name the file here."
    )
