"""What lies between tables: the catalog, namespaces, owners, joins and lineage."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from cognee_iceberg.analysis.joins import DEFAULT_CONFIDENCE
from cognee_iceberg.graph.elements import Fragment, GraphEdge, GraphNode, GraphScope
from cognee_iceberg.graph.projection import card_nodes, column_id, node, table_id
from cognee_iceberg.model import Edge, Endpoint, Identifier, Namespace, split
from cognee_iceberg.render import cards
from cognee_iceberg.text import plain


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
    scope: GraphScope, edges: Iterable[Edge], nodes: Collection[str]
) -> Iterator[GraphEdge]:
    """Likely joins and lineage between the given nodes. Some graphs refuse an edge to any other."""

    def id_of(end: Endpoint) -> str | None:
        id = column_id(scope, end.table, end.column) if end.column else table_id(scope, end.table)
        return id if end.catalog == scope.catalog and id in nodes else None

    for edge in edges:
        if (
            edge.confidence >= DEFAULT_CONFIDENCE
            and (start := id_of(edge.start))
            and (end := id_of(edge.end))
        ):
            why = {"confidence": edge.confidence, "reason": edge.reason} if edge.reason else {}
            yield GraphEdge(start, edge.kind, end, why)
