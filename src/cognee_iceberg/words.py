"""Splits identifiers and prose into words, and normalises those in two ways.

Join and personal data rules compare singular words. Search compares stemmed terms.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache, lru_cache

Words = tuple[str, ...]

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3"
"""Thai, Japanese, Chinese and Korean, where a run of letters holds several words or endings."""
_RUN = rf"([{_UNSPACED}]+)|(\d+)|((?:[^\W\d_{_UNSPACED}]|[\u0900-\u0dff])+)"
"""Compiled on first use, because its wide ranges would slow the start of every command."""
_CAMEL_CASE_WORD = re.compile(r"U{2,}s(?![ls])|U+(?![ls])|U?[ls]+")
_ACCENT = re.compile("[\u0300-\u036f]")
_UMLAUT = re.compile("(?<=[aou])e(?=.)")
_MAX_LENGTH = 40
_IRREGULAR = {"people": "person", "children": "child", "men": "man", "women": "woman"}
_NOT_PLURAL = ("has", "was", "sms", "gps", "nhs")
_ENDINGS = (
    ("ss", "ss"),
    ("sses", "ss"),
    ("tuses", "tus"),
    ("puses", "pus"),
    ("iases", "ias"),
    ("ias", "ias"),
    ("us", "us"),
    ("is", "is"),
    ("ovies", "ovie"),
    ("okies", "okie"),
    ("ies", "y"),
    ("aches", "ach"),
    ("ches", "ch"),
    ("shes", "sh"),
    ("xes", "x"),
    ("oes", "o"),
    ("s", ""),
)


def vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


STOP_WORDS = vocabulary(
    """
    a about above after all also am an and any are as at be been before being below between both
    but by can could did do does each either for from had has have having he her here him his how
    i if in into is it its many me more most much my no nor not of on only or other our out over
    s she should so some such than that the their them then there these they this those through to
    under up us was we were what when where whether which while who whom whose why will with
    would you your
    """
)


def words(text: str) -> list[str]:
    """The words of `orderLineIDs`, `order_line_ids` or a sentence, without case or accents."""
    found: list[str] = []
    for unspaced, digits, letters in re.findall(_RUN, unicodedata.normalize("NFKC", text)):
        if unspaced:
            found += (unspaced[at : at + 2] for at in range(max(len(unspaced) - 1, 1)))
        elif digits:
            found.append(digits[:_MAX_LENGTH])
        else:
            found += _split_camel_case(letters)
    return found


def singular_words(text: str) -> Words:
    """Equal for `CustomerIDs`, `customer_id` and `customer-id`."""
    return tuple(map(_singular, words(text)))


def keywords(text: str) -> list[str]:
    return [word for word in words(text) if word not in STOP_WORDS]


@lru_cache(maxsize=1 << 16)
def term(word: str) -> str:
    """A word's stem, as the search index stores it."""
    return fold_umlauts(_stemmer()(word))


def phrase(parts: Iterable[str]) -> str:
    """One term for several words, the same for `order_items`, `OrderItem` and `orderitems`."""
    return term("".join(parts))


def fold_umlauts(word: str) -> str:
    """German identifiers write `ü` as `ue`, while comments keep it and `words` makes it `u`."""
    return _UMLAUT.sub("", word)


def is_english(word: str) -> bool:
    """Whether a word could be English, the only language of the embedding model."""
    return len(word) > 2 and word.isascii() and word.isalpha()


@cache
def _stemmer() -> Callable[[str], str]:
    from py_rust_stemmers import SnowballStemmer

    stem: Callable[[str], str] = SnowballStemmer("english").stem_word
    return stem


@lru_cache(maxsize=1 << 16)
def _split_camel_case(letters: str) -> tuple[str, ...]:
    cases = "".join(
        "U" if letter.isupper() else "s" if letter == "s" else "l" for letter in letters
    )
    return tuple(_fold(letters[slice(*word.span())]) for word in _CAMEL_CASE_WORD.finditer(cases))


def _fold(word: str) -> str:
    return _ACCENT.sub("", unicodedata.normalize("NFD", word.casefold()))[:_MAX_LENGTH]


@lru_cache(maxsize=1 << 16)
def _singular(word: str) -> str:
    if word.endswith("s") and len(word) > 2 and word not in _NOT_PLURAL:
        return next(word[: -len(old)] + new for old, new in _ENDINGS if word.endswith(old))
    return _IRREGULAR.get(word, word)
