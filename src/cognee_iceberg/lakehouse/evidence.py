"""What the store holds for a diagnosis. It is read when first needed, and then kept."""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache

from msgspec.structs import replace

from cognee_iceberg.analysis.diagnosis.loads import Loads
from cognee_iceberg.analysis.diagnosis.ranking import CauseFinder
from cognee_iceberg.analysis.diagnosis.spread import KEPT
from cognee_iceberg.analysis.diagnosis.suspects import (
    MIGRATIONS,
    Breakage,
    Suspect,
    broken_job,
    broken_view,
    overdue,
    signals,
)
from cognee_iceberg.lakehouse.causes import removals
from cognee_iceberg.lakehouse.walks import LineageCache, faults, walking
from cognee_iceberg.lineage.graph import Direction
from cognee_iceberg.lineage.walk import Traversal
from cognee_iceberg.model import Change, Endpoint, SqlTrace, TableRecord
from cognee_iceberg.model.facts import Fact
from cognee_iceberg.model.findings import Signal
from cognee_iceberg.model.jobs import JobTrace
from cognee_iceberg.model.names import split
from cognee_iceberg.model.times import now
from cognee_iceberg.store import Store, past, sources, statistics, trouble


class StoredEvidence:
    """It holds for one state of the store. Set `store` to an open connection before each use."""

    def __init__(self, store: Store, lineage: LineageCache) -> None:
        self.store, self._lineage = store, lineage
        self.catalogs = {state.name: state for state in store.catalogs()}
        self.now = max((c.synced_at for c in self.catalogs.values() if c.synced_at), default=now())
        self.troubled = trouble.troubled(store)
        self._migrated = trouble.migrated(store)
        self._suspected = self.troubled | self._migrated
        self.loads, self.suspects = cache(self._loads), cache(self._suspects)
        self.without_statistics = cache(lambda name: statistics.missing(self.store.db, name))
        self.alterations, self.widenings = cache(self._alterations), cache(self._widenings)
        self._walk = lru_cache(KEPT)(self._traverse)
        self.causes = CauseFinder(self)

    def upstream(self, table: Endpoint) -> Traversal:
        return self._walk("upstream", table)

    def downstream(self, start: Endpoint) -> Traversal:
        return self._walk("downstream", start)

    def suspects_upstream(self, table: Endpoint) -> Iterator[list[Suspect]]:
        for level in self.upstream(table).levels:
            tables = sorted(self._suspected.intersection(asset.address for asset in level))
            yield [suspect for each in tables for suspect in self.suspects(each)]

    def record(self, table: Endpoint) -> TableRecord | None:
        """None for a dropped table, and outside the catalogs."""
        return next(self.store.records(table.catalog, [table.table], brief=True), None)

    def _traverse(self, direction: Direction, start: Endpoint) -> Traversal:
        with walking(self.store, direction, start, 0, self._lineage) as walk:
            return walk

    def _loads(self, table: Endpoint) -> Loads:
        return Loads(self.store.activity(table.catalog, table.table))

    def _suspects(self, table: Endpoint) -> Sequence[Suspect]:
        changes = self._changes(table) if table in self._migrated else []
        found = [
            Suspect.of(change)
            for change in changes
            if change.kind == "view_sql_changed" or (change.breaking and change.kind in MIGRATIONS)
        ]
        return [*found, *self._findings(table)] if table in self.troubled else found

    def _widenings(self, table: Endpoint) -> Sequence[Suspect]:
        changes = self._changes(table)
        return [Suspect.of(c) for c in changes if c.kind == "type_changed" and not c.breaking]

    def _findings(self, table: Endpoint) -> Iterator[Suspect]:
        record, loads = self.record(table), self.loads(table)
        facts = record.facts if record else self._outside_facts(table)
        signalled = signals(table, ((c, f) for c, f in facts if isinstance(f, Signal)), loads)
        yield from signalled
        yield from overdue(table, record) if record else ()
        seen_at = (record and record.synced_at) or self.now
        for _, fact in facts:
            if isinstance(fact, SqlTrace) and fact.broken:
                yield broken_view(table, fact, removals(self.store, fact.missing), seen_at)
            for breakage in self._breakages(table, fact) if isinstance(fact, JobTrace) else ():
                measured = table.table not in self.without_statistics(table.catalog)
                yield from broken_job(table, breakage, loads, signalled, has_statistics=measured)

    def _breakages(self, table: Endpoint, trace: JobTrace) -> Iterator[Breakage]:
        """With no change to account for a missing name, the SQL may be for another environment."""
        for ref in trace.missing:
            for change in removals(self.store, [ref]) if ref.catalog in self.catalogs else ():
                [evidence] = faults([replace(trace, missing=(ref,), renamed=())], self.catalogs)
                yield Breakage(trace.job, evidence, change)
        for former, ref in trace.renamed:
            old = replace(ref, column=former) if ref.column else replace(ref, table=former)
            for change in removals(self.store, [old]) if ref.catalog in self.catalogs else ():
                alone = replace(trace, missing=(), renamed=((former, ref),))
                [evidence] = faults([alone], self.catalogs)
                yield Breakage(trace.job, evidence, change, self._computed_from(ref, table))

    def _computed_from(self, column: Endpoint, table: Endpoint) -> Sequence[str]:
        """Empty if it also decides the table's rows."""
        walk = self.downstream(column)
        asset = walk.assets.get(table)
        decides = not asset or not walk.reached.isdisjoint((asset.whole, asset.rows))
        return walk.columns(asset) if asset and not decides else ()

    def _alterations(self, change: Change) -> list[str]:
        from cognee_iceberg.analysis.diagnosis.views import ROWS, altered  # sqlglot loads slowly.

        view = Endpoint(change.catalog, change.table)
        record = self.record(view)
        if not (record and record.table.view and change.old and change.new):
            return [ROWS]
        read = {asset.address for level in self.upstream(view).levels[1:2] for asset in level}
        renames = {
            split(each.old)[-1].lower(): split(each.new)[-1]
            for table in sorted(read & self._migrated)
            for each in self._changes(table)
            if each.kind in ("column_renamed", "table_renamed") and each.old and each.new
        }
        return altered(change.old, change.new, record.table.view.queries[0].dialect, renames)

    def _changes(self, table: Endpoint) -> list[Change]:
        return [e.change() for e in sorted(past.events(self.store, table.catalog, table.table))]

    def _outside_facts(self, table: Endpoint) -> Sequence[tuple[str, Fact]]:
        ids = self.store.ids(table.catalog, [table.table]).values()
        return [pair for facts in sources.facts_of(self.store.db, ids).values() for pair in facts]
