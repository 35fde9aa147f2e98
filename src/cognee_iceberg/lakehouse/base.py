"""What all queries share: the store, and their common parameters."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Annotated

from cognee_iceberg.errors import InputError
from cognee_iceberg.home import PathLike, find_store
from cognee_iceberg.lakehouse.cache import StoreCache
from cognee_iceberg.lakehouse.walks import LineageCache
from cognee_iceberg.store import CatalogState, Store

WHEN = "a date (2026-03-31), a duration (7d) or an Iceberg tag, which marks a release"

TableName = Annotated[str, "namespace.table"]
AnyTable = Annotated[str | None, "namespace.table; leave out for all"]
InCatalog = Annotated[str | None, "Only this catalog."]
InNamespace = Annotated[str | None, "Only this namespace and those below it."]
Limit = Annotated[int, "The most results to give."]
Offset = Annotated[int, "How many results to skip."]


class BaseQueries:
    def __init__(
        self,
        home: PathLike | None = None,
        *,
        store: str | None = None,
        catalogs: Collection[str] | None = None,
    ) -> None:
        """With `catalogs`, it answers as if the store held no others."""
        self._location, self._catalogs = find_store(home, store), catalogs
        self._indexing = Lock()
        self._cache, self._lineage = StoreCache(), LineageCache()

    def catalogs(self) -> list[CatalogState]:
        """Each synced catalog, and when it was last synced."""
        with self._store() as store:
            return store.catalogs()

    @contextmanager
    def _store(self) -> Iterator[Store]:
        """A new connection for each answer, so that each sees one state of the store."""
        with Store.reading(self._location, self._catalogs) as store:
            yield store


def span(limit: int, offset: int = 0) -> slice:
    if limit < 0 or offset < 0:
        raise InputError("limit and offset cannot be negative. A limit of 0 means all.")
    return slice(offset, offset + limit if limit else None)
