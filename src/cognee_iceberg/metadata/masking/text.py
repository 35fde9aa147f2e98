"""Masks free text."""

import re
from collections.abc import Callable
from functools import partial

from cognee_iceberg.metadata.masking.keyless import keyless_secrets
from cognee_iceberg.metadata.masking.keys import STEMS
from cognee_iceberg.metadata.masking.labels import labelled_secrets
from cognee_iceberg.metadata.masking.shapes import shaped_secrets
from cognee_iceberg.model import MASK
from cognee_iceberg.text import spliced

_PASSES = 5
# Most text is a comment in plain words, and skips everything else unless it tells of a password.
_PLAIN = re.compile(r"(?:(?![Pp](?:ass[wpc]|wd))[A-Za-z][a-z]{0,14}+(?:[ ,.]++|\Z))*+")

# Of the rest, only text with a long word, a key, or a sign of one of the short shapes is searched.
_LONG_WORD = re.compile(r"(?<!\S)\S{16}")
_HINT = re.compile(STEMS.pattern + "|@| -|-----|eyj|basic |crypt|identified|login|sqlplus")


def mask_text(text: str, key: str = "") -> str:
    """The text with each secret in it replaced by `MASK`. A `key` may say that it holds ids."""
    if _PLAIN.fullmatch(text) or not (_LONG_WORD.search(text) or _HINT.search(text.lower())):
        return text
    masked = until_stable(partial(_mask_once, key=key), text)
    return MASK if masked is None else masked


def until_stable(mask: Callable[[str], str], text: str) -> str | None:
    """A mask can bring a key and a value together, so the result is masked again.

    That makes masking twice equal masking once. None means that the text would not settle.
    """
    for _ in range(_PASSES):
        if (masked := mask(text)) == text:
            return text
        text = masked
    return None


def _mask_once(text: str, key: str) -> str:
    spans = (*shaped_secrets(text), *labelled_secrets(text), *keyless_secrets(text, key))
    # Secrets that touch share one mask.
    ends = {end for start, end in spans if start < end}
    return spliced(text, ((s, e, "" if s in ends else MASK) for s, e in sorted(set(spans))))
