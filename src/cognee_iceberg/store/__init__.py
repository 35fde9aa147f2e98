"""Our own database. Cognee and the search index are projections of it."""

from cognee_iceberg.store.store import CatalogState, Fingerprints, Store, StoredTable

__all__ = ["CatalogState", "Fingerprints", "Store", "StoredTable"]
