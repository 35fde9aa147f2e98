"""`Lakehouse` has one method for each question that can be asked of the store."""

from cognee_iceberg.lakehouse.audit import AuditQueries
from cognee_iceberg.lakehouse.browsing import BrowsingQueries
from cognee_iceberg.lakehouse.diagnosis import DiagnosisQueries
from cognee_iceberg.lakehouse.history import HistoryQueries
from cognee_iceberg.lakehouse.joins import JoinQueries
from cognee_iceberg.lakehouse.lineage import LineageQueries
from cognee_iceberg.lakehouse.notes import NoteQueries
from cognee_iceberg.lakehouse.queries import declared_in
from cognee_iceberg.lakehouse.report import ReportQueries
from cognee_iceberg.lakehouse.tables import TableQueries


class Lakehouse(
    TableQueries,
    HistoryQueries,
    JoinQueries,
    LineageQueries,
    DiagnosisQueries,
    AuditQueries,
    NoteQueries,
    ReportQueries,
    BrowsingQueries,
):
    """What the last syncs found. Threads may share one, and it sees each new sync by itself.

    A table is named `namespace.table`, or `catalog:namespace.table` where two catalogs have it.
    Listings take `limit` (0 for all) and `offset`.
    """


QUERIES = [query for group in Lakehouse.__bases__ for query in declared_in(group)]
