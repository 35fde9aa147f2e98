"""What lies between tables: the catalog, namespaces, owners, joins and lineage."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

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
    scope: GraphScope,
    namespaces: Iterable[Namespace],
    tables: Iterable[str],
    owners: Mapping[str, str],
) -> Fragment:
    """Namespaces and owners, with their links to tables. An owner of nothing has no node."""
    known = {namespace.identifier: namespace for namespace in namespaces}
    members: dict[Identifier, list[str]] = defaultdict(list)
    for table in sorted(tables):
        members[split(table)[:-1]].append(table)
    paths = {path[: end + 1] for path in (*known, *members) for end in range(len(path))}

    def id_of(path: Identifier) -> str:
        return scope.id("namespace", path) if path else catalog_id(scope)

    owned = {table_id(scope, table): owner for table, owner in owners.items()}
    nodes: list[GraphNode] = []
    for path in sorted(paths):
        namespace, id = known.get(path, Namespace(path)), id_of(path)
        card = cards.namespace_card(scope.catalog, namespace, members.get(path, []))
        edge = GraphEdge(id_of(path[:-1]), "has_namespace", id)
        nodes.append(node("IcebergNamespace", id, namespace.name, card.embedded, edge))
        nodes += card_nodes(scope, id, card)
        if namespace.owner:
            owned[id] = namespace.owner
    owner_ids = {owner: scope.id("owner", owner) for owner in sorted(set(owned.values()))}
    for owner, id in owner_ids.items():
        about = plain(f"{owner}, an owner in Iceberg catalog {scope.catalog}")
        nodes.append(node("IcebergOwner", id, owner, about))
    links = [GraphEdge(id, "owned_by", owner_ids[owner]) for id, owner in owned.items()]
    for path, names in members.items():
        id = id_of(path)
        links += (GraphEdge(id, "has_table", table_id(scope, name)) for name in names)
    return Fragment(nodes, links)


def between(
    scope: GraphScope, edges: Iterable[Edge], nodes: Collection[str], kinds: Mapping[str, str]
) -> Fragment:
    """Likely joins and lineage at the given nodes. Some graphs refuse an edge to any other.

    What lies outside the catalog gets a node here. `kinds` tells dashboards and the like.
    """
    beyond: dict[Endpoint, GraphNode] = {}
    grouped = defaultdict[tuple[str, str, str], list[Edge]](list)

    def id_of(end: Endpoint) -> str | None:
        if end.catalog != scope.catalog:
            return None if end.column else scope.id("external", end)
        id = column_id(scope, end.table, end.column) if end.column else table_id(scope, end.table)
        return id if id in nodes else None

    for edge in edges:
        unlikely = edge.kind == "joins" and edge.confidence < DEFAULT_CONFIDENCE
        if unlikely or edge.start == edge.end or edge.may_end_at_a_drop:
            continue
        if (start := id_of(edge.start)) and (end := id_of(edge.end)):
            grouped[start, edge.kind, end].append(edge)
            for id, at in ((start, edge.start), (end, edge.end)):
                if at.catalog != scope.catalog and at not in beyond:
                    beyond[at] = _external(scope, id, at, kinds)
    links = [GraphEdge(*key, _evidence(same)) for key, same in grouped.items()]
    return Fragment(list(beyond.values()), links)


def _external(scope: GraphScope, id: str, at: Endpoint, kinds: Mapping[str, str]) -> GraphNode:
    kind = "table" if at.catalog else kinds.get(at.table, "external")
    name = at.seen_from(scope.catalog)
    about = plain(f"{name} ({kind}), outside Iceberg catalog {scope.catalog}")
    return node("IcebergExternal", id, name, about, kind=kind)


def _evidence(edges: Collection[Edge]) -> dict[str, object]:
    """A graph holds one edge of a kind between two nodes, however many jobs give it."""
    surest = max(edges, key=lambda edge: edge.confidence)
    found: dict[str, object] = {}
    if surest.reason or surest.confidence < 1:
        found |= {"confidence": surest.confidence, "reason": surest.reason}
    if jobs := sorted({f"{edge.job} ({edge.source})" for edge in edges if edge.job}):
        found["jobs"] = plain(listed(jobs))
    return found
