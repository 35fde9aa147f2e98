"""Loads the lineage graph from the store, as far as walks go and no further."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import chain, islice

from cognee_iceberg.lineage.graph import Asset, ColumnEdge, Direction, connect
from cognee_iceberg.lineage.walk import Traversal
from cognee_iceberg.model import Endpoint, SqlTrace
from cognee_iceberg.model.edges import OUTSIDE, outside
from cognee_iceberg.model.facts import Fact, fact_type
from cognee_iceberg.model.provenance import VIEW_SQL
from cognee_iceberg.model.table import ColumnIds
from cognee_iceberg.store import past
from cognee_iceberg.store.database import Row, unpack
from cognee_iceberg.store.store import Store

_EDGES = {
    "upstream": "SELECT asset, end_asset, source, job, confidence, reason,"
    " kind, column_id, end_column_id FROM edges WHERE kind <> 'joins' AND asset IN",
    "downstream": "SELECT end_asset, asset, source, job, confidence, reason,"
    " kind, end_column_id, column_id FROM edges WHERE kind <> 'joins' AND end_asset IN",
}
_ASSETS = (
    "SELECT id, catalog, name, kind, unverified, body"
    " FROM {} LEFT JOIN column_ids ON asset = id WHERE id IN"
)
_STAMPS = "SELECT id, structure, context, unverified FROM live WHERE id IN"
# The concatenation keeps SQLite from the index on `kind`, by which it would read every trace.
_FACTS = (
    "SELECT asset, kind, body FROM facts"
    " WHERE kind || '' IN ('SqlTrace', 'JobTrace', 'External') AND asset IN"
)


class LineageGraph:
    """What walks in one direction have loaded. Ask `holds_for` once the store has changed."""

    def __init__(self, direction: Direction) -> None:
        self._direction = direction
        self._assets: dict[int, Asset] = {}
        """Only those in sight: not dropped, and not in a hidden catalog."""
        self._expanded: set[Asset] = set()
        self._tombstones: dict[int, Asset] = {}
        self._dropped: dict[str, set[str]] = {}
        self._unseen: set[int] = set()
        """Those that edges lead to, and that are out of sight."""
        self._stamps: dict[int, Row] = {}
        self._asset_digests: dict[int, int] = {}
        self._edge_digests: dict[int, int] = {}

    def holds_for(self, store: Store) -> bool:
        """Whether the store still has what was loaded. Most writes, such as a job's run, leave it.

        Only the assets whose stamps have moved are read again.
        """
        stamps = {row[0]: row for row in store.db.rows_in(_STAMPS, [*self._assets, *self._unseen])}
        if self._tombstones or stamps.keys() != self._stamps.keys():
            return False
        if any(names != _dropped(store, catalog) for catalog, names in self._dropped.items()):
            return False
        touched = [id for id, stamp in stamps.items() if stamp != self._stamps[id]]
        expanded = [id for id in touched if self._assets[id] in self._expanded]
        edges = store.db.rows_in(_EDGES[self._direction], expanded)
        self._stamps = stamps
        return (
            _digests(touched, *_asset_rows(store, "live", touched)).items()
            <= self._asset_digests.items()
            and _digests(expanded, edges).items() <= self._edge_digests.items()
        )

    def walk(self, store: Store, start: Endpoint, depth: int) -> Traversal:
        """The start must exist or be a dropped table."""
        sql = "SELECT id, dropped_at FROM assets WHERE catalog = ? AND name = ?"
        [(id, dropped)] = store.db.rows(sql, start.catalog, start.table)
        if not dropped:
            self._load(store, [id])
        asset = self._tombstone(store, id) if dropped else self._assets[id]
        # Whichever column is meant, all that read a dropped table have lost it.
        column = "" if dropped else start.column
        return Traversal(asset, column, depth, lambda assets: self._expand(store, assets))

    def beyond(self, store: Store, tables: Iterable[Endpoint]) -> list[Asset]:
        """Loads these tables and all that they lead to. Returns every asset loaded so far."""
        names = defaultdict(list)
        for table in tables:
            names[table.catalog].append(table.table)
        self._load(store, [id for each in names.items() for id in store.ids(*each).values()])
        done = 0
        while new := set(islice(reversed(self._assets.values()), len(self._assets) - done)):
            done = len(self._assets)
            self._expand(store, new)
        return list(self._assets.values())

    def _expand(self, store: Store, assets: set[Asset]) -> None:
        if new := {asset.id: asset for asset in assets - self._expanded}:
            rows = list(store.db.rows_in(_EDGES[self._direction], new))
            self._connect(store, new, rows)
            self._edge_digests |= _digests(new, rows)
            self._expanded.update(new.values())

    def _connect(self, store: Store, nearer: dict[int, Asset], rows: Collection[Row]) -> None:
        self._load(store, {row[1] for row in rows})
        links = defaultdict[Row, list[ColumnEdge]](list)
        guesses: dict[Row, tuple[float, str]] = {}
        for row in rows:
            links[row[:4]].append(row[6:])
            if row[4] < 1 and (row[5] or row[:4] not in guesses):  # Only some have the reason.
                guesses[row[:4]] = row[4:6]
        traced = {key[:3] for key, edges in links.items() if any(a and b for _, a, b in edges)}
        for key, edges in links.items():
            near, far, origin = nearer[key[0]], self._assets.get(key[1]), key[2:]
            if far and not (origin[0] == VIEW_SQL and self._is_gone(store, near, far)):
                guess = guesses.get(key, (1.0, ""))
                connect(near, far, self._direction, origin, edges, guess, key[:3] in traced)

    def _load(self, store: Store, ids: Iterable[int]) -> None:
        if new := [id for id in ids if id not in self._assets]:
            rows, facts = _asset_rows(store, "live", new)
            self._assets |= (found := _assets(rows, facts))
            self._unseen.update(id for id in new if id not in found)
            self._asset_digests |= _digests(found, rows, (f for f in facts if f[0] in found))
            self._stamps |= {row[0]: row for row in store.db.rows_in(_STAMPS, found)}

    def _tombstone(self, store: Store, id: int) -> Asset:
        """Jobs read it still. Views read an outside asset of its name instead."""
        if id not in self._tombstones:
            asset = _assets(*_asset_rows(store, "assets", [id]))[id]
            if self._direction == "downstream":
                rows = store.db.rows(
                    "SELECT asset, source, job, confidence, reason, edges.kind FROM edges"
                    " JOIN live ON id = asset WHERE catalog = ? AND source = ? AND end_asset ="
                    " (SELECT id FROM assets WHERE catalog = ? AND name = ?)",
                    *(asset.catalog, VIEW_SQL, OUTSIDE, outside(asset.name).table),
                )
                self._connect(store, {id: asset}, [(id, *row, 0, 0) for row in rows])
            self._tombstones[id] = asset
        return self._tombstones[id]

    def _is_gone(self, store: Store, view: Asset, read: Asset) -> bool:
        """Whether an outside asset only stands for a table that the view's catalog lacks."""
        if read.catalog != OUTSIDE or self._direction != "upstream":
            return False
        if view.catalog not in self._dropped:
            self._dropped[view.catalog] = _dropped(store, view.catalog)
        missing = (ref for t in view.traces if isinstance(t, SqlTrace) for ref in t.missing)
        return read.name in self._dropped[view.catalog] or any(
            outside(ref.table) == read.address for ref in missing if not ref.column
        )


def outside_columns(store: Store, name: str) -> list[str]:
    """Those that any edge or fact has named. The asset may have more."""
    [asset] = _assets(*_asset_rows(store, "live", store.ids(OUTSIDE, [name]).values())).values()
    return list(asset.column_names.values())


def _dropped(store: Store, catalog: str) -> set[str]:
    return {outside(name).table for name in past.drops(store, catalog)}


def _asset_rows(store: Store, table: str, ids: Collection[int]) -> tuple[list[Row], list[Row]]:
    """The rows of these assets, and of their facts."""
    return list(store.db.rows_in(_ASSETS.format(table), ids)), list(store.db.rows_in(_FACTS, ids))


def _assets(rows: Iterable[Row], fact_rows: Iterable[Row]) -> dict[int, Asset]:
    facts = defaultdict[int, list[Fact]](list)
    for id, kind, body in fact_rows:
        facts[id].append(unpack(body, fact_type(kind)))
    found = {}
    for id, catalog, name, kind, unverified, body in rows:
        columns = unpack(body, ColumnIds).names if body else {}
        found[id] = Asset(id, catalog, name, kind, unverified, columns, facts[id])
    return found


def _digests(ids: Iterable[int], *rows: Iterable[Row]) -> dict[int, int]:
    """For each asset, a hash of the rows that start with its id, whatever their order."""
    digests = dict.fromkeys(ids, 0)
    for row in chain(*rows):
        digests[row[0]] += hash(row)
    return digests
