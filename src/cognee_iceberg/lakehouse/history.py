"""The queries about what changed, and when."""

from typing import Annotated, Any

from msgspec.structs import asdict

from cognee_iceberg.analysis.runs import runs_by_commit
from cognee_iceberg.errors import InputError
from cognee_iceberg.lakehouse import names
from cognee_iceberg.lakehouse.base import (
    WHEN,
    AnyTable,
    BaseQueries,
    InCatalog,
    InNamespace,
    Limit,
    Offset,
    TableName,
    span,
)
from cognee_iceberg.lakehouse.periods import When, bound
from cognee_iceberg.lakehouse.queries import query
from cognee_iceberg.model.findings import Signal
from cognee_iceberg.render.results import (
    DatedChange,
    Page,
    TableCommit,
)
from cognee_iceberg.store import listing, past


class HistoryQueries(BaseQueries):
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
        since: Annotated[When | None, f"From {WHEN}."] = None,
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
            prefix, rows = names.namespace_prefix(store, among, namespace), span(limit, offset)
            start = None if since is None else bound(store, since, "since")
            end = None if until is None else bound(store, until, "until")
            if start and end and start.default_ms > end.default_ms + 1:
                raise InputError(f"The period ends before it starts. {start.note} {end.note}")
            # A tag means another time on each table, so its events are all read and then sifted.
            by_tag = any(side.own_ms for side in (start, end) if side)
            selection: dict[str, Any] = {"prefix": prefix, "breaking": breaking}
            selection |= {"from_ms": start.earliest_ms} if start else {}
            selection |= {"to_ms": end.default_ms} if end else {}
            selection |= {} if by_tag else {"most": rows.stop}
            found = [past.newest_events(store, each, name, **selection) for each in among]
            events = [
                event
                for some, _ in found
                for event in some
                if (not start or event.at_ms >= start.on(event.catalog, event.name))
                and (not end or event.at_ms <= end.on(event.catalog, event.name))
            ]
            total = len(events) if by_tag else sum(count for _, count in found)
            unverified = {each: listing.unverified(store, each) for each in among}
            notes = [side.note for side in (start, end) if side]
            if not notes and (tags := past.tag_names(store)):
                notes = [f"Newest tags, to start or end a period with: {', '.join(tags[:5])}."]
        changes = (
            DatedChange(**asdict(e.change()), unverified=unverified[e.catalog].get(e.name))
            for e in sorted(events, key=lambda e: e[:4], reverse=True)[rows]
        )
        return Page(changes, total, notes)

    @query("list_commits", "finance.orders --limit 5", if_empty="It has no commits.", page_size=20)
    def commits(
        self, table: TableName, *, limit: Limit = 0, offset: Offset = 0
    ) -> Page[TableCommit]:
        """List a table's data commits, newest first.

        Each has its operation, counts, engine, job, branches, tags, rollbacks and rebuilds,
        and is flagged if it looks wrong.
        """
        with self._store() as store:
            address = names.find_table(store, table)
            [record] = store.records(address.catalog, [address.table], brief=True)
        activity, signals = record.activity, [signal for _, signal in record.every(Signal)]
        runs = runs_by_commit(record)
        rows = (
            TableCommit(
                **asdict(commit),
                row_count=commit.exact_rows,
                current=commit.id == activity.current,
                refs=tuple(ref for ref in activity.refs if ref.commit == commit.id),
                restored_at=tuple(back.at for back in activity.rollbacks if back.to == commit.id),
                flags=sorted({signal.kind for signal in signals if signal.commit == commit.id}),
                run=runs.get(commit.id),
                unverified=record.unverified,
            )
            for commit in activity.commits[span(limit, offset)]
        )
        return Page(rows, len(activity.commits))
