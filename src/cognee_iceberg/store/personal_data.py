"""Keeps the personal-data flags that come from lineage in step with the rest of the store."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from cognee_iceberg.model import Endpoint, PersonalData
from cognee_iceberg.model.edges import OUTSIDE
from cognee_iceberg.model.provenance import LINEAGE
from cognee_iceberg.store import sources
from cognee_iceberg.store.database import Database
from cognee_iceberg.store.link_queue import LinkWork, Queued
from cognee_iceberg.store.store import Store


def follow_personal_data(
    store: Store, changed: Iterable[int] = (), *, everywhere: bool = False
) -> None:
    """Work out again where personal data flows: below what has changed, or `everywhere`.

    Call it in the transaction that changes lineage, a flag, or the name of a table or column.
    New lineage and flags queue themselves, and `changed` adds tables with a new structure or name.
    Only the tables whose flags then differ are written.
    """
    db = store.db
    with db.transaction():
        queued = Queued(db, LinkWork.FLAGS)
        starts = _all_starts(db) if everywhere else queued.assets.union(changed)
        graph = _Lineage(db)
        affected = graph.downstream(starts)
        sql = "SELECT asset, source, kind FROM facts WHERE asset IN"
        facts = db.rows_in(sql, graph.upstream(affected))
        flags = {(id, source) for id, source, kind in facts if kind == PersonalData.__name__}
        was_flagged = affected & {id for id, source in flags if source == LINEAGE}
        sql = "SELECT id, catalog, name FROM live WHERE id IN"
        live = {id: Endpoint(*name) for id, *name in db.rows_in(sql, graph.linked | was_flagged)}

        # Only our own tables are flagged, but any column of an outside dataset may be an origin.
        outside = {id for id, asset in live.items() if asset.catalog == OUTSIDE}
        origins = outside.union(id for id, _ in flags if id in live)
        exposed = (graph.fed_by(origins) & affected & live.keys()) - outside
        found = _flags(store, {id: live[id] for id in graph.upstream(exposed) if id in live})
        tables = {live[id] for id in exposed}
        ours = sorted(pair for pair in found.items() if pair[0].whole in tables)
        sources.put_facts(store, LINEAGE, sorted(tables), ours)

        # The flags of a dropped table may name an origin that is forgotten later.
        dropped = was_flagged - live.keys()
        sql = "DELETE FROM facts WHERE source = ? AND asset = ?"
        db.executemany(sql, [(LINEAGE, id) for id in dropped])
        db.executemany(f"{sources.TOUCH} = ?", [(id,) for id in dropped])
        queued.done()


def _all_starts(db: Database) -> set[int]:
    derived = db.rows("SELECT DISTINCT asset FROM edges WHERE kind = 'derived_from'")
    sql = "SELECT DISTINCT asset FROM facts WHERE kind = ? AND source = ?"
    return {id for (id,) in (*derived, *db.rows(sql, PersonalData.__name__, LINEAGE))}


class _Lineage:
    """Which assets feed which through column lineage. It reads only as far as it is walked."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._readers: dict[int, list[int]] = {}
        self._inputs: dict[int, list[int]] = {}
        self.linked: set[int] = set()
        """The assets at either end of an edge that was read."""

    def downstream(self, ids: Iterable[int]) -> set[int]:
        """These and all that they feed."""
        return _closure(ids, lambda level: self._step(self._readers, "end_asset", "asset", level))

    def fed_by(self, ids: Iterable[int]) -> set[int]:
        """Like `downstream`, but only along the edges that `upstream` has read."""
        readers = defaultdict(list)
        for reader, inputs in self._inputs.items():
            for read in inputs:
                readers[read].append(reader)
        return _closure(ids, lambda level: {other for id in level for other in readers[id]})

    def upstream(self, ids: Iterable[int]) -> set[int]:
        """These and all that feeds them."""
        return _closure(ids, lambda level: self._step(self._inputs, "asset", "end_asset", level))

    def _step(self, known: dict[int, list[int]], near: str, far: str, ids: set[int]) -> set[int]:
        new = ids.difference(known)
        known |= {id: [] for id in new}
        sql = f"SELECT DISTINCT {near}, {far} FROM edges WHERE kind = 'derived_from' AND {near} IN"
        for id, other in self._db.rows_in(sql, new):
            known[id].append(other)
            self.linked.update((id, other))
        return {other for id in ids for other in known[id]}


def _closure(ids: Iterable[int], step: Callable[[set[int]], set[int]]) -> set[int]:
    reached, level = set[int](), set(ids)
    while level:
        reached |= level
        level = step(level) - reached
    return reached


def _flags(store: Store, assets: dict[int, Endpoint]) -> dict[Endpoint, PersonalData]:
    if not assets:
        return {}
    from cognee_iceberg.analysis.personal.flow import follow

    db, names = store.db, defaultdict(list)
    for asset in assets.values():
        names[asset.catalog].append(asset.table)
    # What is guessed of an outside dataset depends on all the columns that anything reads from it.
    outside = [id for id, asset in assets.items() if asset.catalog == OUTSIDE]
    read = sources.edges_of(db, outside, ["derived_from"], outgoing=False)
    known = set(assets.values())
    return follow(
        sources.edges_of(db, assets, ["derived_from"], incoming=False)
        + [edge for edge in read if edge.start.whole not in known],
        [table for catalog, some in names.items() for table in store.tables(catalog, some)],
        {assets[id]: facts for id, facts in sources.facts_of(db, assets).items()},
    )
