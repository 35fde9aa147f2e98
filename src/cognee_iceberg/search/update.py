"""Bringing a catalog's part of the index up to date with the store."""

from collections.abc import Callable, Mapping

from msgspec import msgpack

from cognee_iceberg import embedding
from cognee_iceberg.search.bag_of_words import Bag, table_bag
from cognee_iceberg.search.entry import RECIPE, digest, entry, name_words
from cognee_iceberg.store import Store, search_entries
from cognee_iceberg.store.database import batches
from cognee_iceberg.store.search_entries import IndexedTable


def update_index(store: Store, catalog: str, progress: Callable[[int, int], None]) -> int:
    """Index the tables whose structure is new, and return how many words that embedded.

    Each batch is committed alone, so a sync that is killed resumes where it stopped.
    """
    stale = search_entries.stale(store, catalog, RECIPE)
    indexer, done = _Indexer(store, catalog), 0
    try:
        for names in batches(list(stale)):
            indexer.index({name: stale[name] for name in names})
            done += len(names)
            progress(done, len(stale))
    finally:
        # Last, so that a renamed table finds its words, and also when the model cannot be had.
        search_entries.prune(store, catalog)
    return indexer.embedded


class _Indexer:
    def __init__(self, store: Store, catalog: str) -> None:
        self._store, self._catalog = store, catalog
        self._word_vectors: dict[str, bytes] = {}
        """Only those of names are stored. The others could outlive a text that was scrubbed."""
        self.embedded = 0

    def index(self, ids: Mapping[str, int]) -> None:
        from cognee_iceberg.search.vectors import bag_vectors, encode

        store, tables, bags = self._store, [], dict[str, Bag]()
        contexts = search_entries.contexts(store, ids.values())
        for record in store.records(self._catalog, ids, brief=True, activity=False):
            table, id = record.effective_table(), ids[record.table.name]
            bag, words = table_bag(table), {digest(word): word for word in name_words(table)}
            bags[key := digest(bag)] = bag
            tables.append(IndexedTable(id, contexts[id], msgpack.encode(entry(table)), key, words))

        vectors = search_entries.known_vectors(store, bags)
        new = {key: bag for key, bag in bags.items() if key not in vectors}
        named = {key: word for table in tables for key, word in table.words.items()}
        self._fetch({*named.values()}.union(*new.values()))
        sums = bag_vectors(list(new.values()), self._word_vectors)
        vectors |= zip(new, encode(sums), strict=True)
        vectors |= {key: self._word_vectors[word] for key, word in named.items()}
        search_entries.put(store, self._catalog, RECIPE, tables, vectors)

    def _fetch(self, words: set[str]) -> None:
        """Get these words' vectors from the store, or else from the model."""
        from cognee_iceberg.search.vectors import encode

        wanted = {digest(word): word for word in words.difference(self._word_vectors)}
        for key, vector in search_entries.known_vectors(self._store, wanted).items():
            self._word_vectors[wanted.pop(key)] = vector
        new = list(wanted.values())
        self._word_vectors |= zip(new, encode(embedding.embed(new)), strict=True)
        self.embedded += len(new)
