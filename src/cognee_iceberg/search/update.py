"""Bringing a catalog's part of the index up to date with the store."""

from collections.abc import Callable, Mapping

from msgspec import msgpack

from cognee_iceberg import embedding
from cognee_iceberg.search.entry import RECIPE, digest, entry, name_words, summary
from cognee_iceberg.store import Store, search_entries
from cognee_iceberg.store.database import batches
from cognee_iceberg.store.search_entries import IndexedTable


def update_index(store: Store, catalog: str, progress: Callable[[int, int], None]) -> int:
    """Index the tables whose structure is new, and return how many texts that embedded.

    Each batch is committed alone, so a sync that is killed resumes where it stopped.
    """
    stale = search_entries.stale(store, catalog, RECIPE)
    done = embedded = 0
    try:
        for names in batches(list(stale)):
            embedded += _index(store, catalog, {name: stale[name] for name in names})
            done += len(names)
            progress(done, len(stale))
    finally:
        # Last, so that a renamed table finds its words, and also when the model cannot be had.
        search_entries.prune(store, catalog)
    return embedded


def _index(store: Store, catalog: str, ids: Mapping[str, int]) -> int:
    from cognee_iceberg.search.vectors import encode

    records, texts = [], dict[str, str]()
    contexts = search_entries.contexts(store, ids.values())
    for record in store.records(catalog, ids, brief=True):
        table, id = record.effective_table(), ids[record.table.name]
        text, words = summary(table), {digest(word): word for word in name_words(table)}
        body = msgpack.encode(entry(table))
        records.append(IndexedTable(id, contexts[id], body, digest(text), words))
        texts |= {records[-1].digest: text, **words}

    vectors = search_entries.known_vectors(store, texts)
    new = [key for key in texts if key not in vectors]
    vectors.update(zip(new, encode(embedding.embed([texts[key] for key in new])), strict=True))
    search_entries.put(store, catalog, RECIPE, records, vectors)
    return len(new)
