"""One table as nodes: its structure and its activity, which are written apart."""

from collections.abc import Iterable, Iterator

import msgspec

from cognee_iceberg.analysis.audit import audit
from cognee_iceberg.analysis.joins import DEFAULT_CONFIDENCE
from cognee_iceberg.graph.elements import (
    CARD,
    PART_OF,
    PASSAGE,
    EmbeddingText,
    Fragment,
    GraphEdge,
    GraphNode,
    GraphScope,
)
from cognee_iceberg.model import Activity, Finding, Table, TableRecord
from cognee_iceberg.render import cards, phrases
from cognee_iceberg.render.cards import Card
from cognee_iceberg.search.entry import summary
from cognee_iceberg.text import plain

COLUMN = "IcebergColumn"


def table_id(scope: GraphScope, table: str) -> str:
    return scope.id("table", table)


def column_id(scope: GraphScope, table: str, column: str) -> str:
    return scope.id("column", table, column)


def structure(scope: GraphScope, record: TableRecord) -> Fragment:
    """Everything that a data commit leaves alone."""
    likely = tuple(join for join in record.joins if join.confidence >= DEFAULT_CONFIDENCE)
    record = msgspec.structs.replace(record, joins=likely, activity=Activity())
    table, findings = record.table, audit(record, None)
    root = table_id(scope, table.name)
    columns = {field.name: column_id(scope, table.name, field.name) for field in table.columns}
    # Each column's line already carries its flag.
    told = [found for found in findings if found.kind != "personal_data"]
    first, *further = cards.table_cards(record, summary(table), told)
    return Fragment(
        [
            _table(root, record),
            *_columns(scope, root, record, columns),
            *_partition_fields(scope, root, table, columns),
            *_migrations(scope, root, record, columns),
            *_findings(scope, root, table, findings),
            *card_nodes(scope, root, first, table.name),
            *(node for card in further for node in card_nodes(scope, root, card)),
        ]
    )


def activity(scope: GraphScope, record: TableRecord) -> Fragment:
    """Recent commits, findings about files and snapshots, and the passages that tell them."""
    table = record.table
    root = table_id(scope, table.name)
    lasting = audit(msgspec.structs.replace(record, activity=Activity()), None)
    findings = [found for found in audit(record, None) if found not in lasting]
    card = Card(cards.title(table), summary(table), cards.activity_passages(record, findings))
    return Fragment(
        [
            *_commits(scope, root, record),
            *_findings(scope, root, table, findings),
            *_passages(scope, _cue(scope, root, card, table.name), card, first=-len(card.passages)),
        ]
    )


def card_nodes(
    scope: GraphScope, subject: str, card: Card, table: str | None = None
) -> list[GraphNode]:
    """A card as Cognee has a document: one node, and a chunk for each passage.

    Graph completion ranks an edge by both of its ends, so both hold the card's vector.
    """
    cue = _cue(scope, subject, card, table)
    properties = {"name": card.title, "description": card.title, "mime_type": "text/plain"}
    edge = GraphEdge(cue.card, "describes", subject)
    return [GraphNode(CARD, cue.card, dict(properties), (edge,), cue), *_passages(scope, cue, card)]


def _cue(scope: GraphScope, subject: str, card: Card, table: str | None) -> EmbeddingText:
    """A card's id follows from its cue, so a vector that is stored under it is always current."""
    return EmbeddingText(scope.id("card", subject, card.cue), card.cue, table)


def _passages(
    scope: GraphScope, cue: EmbeddingText, card: Card, first: int = 0
) -> Iterator[GraphNode]:
    for index, text in enumerate(card.passages, first):
        id = scope.id("passage", cue.card, index)
        properties = {
            "text": text,
            "chunk_index": index,
            "document_id": cue.card,
            "document_name": card.title,
        }
        yield GraphNode(PASSAGE, id, properties, (GraphEdge(id, PART_OF, cue.card),), cue)


def node(
    type: str, id: str, name: str, about: str, *edges: GraphEdge, **fields: object
) -> GraphNode:
    """A typed node. Of its properties, Cognee shows a model only `name` and `description`."""
    return GraphNode(type, id, {"name": plain(name), "description": about, **fields}, edges)


def _table(root: str, record: TableRecord) -> GraphNode:
    table = record.table
    return node(
        "IcebergTable",
        root,
        table.name,
        cards.overview(record),
        catalog=table.catalog,
        kind=table.kind,
        owner=table.owner,
        table_uuid=table.uuid,
        location=table.location,
        format_version=table.format_version,
        table_properties=msgspec.json.encode(table.properties, order="sorted").decode(),
        unverified=record.unverified,
        broken=record.lineage.broken if record.lineage else None,
    )


def _columns(
    scope: GraphScope, root: str, record: TableRecord, ids: dict[str, str]
) -> Iterator[GraphNode]:
    table = record.table.name
    by_field = {field.id: ids[field.name] for field in record.table.columns}
    for field in record.table.columns:
        id, name = ids[field.name], f"{table}.{field.name}"
        if field.parent is None:
            edge = GraphEdge(root, "has_column", id)
        else:
            edge = GraphEdge(by_field[field.parent], "has_field", id)
        facts = {"field_id": field.id, "data_type": field.type, "required": field.required}
        yield node(COLUMN, id, name, phrases.column(field), edge, **facts)
        if flag := record.personal_data.get(field.id):
            flag_id = scope.id("personal data", id)
            yield node(
                "IcebergPersonalData",
                flag_id,
                f"{name}: {flag.category}",
                cards.personal_data(flag),
                GraphEdge(id, "holds_personal_data", flag_id),
                category=flag.category,
                confidence=flag.confidence,
            )


def _partition_fields(
    scope: GraphScope, root: str, table: Table, ids: dict[str, str]
) -> Iterator[GraphNode]:
    for field in table.partitioning:
        sources = [ids[each.name] for each in table.columns if each.id in field.source_ids]
        id = scope.id("partition field", root, field.name, sources)
        yield node(
            "IcebergPartitionField",
            id,
            f"{table.name}: {field}",
            phrases.partitioning([field]),
            GraphEdge(root, "partitioned_by", id),
            *(GraphEdge(id, "transforms", source) for source in sources),
            transform=field.transform,
        )


def _migrations(
    scope: GraphScope, root: str, record: TableRecord, ids: dict[str, str]
) -> Iterator[GraphNode]:
    for change in cards.migrations(record):
        id = scope.id("migration", root, change)
        column = ids.get(change.column or "")
        yield node(
            "IcebergMigration",
            id,
            f"{record.table.name}: {change.kind.replace('_', ' ')}",
            phrases.change(change),
            GraphEdge(root, "has_migration", id),
            *([GraphEdge(id, "changed", column)] if column else ()),
            kind=change.kind,
            at=change.at.isoformat(),
            exact=change.exact,
            breaking=change.breaking,
        )


def _findings(
    scope: GraphScope, root: str, table: Table, findings: Iterable[Finding]
) -> Iterator[GraphNode]:
    for found in findings:
        id = scope.id("finding", root, found.kind)
        name, edge = (
            f"{table.name}: {found.kind.replace('_', ' ')}",
            GraphEdge(root, "has_finding", id),
        )
        yield node("IcebergFinding", id, name, cards.finding(found), edge, kind=found.kind)


def _commits(scope: GraphScope, root: str, record: TableRecord) -> Iterator[GraphNode]:
    """A node for each place in the list, so that a commit rewrites nodes and adds no edge.

    To add one edge, Ladybug rewrites those of the 100,000 nodes around it.
    """
    for place, commit in enumerate(cards.recent_commits(record.activity)):
        id = scope.id("commit", root, place)
        yield node(
            "IcebergCommit",
            id,
            f"{record.table.name}: commit {commit.id}",
            phrases.commit(commit),
            GraphEdge(root, "has_commit", id),
            snapshot_id=commit.id,
            at=commit.at.isoformat(),
            operation=commit.operation,
            latest=commit.id == record.activity.current,
        )
