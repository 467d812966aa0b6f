"""What the words of a name say about what a tool does."""

import re
from collections.abc import Sequence

from .methods import Method
from .words import ALSO_NOUNS, JOINING_WORDS, THINGS, VERBS, singular, words

_SECRETS = re.compile(
    r"(?:secret|token|pass(?:word|wd|phrase|code)|credential|keystore|kubeconfig"
    r"|\benv(?: ?var)?|environment variable"
    r"|(?:private|secret|api|access|unlock|master|encryption) ?key|(?:recovery|backup) ?code)s?\d*\b"
)


def first_verb(said: Sequence[str]) -> str | None:
    """The verb that says what a name does: `create` in `repo_fork_create` and in `get_or_create`."""
    places = [place for place, word in enumerate(said) if word in VERBS]
    if not places:
        return None
    place = places[0]
    if place and said[place] in ALSO_NOUNS:
        place = next((later for later in places[1:] if _is_surely_verb(said, later)), place)
    if VERBS[said[place]].is_read:
        place = next((at for at in places if at > place and _is_second_order(said, at, place)), place)
    return said[place]


def _is_surely_verb(said: Sequence[str], place: int) -> bool:
    """Such a word shows an earlier one to be a noun, as `list` does in `repo_fork_list`."""
    return said[place] not in ALSO_NOUNS or (place == len(said) - 1 and said[place - 1] not in JOINING_WORDS)


def _is_second_order(said: Sequence[str], later: int, first: int) -> bool:
    """As in `get_or_build` and `find_user_and_delete`, but not `get_diff_or_patch`."""
    joined = said[later - 1] in ("and", "or", "then") and not VERBS[said[later]].is_read
    return joined and (later == first + 2 or said[later] not in ALSO_NOUNS)


def method_of(name: str) -> Method:
    """The method that the first verb in the last part of a dotted name stands for."""
    owner, _, action = name.rpartition(".")
    said = words(action)
    if (verb := first_verb(said)) is None:
        return Method.ACTION
    if VERBS[verb].is_read:
        # In `shuffle_list` the verb is one that we do not know. In `orders_list` the first word is a thing.
        things = THINGS | {singular(word) for word in words(owner)}
        doubtful = {word for word in said[: said.index(verb)] if singular(word) == word} - things
        if any(verb in ALSO_NOUNS or word in VERBS for word in doubtful):
            return Method.ACTION
    return VERBS[verb]


def caution_for(method: Method, *texts: str) -> str:
    """Why a tool with this method, name and path starts switched off. Empty for a harmless read."""
    if method is Method.DELETE:
        return "It deletes data."
    if not method.is_read:
        return "It may change things." if method is Method.ACTION else "It writes data."
    if found := _SECRETS.search(" ".join(words(" ".join(texts)))):
        return f"It may reveal secrets: its name or path speaks of “{found[0]}”."
    return ""
