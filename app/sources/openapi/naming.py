"""A resource, an action and a method for each operation, from its tag, its id and its path."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ...tools.methods import Method
from ...tools.verbs import caution_for, first_verb
from ...tools.words import ARTICLES, JOINING_WORDS, VERBS, singular, words
from .answers import Secrets
from .judging import judge, order_in, own_words
from .operations import Operation

NEARLY_ALL = 0.9

_NOISE = re.compile(r"v\d\w*|api\d*|\d+|rest|controller|default")
_PATH_NOISE = re.compile(r"v\d\w*|apis?\d*|[\d-]+|rest|index|php|json|xml|ya?ml|watch|", re.IGNORECASE)
_STEP = re.compile(r"\{[^{}]*\}|[^/{}.:]+")

Words = list[str]


@dataclass(frozen=True)
class Naming:
    resource: str
    action: str
    method: Method
    caution: str


class Namer:
    """Sees all the operations first, since what they all share says nothing about any one."""

    def __init__(self, operations: Sequence[Operation]) -> None:
        self._secrets = Secrets()
        self._scopes: list[tuple[str, ...]] = []
        while scope := _scope([self._steps(operation) for operation in operations]):
            self._scopes.append(scope)
        self._blanket = self._blanket_tag(operations)
        self._tag_noise = set(filter(_NOISE.fullmatch, _shared(each.tag for each in operations)))
        shared = _shared(each.id for each in operations)
        self._id_noise = set(filter(_NOISE.fullmatch, shared)) | (shared & set(words(self._blanket)))
        self._id_noise |= {f"{singular(scope[0].lower())}d" for scope in self._scopes}  # As in "namespaced".

    def name(self, operation: Operation) -> Naming:
        steps = self._steps(operation)
        tag = [] if operation.tag == self._blanket else words(operation.tag)
        resource = [word for word in tag if word not in self._tag_noise] or _resource(steps)
        said = [word for word in own_words(operation) if word not in self._id_noise]
        action = _without(resource, said)
        method, doubt = judge(operation, steps, said and _telling(resource, said, action))
        action = action or (said if first_verb(said) else _from_path(operation, steps, resource, method))
        caution = caution_for(method, *resource, *action, operation.path) or doubt
        if not caution and (field := self._secrets.field_in(operation)):
            caution = f"It may reveal secrets: its answer has the field “{field}”."
        return Naming("_".join(resource), "_".join(action), method, caution)

    def _steps(self, operation: Operation) -> list[str]:
        """The path from its first meaningful segment on."""
        steps = [step for step in _STEP.findall(operation.route) if step[0] == "{" or words(step)]
        steps = steps[:-1] if re.search(r"\.(?:json|xml|ya?ml)$", operation.route) else steps
        for scope in ((), *self._scopes):
            if tuple(steps[: len(scope)]) == scope:
                rest = steps[len(scope) :]
                start = next((at for at, step in enumerate(rest) if _is_meaningful(step)), None)
                steps = steps if start is None else rest[start:]
        return steps

    def _blanket_tag(self, operations: Sequence[Operation]) -> str:
        tag, count = next(iter(Counter(each.tag for each in operations).most_common(1)), ("", 0))
        resources = {tuple(_resource(self._steps(each))) for each in operations}
        telling = len(operations) < 5 or len(resources) == 1
        return tag if count >= NEARLY_ALL * len(operations) and not telling else ""


def _is_meaningful(step: str) -> bool:
    return step[0] != "{" and not _PATH_NOISE.fullmatch(step)


def _shared(texts: Iterable[str]) -> set[str]:
    spoken = [set(words(text)) for text in texts if text]
    counts = Counter(word for each in spoken for word in each)
    return {word for word, count in counts.items() if count >= NEARLY_ALL * len(spoken)}


def _scope(paths: list[list[str]]) -> tuple[str, ...]:
    """A start like `namespaces/{namespace}`, under which most of a large API and many kinds of thing lie."""
    below: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for steps in paths:
        if at := next((at for at, step in enumerate(steps) if at and _is_meaningful(step)), None):
            below[tuple(steps[:at])].append(steps[at])
    least = max(len(paths) / 2, 15)
    return next((start for start, kinds in below.items() if len(kinds) > least and len(set(kinds)) >= 5), ())


def _resource(steps: list[str]) -> Words:
    literal = [step for step in steps if step[0] != "{"]
    return words(literal[0]) if literal else ["root"]


def _same(one: Words, other: Words) -> bool:
    return singular("".join(one)) == singular("".join(other))


def _without(resource: Words, said: Words) -> Words:
    sizes = range(min(len(said), 8), 0, -1)
    if size := next((size for size in sizes if _same(said[:size], resource)), None):
        return said[size:]
    size = next((size for size in sizes if _same(said[-size:], resource)), None)
    if not size or said[-size - 1] in JOINING_WORDS:
        return said
    return said[: -size - (said[-size - 1] in ARTICLES)]


def _telling(resource: Words, said: Words, action: Words) -> Words:
    """The resource may be the id's verb, as in `search/code`. In `indexOptimize` it is only a noun."""
    if len(said[0]) > 4 and resource[0].startswith(said[0][:5]) and said[1:2] == ["get"]:
        return said[1:]  # As in notifyGetThread, under the tag "notification".
    verb = first_verb(said)
    is_noun = verb and VERBS[verb] in (Method.LIST, Method.GET)
    return action if action and (first_verb(action) or is_noun) else said


def _from_path(operation: Operation, steps: list[str], resource: Words, method: Method) -> Words:
    literal = [words(step) for step in steps if _is_meaningful(step)]
    start = next((at + 1 for at, step in enumerate(literal) if _same(step, resource)), 0)
    rest = [word for step in literal[start:] for word in step]
    is_order = method is Method.ACTION and operation.verb == "POST"
    if rest and (order_in(steps) in rest or (is_order and steps[-1][0] != "{")):
        return rest
    if rest and (method is Method.CREATE or steps[-1][0] == "{"):
        rest[-1] = singular(rest[-1])
    if operation.verb == "PUT" and "patch" in operation.item:
        return ["replace", *rest]
    if method is Method.ACTION and operation.verb == "GET":
        return [order_in(steps) or "run", *rest]
    by_verb = method is Method.ACTION or operation.verb == "HEAD"
    return [operation.verb.lower() if by_verb else method.value, *rest]
