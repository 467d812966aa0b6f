"""What the words of a name say about what a tool does."""

import re
from collections.abc import Sequence

from .methods import Method
from .names import singular, words

_VOCABULARY = {
    Method.LIST: "list index enumerate browse",
    Method.GET: "get read fetch retrieve show view describe inspect info count download",
    Method.SEARCH: "search find query lookup",
    Method.CREATE: "create add insert new post register upload",
    Method.UPDATE: "update edit modify change set put patch replace rename upsert save",
    Method.DELETE: "delete del remove destroy erase purge prune drop wipe truncate",
    Method.ACTION: """
        abort accept acknowledge activate append apply approve archive assign attach authorize ban block
        book build cancel charge checkout clean cleanup clear clone close commit complete confirm connect
        convert copy deactivate decline decrement demote deny deploy deregister detach disable disconnect
        dismiss dispatch empty enable end exchange exec execute expire finalize finish flush follow fork
        generate grant impersonate import increment init initialize install interrupt invalidate invite
        invoke join kick kill launch leave link lock login logout mark merge migrate move mute notify open
        pause pay perform pin process promote publish push reboot rebuild recalculate redeliver refresh
        refund regenerate reindex reject release reload renew reopen reorder reply rerun resend reset resize
        restart restore resume retry revert revoke rollback rotate run schedule send share shutdown sign
        signin signout signup start stop submit subscribe suspend switch sync terminate toggle transfer
        trigger unarchive unassign unban unblock unfollow uninstall unlink unlock unpause unpin unpublish
        unregister unset unshare unsubscribe upgrade validate void vote write
    """,
}
VERBS = {verb: method for method, verbs in _VOCABULARY.items() for verb in verbs.split()}

_NOUN_TEXT = """
    archive ban block book build change charge checkout commit complete connect count deploy download empty
    end exchange exec fork grant import index info invite link list lock merge new open patch pin post
    process push query refund release reply run schedule set share sign switch transfer trigger upload view
    vote
"""
ALSO_NOUNS = frozenset(_NOUN_TEXT.split())  # Words that name a thing as often as they give an order.

_SECRETS = re.compile(
    r"(?:secret|token|pass(?:word|wd|phrase|code)|credential|keystore|kubeconfig"
    r"|(?:private|secret|api|access|unlock|master|encryption) ?key|(?:recovery|backup) ?code)s?\d*\b"
)


def first_verb(said: Sequence[str]) -> str | None:
    """The verb that says what a name does: `create` in `repo_fork_create` and in `get_or_create`."""
    places = [place for place, word in enumerate(said) if word in VERBS]
    if not places:
        return None
    place = places[0]
    if place and said[place] in ALSO_NOUNS:
        place = next(
            (later for later in places if said[later] not in ALSO_NOUNS or later == len(said) - 1), place
        )
        if VERBS[said[place]].is_read and place != len(said) - 1:
            place = places[0]
    if VERBS[said[place]].is_read:
        joined = (later for later in places if later > place and said[later - 1] in ("and", "or", "then"))
        place = next((later for later in joined if not VERBS[said[later]].is_read), place)
    return said[place]


def method_of(name: str) -> Method:
    """The method that the first verb in the last part of a dotted name stands for."""
    owner, _, action = name.rpartition(".")
    said = words(action)
    if (verb := first_verb(said)) is None:
        return Method.ACTION
    if VERBS[verb].is_read:
        # In `shuffle_list` the verb is one that we do not know. In `orders_list` the first word is a thing.
        things = {singular(word) for word in words(owner)}
        doubtful = [
            word for word in said[: said.index(verb)] if singular(word) == word and word not in things
        ]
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
