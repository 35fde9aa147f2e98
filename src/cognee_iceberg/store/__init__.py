"""Our own database. Cognee and the search index are rebuilt from it."""

from cognee_iceberg.store.store import CatalogState, Store, StoredTable

__all__ = ["CatalogState", "Store", "StoredTable"]
