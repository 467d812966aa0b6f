"""Keeping a path value from turning a call into one of another, more literal operation."""

import glob
import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cached_property

from .binding import PARAMETER, Rivals

_ANY = "?*"
# What servers commonly ignore at the end of a segment.
_IGNORED_END = re.compile(r"(?s);.*|\.(?:json|xml|ya?ml|html?|txt|csv)$")


def segments_of(path: str) -> list[str]:
    return path.strip("/").split("/")


def _patterns(route: str) -> list[str]:
    return [_ANY.join(map(glob.escape, PARAMETER.split(each)[::2])).lower() for each in segments_of(route)]


def _literal_size(pattern: str) -> int:
    return len(pattern.replace(_ANY, ""))


class _Node:
    def __init__(self) -> None:
        self.children: dict[str, _Node] = {}
        self.ends = False

    @cached_property
    def open_children(self) -> list[str]:
        return [pattern for pattern in self.children if _ANY in pattern]

    @cached_property
    def turnings(self) -> list[str]:
        """The first literal segments below this node."""
        further = (word for pattern in self.open_children for word in self.children[pattern].turnings)
        return sorted({*further, *(pattern for pattern in self.children if _ANY not in pattern)})


class Routes:
    def __init__(self, routes: Iterable[tuple[str, str]]) -> None:
        self._roots: dict[str, _Node] = {}
        for verb, route in routes:
            node = self._root(verb)
            for pattern in _patterns(route):
                node = node.children.setdefault(pattern, _Node())
            node.ends = True

    def rivals(self, verb: str, route: str) -> Rivals:
        own, node = _patterns(route), self._root(verb)
        paths = []
        for other in _overlapping(node, own) if "{" in route else ():
            pairs = list(zip(own, other, strict=True))
            if any(_ANY in ours and _literal_size(theirs) > _literal_size(ours) for ours, theirs in pairs):
                paths.append([(at, each) for at, each in enumerate(other) if each not in (_ANY, own[at])])
        turnings = []
        for at, pattern in enumerate(own):
            if _ANY in pattern and node.turnings:
                turnings.append((at, node.turnings))
            node = node.children[pattern]
        return {"paths": paths, "turnings": turnings}

    def _root(self, verb: str) -> _Node:
        return self._roots.setdefault("GET" if verb == "HEAD" else verb, _Node())


def _overlapping(node: _Node, own: Sequence[str]) -> Iterator[list[str]]:
    """The paths below `node` that some request fits as well as it fits `own`."""
    if not own:
        yield from [[]] if node.ends else []
        return
    for pattern in node.children if _ANY in own[0] else [own[0], *node.open_children]:
        if pattern in node.children:
            yield from ([pattern, *rest] for rest in _overlapping(node.children[pattern], own[1:]))


def misleading_segment(segments: Sequence[str], filled: Sequence[int], rivals: Rivals) -> int | None:
    """Which of the `filled` segments of a request's unescaped path leads to another operation, if any."""
    for path in rivals["paths"]:
        if all(_fits(segments[at], pattern) for at, pattern in path):
            return next(at for at, _ in path if at in filled)
    for at, turnings in rivals["turnings"]:
        if "/" in segments[at] or "\\" in segments[at]:
            pieces = {each for later in filled if later >= at for each in re.split(r"[/\\]", segments[later])}
            if any(not _spellings(piece).isdisjoint(turnings) for piece in pieces):
                return at
    return None


def _spellings(segment: str) -> set[str]:
    return {segment.lower(), _IGNORED_END.sub("", segment.lower()).strip()}


def _fits(segment: str, pattern: str) -> bool:
    return any(fnmatchcase(spelling, pattern) for spelling in _spellings(segment.strip("/\\")))
