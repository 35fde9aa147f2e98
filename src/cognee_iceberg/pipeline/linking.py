"""Works out a catalog's lineage and joins again, once its structure has changed."""

from collections.abc import Iterator, Mapping
from functools import lru_cache

from cognee_iceberg.model import Table
from cognee_iceberg.store import Store
from cognee_iceberg.store.links import put_links, unlinked


def relink(store: Store, catalog: str) -> None:
    changed = unlinked(store, catalog)
    if not changed:
        return
    from cognee_iceberg.analysis.joins import infer_joins
    from cognee_iceberg.lineage import update_lineage

    held = store.held(catalog)
    lineages = update_lineage(
        {lineage.view: lineage for lineage in store.lineages(catalog)},
        changed,
        _Tables(store, catalog, held),
        [name for name, table in held.items() if table.kind == "view"],
        [namespace.identifier for namespace in store.namespaces(catalog)],
        store.surroundings(catalog),
    ).values()
    put_links(store, catalog, infer_joins(store.tables(catalog), lineages), lineages)


class _Tables(Mapping[str, Table]):
    """A catalog's tables by name, read from the store only when asked for."""

    def __init__(self, store: Store, catalog: str, names: Mapping[str, object]) -> None:
        self._names = names
        self._read = lru_cache(maxsize=1024)(lambda name: next(store.tables(catalog, [name])))

    def __getitem__(self, name: str) -> Table:
        if name not in self._names:
            raise KeyError(name)
        return self._read(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
