"""The schema that models see: plain enough for every model API, small, and never the stricter one.

Calls are validated against the full schema, so whatever is left out here is still enforced.
"""

from .. import jsontext
from .definition import Schema
from .keys import is_safe_key
from .outline import Detail, NoRoomError, Outliner
from .schemas import Defs, is_closed, merged, shorten, with_note

# For the schema and the description together. The rest of 16 KB is for names, hints and the policy's texts.
MAX_SIZE = 14_000
_MAX_WITH_POLICY = 15_000

_BRIEF = Detail(depth=1, text=40, inner_text=0, choices=12)
_DETAILS = (
    Detail(depth=6, text=1000, inner_text=400, choices=300),
    Detail(depth=5, text=400, inner_text=120, choices=100),
    Detail(depth=4, text=300, inner_text=60, choices=50),
    Detail(depth=3, text=300, inner_text=60, choices=50),
    Detail(depth=3, text=200, inner_text=0, choices=30),
    Detail(depth=2, text=200, inner_text=0, choices=30),
    Detail(depth=1, text=120, inner_text=0, choices=30),
    _BRIEF,
    Detail(depth=1, text=0, inner_text=0, choices=12, constraints=False),
    Detail(depth=0, text=0, inner_text=0, choices=12, constraints=False),
)


def publish(schema: Schema, room: int = MAX_SIZE) -> bytes:
    """The most detailed version of a schema in normal form that fits in `room` bytes of JSON."""
    defs = schema.get("$defs", {})
    root = merged(schema, defs, set())
    shown = [name for name in _arguments(root) if is_safe_key(name)]
    for detail in _DETAILS:
        if encoded := _attempt(root, defs, shown, detail, room):
            return encoded
    # Even the bare arguments are too many. The required stay longest, then the plain: `id` before `id__gte`.
    shown.sort(key=lambda name: (name not in root.get("required", ()), "__" in name, len(name)))
    while shown:
        shown = shown[: min(len(shown) * 4 // 5, room // 20)]
        if encoded := _attempt(root, defs, shown, _BRIEF, room):
            return encoded
    return b'{"type":"object","properties":{}}'


def refit(description: str, published: Schema) -> tuple[str, Schema]:
    """Folded further, if what the policy adds has made the two too large."""
    if len(jsontext.dumps([description, published])) <= _MAX_WITH_POLICY:
        return description, published
    while len(jsontext.dumps(description)) > MAX_SIZE * 3 // 4:
        description = shorten(description, len(description) * 4 // 5)
    notes = {key: published[key] for key in published.keys() & {"description"}}
    room = MAX_SIZE - len(jsontext.dumps([description, notes]))
    return description, notes | jsontext.loads(publish(published, room))


def _arguments(root: Schema) -> list[str]:
    return [name for name, each in root.get("properties", {}).items() if each is not False]


def _attempt(root: Schema, defs: Defs, shown: list[str], detail: Detail, room: int) -> bytes | None:
    outliner = Outliner(defs, detail, room)
    # The constraints of a few required arguments outlast those of hundreds of optional ones.
    kept = () if detail.constraints or not detail.depth else root.get("required", ())
    brief = Outliner(defs, _BRIEF, room)
    try:
        properties = {
            name: (brief if name in kept else outliner).argument(root["properties"][name]) for name in shown
        }
    except NoRoomError:
        return None
    schema: Schema = {"type": "object", "properties": properties}
    if required := [name for name in root.get("required", ()) if name in properties]:
        schema["required"] = required
    if needs := _alternatives(root, defs):
        schema = with_note(schema, shorten(f"Give {needs}.", 300))
    for needed in dict.fromkeys(map(tuple, root.get("dependentRequired", {}).values())):
        given = [name for name, each in root["dependentRequired"].items() if tuple(each) == needed]
        if len(schema.get("description", "")) < 300 and (given := [n for n in given if (n,) != needed]):
            note = f"Give {' and '.join(needed)} along with any of: {', '.join(given)}."
            schema = with_note(schema, shorten(note, 300))
    if hidden := [name for name in _arguments(root) if name not in properties]:
        schema = with_note(schema, shorten(f"Also takes: {', '.join(hidden)}", room // 8))
    schema["additionalProperties"] = bool(hidden) or not is_closed(root)
    encoded = jsontext.dumps(schema)
    return encoded if len(encoded) <= room else None


def _alternatives(root: Schema, defs: Defs) -> str:
    """What a union at the root requires, in words, since model APIs refuse the union itself."""
    options = root.get("oneOf") or root.get("anyOf", ())
    needs = dict.fromkeys(" and ".join(merged(each, defs, set()).get("required", ())) for each in options)
    return ", or ".join(needs) if all(needs) else ""
