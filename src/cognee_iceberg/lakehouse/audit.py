"""The queries for governance and health."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, get_args

from cognee_iceberg.analysis.audit import audit
from cognee_iceberg.lakehouse import names
from cognee_iceberg.lakehouse.base import (
    AnyTable,
    BaseQueries,
    InCatalog,
    InNamespace,
    Limit,
    Offset,
    span,
)
from cognee_iceberg.lakehouse.queries import query
from cognee_iceberg.model.findings import FindingKind
from cognee_iceberg.render.results import (
    Audit,
    Page,
)
from cognee_iceberg.store import listing


class AuditQueries(BaseQueries):
    @query("audit_tables", "--namespace finance", "--kind personal_data", if_empty="No findings.")
    def audit(
        self,
        table: AnyTable = None,
        *,
        kind: Annotated[FindingKind | None, "Only this kind of finding."] = None,
        namespace: InNamespace = None,
        catalog: InCatalog = None,
        limit: Limit = 0,
        offset: Offset = 0,
    ) -> Page[Audit]:
        """List governance and health findings, with their evidence."""
        kinds: Sequence[str] = get_args(FindingKind)
        if kind is not None:
            kinds = [names.choose("kind of finding", kind.replace("-", "_"), kinds)]
        with self._store() as store:
            among, name = names.scope(store, catalog, table)
            inside = names.in_namespace(store, among, namespace)
            rows = [
                Audit(each, record.table.name, findings, record.unverified)
                for each in among
                for record in store.records(
                    each,
                    [name] if name else filter(inside, listing.suspects(store, each, kinds)),
                    brief=True,
                )
                if (findings := [found for found in audit(record) if found.kind in kinds])
            ]
        counts = Counter(k for row in rows for k in {finding.kind for finding in row.findings})
        summary = ", ".join(f"{kind} {count:,}" for kind, count in counts.most_common())
        notes = [f"Tables by finding: {summary}."] if len(rows) > 1 else []
        return Page(rows[span(limit, offset)], len(rows), notes)
