"""The index in memory, as arrays. A table is its position in them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from itertools import accumulate, pairwise
from operator import attrgetter

import numpy as np
from msgspec import msgpack

from cognee_iceberg.search.entry import RECIPE, IndexEntry, digest, entry, terms_of
from cognee_iceberg.search.links import Links
from cognee_iceberg.search.postings import Moves, Postings, numbering
from cognee_iceberg.search.vectors import BLANK, Ints, decode
from cognee_iceberg.search.vocabulary import Vocabulary
from cognee_iceberg.store import Store, annotations, listing, search_entries
from cognee_iceberg.store.search_entries import Stamp

_ENTRY_FIELDS = ("name", "namespace", "column", "description", "comment")
_MANY_COPIES = 3

_decode_entry = msgpack.Decoder(IndexEntry).decode


class Corpus:
    """It starts empty, and never changes once it is in use: `updated` makes another."""

    def __init__(self) -> None:
        self.catalogs: dict[str, range] = {}
        self.keys: list[tuple[str, str]] = []
        self.entries: list[IndexEntry] = []
        self.vectors = decode([])
        self.fields = dict.fromkeys(_ENTRY_FIELDS, Postings())
        self._stamps: list[Stamp] = []
        self._terms, self._phrase_numbers = numbering(), numbering()
        self._phrases = Postings()
        self.links = self._links_by_id = Links()

    def updated(self, store: Store) -> "Corpus":
        """The index of the store as it is now. Only the tables that have changed are loaded."""
        stamps = search_entries.stamps(store)
        if stamps == self._stamps:
            return self
        new = copy(self)
        new._stamps, new.keys = stamps, [stamp[:2] for stamp in stamps]
        sizes = Counter(catalog for catalog, _ in new.keys)
        bounds = pairwise(accumulate(sizes.values(), initial=0))
        new.catalogs = {name: range(*ends) for name, ends in zip(sizes, bounds, strict=True)}

        position = {stamp: at for at, stamp in enumerate(stamps)}
        kept = np.array([position.pop(stamp, -1) for stamp in self._stamps], np.intp)
        loaded = list(position)
        new._load_entries(store, loaded, Moves(kept, _array(position.values()), len(stamps)))
        new._links_by_id = self._links_by_id.reloaded(store, {id for _, _, id, *_ in loaded})
        new.links = new._links_by_id.among(_array(id for _, _, id, *_ in stamps))
        new._group_tables()
        new._load_annotations(store)
        new._load_vocabulary(store)
        return new

    def with_phrases(self, phrases: Iterable[str]) -> tuple[Ints, Ints]:
        """The tables that have one of these names, or a column of it, as `Postings.lookup`."""
        known = (self._phrase_numbers[each] for each in phrases if each in self._phrase_numbers)
        return self._phrases.lookup(_array(known))

    def _load_entries(self, store: Store, loaded: Sequence[Stamp], moves: Moves) -> None:
        found = {id: (blob, each) for id, blob, each in _entries(store, loaded)}
        entries = [found[id][1] for _, _, id, *_ in loaded]
        vectors = decode([found[id][0] for _, _, id, *_ in loaded])

        # Where each table is, among the old ones followed by the loaded ones.
        origins = np.empty(moves.total, np.intp)
        origins[moves.kept[moves.kept >= 0]] = np.flatnonzero(moves.kept >= 0)
        origins[moves.loaded] = len(self.entries) + np.arange(len(loaded))
        self.entries = list(map((self.entries + entries).__getitem__, origins.tolist()))
        self.vectors = np.concatenate([self.vectors, vectors])[origins]
        self.embedded = bool(self.vectors.any())
        """False where no sync could load the model. Then neither does a search."""

        self._terms, self._phrase_numbers = numbering(self._terms), numbering(self._phrase_numbers)
        self.fields = {
            field: self.fields[field].updated(
                moves, list(map(attrgetter(f"{field}_terms"), entries)), self._terms
            )
            for field in _ENTRY_FIELDS
        }
        phrases = [each.phrases for each in entries]
        self._phrases = self._phrases.updated(moves, phrases, self._phrase_numbers)

    def _group_tables(self) -> None:
        homes, shapes = numbering(), numbering()
        pairs = zip(self.keys, self.entries, strict=True)
        self.namespaces = _array(homes[key[0], each.namespace] for key, each in pairs)
        self.namespace_sizes = np.bincount(self.namespaces)
        self.shapes = _array(shapes[each.name_terms, each.column_terms] for each in self.entries)
        """Equal for copies of a table, with its name and columns, such as each tenant has."""

        # Unrelated systems can have one table in common, and there the question decides.
        copies = np.bincount(self.shapes)[self.shapes]
        copies[copies < _MANY_COPIES] = 0
        is_copied = 2 * np.bincount(self.namespaces, copies > 0) > self.namespace_sizes
        self.copies: Ints = copies * is_copied[self.namespaces]
        """How many copies of each table there are, or 0 outside a schema that is much copied."""

    def _load_annotations(self, store: Store) -> None:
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

        every = Moves(_array([]), np.arange(len(self.keys)), len(self.keys))
        self.fields["owner"] = Postings().updated(every, self.owner_terms, self._terms)
        self.fields["note"] = Postings().updated(every, self.note_terms, self._terms)

    def _load_vocabulary(self, store: Store) -> None:
        # A term keeps its number after its last table has gone.
        used = set[int]().union(*(postings.terms() for postings in self.fields.values()))
        numbers = {term: number for term, number in self._terms.items() if number in used}
        stored = search_entries.words(store)
        meanings = {word: blob for word, key, blob in stored if key == digest(word)}
        self.vocabulary = Vocabulary(numbers, meanings)


def _array(numbers: Iterable[int]) -> Ints:
    return np.fromiter(numbers, np.intp)


def _entries(store: Store, stamps: Sequence[Stamp]) -> Iterator[tuple[int, bytes, IndexEntry]]:
    """The id, vector and entry of each. A table that is not yet indexed is found by its words."""
    unindexed = defaultdict[str, dict[str, int]](dict)
    for catalog, name, id, recipe, *_ in stamps:
        if recipe != RECIPE:
            unindexed[catalog][name] = id
    current = (id for _, _, id, recipe, *_ in stamps if recipe == RECIPE)
    for id, blob, body in search_entries.entries(store, current):
        yield id, blob, _decode_entry(body)
    for catalog, ids in unindexed.items():
        vectors = search_entries.outdated_vectors(store, RECIPE, ids.values())
        for record in store.records(catalog, ids, brief=True, activity=False):
            id = ids[record.table.name]
            yield id, vectors.get(id, BLANK), entry(record.effective_table())
