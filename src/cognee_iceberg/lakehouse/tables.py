"""The queries that find and describe tables."""

from collections import Counter
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING, Annotated

from msgspec.structs import replace

from cognee_iceberg.errors import InputError
from cognee_iceberg.lakehouse import names
from cognee_iceberg.lakehouse.base import (
    WHEN,
    BaseQueries,
    InCatalog,
    InNamespace,
    Limit,
    Offset,
    TableName,
    span,
)
from cognee_iceberg.lakehouse.causes import explain
from cognee_iceberg.lakehouse.periods import When, describe_past
from cognee_iceberg.lakehouse.queries import query
from cognee_iceberg.model import Kind, TableRecord
from cognee_iceberg.render.description import Description, describe
from cognee_iceberg.render.notes import deprecation
from cognee_iceberg.render.results import (
    CatalogStatus,
    Match,
    Page,
    TableSummary,
    imported,
)
from cognee_iceberg.store import CatalogState, Store, jobs, listing
from cognee_iceberg.store.findings import personal_columns
from cognee_iceberg.store.jobs import ImportedSource
from cognee_iceberg.store.ledger import targets
from cognee_iceberg.text import clipped

if TYPE_CHECKING:
    from cognee_iceberg.search.index import Hit, Index

MAX_QUESTION = 10_000


class TableQueries(BaseQueries):
    _index: "Index | None" = None
    _indexed = ""

    @query("catalog_status", "--json")
    def status(self) -> Page[CatalogStatus]:
        """Say how fresh each catalog's memory is, and each import's."""
        with self._store() as store:
            unmatched = [] if store.confined else jobs.imported(store.db, None)
            rows = [_status(store, state, unmatched) for state in store.catalogs()]
        notes = () if rows else (f"Imported {imported(source)}." for source in unmatched)
        return Page(rows, len(rows), notes)

    @query(
        "list_tables",
        "--column customer_id",
        "--namespace finance --personal-data",
        if_empty="No table matches.",
        advice="Try column=*word*, or find_tables.",
        page_size=100,
    )
    def tables(
        self,
        *,
        namespace: InNamespace = None,
        column: Annotated[str | None, "With this column, at any depth. * is a wildcard."] = None,
        owner: Annotated[str | None, "With this owner."] = None,
        partitioned_by: Annotated[str | None, "Partitioned on this column or transform."] = None,
        personal_data: Annotated[bool, "With a column flagged as personal data."] = False,
        kind: Annotated[Kind | None, "Only tables, or only views."] = None,
        catalog: InCatalog = None,
        limit: Limit = 0,
        offset: Offset = 0,
    ) -> Page[TableSummary]:
        """List every table and view that passes exact filters.

        They ignore letter case. Use it when the answer must be complete, as in
        "which tables have column X".
        """
        with self._store() as store:
            among = names.catalogs(store, catalog)
            inside = names.in_namespace(store, among, namespace)
            filters = kind, column, owner, partitioned_by, personal_data

            def passing() -> list[tuple[str, str, tuple[str, ...]]]:
                return [
                    (each, name, columns)
                    for each in among
                    for name, columns in listing.passing(store, each, *filters).items()
                ]

            found = self._cache.get(store, ("tables", catalog, filters), passing)
            if namespace is not None:
                found = [row for row in found if inside(row[1])]
            rows = []
            for each, group in groupby(found[span(limit, offset)], itemgetter(0)):
                shown = {name: columns for _, name, columns in group}
                if personal_data and column is None:
                    shown = personal_columns(store, each, shown)
                about = listing.summaries(store, each, shown)
                rows += [
                    replace(TableSummary(each, name, *about[name]), columns=shown[name])
                    for name in shown
                ]
            return Page(rows, len(found))

    @query(
        "describe_table",
        "finance.orders",
        "prod:finance.orders --as-of 2026-03-31",
        advice="Or narrow it with `columns`.",
    )
    def show(
        self,
        table: TableName,
        *,
        columns: Annotated[str | None, "Only columns whose name or comment has this text."] = None,
        as_of: Annotated[When | None, f"Its structure at {WHEN}."] = None,
    ) -> Description:
        """Describe a table or view.

        It gives columns, personal data, partitioning, owner, recent changes and commits, findings,
        likely joins and properties. For a view, also its SQL, what it reads, and why it is broken.
        """
        with self._store() as store:
            address = names.find_table(store, table)
            [record] = store.records(address.catalog, [address.table])
            if as_of is None:
                found = describe(record, listing.unverified(store, address.catalog))
                found = replace(found, broken=explain(store, record))
            else:
                found = describe_past(store, record, as_of)
        wanted = (columns or "").casefold()
        shown = [c for c in found.columns if wanted in f"{c.name} {c.doc or ''}".casefold()]
        return replace(found, columns=shown)

    @query(
        "find_tables",
        '"customer transactions"',
        if_empty="No table is related.",
        advice="Try other words, or list_tables.",
    )
    def find(self, question: str, *, catalog: InCatalog = None, limit: Limit = 10) -> list[Match]:
        """Rank the tables that a question needs.

        Give the whole question in plain words: tables needed only for a join are found too.
        Each comes with its partitioning and why it matches.
        """
        check_question(question)
        most = span(limit).stop or 0
        with self._store() as store:
            among = names.catalogs(store, catalog)
            if not among:
                return []
            hits = self._fresh_index(store).find(question, most, among[0] if catalog else None)
            records = {
                (each, record.table.name): record
                for each in among
                for record in store.records(
                    each,
                    (hit.name for hit in hits if hit.catalog == each),
                    brief=True,
                    activity=False,
                )
            }
            return [_match(hit, records[hit[:2]]) for hit in hits if hit[:2] in records]

    def _fresh_index(self, store: Store) -> "Index":
        from cognee_iceberg.search.index import Index

        with self._indexing:
            generation = store.generation()
            if self._index is None:
                self._index = Index(store)
            elif generation != self._indexed:
                self._index.refresh(store)
            self._indexed = generation
            return self._index


def check_question(question: str) -> None:
    if not question.strip() or len(question) > MAX_QUESTION:
        raise InputError(f"A question needs between 1 and {MAX_QUESTION:,} characters.")


def _match(hit: "Hit", record: TableRecord) -> Match:
    table, deprecated = record.effective_table(), deprecation(record.annotations)
    if deprecated:
        hit = hit._replace(why=f"DEPRECATED ({clipped(deprecated, 200)}); {hit.why}")
    return Match(
        *hit, table.kind, table.description, table.partitioning, record.unverified, deprecated
    )


def _status(store: Store, state: CatalogState, unmatched: list[ImportedSource]) -> CatalogStatus:
    kinds, cognee = Counter(store.kinds(state.name).values()), targets(store, state.name)
    return CatalogStatus(
        *(state.name, state.address, state.synced_at, state.oldest_sync),
        *(len(store.namespaces(state.name)), kinds["table"], kinds["view"]),
        listing.unverified(store, state.name),
        cognee,
        not cognee or any(target.behind for target in cognee),
        jobs.imported(store.db, state.name) + unmatched,
    )
