"""Identifiers and prose as lists of words."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from py_rust_stemmers import SnowballStemmer

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3"
"""Thai, Japanese, Chinese and Korean, where a run of letters holds several words or endings."""
_RUN = re.compile(rf"([{_UNSPACED}]+)|(\d+)|((?:[^\W\d_{_UNSPACED}]|[\u0900-\u0dff])+)")
_HUMP = re.compile(r"U{2,}s(?![ls])|U+(?![ls])|U?[ls]+")
_ACCENT = re.compile("[\u0300-\u036f]")
_UMLAUT = re.compile("(?<=[aou])e(?=.)")
_LONGEST = 40

STOP_WORDS = frozenset(
    """
    a about above after all also am an and any are as at be been before being below between both
    but by can could did do does each either for from had has have having he her here him his how
    i if in into is it its many me more most much my no nor not of on only or other our out over
    s she should so some such than that the their them then there these they this those through to
    under up us was we were what when where whether which while who whom whose why will with
    would you your
    """.split()  # noqa: SIM905
)

_stem = SnowballStemmer("english").stem_word


def words(text: str) -> list[str]:
    """The words of `orderLineIDs`, `order_line_ids` or a sentence, without case or accents."""
    found: list[str] = []
    for unspaced, digits, letters in _RUN.findall(unicodedata.normalize("NFKC", text)):
        if unspaced:
            found += (unspaced[at : at + 2] for at in range(max(len(unspaced) - 1, 1)))
        elif digits:
            found.append(digits[:_LONGEST])
        else:
            found += _split_humps(letters)
    return found


def keywords(text: str) -> list[str]:
    return [word for word in words(text) if word not in STOP_WORDS]


@lru_cache(maxsize=1 << 16)
def term(word: str) -> str:
    """What the forms of a word share. The index holds terms."""
    return spelling(_stem(word))


def phrase(parts: Iterable[str]) -> str:
    """One term for several words, the same for `order_items`, `OrderItem` and `orderitems`."""
    return term("".join(parts))


def spelling(word: str) -> str:
    """German identifiers write `ü` as `ue`, while comments keep it and `words` makes it `u`."""
    return _UMLAUT.sub("", word)


def is_english(word: str) -> bool:
    """Whether the model, which knows only English, may know what a word means."""
    return len(word) > 2 and word.isascii() and word.isalpha()


@lru_cache(maxsize=1 << 16)
def _split_humps(letters: str) -> tuple[str, ...]:
    cases = "".join(
        "U" if letter.isupper() else "s" if letter == "s" else "l" for letter in letters
    )
    return tuple(_fold(letters[slice(*hump.span())]) for hump in _HUMP.finditer(cases))


def _fold(word: str) -> str:
    return _ACCENT.sub("", unicodedata.normalize("NFD", word.casefold()))[:_LONGEST]
