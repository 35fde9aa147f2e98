"""Keeps the personal-data flags that come from lineage in step with the rest of the store."""

from collections import defaultdict

from cognee_iceberg.model import Endpoint, PersonalData
from cognee_iceberg.model.edges import OUTSIDE
from cognee_iceberg.model.provenance import LINEAGE
from cognee_iceberg.store import sources
from cognee_iceberg.store.store import Store


def follow_personal_data(store: Store) -> None:
    """Work out again where personal data flows, in all catalogs.

    Call it in the transaction that changes lineage, a flag, or the name of a table or column.
    Only the tables whose flags then differ are written.
    """
    db = store.db
    with db.transaction():
        sql = "SELECT DISTINCT asset FROM facts WHERE kind = ? AND source = ?"
        flagged = {id for (id,) in db.rows(sql, PersonalData.__name__, LINEAGE)}
        assets = _within_reach(store, flagged)
        # Only our own tables are flagged.
        found = _flags(store, assets) if any(a.catalog for a in assets.values()) else {}
        # This takes in dropped tables, whose flags may name an origin that is being forgotten.
        db.executemany(
            "DELETE FROM facts WHERE asset = ? AND source = ?",
            [(id, LINEAGE) for id in flagged - assets.keys()],
        )
        db.executemany(f"{sources.TOUCH} = ?", [(id,) for id in flagged - assets.keys()])
        flags = sorted(pair for pair in found.items() if pair[0].catalog != OUTSIDE)
        tables = {column.whole for column, _ in flags}
        tables.update(assets[id] for id in flagged & assets.keys())
        sources.put_facts(store, LINEAGE, sorted(tables), flags)


def _within_reach(store: Store, flagged: set[int]) -> dict[int, Endpoint]:
    """The assets with column lineage that may hold personal data, and all downstream of them.

    Those `flagged` last time come with the views that they read, which may have lost an input.
    """
    db, readers, inputs = store.db, defaultdict(list), defaultdict(list)
    sql = "SELECT DISTINCT end_asset, asset FROM edges WHERE kind = 'derived_from'"
    for read, reader in db.rows(sql):
        readers[read].append(reader)
        inputs[reader].append(read)
    linked = flagged.union(readers, inputs)
    sql = "SELECT id, catalog, name FROM live WHERE id IN"
    live = {id: Endpoint(catalog, name) for id, catalog, name in db.rows_in(sql, linked)}
    sql = "SELECT DISTINCT asset FROM facts WHERE kind = ? AND source <> ?"
    level = {id for (id,) in db.rows(sql, PersonalData.__name__, LINEAGE)} & live.keys()
    level.update(id for id, asset in live.items() if asset.catalog == OUTSIDE)
    views = {id for (id,) in db.rows("SELECT id FROM live WHERE kind = 'view'")}
    above = flagged
    while above:
        level |= above
        above = views.intersection(read for id in above for read in inputs.get(id, ())) - level
    reached = set(level)
    while level := {other for id in level for other in readers.get(id, ())} - reached:
        reached |= level
    return {id: live[id] for id in reached if id in live}


def _flags(store: Store, assets: dict[int, Endpoint]) -> dict[Endpoint, PersonalData]:
    from cognee_iceberg.analysis.personal.flow import follow

    names = defaultdict(list)
    for asset in assets.values():
        names[asset.catalog].append(asset.table)
    return follow(
        sources.edges_of(store.db, assets, ["derived_from"], incoming=False),
        [table for catalog, some in names.items() for table in store.tables(catalog, some)],
        {assets[id]: facts for id, facts in sources.facts_of(store.db, assets).items()},
    )
