"""Our own database. Cognee and the search index are projections of it."""

from cognee_iceberg.store.store import CatalogState, Held, Stamp, Store

__all__ = ["CatalogState", "Held", "Stamp", "Store"]
