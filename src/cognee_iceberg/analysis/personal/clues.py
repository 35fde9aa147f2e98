"""What one column's name or comment suggests, regardless of its table."""

import re
import unicodedata
from functools import lru_cache
from itertools import chain
from typing import Literal

from cognee_iceberg.analysis.personal import vocabulary as known
from cognee_iceberg.model import Value, split
from cognee_iceberg.words import Words, singular_words

Subject = Literal["person", "thing"]

_TERMS = known.OF_A_PERSON | known.ALWAYS
_LONGEST_TERM = 4
# For names such as `customeremail`, which have no word boundaries.
_RUN_TOGETHER = re.compile(
    f"({'|'.join(sorted(known.PEOPLE | known.DESTINATIONS))})({'|'.join(sorted(_TERMS))})"
)
_FOREIGN = re.compile("|".join(sorted(known.TRANSLATIONS, key=len, reverse=True)))
_FIRST_PHRASE = re.compile(
    r"(?P<what>[\w' -]{1,60}?)(?: (?:of|for) (?!birth)(?P<whose>[\w' -]{1,40}?))?"
    r"(?:$|[.,;:(]| (?:in|at|as|on|to|used|that|which|who|where|when|from|with|if|or|and)\b)",
    re.IGNORECASE,
)


class Clue(Value, frozen=True):
    category: str
    term: str
    always_personal: bool
    """Whether the term is personal in any context, as `email` is and `city` is not."""
    subject: Subject | None
    """Whom or what it describes, if a qualifier says so: `customer_city`, `store_city`."""


@lru_cache(maxsize=1 << 16)
def in_name(path: str) -> Clue | None:
    """Reads a dotted path as one phrase, in which the last term is what the column holds."""
    parts = [english_words(part) for part in split(path)]
    if parts[-1] and parts[-1][0] in known.FLAG_OR_COUNT_PREFIXES:
        return None
    clue = _in_phrase(tuple(chain(*parts)))
    if clue or len(parts) < 2:
        return clue
    # A field can also qualify its struct: `name.first` is a first name.
    clue = _in_phrase(tuple(chain(*parts[:-2], parts[-1], parts[-2])))
    return clue if clue and clue.term == " ".join((*parts[-1], *parts[-2])) else None


@lru_cache(maxsize=1 << 14)
def in_doc(doc: str) -> Clue | None:
    """Reads the opening phrase, since the rest of a comment often mentions other things."""
    opening = _FIRST_PHRASE.match(doc)
    if not opening:
        return None
    what = english_words(opening["what"])
    is_count = what[-1:] == ("number",) and opening["whose"] and head(what) is None
    if is_count or "whether" in what or not known.FLAG_OR_COUNT_PREFIXES.isdisjoint(what[:1]):
        return None
    return _in_phrase((*english_words(opening["whose"] or ""), *what))


def english_words(text: str) -> Words:
    composed = unicodedata.normalize("NFKC", text)
    return singular_words(_FOREIGN.sub(lambda term: f" {known.TRANSLATIONS[term[0]]} ", composed))


def head(phrase: Words) -> str | None:
    """The noun that the other words qualify: the last one that is not filler."""
    return next((word for word in reversed(phrase) if not _is_filler(word)), None)


def _is_filler(word: str) -> bool:
    return word in known.FILLER or word.isdigit()


def _in_phrase(phrase: Words) -> Clue | None:
    for end in range(len(phrase), 0, -1):
        for start in range(max(0, end - _LONGEST_TERM), end):
            term = "".join(phrase[start:end])
            if term in _TERMS:
                return _clue(phrase[:start], term, " ".join(phrase[start:end]))
        last = phrase[end - 1]
        if together := _RUN_TOGETHER.fullmatch(last):
            return _clue((together[1],), together[2], together[2])
        if not (_is_filler(last) or last in ("home", "mobile")):
            break
    return None


def _clue(qualifiers: Words, term: str, wording: str) -> Clue | None:
    category, always_personal = _TERMS[term], term in known.ALWAYS
    subject = _subject(qualifiers)
    nearest = head(qualifiers)
    is_someones = nearest in known.PEOPLE or nearest in known.DESTINATIONS
    is_place = nearest in ("address", "location") and category != "name"
    if nearest and term in known.GENERIC_TERMS and not (is_someones or is_place):
        return None
    if category == "address" and nearest in known.NOT_POSTAL:
        return None
    if subject == "thing" and category not in ("name", "government_id", "username", "device"):
        return None
    return Clue(category, wording, always_personal, subject)


def _subject(qualifiers: Words) -> Subject | None:
    for word in reversed(qualifiers):
        if word in known.THINGS:
            return "thing"
        if word in known.PEOPLE or word in known.DESTINATIONS:
            return "person"
    return None
