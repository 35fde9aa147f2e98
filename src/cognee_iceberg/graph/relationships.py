"""What lies between tables: the catalog, namespaces, owners, joins and lineage."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from cognee_iceberg.analysis.joins import DEFAULT_CONFIDENCE
from cognee_iceberg.graph.elements import Fragment, GraphEdge, GraphNode, GraphScope
from cognee_iceberg.graph.projection import card_nodes, column_id, node, table_id
from cognee_iceberg.model import ColumnRef, Identifier, Join, Lineage, Namespace, split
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
        nodes.append(node("IcebergNamespace", id, namespace.name, card.cue, edge))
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


def inferred(
    scope: GraphScope, joins: Iterable[Join], lineages: Iterable[Lineage], nodes: Collection[str]
) -> list[GraphEdge]:
    """Joins and lineage between the given nodes. Some graphs refuse an edge to a missing one."""
    edges = [*_joins(scope, joins), *_lineage(scope, lineages)]
    return [edge for edge in edges if edge.source in nodes and edge.target in nodes]


def _column(scope: GraphScope, ref: ColumnRef) -> str:
    return column_id(scope, ref.table, ref.column)


def _joins(scope: GraphScope, joins: Iterable[Join]) -> Iterator[GraphEdge]:
    for join in joins:
        if join.confidence >= DEFAULT_CONFIDENCE:
            why = {"confidence": join.confidence, "reason": join.reason}
            yield GraphEdge(_column(scope, join.source), "joins", _column(scope, join.target), why)


def _lineage(scope: GraphScope, lineages: Iterable[Lineage]) -> Iterator[GraphEdge]:
    for lineage in lineages:
        for table in lineage.tables:
            yield GraphEdge(table_id(scope, lineage.view), "reads", table_id(scope, table))
        for column, sources in lineage.columns.items():
            own = column_id(scope, lineage.view, column)
            yield from (GraphEdge(own, "derived_from", _column(scope, ref)) for ref in sources)
