"""Writing joins and lineage, which are worked out over a whole catalog at once."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from cognee_iceberg.model import Join, Lineage, fingerprint
from cognee_iceberg.store.codec import pack
from cognee_iceberg.store.store import Store


def unlinked(store: Store, catalog: str) -> set[str]:
    """The tables that came, went or changed after the last `put_links`."""
    return {
        name for (name,) in store.db.rows("SELECT name FROM unlinked WHERE catalog = ?", catalog)
    }


def put_links(
    store: Store, catalog: str, joins: Sequence[Join], lineages: Collection[Lineage]
) -> None:
    """Make these the catalog's links, rewriting only the tables whose own links differ."""
    links: dict[str, list[object]] = defaultdict(list)
    for join in joins:
        links[join.source.table].append(join)
        links[join.target.table].append(join)
    for lineage in sorted(lineages, key=lambda lineage: lineage.view):
        links[lineage.view].append(lineage)
        for name in lineage.tables:
            links[name].append(lineage.view)

    db = store.db
    with db.transaction():
        # A table that was replaced under its name lost its links, at their other ends too.
        rewritten = unlinked(store, catalog)
        stamps = {}
        for name, old in db.rows("SELECT name, links FROM tables WHERE catalog = ?", catalog):
            new = fingerprint(links[name]) if name in links else ""
            if new != old or name in rewritten:
                stamps[name] = new
        keys = [(catalog, name) for name in stamps]
        for table, side in (
            ("joins", "name"),
            ("joins", "target"),
            ("lineages", "name"),
            ("readers", "name"),
            ("readers", "reader"),
        ):
            db.executemany(f"DELETE FROM {table} WHERE catalog = ? AND {side} = ?", keys)
        db.executemany(
            "INSERT INTO joins VALUES (?, ?, ?, ?, ?, ?, ?)",
            (
                (
                    catalog,
                    j.source.table,
                    j.source.column,
                    j.target.table,
                    j.target.column,
                    j.confidence,
                    j.reason,
                )
                for j in joins
                if j.source.table in stamps or j.target.table in stamps
            ),
        )
        db.executemany(
            "INSERT INTO lineages VALUES (?, ?, ?)",
            (
                (catalog, lineage.view, pack(lineage))
                for lineage in lineages
                if lineage.view in stamps
            ),
        )
        db.executemany(
            "INSERT INTO readers VALUES (?, ?, ?)",
            (
                (catalog, name, lineage.view)
                for lineage in lineages
                for name in set(lineage.tables)
                if name in stamps or lineage.view in stamps
            ),
        )
        db.executemany(
            "UPDATE tables SET links = ? WHERE catalog = ? AND name = ?",
            ((stamp, catalog, name) for name, stamp in stamps.items()),
        )
        db.execute("DELETE FROM unlinked WHERE catalog = ?", (catalog,))
