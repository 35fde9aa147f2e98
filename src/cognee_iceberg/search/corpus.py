"""The index in memory, as arrays. A table is its position in them. Nothing changes once built."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import chain, count
from operator import attrgetter
from typing import Any

import numpy as np
from msgspec import msgpack
from numpy.typing import NDArray

from cognee_iceberg.search.entry import RECIPE, IndexEntry, digest, entry, terms_of
from cognee_iceberg.search.vectors import BLANK, Floats, Ints, decode
from cognee_iceberg.search.vocabulary import Vocabulary
from cognee_iceberg.store import Store, annotations, listing, search_entries, sources

_MANY_COPIES = 3

_decode_entry = msgpack.Decoder(IndexEntry).decode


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

    def lookup(self, terms: Ints) -> tuple[Ints, Ints]:
        """A pair for each match: the table, and the place of its term in `terms`."""
        last = len(self._starts) - 1
        starts = self._starts[np.minimum(terms, last)]
        sizes = self._starts[np.minimum(terms + 1, last)] - starts
        places = np.repeat(np.arange(len(terms)), sizes)
        positions = (starts - sizes.cumsum() + sizes)[places] + np.arange(len(places))
        return self._tables[positions].astype(np.intp), places


@dataclass(frozen=True)
class Links:
    """Each source refers to its target: by a join, or as a view that reads it."""

    sources: Ints
    targets: Ints
    confidences: Floats
    columns: NDArray[np.object_]
    """The source's column in a join, and empty for a view's read."""

    def both_ways(self) -> tuple[tuple[Ints, Ints], ...]:
        return (self.sources, self.targets), (self.targets, self.sources)

    def among(self, tables: Ints, total: int) -> "Links":
        """Those between these tables, which are renumbered by their position."""
        position = np.full(total, -1)
        position[tables] = np.arange(len(tables))
        sources, targets = position[self.sources], position[self.targets]
        kept = (sources >= 0) & (targets >= 0)
        return Links(sources[kept], targets[kept], self.confidences[kept], self.columns[kept])


class Corpus:
    def __init__(self, store: Store) -> None:
        self.catalogs: dict[str, range] = {}
        self.keys: list[tuple[str, str]] = []
        self.entries: list[IndexEntry] = []
        blobs: list[bytes] = []
        for catalog in (state.name for state in store.catalogs()):
            start = len(self.keys)
            for name, blob, found in sorted(_entries(store, catalog)):
                self.keys.append((catalog, name))
                self.entries.append(found)
                blobs.append(blob)
            self.catalogs[catalog] = range(start, len(self.keys))
        self.vectors = decode(blobs)
        self.embedded = any(blob is not BLANK for blob in blobs)
        """False where no sync could load the model. Then neither does a search."""
        del blobs

        homes = _numbering()
        pairs = zip(self.keys, self.entries, strict=True)
        self.namespaces = np.array([homes[key[0], e.namespace] for key, e in pairs], np.intp)
        self.namespace_sizes = np.bincount(self.namespaces)

        shapes = _numbering()
        self.shapes = np.array(
            [shapes[e.name_terms, e.column_terms] for e in self.entries], np.intp
        )
        """Equal for copies of a table, with its name and columns, such as each tenant has."""
        self.copies = self._count_copies()

        self._terms, self._phrase_numbers = _numbering(), _numbering()
        self.fields = {
            field: Postings(list(map(attrgetter(f"{field}_terms"), self.entries)), self._terms)
            for field in ("name", "namespace", "column", "description", "comment")
        }
        self._phrases = Postings([e.phrases for e in self.entries], self._phrase_numbers)
        stored = search_entries.words(store)
        self._meanings = {word: blob for word, key, blob in stored if key == digest(word)}
        self._load_context(store)

    def with_new_context(self, store: Store) -> "Corpus":
        """The same entries with the present links, owners and notes, which load far quicker."""
        corpus = copy(self)
        corpus._load_context(store)
        return corpus

    def _load_context(self, store: Store) -> None:
        self.links = self._links(store)
        owners = {catalog: listing.owners(store, catalog) for catalog in self.catalogs}
        self.owner_terms = [terms_of(owners[catalog].get(name, "")) for catalog, name in self.keys]

        number = {key: table for table, key in enumerate(self.keys)}
        self.replacements: dict[int, int | None] = {}
        """For each deprecated table, its replacement if it has one."""
        texts = defaultdict(list)
        for said in annotations.searched(store.db):
            if (table := number.get((said.catalog, said.table))) is not None:
                texts[table].append(terms_of(said.text))
                if said.kind == "deprecated" and not said.column:
                    target = said.target_catalog or "", said.target_table or ""
                    self.replacements[table] = number.get(target)
        self.note_terms = [""] * len(self.keys)
        for table, found in texts.items():
            self.note_terms[table] = " ".join(dict.fromkeys(" ".join(found).split()))

        terms = defaultdict(count(len(self._terms)).__next__, self._terms)
        self.fields = self.fields | {
            "owner": Postings(self.owner_terms, terms),
            "note": Postings(self.note_terms, terms),
        }
        self.vocabulary = Vocabulary(dict(terms), self._meanings)

    def with_phrases(self, phrases: Iterable[str]) -> tuple[Ints, Ints]:
        """The tables that have one of these names, or a column of it, as `Postings.lookup`."""
        known = [self._phrase_numbers[each] for each in phrases if each in self._phrase_numbers]
        return self._phrases.lookup(np.array(known, np.intp))

    def _count_copies(self) -> Ints:
        """How many copies of each table there are, or 0 outside a schema that is much copied.

        Unrelated systems can have one table in common, and there the question decides.
        """
        copies = np.bincount(self.shapes)[self.shapes]
        copies[copies < _MANY_COPIES] = 0
        is_copied = 2 * np.bincount(self.namespaces, copies > 0) > self.namespace_sizes
        counts: Ints = copies * is_copied[self.namespaces]
        return counts

    def _links(self, store: Store) -> Links:
        """The surest link from each table to each other."""
        ids = {catalog: store.ids(catalog) for catalog in self.catalogs}
        number = {ids[catalog][name]: table for table, (catalog, name) in enumerate(self.keys)}
        surest: dict[tuple[int, int], tuple[float, str]] = {}
        for asset, end_asset, confidence, column in sources.links(store.db):
            start, end = number.get(asset), number.get(end_asset)
            if start is not None and end is not None and start != end:
                link = confidence, column
                surest[start, end] = max(link, surest.get((start, end), link))
        surest = dict(sorted(surest.items()))  # Sums of floats depend on their order.
        ends = np.fromiter(chain.from_iterable(surest), np.intp)
        confidences = np.array([confidence for confidence, _ in surest.values()], np.float32)
        columns = np.array([column for _, column in surest.values()], object)
        return Links(ends[::2], ends[1::2], confidences, columns)


def _numbering() -> defaultdict[Any, int]:
    """Gives each new key the next number."""
    return defaultdict(count().__next__)


def _entries(store: Store, catalog: str) -> Iterator[tuple[str, bytes, IndexEntry]]:
    """Every table. One that a sync has yet to index is still found by its words."""
    for name, blob, body in search_entries.entries(store, catalog, RECIPE):
        yield name, blob, _decode_entry(body)
    vectors = search_entries.outdated_vectors(store, catalog, RECIPE)
    for record in store.records(catalog, search_entries.stale(store, catalog, RECIPE), brief=True):
        name = record.table.name
        yield name, vectors.get(name, BLANK), entry(record.effective_table())
