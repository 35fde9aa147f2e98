"""An inverted index of one field, as arrays."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cognee_iceberg.search.vectors import Ints

Numbering = defaultdict[Any, int]


def numbering(start: Numbering | None = None) -> Numbering:
    """Gives each new key the next number, after those of `start`."""
    return defaultdict(count(len(start or ())).__next__, start or {})


@dataclass(frozen=True)
class Moves:
    """How the tables of one version of the index stand to those of the version before."""

    kept: Ints
    """For each old position the new one, or -1 if that table has changed or gone."""
    loaded: Ints
    """The positions of the tables that are new or have changed."""
    total: int


@dataclass(frozen=True)
class Postings:
    """Which tables have which terms. Terms are numbered, and a table is its position."""

    lengths: Ints = field(default_factory=lambda: np.zeros(0, np.intp))
    """By table, how many terms it has."""
    _tables: NDArray[np.int32] = field(default_factory=lambda: np.zeros(0, np.int32))
    _starts: Ints = field(default_factory=lambda: np.zeros(1, np.intp))

    def updated(self, moves: Moves, texts: Sequence[str], numbers: Numbering) -> "Postings":
        """`texts` has the terms of each loaded table, separated by spaces."""
        lengths = [text.count(" ") + bool(text) for text in texts]
        found = map(numbers.__getitem__, chain.from_iterable(map(str.split, texts)))
        sizes = np.diff(self._starts)
        terms = np.concatenate([np.arange(len(sizes)).repeat(sizes), np.fromiter(found, np.intp)])
        tables = np.concatenate([moves.kept[self._tables], moves.loaded.repeat(lengths)])
        # Sorting one packed number is several times quicker than a stable argsort.
        pairs = np.sort((terms << 32 | tables)[tables >= 0])
        tables = (pairs & 0xFFFFFFFF).astype(np.int32)
        starts = np.searchsorted(pairs, np.arange(len(numbers) + 1) << 32)
        return Postings(np.bincount(tables, minlength=moves.total), tables, starts)

    def terms(self) -> list[int]:
        """Those that some table has."""
        found: list[int] = np.flatnonzero(np.diff(self._starts)).tolist()
        return found

    def lookup(self, terms: Ints) -> tuple[Ints, Ints]:
        """A pair for each match: the table, and the place of its term in `terms`."""
        last = len(self._starts) - 1
        starts = self._starts[np.minimum(terms, last)]
        sizes = self._starts[np.minimum(terms + 1, last)] - starts
        places = np.repeat(np.arange(len(terms)), sizes)
        positions = (starts - sizes.cumsum() + sizes)[places] + np.arange(len(places))
        return self._tables[positions].astype(np.intp), places
