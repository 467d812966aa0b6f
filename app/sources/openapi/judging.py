"""An operation's method, and any doubt that a read is harmless, from its HTTP verb and its id or path."""

import re

from ...tools.methods import Method
from ...tools.verbs import first_verb
from ...tools.words import ALSO_NOUNS, VERBS, singular, words
from .answers import is_array
from .binding import PARAMETER
from .description import mapping, text
from .operations import Operation

_ADD_ON = re.compile(r"[Aa]dd[-_]?[Oo]ns?(?![a-z])")
_ASKING = frozenset({"check", "compare", "exists", "has", "is"})  # On a GET, these read too.
_STREAMING = frozenset({"watch", "stream", "tail"})
_ONE_THING = frozenset({"settings", "details", "stats", "preferences", "contents", "metrics", "statistics"})
_BY_VERB = {"PUT": Method.UPDATE, "PATCH": Method.UPDATE, "DELETE": Method.DELETE, "QUERY": Method.SEARCH}
_STREAMS = "It streams, so a call may never end."


def judge(operation: Operation, steps: list[str], said: list[str]) -> tuple[Method, str]:
    """`said` has the telling words of its id. Without any, the steps of its path decide."""
    if operation.verb in ("GET", "HEAD"):
        return _get_by_id(operation, steps, said) if said else _get_by_path(operation, steps)
    if operation.verb == "POST":
        return _post_by_id(operation, steps, said) if said else _post_by_path(steps), ""
    return _BY_VERB.get(operation.verb, Method.ACTION), ""


def own_words(operation: Operation) -> list[str]:
    """The id, less the path and the HTTP method that some frameworks append to it."""
    said, verb = words(re.sub(r"Using[A-Z]{3,7}(_\d+)?$", "", operation.id)), operation.verb.lower()
    appended = [*words(operation.route), verb]
    has_it = len(said) > len(appended) > 1 and said[-len(appended) :] == appended
    return said[: -len(appended)] if has_it else said


def order_in(steps: list[str]) -> str | None:
    """The verb of a path that gives an order, as `/users/{id}/ban` and `/delete/{id}` do."""
    for at, step in reversed(list(enumerate(steps))):
        verb = "" if step[0] == "{" or _ADD_ON.match(step) else words(step)[0]
        if verb in VERBS and (verb not in ALSO_NOUNS or (at == len(steps) - 1 and not _is_plural(step))):
            return verb
    return None


def _is_plural(step: str) -> bool:
    last = words(step)[-1] if step[0] != "{" else ""
    return singular(last) != last and last not in _ONE_THING


def _kind_of_read(operation: Operation, steps: list[str], verb: str | None) -> Method:
    by_key = not steps or steps[-1][0] == "{"
    if verb and VERBS[verb] is not Method.GET and not (by_key and verb in ("find", "lookup")):
        return VERBS[verb]
    if by_key:
        return Method.GET
    said = own_words(operation)
    many = _is_plural(steps[-1]) and not (verb and len(said) > 1 and not _is_plural(said[-1]))
    return Method.LIST if is_array(operation) or many else Method.GET


def _post_by_id(operation: Operation, steps: list[str], said: list[str]) -> Method:
    verb = first_verb(said[1:2] if said[0] == "post" else []) or first_verb(said)
    if (
        verb == "post"
    ):  # In `labels-post` and `PostInvoicesInvoiceVoid`, it says only how the request is sent.
        in_id = words(operation.id)
        if in_id[-1] == "post" and _has_twin(operation):
            return Method.ACTION
        if in_id[0] == "post" and set(words(PARAMETER.sub("", "/".join(steps)))) <= set(in_id):
            return _post_by_path(steps)
    return Method.ACTION if not verb or VERBS[verb].is_read else VERBS[verb]


def _has_twin(operation: Operation) -> bool:
    other = mapping(operation.item.get("get")).get("operationId")
    return words(text(other)) == words(operation.id)[:-1]


def _get_by_id(operation: Operation, steps: list[str], said: list[str]) -> tuple[Method, str]:
    verb = first_verb(said)
    before = said[: said.index(verb)] if verb else said
    asks = not _ASKING.isdisjoint(before) and not re.search(r"check (in|out)\b", " ".join(said))
    if verb and not VERBS[verb].is_read:
        if not (asks and verb in ALSO_NOUNS):
            return Method.ACTION, ""
        verb = None
    method = Method.GET if asks else _kind_of_read(operation, steps, verb)
    if not _STREAMING.isdisjoint(before):
        return method, _STREAMS
    if not verb and not asks:
        return method, f"Its id, {operation.id}, has no verb that says it only reads."
    # Generated ids put "get" before anything, as in getLogout.
    order = order_in(steps[-1:])
    if order and not VERBS[order].is_read and order not in ALSO_NOUNS and order != "update":
        return method, f"Its path says “{order}”, so it may change things."
    return method, ""


def _get_by_path(operation: Operation, steps: list[str]) -> tuple[Method, str]:
    if (verb := order_in(steps)) and not VERBS[verb].is_read:
        return Method.ACTION, ""
    streams = not _STREAMING.isdisjoint(words(operation.route))
    return _kind_of_read(operation, steps, verb), _STREAMS if streams else ""


def _post_by_path(steps: list[str]) -> Method:
    if verb := order_in(steps):
        return Method.ACTION if VERBS[verb].is_read else VERBS[verb]
    return Method.CREATE if len(steps) < 2 or _is_plural(steps[-1]) else Method.ACTION
