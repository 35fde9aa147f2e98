"""What each view reads, down to the column, from its SQL."""

from cognee_iceberg.lineage.locate import Locator
from cognee_iceberg.lineage.update import trace_materialized, update_lineage

__all__ = ["Locator", "trace_materialized", "update_lineage"]
