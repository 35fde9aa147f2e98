"""Which entries of the ledger a publish must redraw, and what each is drawn from."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from msgspec.structs import replace

from cognee_iceberg.graph import elements, mentions, overviews, projection, relationships
from cognee_iceberg.graph.elements import (
    PASSAGE,
    Delta,
    EmbeddingText,
    Fragment,
    GraphScope,
    Key,
    Manifest,
)
from cognee_iceberg.graph.mentions import Chunk, DocumentMention, SourceDocument
from cognee_iceberg.model import Edge, TableRecord, Value, fingerprint
from cognee_iceberg.model.edges import OUTSIDE, EdgeKind
from cognee_iceberg.store import Store, listing, outside, sources
from cognee_iceberg.store.ledger import Ledger, LedgerKey, Part, state_of
from cognee_iceberg.version import __version__

NODES_PER_BATCH = 15_000
"""About 500 usual tables. Each batch costs the graph two checkpoints, and is held in memory."""

CATALOG: LedgerKey = ("catalog", "")
RELATIONSHIPS: LedgerKey = ("web", "")

_TABLES_PER_READ = 100
_NODES_BESIDES_COLUMNS = 5
_TABLE_PARTS: tuple[Part, ...] = ("structure", "activity", "mentions")
_LINKED: tuple[EdgeKind, ...] = ("joins", "reads", "may_read", "derived_from")
_DRAW = {"structure": projection.structure, "activity": projection.activity}


class PublishTask(Value, frozen=True):
    """One entry of a table to redraw. It needs nothing of the store, so any thread can do it."""

    entry: LedgerKey
    old: bytes | None
    record: TableRecord | None
    embedded: EmbeddingText | None
    mentions: Sequence[DocumentMention] = ()

    def draw(self, scope: GraphScope) -> Fragment:
        if not (self.record and self.embedded):
            return Fragment()
        if self.entry[0] == "mentions":
            return mentions.draw(scope, self.record.effective_table(), self.mentions)
        return _DRAW[self.entry[0]](scope, self.record, self.embedded)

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
        wanted |= {("links", name): stamp for (_, name), stamp in wanted.items()}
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

    def link(self, chunks: Sequence[Chunk]) -> None:
        """Find the tables that these name. Until then, mentions are taken to be as they were."""
        self._mentions = mentions.mentions_by_table(chunks, self.tables)
        for name, found in self._mentions.items():
            self._wanted["mentions", name] = fingerprint(self._wanted["structure", name], found)

    def stale(self, have: Mapping[LedgerKey, str] | None = None) -> dict[LedgerKey, str | None]:
        """Each entry that differs, with the stamp it should have, or None if it should go."""
        wanted, have = self._wanted, have or self._ledger.stamps()
        if self._mentions is None:
            have = {key: stamp for key, stamp in have.items() if key[0] != "mentions" or not stamp}
        differing = {key: stamp for key, stamp in wanted.items() if have.get(key) != stamp}
        return differing | {key: None for key in have if key not in wanted}

    def entries(self, names: Iterable[str]) -> set[LedgerKey]:
        return {(part, name) for name in names for part in _TABLE_PARTS}

    def stamp(self, name: str) -> str:
        """One for all entries of a table, or without a name for what lies between tables."""
        entries = sorted(self.entries([name])) if name else [RELATIONSHIPS]
        return fingerprint([self._wanted.get(entry) for entry in entries])

    def batches(self, stale: Collection[LedgerKey]) -> Iterator[list[PublishTask]]:
        """The entries of tables' nodes. All of a table go together, since they share nodes."""
        batch: list[PublishTask] = []
        size = 0
        for names in runs(name for part, name in stale if part in _TABLE_PARTS):
            old = self._ledger.manifests(names)
            # Whoever may read this catalog's dataset may not be allowed another's.
            own = self._scope.catalog
            held = {
                record.table.name: replace(record.within([own]), edges=self._in_sight(record.edges))
                for record in self._store.records(own, names)
            }
            texts = {
                name: projection.embedding_text(self._scope, record.effective_table())
                for name, record in held.items()
            }
            for name in names:
                record, found = held.get(name), (self._mentions or {}).get(name, ())
                tasks = [
                    PublishTask((part, name), old.get((part, name)), record, texts.get(name), found)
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
        """What tables share: namespaces, owners, lists of tables and what lies outside."""
        store, scope = self._store, self._scope
        frame = relationships.hierarchy(scope, self.namespaces, self.tables, self._owners.values())
        beyond = outside.neighbours(store, scope.catalog, self._catalogs - {scope.catalog})
        return Fragment(
            [*frame.nodes, *overviews.nodes(store, scope), *relationships.externals(scope, beyond)],
            frame.links,
        )

    def links(self, names: Collection[str], shared: Fragment) -> dict[LedgerKey, Fragment]:
        """Drawn after the tables, whose manifests then tell which nodes there are to link."""
        store, catalog = self._store, self._scope.catalog
        owners = {name: self._owners.get(name) for name in names if name in self.tables}
        ids = store.ids(catalog, owners).values()
        edges = self._in_sight(sources.edges_of(store.db, ids, _LINKED))
        linked = {end.table for e in edges for end in (e.start, e.end) if end.catalog == catalog}
        written = self.written(linked, ["structure"])
        nodes = {id for keys in written for id in elements.node_ids(keys)}
        nodes.update(node.id for node in shared.nodes)
        found = relationships.links(self._scope, owners, edges, nodes)
        return {("links", name): Fragment(links=found.get(name, [])) for name in names}

    @cached_property
    def _owners(self) -> dict[str, str]:
        return listing.owners(self._store, self._scope.catalog)

    def _in_sight(self, edges: Iterable[Edge]) -> tuple[Edge, ...]:
        """Those that reach no catalog that the dataset lacks."""
        return tuple(e for e in edges if {e.start.catalog, e.end.catalog} <= self._catalogs)

    def manifest(self, entry: LedgerKey) -> Manifest:
        return elements.unpack(self._ledger.manifests([entry[1]]).get(entry))

    def link_manifests(self, stale: Collection[LedgerKey]) -> dict[LedgerKey, Manifest]:
        """Of the stale entries that are written after the tables' nodes."""
        entries = [key for key in stale if key[0] in ("web", "links")]
        old = self._ledger.manifests((name for _, name in entries), ("web", "links"))
        return {entry: elements.unpack(old.get(entry)) for entry in entries}

    def written(self, names: Iterable[str], parts: Sequence[Part] = ()) -> Iterator[list[Key]]:
        """What the ledger lists for the named tables, a run of them at a time."""
        for run in runs(names):
            manifests = self._ledger.manifests(run, parts).values()
            yield [key for old in manifests for key in elements.unpack(old)]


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
