"""A table as a weighted bag of words. Its vector is the weighted sum of those words' vectors.

The model then runs once for each distinct word of a catalog, and not once for each table.
"""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from itertools import chain, islice
from math import fsum, sqrt

from cognee_iceberg.model import Table
from cognee_iceberg.words import Words, keywords

Bag = dict[str, float]
"""The weight of each word."""

_NAME, _NAMESPACE, _DESCRIPTION, _COLUMNS = 1.0, 0.9, 0.6, 0.7
_MAX_WORDS = 64
"""Of a description, and of the columns' names. More did not rank better."""

_NEUTRAL_WORDS = ("the", "of", "thing", "a", "is", "that", "item", "and", "it", "one", "for")
_CENTRING = 0.6
"""The vectors of all single words have a part in common, which would dominate a long sum. So
this share of the neutral words' mean is taken from each."""

_SERIAL_NUMBER = re.compile(r"(?!(?:19|20)\d\d$)\d{3,}")
"""A long number that is no year, which means nothing to the model."""


def table_bag(table: Table) -> Bag:
    columns = (_words(column.name) for column in table.columns if not column.slot)
    name = table.identifier[-1]
    return weigh(
        (_NAME, _words(name) or [name]),
        (_NAMESPACE, keywords(" ".join(table.namespace))),
        (_DESCRIPTION, _first(_words(table.description or ""))),
        (_COLUMNS, _first(chain.from_iterable(columns))),
    )


def text_bag(text: str) -> Bag:
    return weigh((1, dict.fromkeys(_words(text)) or [text]))


def weigh(*parts: tuple[float, Collection[str]]) -> Bag:
    """The parts' words, weighted so that a part of many words counts about as one of few."""
    bag: Bag = {}
    for weight, words in parts:
        each = weight / sqrt(len(words) or 1)
        for word in words:
            bag[word] = bag.get(word, 0) + each
    correction = _CENTRING * fsum(bag.values()) / len(_NEUTRAL_WORDS)
    for word in _NEUTRAL_WORDS:
        bag[word] = bag.get(word, 0) - correction
    return bag


def _first(words: Iterable[str]) -> list[str]:
    return list(islice(dict.fromkeys(words), _MAX_WORDS))


@lru_cache(maxsize=1 << 14)
def _words(text: str) -> Words:
    return tuple(word for word in keywords(text) if not _SERIAL_NUMBER.fullmatch(word))
