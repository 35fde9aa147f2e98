"""Names as words, so that `CustomerIDs`, `customer_id` and `customer-id` compare equal."""

import re
from functools import lru_cache

Words = tuple[str, ...]

_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![^\W\d_A-Z])|[A-Z]?[^\W\d_A-Z]+|\d+")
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


def words(name: str) -> Words:
    """Lower case and singular, with numbers as words of their own."""
    return tuple(map(_singular, _WORD.findall(name)))


def vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


@lru_cache(maxsize=1 << 16)
def _singular(word: str) -> str:
    word = word.casefold()
    if word.endswith("s") and len(word) > 2 and word not in _NOT_PLURAL:
        return next(word[: -len(old)] + new for old, new in _ENDINGS if word.endswith(old))
    return _IRREGULAR.get(word, word)
