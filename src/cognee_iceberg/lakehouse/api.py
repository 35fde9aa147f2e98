"""One method for each question that can be asked of the store."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from operator import itemgetter
from threading import Lock
from typing import TYPE_CHECKING, Annotated, get_args

from msgspec.structs import asdict, replace

from cognee_iceberg.analysis.audit import audit
from cognee_iceberg.analysis.joins import DEFAULT_CONFIDENCE
from cognee_iceberg.analysis.joins.paths import join_path
from cognee_iceberg.errors import InputError
from cognee_iceberg.home import PathLike, find_store
from cognee_iceberg.lakehouse import names
from cognee_iceberg.lakehouse.causes import explain
from cognee_iceberg.lakehouse.impact_notes import impact_notes
from cognee_iceberg.lakehouse.periods import When, bound, describe_past
from cognee_iceberg.lakehouse.queries import query
from cognee_iceberg.lineage.impact import impact
from cognee_iceberg.model import Endpoint, Kind, PersonalData, SqlTrace
from cognee_iceberg.model.facts import FindingKind, outside
from cognee_iceberg.render.description import Description, describe
from cognee_iceberg.render.mermaid import impact_diagram, joins_diagram
from cognee_iceberg.render.results import (
    Affected,
    Audit,
    CatalogStatus,
    DatedChange,
    JoinKey,
    Match,
    Page,
    TableCommit,
    TableSummary,
)
from cognee_iceberg.store import CatalogState, Store, listing, past, sources
from cognee_iceberg.store.ledger import targets

if TYPE_CHECKING:
    from cognee_iceberg.search.index import Index

MAX_QUESTION = 10_000

_WHEN = "a date (2026-03-31), a duration (7d) or an Iceberg tag, which marks a release"

TableName = Annotated[str, "namespace.table"]
AnyTable = Annotated[str | None, "namespace.table; leave out for all"]
InCatalog = Annotated[str | None, "Only this catalog."]
InNamespace = Annotated[str | None, "Only this namespace and those below it."]
Limit = Annotated[int, "The most results to give."]
Offset = Annotated[int, "How many results to skip."]


class Lakehouse:
    """What the last syncs found. Threads may share one, and it sees each new sync by itself.

    A table is named `namespace.table`, or `catalog:namespace.table` where two catalogs have it.
    Listings take `limit` (0 for all) and `offset`.
    """

    def __init__(
        self,
        home: PathLike | None = None,
        *,
        store: str | None = None,
        catalogs: Collection[str] | None = None,
    ) -> None:
        """With `catalogs`, it answers as if the store held no others."""
        self._location, self._catalogs = find_store(home, store), catalogs
        self._index: Index | None = None
        self._indexed = ""
        self._indexing = Lock()

    def catalogs(self) -> list[CatalogState]:
        """Each synced catalog, and when it was last synced."""
        with self._store() as store:
            return store.catalogs()

    @query("catalog_status", "--json")
    def status(self) -> list[CatalogStatus]:
        """Say how fresh each catalog's memory is."""
        with self._store() as store:
            return [_status(store, state) for state in store.catalogs()]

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
            found = [
                (each, name, columns)
                for each in among
                for name, columns in listing.passing(
                    store, each, kind, column, owner, partitioned_by, personal_data
                ).items()
                if inside(name)
            ]
            rows = []
            for each, group in groupby(found[_span(limit, offset)], itemgetter(0)):
                shown = {name: columns for _, name, columns in group}
                for record in (
                    store.records(each, shown, brief=True)
                    if personal_data and column is None
                    else ()
                ):
                    shown[record.table.name] = tuple(record.known(PersonalData))
                about = listing.summaries(store, each, shown)
                rows += [
                    replace(TableSummary(each, name, *about[name]), columns=shown[name])
                    for name in shown
                ]
            return Page(rows, len(found))

    @query("describe_table", "finance.orders", "prod:finance.orders --as-of 2026-03-31")
    def show(
        self,
        table: TableName,
        *,
        columns: Annotated[str | None, "Only columns whose name or comment has this text."] = None,
        as_of: Annotated[When | None, f"Its structure at {_WHEN}."] = None,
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
        most = _span(limit).stop or 0
        with self._store() as store:
            among = names.catalogs(store, catalog)
            if not among:
                return []
            hits = self._fresh_index(store).find(question, most, among[0] if catalog else None)
            unverified = {each: listing.unverified(store, each) for each in among}
            return [
                Match(
                    *hit, t.kind, t.description, t.partitioning, unverified[t.catalog].get(t.name)
                )
                for hit in hits
                for t in store.tables(hit.catalog, [hit.name])
            ]

    @query(
        "list_changes",
        "--since 7d --breaking",
        "finance.orders --since v1.4",
        if_empty="No change to structure.",
        advice="For writes, try list_commits.",
    )
    def changes(
        self,
        table: AnyTable = None,
        *,
        since: Annotated[When | None, f"From {_WHEN}."] = None,
        until: Annotated[When | None, "The same. A date includes its whole day."] = None,
        breaking: Annotated[bool, "Only changes that can break readers."] = False,
        namespace: InNamespace = None,
        catalog: InCatalog = None,
        limit: Limit = 0,
        offset: Offset = 0,
    ) -> Page[DatedChange]:
        """List dated changes to structure, newest first.

        They are schema migrations, changes to partitioning, owners, properties and view SQL, and
        tables created, renamed and dropped.
        """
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
            unverified = {each: listing.unverified(store, each) for each in among}
            notes = [side.note for side in (start, end) if side]
            if not notes and (tags := past.tag_names(store)):
                notes = [f"Newest tags, to start or end a period with: {', '.join(tags[:5])}."]
        rows = (
            DatedChange(**asdict(e.change()), unverified=unverified[e.catalog].get(e.name))
            for e in sorted(events, key=lambda e: e[:4], reverse=True)[_span(limit, offset)]
        )
        return Page(rows, len(events), notes)

    @query("list_commits", "finance.orders --limit 5", if_empty="It has no commits.", page_size=20)
    def commits(
        self, table: TableName, *, limit: Limit = 0, offset: Offset = 0
    ) -> Page[TableCommit]:
        """List a table's data commits, newest first.

        Each has its operation, counts, engine, job, branches, tags, rollbacks and rebuilds.
        """
        with self._store() as store:
            address = names.find_table(store, table)
            [record] = store.records(address.catalog, [address.table], brief=True)
        activity = record.activity
        rows = (
            TableCommit(
                **asdict(commit),
                row_count=commit.exact_rows,
                current=commit.id == activity.current,
                refs=tuple(ref for ref in activity.refs if ref.commit == commit.id),
                restored_at=tuple(back.at for back in activity.rollbacks if back.to == commit.id),
                unverified=record.unverified,
            )
            for commit in activity.commits[_span(limit, offset)]
        )
        return Page(rows, len(activity.commits))

    @query(
        "find_joins",
        "finance.orders",
        "web.events finance.refunds --mermaid",
        if_empty="No likely join.",
        advice="Compare columns with describe_table.",
        diagram=lambda found, **_: joins_diagram(found),
    )
    def joins(
        self,
        table: AnyTable = None,
        other: Annotated[str | None, "Gives the path from table to this one"] = None,
        *,
        catalog: InCatalog = None,
        min_confidence: Annotated[
            float, "From 0 to 1. Lower it to see weaker guesses."
        ] = DEFAULT_CONFIDENCE,
        limit: Limit = 0,
        offset: Offset = 0,
    ) -> Page[JoinKey]:
        """List likely join keys, or the path between two tables.

        All are inferred, and each has a confidence and a reason.
        """
        if not 0 <= min_confidence <= 1:
            raise InputError(f"A confidence is between 0 and 1, so it cannot be {min_confidence}.")
        with self._store() as store:
            among, name = names.scope(store, catalog, table)
            goal = names.find_table(store, other) if name and other else None
            if goal and goal.catalog not in among:
                raise InputError(
                    f"{table} and {other} are in different catalogs. Joins stay within one."
                )
            only = [name] if name else None
            ids = [id for each in among for id in store.ids(each, only).values()]
            if goal:
                ids = list(sources.connected(store.db, ids))
            found = sources.edges_of(store.db, ids, ["joins"], incoming=bool(name and not goal))
            unverified = {each: listing.unverified(store, each) for each in among}
        found = [join for join in found if join.confidence >= min_confidence]
        if name and goal:
            found = join_path(found, name, goal.table)
        elif name:
            found.sort(key=lambda join: -join.confidence)
        shown = found[_span(limit, offset)]
        return Page(
            (JoinKey.of(join, unverified[join.start.catalog]) for join in shown), len(found)
        )

    @query(
        "trace_impact",
        "finance.orders --column amount",
        if_empty="No view depends on it, as far as could be traced. Jobs outside the catalog may.",
        diagram=lambda found, table, column, **_: impact_diagram(
            found[0].via[0] if found else table, column, found, found.notes
        ),
    )
    def impact(
        self,
        table: TableName,
        *,
        column: Annotated[str | None, "Only what depends on this column."] = None,
        limit: Limit = 0,
        offset: Offset = 0,
    ) -> Page[Affected]:
        """List the views that depend on a table or column.

        They come nearest first, and broken ones say so. The table or column may have been dropped.
        A view whose SQL could not be traced is a possible dependent of each table that it names.
        """
        with self._store() as store:
            start = names.find_table(store, table, dropped=True)
            edges = sources.downstream(store, [start, outside(start.table)])
            if column is not None:
                start = replace(start, column=names.find_column(store, start, column))
            views = {edge.start.table for edge in edges}
            traces = sources.table_facts(store, start.catalog, SqlTrace, views)
            unverified = listing.unverified(store, start.catalog)
            found = impact(edges, {Endpoint(start.catalog, v): t for v, t in traces.items()}, start)
            notes = list(impact_notes(store, start, {each.name for each in found}))
        rows = (
            Affected(
                **asdict(each),
                view=each.name if each.kind == "view" else None,
                unverified=unverified.get(each.name),
            )
            for each in found[_span(limit, offset)]
        )
        return Page(rows, len(found), notes)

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
        return Page(rows[_span(limit, offset)], len(rows), notes)

    @contextmanager
    def _store(self) -> Iterator[Store]:
        """A new connection for each answer, so that each sees one state of the store."""
        with Store.reading(self._location, self._catalogs) as store:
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


def _span(limit: int, offset: int = 0) -> slice:
    if limit < 0 or offset < 0:
        raise InputError("limit and offset cannot be negative. A limit of 0 means all.")
    return slice(offset, offset + limit if limit else None)


def _status(store: Store, state: CatalogState) -> CatalogStatus:
    kinds, cognee = Counter(store.kinds(state.name).values()), targets(store, state.name)
    return CatalogStatus(
        *(state.name, state.address, state.synced_at, state.oldest_sync),
        *(len(store.namespaces(state.name)), kinds["table"], kinds["view"]),
        listing.unverified(store, state.name),
        cognee,
        not cognee or any(target.behind for target in cognee),
    )
