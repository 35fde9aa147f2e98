"""Which entries of the ledger a publish must redraw, and what each is drawn from."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from cognee_iceberg.graph import elements, mentions, overviews, projection, relationships
from cognee_iceberg.graph.elements import PASSAGE, Delta, Fragment, GraphScope, Key, Manifest
from cognee_iceberg.graph.mentions import Chunk, DocumentMention, SourceDocument
from cognee_iceberg.model import Edge, TableRecord, Value, fingerprint
from cognee_iceberg.model.edges import OUTSIDE, EdgeKind
from cognee_iceberg.store import Store, listing, sources
from cognee_iceberg.store.ledger import Ledger, LedgerKey, Part, state_of
from cognee_iceberg.version import __version__

NODES_PER_BATCH = 15_000
"""About 500 usual tables. Each batch costs the graph two checkpoints, and is held in memory."""

CATALOG: LedgerKey = ("catalog", "")
RELATIONSHIPS: LedgerKey = ("web", "")

_TABLES_PER_READ = 100
_NODES_BESIDES_COLUMNS = 5
_TABLE_PARTS: tuple[Part, ...] = ("structure", "activity", "mentions")
_DRAW = {"structure": projection.structure, "activity": projection.activity}


class PublishTask(Value, frozen=True):
    """One entry of a table to redraw. It needs nothing of the store, so any thread can do it."""

    entry: LedgerKey
    old: bytes | None
    record: TableRecord | None
    mentions: Sequence[DocumentMention] = ()

    def draw(self, scope: GraphScope) -> Fragment:
        if not self.record:
            return Fragment()
        if self.entry[0] == "mentions":
            return mentions.draw(scope, self.record.effective_table(), self.mentions)
        return _DRAW[self.entry[0]](scope, self.record)

    def delta(self, scope: GraphScope) -> Delta:
        return elements.delta(elements.unpack(self.old), self.draw(scope))

    def size(self) -> int:
        if self.record and self.entry[0] == "structure":
            return _NODES_BESIDES_COLUMNS + len(self.record.table.columns)
        return _NODES_BESIDES_COLUMNS


class PublishPlan:
    """The store's catalog, against what the ledger says that one dataset holds of it."""

    def __init__(
        self, store: Store, scope: GraphScope, ledger: Ledger, documents: Sequence[SourceDocument]
    ) -> None:
        self._store, self._scope, self._ledger = store, scope, ledger
        self._stamps = store.fingerprints(scope.catalog)
        self._catalogs = {scope.catalog, OUTSIDE, *ledger.other_catalogs()}
        self.namespaces = store.namespaces(scope.catalog)
        self.state = state_of(self._stamps, self.namespaces)
        self.tables = self._stamps.keys()
        self._mentions: dict[str, list[DocumentMention]] | None = None

        wanted: dict[LedgerKey, str] = {
            ("structure", name): f"{__version__} {stamp.structure} {stamp.context}"
            for name, stamp in sorted(self._stamps.items())
        }
        overdue = {name: stamp for name, stamp in self._stamps.items() if stamp.overdue}
        wanted |= {
            CATALOG: self.state,
            RELATIONSHIPS: fingerprint(list(wanted.items()), self.namespaces, overdue, documents),
        }
        for name, stamp in self._stamps.items():
            wanted["activity", name] = (
                f"{wanted['structure', name]} {stamp.activity} {stamp.overdue}"
            )
        self._wanted = wanted

    def link(self, chunks: Iterable[Chunk]) -> None:
        """Find the tables that these name. Until then, mentions are taken to be as they were."""
        self._mentions = mentions.mentions_by_table(chunks, self.tables)
        for name, found in self._mentions.items():
            self._wanted["mentions", name] = fingerprint(self._wanted["structure", name], found)

    def stale(self) -> dict[LedgerKey, str | None]:
        """Each entry that differs, with the stamp it should have, or None if it should go."""
        wanted, have = self._wanted, self._ledger.stamps()
        if self._mentions is None:
            have = {key: stamp for key, stamp in have.items() if key[0] != "mentions" or not stamp}
        return {key: wanted.get(key) for key in wanted | have if wanted.get(key) != have.get(key)}

    def entries(self, names: Iterable[str]) -> set[LedgerKey]:
        return {(part, name) for name in names for part in _TABLE_PARTS}

    def stamp(self, name: str) -> str:
        """One for all entries of a table, or without a name for what lies between tables."""
        entries = sorted(self.entries([name])) if name else [RELATIONSHIPS]
        return fingerprint([self._wanted.get(entry) for entry in entries])

    def batches(self, stale: Collection[LedgerKey]) -> Iterator[list[PublishTask]]:
        """The tables' entries. All of a table go together, since they share nodes."""
        batch: list[PublishTask] = []
        size = 0
        for names in runs(name for _, name in stale if name):
            old = self._ledger.manifests(names)
            # Whoever may read this catalog's dataset may not be allowed another's.
            own = self._scope.catalog
            held = {
                record.table.name: replace(record.within([own]), edges=self._in_sight(record.edges))
                for record in self._store.records(own, names)
            }
            for name in names:
                found = (self._mentions or {}).get(name, ())
                tasks = [
                    PublishTask((part, name), old.get((part, name)), held.get(name), found)
                    for part in _TABLE_PARTS
                    if (part, name) in stale
                ]
                batch += tasks
                size += sum(task.size() for task in tasks)
                if size >= NODES_PER_BATCH:
                    yield batch
                    batch, size = [], 0
        if batch:
            yield batch

    def relationships(self) -> Fragment:
        """Drawn after the tables, whose manifests then tell which nodes there are to link."""
        store, scope = self._store, self._scope
        frame = relationships.hierarchy(
            scope, self.namespaces, self._stamps, listing.owners(store, scope.catalog)
        )
        ids = store.ids(scope.catalog).values()
        kinds: tuple[EdgeKind, ...] = ("joins", "reads", "may_read", "derived_from")
        edges = self._in_sight(sources.edges_of(store.db, ids, kinds))
        linked = {end.table for edge in edges for end in (edge.start, edge.end)}
        nodes = {id for keys in self.written(linked) for id in elements.node_ids(keys)}
        lineage = relationships.between(scope, edges, nodes, sources.outside_kinds(store, edges))
        return Fragment(
            [*frame.nodes, *overviews.nodes(store, scope), *lineage.nodes],
            [*frame.links, *lineage.links],
        )

    def _in_sight(self, edges: Iterable[Edge]) -> tuple[Edge, ...]:
        """Those that reach no catalog that the dataset lacks."""
        return tuple(e for e in edges if {e.start.catalog, e.end.catalog} <= self._catalogs)

    def manifest(self, entry: LedgerKey) -> Manifest:
        return elements.unpack(self._ledger.manifests([entry[1]]).get(entry))

    def written(self, names: Iterable[str]) -> Iterator[list[Key]]:
        """What the ledger lists for the named tables, a run of them at a time."""
        for run in runs(names):
            yield [
                key for old in self._ledger.manifests(run).values() for key in elements.unpack(old)
            ]


def outdated(deltas: Mapping[LedgerKey, Delta]) -> list[Key]:
    """What cached answers must no longer rest on. A data commit alone outdates none."""
    keys: list[Key] = []
    for (part, name), delta in deltas.items():
        if part == "activity":
            rewritten = delta.replaced if ("structure", name) in deltas else []
            keys += (key for key in delta.delete + rewritten if key[0] == PASSAGE)
        elif part != "catalog":
            keys += delta.delete + delta.replaced
    return keys


def runs(names: Iterable[str]) -> Iterator[list[str]]:
    ordered = sorted(set(names))
    for start in range(0, len(ordered), _TABLES_PER_READ):
        yield ordered[start : start + _TABLES_PER_READ]
