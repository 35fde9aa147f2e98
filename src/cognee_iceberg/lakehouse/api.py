"""One method for each question that can be asked of the store."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from operator import itemgetter
from threading import Lock
from typing import TYPE_CHECKING, get_args

from msgspec.structs import asdict, replace

from cognee_iceberg.analysis.audit import audit
from cognee_iceberg.analysis.joins import DEFAULT_CONFIDENCE
from cognee_iceberg.analysis.joins.paths import join_path
from cognee_iceberg.errors import InputError
from cognee_iceberg.home import PathLike, find_store
from cognee_iceberg.lakehouse import describe, names
from cognee_iceberg.lakehouse.bounds import When, bound
from cognee_iceberg.lakehouse.causes import explain
from cognee_iceberg.lakehouse.filters import Filters
from cognee_iceberg.lakehouse.paging import Page, page, span
from cognee_iceberg.lakehouse.results import (
    Affected,
    Audit,
    CatalogStatus,
    DatedChange,
    Description,
    JoinKey,
    Match,
    TableCommit,
    TableSummary,
)
from cognee_iceberg.lineage.impact import impact
from cognee_iceberg.model import Join, Kind
from cognee_iceberg.model.facts import FindingKind
from cognee_iceberg.model.times import from_millis
from cognee_iceberg.store import CatalogState, Store, listing, past
from cognee_iceberg.store.publications import targets

if TYPE_CHECKING:
    from cognee_iceberg.search.index import Index

MAX_QUESTION = 10_000


class Lakehouse:
    """What the last syncs found. Threads may share one, and it sees each new sync by itself.

    A table is named `namespace.table`, or `catalog:namespace.table` where two catalogs have it.
    Listings take `limit` (0 for all) and `offset`.
    """

    def __init__(self, home: PathLike | None = None, *, store: str | None = None) -> None:
        self._location = find_store(home, store)
        self._index: Index | None = None
        self._indexed = ""
        self._indexing = Lock()

    def catalogs(self) -> list[CatalogState]:
        """Each synced catalog, and when it was last synced."""
        with self._store() as store:
            return store.catalogs()

    def status(self) -> list[CatalogStatus]:
        with self._store() as store:
            return [_status(store, state) for state in store.catalogs()]

    def tables(
        self,
        *,
        catalog: str | None = None,
        namespace: str | None = None,
        column: str | None = None,
        owner: str | None = None,
        partitioned_by: str | None = None,
        personal_data: bool = False,
        kind: Kind | None = None,
        limit: int = 0,
        offset: int = 0,
    ) -> Page[TableSummary]:
        """Every table and view that passes all the filters, which ignore letter case.

        `column` is a name or nested path, and `partitioned_by` a source column or transform.
        Both take `*` as a wildcard.
        """
        with self._store() as store:
            among = names.catalogs(store, catalog)
            inside = names.in_namespace(store, among, namespace)
            filters = Filters(inside, kind, column, owner, partitioned_by, personal_data)
            passing = {each: filters.passing(store, each) for each in among}
            found = [(each, name) for each in among for name in passing[each]]
            rows: list[TableSummary] = []
            for each, shown in groupby(found[span(limit, offset)], itemgetter(0)):
                rows += filters.summaries(store, each, {n: passing[each][n] for _, n in shown})
            return Page(rows, len(found))

    def show(self, table: str, *, as_of: When | None = None) -> Description:
        """A table or view in full. `as_of` is a date (its end), a duration ago or a tag."""
        with self._store() as store:
            catalog, name = names.find_table(store, table)
            [record] = store.records(catalog, [name])
            state = store.catalog(catalog)
            assert state
            if as_of is None:
                doubts, lineage = listing.unverified(store, catalog), record.lineage
                broken = explain(store, catalog, lineage) if lineage and lineage.broken else ()
                return replace(describe.describe(record, doubts, state.synced_at), broken=broken)
            moment = from_millis(bound(store, as_of, "until").on(catalog, name))
            revision = past.revision_at(store, catalog, name, moment)
            return describe.describe_past(record, revision, moment, state.synced_at)

    def find(self, question: str, *, catalog: str | None = None, limit: int = 10) -> list[Match]:
        """The tables that a question needs, best first."""
        check_question(question)
        most = span(limit).stop or 0
        with self._store() as store:
            among = names.catalogs(store, catalog)
            if not among:
                return []
            hits = self._fresh_index(store).find(question, most, among[0] if catalog else None)
            doubts = {each: listing.unverified(store, each) for each in among}
            return [
                describe.match(hit, table, doubts[hit.catalog].get(hit.name))
                for hit in hits
                for table in store.tables(hit.catalog, [hit.name])
            ]

    def changes(
        self,
        table: str | None = None,
        *,
        since: When | None = None,
        until: When | None = None,
        breaking: bool = False,
        catalog: str | None = None,
        namespace: str | None = None,
        limit: int = 0,
        offset: int = 0,
    ) -> Page[DatedChange]:
        """Changes to structure, newest first. `since` and `until` are dates, durations or tags."""
        with self._store() as store:
            among, name = names.scope(store, catalog, table, dropped=True)
            inside = names.in_namespace(store, among, namespace)
            start = None if since is None else bound(store, since, "since")
            end = None if until is None else bound(store, until, "until")
            if start and end and start.default_ms > end.default_ms + 1:
                raise InputError(f"The period ends before it starts. {start.note} {end.note}")
            from_ms = start.earliest_ms if start else 0
            events = [
                event
                for each in among
                for event in past.events(store, each, name, from_ms=from_ms, breaking=breaking)
                if inside(event.name)
                and (not start or event.at_ms >= start.on(each, event.name))
                and (not end or event.at_ms <= end.on(each, event.name))
            ]
            doubts = {each: listing.unverified(store, each) for each in among}
            notes = [side.note for side in (start, end) if side]
            if not notes and (tags := past.tag_names(store)):
                notes = [f"Newest tags, to start or end a period with: {', '.join(tags[:5])}."]
        rows = (
            DatedChange(**asdict(event.change()), unverified=doubts[event.catalog].get(event.name))
            for event in sorted(events, key=lambda e: e[:4], reverse=True)[span(limit, offset)]
        )
        return Page(rows, len(events), notes)

    def commits(self, table: str, *, limit: int = 0, offset: int = 0) -> Page[TableCommit]:
        """A table's data commits on every branch, newest first."""
        with self._store() as store:
            catalog, name = names.find_table(store, table)
            [record] = store.records(catalog, [name])
        return page(describe.commits(record), limit, offset)

    def joins(
        self,
        table: str | None = None,
        other: str | None = None,
        *,
        catalog: str | None = None,
        min_confidence: float = DEFAULT_CONFIDENCE,
        limit: int = 0,
        offset: int = 0,
    ) -> Page[JoinKey]:
        """Likely join keys: all of them, one table's, or the path from `table` to `other`."""
        with self._store() as store:
            among, name = names.scope(store, catalog, table)
            goal = names.find_table(store, other) if name and other else None
            if goal and goal.catalog not in among:
                raise InputError(
                    f"{table} and {other} are in different catalogs. Joins stay within one."
                )
            found: list[tuple[str, Join]] = []
            for each in among:
                joins = store.joins_of(each, [name]) if name and not goal else store.joins(each)
                joins = [join for join in joins if join.confidence >= min_confidence]
                if name and goal:
                    joins = join_path(joins, name, goal.name)
                elif name:
                    joins.sort(key=lambda join: -join.confidence)
                found += ((each, join) for join in joins)
            doubts = {each: listing.unverified(store, each) for each in among}
        shown = found[span(limit, offset)]
        return Page((describe.join_key(c, join, doubts[c]) for c, join in shown), len(found))

    def impact(
        self, table: str, *, column: str | None = None, limit: int = 0, offset: int = 0
    ) -> Page[Affected]:
        """The views that depend on a table or column, nearest first. Either may be gone."""
        with self._store() as store:
            catalog, name = names.find_table(store, table, dropped=True)
            if column is not None:
                column = names.find_column(store, catalog, name, column)
            doubts = listing.unverified(store, catalog)
            found = impact(store.lineages(catalog), name, column)
        rows = [
            Affected(**asdict(d), catalog=catalog, unverified=doubts.get(d.view)) for d in found
        ]
        return page(rows, limit, offset)

    def audit(
        self,
        table: str | None = None,
        *,
        catalog: str | None = None,
        namespace: str | None = None,
        kind: str | None = None,
        limit: int = 0,
        offset: int = 0,
    ) -> Page[Audit]:
        """Governance and health findings by table, each with its evidence."""
        if kind is not None:
            kind = names.choose("kind of finding", kind.replace("-", "_"), get_args(FindingKind))
        rows = []
        with self._store() as store:
            among, name = names.scope(store, catalog, table)
            inside = names.in_namespace(store, among, namespace)
            for state in (state for state in store.catalogs() if state.name in among):
                wanted = [name] if name else filter(inside, store.names(state.name))
                for record in store.records(state.name, wanted, brief=True):
                    # A table is overdue only if it was when we last looked.
                    looked = None if record.unverified else state.synced_at
                    findings = [f for f in audit(record, looked) if kind in (None, f.kind)]
                    if findings:
                        rows.append(
                            Audit(state.name, record.table.name, findings, record.unverified)
                        )
        counts = Counter(k for row in rows for k in {finding.kind for finding in row.findings})
        summary = ", ".join(f"{kind} {count:,}" for kind, count in counts.most_common())
        notes = [f"Tables by finding: {summary}."] if len(rows) > 1 else []
        return page(rows, limit, offset, notes)

    @contextmanager
    def _store(self) -> Iterator[Store]:
        """A connection for each answer, so that each sees one state and none outlives a fault."""
        with Store.open(self._location) as store, store.db.snapshot():
            yield store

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


def _status(store: Store, state: CatalogState) -> CatalogStatus:
    kinds = Counter(table.kind for table in store.held(state.name).values())
    cognee = targets(store, state.name)
    return CatalogStatus(
        state.name,
        state.address,
        state.synced_at,
        len(store.namespaces(state.name)),
        kinds["table"],
        kinds["view"],
        listing.unverified(store, state.name),
        cognee,
        not cognee or any(target.behind for target in cognee),
    )
