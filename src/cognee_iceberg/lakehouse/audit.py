"""The queries for governance and health."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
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
from cognee_iceberg.store import Store
from cognee_iceberg.store.findings import tables_by_finding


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
            if name:
                rows = _audits(store, [(among[0], name)], kinds)
                return Page(rows[span(limit, offset)], len(rows))
            counts, found = Counter[str](), list[tuple[str, str]]()
            for each in among:
                by_kind = self._tables_by_finding(store, each, kinds)
                if namespace is not None:
                    by_kind = {k: set(filter(inside, tables)) for k, tables in by_kind.items()}
                counts.update({k: len(tables) for k, tables in by_kind.items() if tables})
                found += ((each, name) for name in sorted(set[str]().union(*by_kind.values())))
            rows = _audits(store, found[span(limit, offset)], kinds)
        summary = ", ".join(f"{kind} {count:,}" for kind, count in counts.most_common())
        return Page(rows, len(found), [f"Tables by finding: {summary}."] if len(found) > 1 else [])

    def _tables_by_finding(
        self, store: Store, catalog: str, kinds: Sequence[str]
    ) -> dict[str, set[str]]:
        key = "findings", catalog, *kinds
        return self._cache.get(store, key, lambda: tables_by_finding(store, catalog, kinds))


def _audits(store: Store, tables: Sequence[tuple[str, str]], kinds: Sequence[str]) -> list[Audit]:
    return [
        Audit(catalog, record.table.name, findings, record.unverified)
        for catalog, group in groupby(tables, itemgetter(0))
        for record in store.records(catalog, map(itemgetter(1), group), brief=True, activity=False)
        if (findings := [each for each in audit(record, as_stored=True) if each.kind in kinds])
    ]
