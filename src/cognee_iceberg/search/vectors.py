"""Vectors in memory, and as the store keeps them: 16-bit floats, little-endian."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from cognee_iceberg.analysis.joins import DEFAULT_CONFIDENCE
from cognee_iceberg.embedding import DIMENSIONS, embed
from cognee_iceberg.search.bag_of_words import Bag, text_bag, weigh
from cognee_iceberg.search.entry import RECIPE
from cognee_iceberg.store import Store, search_entries

Floats = NDArray[np.float32]
Ints = NDArray[np.intp]

_STORED = np.dtype("<f2")
_JOINED_WEIGHT = 0.6
_KEYWORDS_WEIGHT = 0.4

BLANK = bytes(DIMENSIONS * _STORED.itemsize)
"""A vector that is like no other."""


def encode(vectors: Floats) -> list[bytes]:
    return [vector.tobytes() for vector in vectors.astype(_STORED)]


def decode(blobs: Sequence[bytes]) -> Floats:
    return np.frombuffer(b"".join(blobs), _STORED).reshape(-1, DIMENSIONS).astype(np.float32)


@lru_cache(maxsize=4096)
def meaning(text: str) -> Floats:
    """The vector of a question, or of a word in one."""
    vector: Floats = embed([text])[0]
    return vector


def question_vector(question: str, keywords: Sequence[str]) -> Floats:
    """That of the whole question, leaning towards the bag of its keywords, as tables are bags."""
    bag = weigh((1, keywords))
    words = _weighted_sum(bag, np.array([meaning(word) for word in bag]))
    return _unit(meaning(question) + _KEYWORDS_WEIGHT * words)


def bag_vectors(bags: Sequence[Bag], word_vectors: Mapping[str, bytes]) -> Floats:
    row = {word: at for at, word in enumerate(set().union(*bags))}
    words = decode([word_vectors[word] for word in row])
    sums = [_weighted_sum(bag, words[[row[word] for word in bag]]) for bag in bags]
    return np.array(sums, np.float32)


def text_vectors(texts: Iterable[str]) -> Floats:
    """Made as a table's is. A whole text's own vector would outrank tables for any question."""
    bags = list(map(text_bag, texts))
    words = list(set[str]().union(*bags))
    return bag_vectors(bags, dict(zip(words, encode(embed(words)), strict=True)))


def cosines(vectors: Floats, vector: Floats) -> Floats:
    """Not `@`, whose threads go on spinning long after a product this small."""
    products: Floats = np.einsum("rd,d->r", vectors, vector)
    return products


def table_vectors(store: Store, catalog: str, names: Iterable[str]) -> dict[str, Floats]:
    """The vector for each table's card, where the index is up to date with the table.

    It is the table's own, leaning towards those of the tables that it joins. A stock Cognee
    ranks by vector alone, and a question often needs a table only for a join.
    """
    wanted = {id: name for name, id in store.ids(catalog, names).items()}
    pairs = sorted(search_entries.joined(store, wanted, DEFAULT_CONFIDENCE))
    needed = {*wanted.values(), *(other for _, other in pairs)}
    blobs = search_entries.vectors_of(store, catalog, RECIPE, needed)
    own = dict(zip(blobs, decode(list(blobs.values())), strict=True))
    found = {name: own[name] for name in wanted.values() if name in own}
    for id, group in groupby(pairs, itemgetter(0)):
        others = [own[other] for _, other in group if other in own]
        if others and (name := wanted[id]) in own:
            found[name] = _unit(own[name] + _JOINED_WEIGHT * _unit(np.sum(others, axis=0)))
    return found


def _weighted_sum(bag: Bag, words: Floats) -> Floats:
    return _unit(np.einsum("w,wd->d", np.fromiter(bag.values(), np.float32), words))


def _unit(vector: Floats) -> Floats:
    return vector / np.float32(np.linalg.norm(vector) or 1)
