"""Infers again the joins that changed tables, keys and SQL can affect."""

from collections.abc import Collection
from operator import attrgetter

from cognee_iceberg.analysis.joins import JoinInference
from cognee_iceberg.analysis.joins.evidence import evidence_of, with_evidence
from cognee_iceberg.analysis.joins.profile import Profile, profile
from cognee_iceberg.model import Endpoint
from cognee_iceberg.model.provenance import INFERENCE
from cognee_iceberg.store import Store, join_index, sources
from cognee_iceberg.store.link_queue import LinkWork, Queued

_MANY_TABLES, _MUCH_OF_A_CATALOG = 200, 0.1
"""Beyond both, building the index anew is faster than loading it term by term."""


class JoinUpdate:
    """Making one does the work, so that the transaction around `save` is short."""

    def __init__(self, store: Store, catalog: str, changed: set[int], *, anew: bool) -> None:
        """`changed` has the tables that were added, altered, dropped or erased."""
        self._store, db = store, store.db
        self._queued = [Queued(db, work, catalog) for work in (LinkWork.KEYS, LinkWork.EQUALITIES)]
        with_new_keys, joined_differently = (queued.assets for queued in self._queued)
        changed = changed | with_new_keys
        if anew or len(changed) > _MANY_TABLES:
            every = store.ids(catalog).values()
            if anew := anew or len(changed) > _MUCH_OF_A_CATALOG * len(every):
                changed.update(every)
        self._index = join_index.StoredJoinIndex(db, catalog, anew=anew)
        inference = JoinInference(catalog, self._index.index, self._profiles)
        affected = inference.profiles(inference.update(changed, first=anew) | joined_differently)
        names = {table.name for table in affected.values()}

        # A join that SQL makes may start at either of its tables, so both must be looked at.
        seen = evidence_of(catalog, *join_index.traces_around(db, affected))
        seen = {(a, b): who for (a, b), who in seen.items() if a.table in names or b.table in names}
        partners = store.ids(catalog, {end.table for pair in seen for end in pair} - names)
        tables = [*affected.values(), *inference.profiles(partners.values()).values()]
        found = with_evidence(inference.joins(tables), seen, tables)
        self._joins = [
            join for join in found if not names.isdisjoint((join.start.table, join.end.table))
        ]
        others = sources.said_by(db, INFERENCE, partners.values())
        self._joins += (join for join in others if join.end.table not in names)
        self._joins.sort(key=attrgetter("start.column", "end.table", "end.column"))
        self._tables = [Endpoint(catalog, name) for name in sorted(names.union(partners))]

    def save(self) -> None:
        sources.put_edges(self._store, INFERENCE, self._tables, self._joins)
        self._index.save()
        for queued in self._queued:
            queued.done()

    def _profiles(self, ids: Collection[int]) -> dict[int, Profile]:
        found = join_index.tables_with_keys(self._store.db, ids)
        return {id: profile(id, table, keys) for id, table, keys in found}
