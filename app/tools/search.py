"""Finding tools, and categories of tools, by the words of a query."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import pairwise

from .words import ARTICLES, JOINING_WORDS, singular, words

_NAME_WEIGHT = 3
_LONGEST_QUERY = 2000
_MOST_TERMS = 40
_FILLER = JOINING_WORDS | ARTICLES | {"is", "are", "be", "it", "i", "me", "my", "this", "that", "you"}
_FILLER |= {"please", "can", "do", "how", "what", "which", "want", "s"}

# Thai, Lao, Burmese, Khmer, Japanese, Chinese and Korean, where spaces do not set each word apart.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
_UNSPACED += "\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003ffff"
# Left for `re` to compile when a search first needs it, since such wide ranges are slow to compile.
_TOKEN = rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+"  # \w lacks Indic vowels.
_ACCENT = re.compile("[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u065f]")
_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
# What a word must lose to meet its plural once `singular` has been over that, as in French or Russian.
_ENDING = re.compile(r"(?:(?<=x)|(?<=[cs]h|ss))e$|(?<=...)[аяыиео]$")


def _tokens(text: str) -> list[str]:
    """Words without case, accents or plural. In unspaced scripts each character is one."""
    if not text.isascii():
        bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text))
        text = unicodedata.normalize("NFC", bare).casefold().translate(_LETTERS)
    stems = (_ENDING.sub("", singular(token)) for token in re.findall(_TOKEN, text.lower()))
    return [f"{stem[:-2]}y" if len(stem) > 4 and stem.endswith("ie") else stem for stem in stems]


def _is_unspaced(token: str) -> bool:
    return not token.isascii() and re.match(f"[{_UNSPACED}]", token) is not None


def _pairs(tokens: list[str]) -> list[str]:
    return [one + other for one, other in pairwise(tokens) if _is_unspaced(one) and _is_unspaced(other)]


def _postings(texts: Iterable[str]) -> dict[str, list[list[int]]]:
    """For each term, the numbers of the texts that hold it, in one list for each way it is spelled."""
    spellings: dict[str, list[int]] = defaultdict(list)
    for number, text in enumerate(texts):
        for spelling in text.split():
            spellings[spelling].append(number)
    postings: dict[str, list[list[int]]] = defaultdict(list)
    for spelling, numbers in spellings.items():
        tokens = _tokens(spelling)
        humps = [] if spelling[1:].islower() else _tokens(" ".join(words(spelling)))
        for term in {*tokens, *humps, *_pairs(tokens)}:
            postings[term].append(numbers)
    return dict(postings)


def _terms(query: str) -> list[str]:
    terms = []
    for word in query.split():
        tokens = _tokens(word)
        pairs = _pairs(tokens)  # One character of a longer run says too little.
        terms += pairs + [token for token in tokens if not (pairs and _is_unspaced(token))]
    telling = [term for term in terms if term not in _FILLER] or terms
    return list(dict.fromkeys(telling))[:_MOST_TERMS]


class Index:
    def __init__(self, tools: Iterable[tuple[str, str]]) -> None:
        # Of tools that match equally well, the one with the shorter name says less else.
        ordered = sorted(tools, key=lambda tool: (len(tool[0]), tool[0]))
        self._names = [name for name, _ in ordered]
        self._in_names = _postings(name.replace(".", " ").replace("_", " ") for name in self._names)
        self._in_descriptions = _postings(description for _, description in ordered)

    def rank(self, query: str, among: Container[str]) -> list[str]:
        """The matching names, best first. Tools outside `among` have no effect on the order."""
        query = query[:_LONGEST_QUERY]
        hidden = {number for number, name in enumerate(self._names) if name not in among}
        scores = self._scores(query, hidden) or self._scores(" ".join(words(query)), hidden)
        best_first = sorted(sorted(scores), key=scores.__getitem__, reverse=True)
        return [self._names[number] for number in best_first]

    def _scores(self, query: str, hidden: set[int]) -> dict[int, float]:
        scores: dict[int, float] = defaultdict(float)
        for term in _terms(query):
            named = set[int]().union(*self._in_names.get(term, ())) - hidden
            described = set[int]().union(*self._in_descriptions.get(term, ())) - hidden - named
            if named or described:
                rarity = math.log(1 + (len(self._names) - len(hidden)) / (len(named) + len(described)))
                for numbers, weight in ((named, rarity * _NAME_WEIGHT), (described, rarity)):
                    for number in numbers:
                        scores[number] += weight
        return scores


def selected_categories(query: str, categories: Mapping[str, Sequence[str]]) -> set[str]:
    said = f" {' '.join(_tokens(query[:_LONGEST_QUERY]))} "
    return {
        name
        for name, keywords in categories.items()
        if any(tokens and f" {' '.join(tokens)} " in said for tokens in map(_tokens, (name, *keywords)))
    }
