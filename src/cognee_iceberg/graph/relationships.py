"""What lies between tables: the catalog, namespaces, owners, joins and lineage."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from cognee_iceberg.analysis.joins import DEFAULT_CONFIDENCE
from cognee_iceberg.graph.elements import Fragment, GraphEdge, GraphNode, GraphScope
from cognee_iceberg.graph.projection import card_nodes, column_id, node, table_id
from cognee_iceberg.model import Edge, Endpoint, Identifier, Namespace, split
from cognee_iceberg.render import cards
from cognee_iceberg.text import listed, plain


def catalog_id(scope: GraphScope) -> str:
    return scope.id("catalog")


def catalog(scope: GraphScope, state: str) -> Fragment:
    """Its node names the state of the store that was last written, and its card has a vector.

    Together they show at a glance whether Cognee still holds what the ledger says.
    """
    id, card = catalog_id(scope), cards.catalog_card(scope.catalog)
    own = node("IcebergCatalog", id, scope.catalog, card.title, state=state)
    return Fragment([own, *card_nodes(scope, id, card)])


def hierarchy(
    scope: GraphScope, namespaces: Iterable[Namespace], tables: Iterable[str], owners: Iterable[str]
) -> Fragment:
    """Namespaces, their owners and those of tables. An owner of nothing has no node."""
    known = {namespace.identifier: namespace for namespace in namespaces}
    members: dict[Identifier, list[str]] = defaultdict(list)
    for table in sorted(tables):
        members[split(table)[:-1]].append(table)
    paths = {path[: end + 1] for path in (*known, *members) for end in range(len(path))}

    owned: dict[str, str] = {}
    nodes: list[GraphNode] = []
    for path in sorted(paths):
        namespace, id = known.get(path, Namespace(path)), _namespace_id(scope, path)
        card = cards.namespace_card(scope.catalog, namespace, members.get(path, []))
        edge = GraphEdge(_namespace_id(scope, path[:-1]), "has_namespace", id)
        nodes.append(node("IcebergNamespace", id, namespace.name, card.embedded, edge))
        nodes += card_nodes(scope, id, card)
        if namespace.owner:
            owned[id] = namespace.owner
    owner_ids = {owner: scope.id("owner", owner) for owner in sorted({*owners, *owned.values()})}
    for owner, id in owner_ids.items():
        about = plain(f"{owner}, an owner in Iceberg catalog {scope.catalog}")
        nodes.append(node("IcebergOwner", id, owner, about))
    return Fragment(nodes, [GraphEdge(id, "owned_by", owner_ids[by]) for id, by in owned.items()])


def externals(scope: GraphScope, kinds: Mapping[Endpoint, str]) -> Iterator[GraphNode]:
    """What lies outside the catalog. `kinds` tells tables, dashboards and the like."""
    for at, kind in kinds.items():
        name = at.seen_from(scope.catalog)
        about = plain(f"{name} ({kind}), outside Iceberg catalog {scope.catalog}")
        yield node("IcebergExternal", scope.id("external", at), name, about, kind=kind)


def links(
    scope: GraphScope,
    owners: Mapping[str, str | None],
    edges: Iterable[Edge],
    nodes: Collection[str],
) -> dict[str, list[GraphEdge]]:
    """For each table in `owners`, its links: namespace, owner, and likely joins and lineage.

    Both of its tables list a join or a read, since it goes and returns with the nodes of either.
    It must end at the given nodes, because some graphs refuse an edge to any other.
    """
    found: dict[str, list[GraphEdge]] = {}
    for table, owner in owners.items():
        id = table_id(scope, table)
        found[table] = [GraphEdge(_namespace_id(scope, split(table)[:-1]), "has_table", id)]
        if owner:
            found[table].append(GraphEdge(id, "owned_by", scope.id("owner", owner)))

    def id_of(end: Endpoint) -> str:
        if end.catalog != scope.catalog:
            return scope.id("external", end)
        return column_id(scope, end.table, end.column) if end.column else table_id(scope, end.table)

    grouped = defaultdict[tuple[Endpoint, str, Endpoint], list[Edge]](list)
    for edge in edges:
        unlikely = edge.kind == "joins" and edge.confidence < DEFAULT_CONFIDENCE
        if not (unlikely or edge.start == edge.end or edge.may_end_at_a_drop):
            grouped[edge.start, edge.kind, edge.end].append(edge)
    for (start, kind, end), same in grouped.items():
        link = GraphEdge(id_of(start), kind, id_of(end), _evidence(same))
        if link.source in nodes and link.target in nodes:
            for table in {at.table for at in (start, end) if at.catalog == scope.catalog}:
                if table in found:
                    found[table].append(link)
    return found


def _namespace_id(scope: GraphScope, path: Identifier) -> str:
    return scope.id("namespace", path) if path else catalog_id(scope)


def _evidence(edges: Collection[Edge]) -> dict[str, object]:
    """A graph holds one edge of a kind between two nodes, however many jobs give it."""
    surest = max(edges, key=lambda edge: edge.confidence)
    found: dict[str, object] = {}
    if surest.reason or surest.confidence < 1:
        found |= {"confidence": surest.confidence, "reason": surest.reason}
    if jobs := sorted({f"{edge.job} ({edge.source})" for edge in edges if edge.job}):
        found["jobs"] = plain(listed(jobs))
    return found
