"""Vectors in memory, and as the store keeps them: 16-bit floats, little-endian."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from cognee_iceberg.embedding import DIMENSIONS, embed
from cognee_iceberg.search.entry import RECIPE
from cognee_iceberg.store import Store, search_entries

Floats = NDArray[np.float32]
Ints = NDArray[np.intp]

_STORED = np.dtype("<f2")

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


def cosines(vectors: Floats, vector: Floats) -> Floats:
    """Not `@`, whose threads go on spinning long after a product this small."""
    products: Floats = np.einsum("rd,d->r", vectors, vector)
    return products


def table_vectors(store: Store, catalog: str, names: Iterable[str]) -> dict[str, Floats]:
    """The vector of each table's `summary`, where the index is up to date with the table."""
    blobs = search_entries.vectors_of(store, catalog, RECIPE, names)
    return dict(zip(blobs, decode(list(blobs.values())), strict=True))
