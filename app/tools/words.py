"""The words in a name, and the ones that we know: above all the verbs, each with its method."""

import re
import unicodedata

from .methods import Method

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
    archive ban block book build change charge checkout commit complete count deploy download empty
    end exchange exec fork grant import index info invite link list lock merge new open patch
    pin post process push query refund release reply run schedule set share sign switch transfer trigger
    upload view vote
"""
ALSO_NOUNS = frozenset(_NOUN_TEXT.split())  # Words that name a thing as often as they give an order.

_THING_TEXT = """
    account address article category client comment company contact contract customer department document
    employee event expense file group invoice issue item lead member message note order page payment person
    product project record repo report role subscription supplier task team ticket user vendor warehouse
"""
THINGS = frozenset(_THING_TEXT.split())  # Before `list` or `info`, these are no verb that we do not know.

ARTICLES = frozenset({"a", "an", "the"})
JOINING_WORDS = frozenset({"and", "as", "at", "by", "for", "from", "in", "of", "on", "or", "to", "with"})

_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])(?![A-Z]s(?![a-z])|Pv[46])(?!(?<=O)Auth)")
_WORD = re.compile(r"[^\W_]+")
_IRREGULAR = {"people": "person", "children": "child", "indices": "index", "analyses": "analysis"} | {
    f"{word}s": word for word in ("cache", "cookie", "movie", "api", "emoji", "uri", "cpu", "menu", "sku")
}
_NOT_PLURAL = re.compile(r".{0,2}|.*(?:ss|us|is)|alias|canvas|dns|https|news|series|sms|tls")


def words(text: str) -> list[str]:
    """`getHTTPServerIDs` and `get-http_server ids` both give get, http, server, ids."""
    return _WORD.findall(_HUMP.sub(" ", text).lower())


def snake(text: str) -> str:
    return "_".join(words(text))


def singular(word: str) -> str:
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    if not word.endswith("s") or _NOT_PLURAL.fullmatch(word):
        return word
    if word.endswith("ies") and len(word) > 4:
        return f"{word[:-3]}y"
    return word[:-2] if word.endswith(("sses", "xes", "ches", "shes", "tuses", "iases")) else word[:-1]


def unaccented(text: str) -> str:
    return "".join(char for char in unicodedata.normalize("NFKD", text) if not unicodedata.combining(char))
