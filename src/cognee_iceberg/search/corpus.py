"""The index in memory, as arrays. A table is its position in them. Nothing changes once built."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count

import numpy as np
from msgspec import msgpack
from numpy.typing import NDArray

from cognee_iceberg.search.entry import RECIPE, Entry, digest, entry
from cognee_iceberg.search.vectors import BLANK, Floats, Ints, decode
from cognee_iceberg.search.vocabulary import Vocabulary
from cognee_iceberg.store import Store, search_entries

_decode_entry = msgpack.Decoder(Entry).decode


class Postings:
    """Which tables have which terms in one field."""

    def __init__(self, texts: Sequence[str], numbers: defaultdict[str, int]) -> None:
        self.lengths = np.array([text.count(" ") + bool(text) for text in texts], np.intp)
        terms = chain.from_iterable(map(str.split, texts))
        found = np.fromiter(map(numbers.__getitem__, terms), np.int64)
        # Sorting one packed number is several times quicker than a stable argsort.
        pairs = np.sort(found << 32 | np.repeat(np.arange(len(texts)), self.lengths))
        self._tables = (pairs & 0xFFFFFFFF).astype(np.int32)
        self._starts = np.searchsorted(pairs, np.arange(len(numbers) + 1) << 32)

    def tables(self, term: int | None) -> NDArray[np.int32]:
        return self._tables[slice(0) if term is None else slice(*self._starts[term : term + 2])]

    def lookup(self, terms: Ints, values: Floats) -> tuple[Ints, Floats]:
        """The tables that have any of these terms, once for each, with that term's value."""
        last = len(self._starts) - 1
        starts = self._starts[np.minimum(terms, last)]
        sizes = self._starts[np.minimum(terms + 1, last)] - starts
        positions = np.repeat(starts - sizes.cumsum() + sizes, sizes) + np.arange(sizes.sum())
        return self._tables[positions].astype(np.intp), np.repeat(values, sizes)


@dataclass(frozen=True)
class Links:
    """Each source refers to its target: by a join, or as a view that reads it."""

    sources: Ints
    targets: Ints
    confidences: Floats
    rows: Ints
    """Where each stands in `Corpus.join_columns`."""

    def both_ways(self) -> tuple[tuple[Ints, Ints], ...]:
        return (self.sources, self.targets), (self.targets, self.sources)

    def among(self, tables: Ints, total: int) -> "Links":
        """Those between these tables, which are renumbered by their position."""
        position = np.full(total, -1)
        position[tables] = np.arange(len(tables))
        sources, targets = position[self.sources], position[self.targets]
        kept = (sources >= 0) & (targets >= 0)
        return Links(sources[kept], targets[kept], self.confidences[kept], self.rows[kept])


class Corpus:
    def __init__(self, store: Store) -> None:
        self.catalogs: dict[str, range] = {}
        self.keys: list[tuple[str, str]] = []
        self.entries: list[Entry] = []
        blobs: list[bytes] = []
        for catalog in (state.name for state in store.catalogs()):
            start = len(self.keys)
            for name, blob, found in sorted(_entries(store, catalog)):
                self.keys.append((catalog, name))
                self.entries.append(found)
                blobs.append(blob)
            self.catalogs[catalog] = range(start, len(self.keys))
        self.vectors = decode(blobs)
        self.links, self.join_columns = self._links(store)

        homes: defaultdict[object, int] = defaultdict(count().__next__)
        pairs = zip(self.keys, self.entries, strict=True)
        self.namespaces = np.array([homes[key[0], e.namespace] for key, e in pairs], np.intp)
        self.namespace_sizes = np.bincount(self.namespaces)

        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        self.name = Postings([e.name_terms for e in self.entries], numbers)
        self.namespace = Postings([e.namespace_terms for e in self.entries], numbers)
        self.column = Postings([e.column_terms for e in self.entries], numbers)
        self.description = Postings([e.description_terms for e in self.entries], numbers)
        self.comment = Postings([e.comment_terms for e in self.entries], numbers)

        phrases: defaultdict[str, int] = defaultdict(count().__next__)
        self._phrases = Postings([e.phrases for e in self.entries], phrases)
        self._phrase_numbers = dict(phrases)

        meanings = {
            word: blob for word, key, blob in search_entries.words(store) if key == digest(word)
        }
        self.vocabulary = Vocabulary(dict(numbers), meanings)

    def with_phrase(self, phrase: str) -> NDArray[np.int32]:
        """The tables that have this name, or a column of it."""
        return self._phrases.tables(self._phrase_numbers.get(phrase))

    def _links(self, store: Store) -> tuple[Links, list[str | None]]:
        """The surest link from each table to each other."""
        surest = {}
        for catalog, tables in self.catalogs.items():
            number = {self.keys[table][1]: table for table in tables}
            rows = search_entries.links(store, catalog)
            for source, target, column, confidence in sorted(
                rows, key=lambda r: (r[3], r[2] or "")
            ):
                if source != target:
                    surest[number[source], number[target]] = column, confidence
        ends = np.array(list(surest), np.intp).reshape(-1, 2)
        order = np.lexsort(ends.T)
        confidences = np.array([confidence for _, confidence in surest.values()], np.float32)
        links = Links(ends[order, 0], ends[order, 1], confidences[order], order)
        return links, [column for column, _ in surest.values()]


def _entries(store: Store, catalog: str) -> Iterator[tuple[str, bytes, Entry]]:
    """Every table. One that a sync has yet to index is still found by its words."""
    for name, blob, body in search_entries.entries(store, catalog, RECIPE):
        yield name, blob, _decode_entry(body)
    for table in store.tables(catalog, search_entries.stale(store, catalog, RECIPE)):
        yield table.name, BLANK, entry(table)
