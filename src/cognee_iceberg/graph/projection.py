"""One table as nodes: its structure and its activity, which are written apart."""

from collections import Counter
from collections.abc import Iterable, Iterator

import msgspec
from msgspec.structs import replace

from cognee_iceberg.analysis.audit import ABOUT_ACTIVITY
from cognee_iceberg.analysis.freshness import cadence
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
from cognee_iceberg.model import Activity, Finding, SqlTrace, Table, TableRecord
from cognee_iceberg.render import cards, phrases
from cognee_iceberg.render.cards import Card
from cognee_iceberg.render.description import COLUMNS, Description, describe, sections, title
from cognee_iceberg.render.sections import Section
from cognee_iceberg.text import plain

MIGRATIONS_KEPT = 100


def table_id(scope: GraphScope, table: str) -> str:
    return scope.id("table", table)


def column_id(scope: GraphScope, table: str, column: str) -> str:
    return scope.id("column", table, column)


def structure(scope: GraphScope, record: TableRecord, embedded: EmbeddingText) -> Fragment:
    """Everything that a data commit leaves alone."""
    table = describe(replace(record, activity=Activity()), changes=MIGRATIONS_KEPT)
    lasting = (found for found in table.findings if found.kind not in ABOUT_ACTIVITY)
    root, heading, told = table_id(scope, table.name), title(table), sections(table)
    columns = {field.name: column_id(scope, table.name, field.name) for field in table.columns}
    further = *cards.further_cards(heading, told), *cards.note_cards(heading, table.notes)
    return Fragment(
        [
            _table(root, table, told[0], record.known(SqlTrace).get("")),
            *_columns(scope, root, table, columns),
            *_partition_fields(scope, root, table, columns),
            *_migrations(scope, root, table, columns),
            *_findings(scope, root, table.name, lasting),
            _document(root, heading, embedded),
            *(node for card in further for node in card_nodes(scope, root, card)),
        ]
    )


def activity(scope: GraphScope, record: TableRecord, embedded: EmbeddingText) -> Fragment:
    """Recent commits, findings about writes and files, and the table's passage, which tells all."""
    table = describe(record, changes=MIGRATIONS_KEPT)
    table = replace(table, findings=in_lasting_words(table.findings, record.activity))
    root = table_id(scope, table.name)
    card = cards.table_card(title(table), embedded.text, sections(table))
    return Fragment(
        [
            *_commits(scope, root, table),
            *_findings(
                scope, root, table.name, (f for f in table.findings if f.kind in ABOUT_ACTIVITY)
            ),
            _passage(scope, card, embedded),
        ]
    )


def in_lasting_words(findings: Iterable[Finding], activity: Activity) -> list[Finding]:
    """Findings in words that stay true until the table changes: never "3 days ago"."""
    return [
        replace(found, evidence=phrases.overdue(pace.last, pace.due))
        if found.kind == "overdue" and (pace := cadence(activity))
        else found
        for found in findings
    ]


def card_nodes(scope: GraphScope, subject: str, card: Card) -> list[GraphNode]:
    """A card as Cognee has a document: one node, and one chunk.

    Graph completion ranks an edge by both of its ends, so both hold the card's vector.
    """
    embedded = EmbeddingText(scope.id("card", subject, card.embedded), card.embedded)
    return [_document(subject, card.title, embedded), _passage(scope, card, embedded)]


def node(
    type: str, id: str, name: str, about: str, *edges: GraphEdge, **fields: object
) -> GraphNode:
    """A typed node. Of its properties, Cognee shows a model only `name` and `description`."""
    return GraphNode(type, id, {"name": plain(name), "description": about, **fields}, edges)


def embedding_text(scope: GraphScope, table: Table) -> EmbeddingText:
    """A card's id follows from its embedded text, so a vector under that id is always current."""
    text = cards.summary(table)
    return EmbeddingText(scope.id("card", table_id(scope, table.name), text), text, table.name)


def _document(subject: str, title: str, embedded: EmbeddingText) -> GraphNode:
    properties: dict[str, object] = {"name": title, "description": title, "mime_type": "text/plain"}
    edge = GraphEdge(embedded.card, "describes", subject)
    return GraphNode(CARD, embedded.card, properties, (edge,), embedded)


def _passage(scope: GraphScope, card: Card, embedded: EmbeddingText) -> GraphNode:
    id = scope.id("passage", embedded.card)
    properties = {
        "text": card.text,
        "chunk_index": 0,
        "document_id": embedded.card,
        "document_name": card.title,
    }
    return GraphNode(PASSAGE, id, properties, (GraphEdge(id, PART_OF, embedded.card),), embedded)


def _table(root: str, table: Description, overview: Section, trace: SqlTrace | None) -> GraphNode:
    return node(
        "IcebergTable",
        root,
        table.name,
        "\n".join([title(table), *overview.lines()]),
        catalog=table.catalog,
        kind=table.kind,
        owner=table.owner,
        table_uuid=table.uuid,
        location=table.location,
        format_version=table.format_version,
        table_properties=msgspec.json.encode(table.properties, order="sorted").decode(),
        unverified=table.unverified,
        broken=bool(trace.broken) if trace else None,
    )


def _columns(
    scope: GraphScope, root: str, table: Description, ids: dict[str, str]
) -> Iterator[GraphNode]:
    by_field, section = {field.id: ids[field.name] for field in table.columns}, Section(COLUMNS, ())
    for field in table.columns:
        id, name = ids[field.name], f"{table.name}.{field.name}"
        if field.parent is None:
            edge = GraphEdge(root, "has_column", id)
        else:
            edge = GraphEdge(by_field[field.parent], "has_field", id)
        facts = {"field_id": field.id, "data_type": field.type, "required": field.required}
        yield node("IcebergColumn", id, name, section.line(field.item()), edge, **facts)
        if flag := field.personal_data:
            flag_id = scope.id("personal data", id)
            yield node(
                "IcebergPersonalData",
                flag_id,
                f"{name}: {flag.category}",
                plain(f"personal data: {flag.category} ({flag.confidence:.2f}), {flag.reason}"),
                GraphEdge(id, "holds_personal_data", flag_id),
                category=flag.category,
                confidence=flag.confidence,
                pseudonymised=flag.pseudonymised,
            )


def _partition_fields(
    scope: GraphScope, root: str, table: Description, ids: dict[str, str]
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
    scope: GraphScope, root: str, table: Description, ids: dict[str, str]
) -> Iterator[GraphNode]:
    for change in table.recent_changes:
        id = scope.id("migration", root, change)
        column = ids.get(change.column or "")
        yield node(
            "IcebergMigration",
            id,
            f"{table.name}: {change.kind.replace('_', ' ')}",
            phrases.change(change),
            GraphEdge(root, "has_migration", id),
            *([GraphEdge(id, "changed", column)] if column else ()),
            kind=change.kind,
            at=change.at.isoformat(),
            exact=change.exact,
            breaking=change.breaking,
        )


def _findings(
    scope: GraphScope, root: str, table: str, findings: Iterable[Finding]
) -> Iterator[GraphNode]:
    seen = Counter[str]()
    for found in findings:
        # A table can have several signals of a kind. The first keeps the id of a lone finding.
        place = [seen[found.kind]] if seen[found.kind] else []
        seen[found.kind] += 1
        id, kind = scope.id("finding", root, found.kind, *place), found.kind.replace("_", " ")
        about, edge = f"{kind}: {phrases.finding(found)}", GraphEdge(root, "has_finding", id)
        yield node("IcebergFinding", id, f"{table}: {kind}", about, edge, kind=found.kind)


def _commits(scope: GraphScope, root: str, table: Description) -> Iterator[GraphNode]:
    """A node for each place in the list, so that a commit rewrites nodes and adds no edge.

    To add one edge, Ladybug rewrites those of the 100,000 nodes around it.
    """
    for place, commit in enumerate(table.recent_commits):
        id = scope.id("commit", root, place)
        yield node(
            "IcebergCommit",
            id,
            f"{table.name}: commit {commit.id}",
            phrases.commit(commit),
            GraphEdge(root, "has_commit", id),
            snapshot_id=commit.id,
            at=commit.at.isoformat(),
            operation=commit.operation,
            latest=commit is table.latest_commit,
        )
