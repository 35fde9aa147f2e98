"""Masks an access token that is used as a name, as when a script's arguments were swapped.

A name must stay a valid name, apart from others, and equal to the name of its table. So only
what is surely a token is replaced, and by a word that stands for that token alone.
"""

import re
from functools import lru_cache

from cognee_iceberg.metadata.masking import mask_text
from cognee_iceberg.metadata.masking.shapes import shaped_secrets
from cognee_iceberg.metadata.masking.values import Strength, strength
from cognee_iceberg.model import fingerprint

_LONG_NAME = re.compile(r"(?<![\w.-])[\w.-]{20,}+")
_PLAIN_NAME = re.compile(r"[a-z0-9_.]*")
_SEPARATOR = re.compile(r"[_-]")
_MAY_BE_GENERATED = re.compile(r"[^\W_]{16}")
_MOST_WORDS_BEFORE = 8


def mask_name(name: str) -> str:
    """As `mask_tokens`, for one that may also be free text, a URL or a token with no prefix."""
    masked = mask_tokens(name)
    return masked if _PLAIN_NAME.fullmatch(masked) else mask_text(masked)


def mask_tokens(text: str) -> str:
    """The text is a name, or SQL."""
    return _LONG_NAME.sub(lambda found: _masked(found[0]), text)


@lru_cache(maxsize=65_536)
def _masked(name: str) -> str:
    # A token may follow other words, as in `load_ghp_...`.
    words = [found.end() for found in _SEPARATOR.finditer(name)][:_MOST_WORDS_BEFORE]
    for start in (0, *words) if _MAY_BE_GENERATED.search(name) else ():
        rest = name[start:]
        for first, last in sorted(shaped_secrets(rest)):
            token = rest[first:last]
            if _MAY_BE_GENERATED.search(token) and strength(token) == Strength.RANDOM:
                before, after = name[: start + first], rest[last:]
                return f"{before}masked_{fingerprint(token)[:8]}{mask_tokens(after)}"
    return name
