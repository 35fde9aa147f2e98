"""Links from a dataset's other documents, such as runbooks and tickets, to the tables they name.

A node stands between the two. With a direct edge, a search that found the document would also
return a table that is dropped, until the graph could be written.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from cognee_iceberg.graph.elements import (
    PART_OF,
    PASSAGE,
    Fragment,
    GraphEdge,
    GraphNode,
    GraphScope,
)
from cognee_iceberg.graph.projection import embedding_text, node, table_id
from cognee_iceberg.model import Identifier, Table, Value, split
from cognee_iceberg.model.names import fold_case
from cognee_iceberg.text import plain

QUOTED = 2
"""How many documents come back with a table. Each takes a place among a search's results."""

_BEFORE, _AFTER = 300, 900
_PART = re.compile(r'\w+(?:-\w+)*+|`[^`\n]{1,255}`|"[^"\n]{1,255}"')
_NAME = re.compile(rf"(?:{_PART.pattern})(?:\.(?:{_PART.pattern}))++|\w+(?:-\w+)*+")


class SourceDocument(Value, frozen=True):
    id: str
    name: str
    updated: str


class Chunk(Value, frozen=True):
    id: str
    document: SourceDocument
    text: str


class DocumentMention(Value, frozen=True):
    document: SourceDocument
    chunk: str
    quote: str


class TableMatcher:
    """Finds tables in prose: by full name, or by a last part like `daily_sales` if unique."""

    def __init__(self, tables: Iterable[str]) -> None:
        self._tables: dict[Identifier, list[str]] = defaultdict(list)
        for table in tables:
            self._tables[fold_case(split(table))].append(table)
        self._longest = max(map(len, self._tables), default=0)
        uses = Counter(parts[-1] for parts in self._tables)
        for parts, names in list(self._tables.items()):
            if "_" in parts[-1] and uses[parts[-1]] == 1:
                self._tables[parts[-1:]] = names

    def find(self, text: str) -> dict[str, int]:
        """Each table that the text names, with the place where it first does."""
        found: dict[str, int] = {}
        for name in _NAME.finditer(text):
            if "." in name[0] or "_" in name[0]:
                for table in self._named([part.strip('`"') for part in _PART.findall(name[0])]):
                    found.setdefault(table, name.start())
        return found

    def _named(self, parts: Sequence[str]) -> list[str]:
        """A catalog may come before the table, and a column after it."""
        for start in (0, 1):
            # A last part behind another namespace is another table.
            for end in range(min(len(parts), start + self._longest), 2 * start, -1):
                if tables := self._tables.get(fold_case(parts[start:end])):
                    return [t for t in tables if split(t) == tuple(parts[start:end])] or tables
        return []


def mentions_by_table(
    chunks: Sequence[Chunk], tables: Iterable[str]
) -> dict[str, list[DocumentMention]]:
    """One for each document that names it. Those that name fewest come first, then the newest."""
    matcher = TableMatcher(tables if chunks else ())
    found: dict[SourceDocument, dict[str, DocumentMention]] = defaultdict(dict)
    for chunk in chunks:
        for table, at in matcher.find(chunk.text).items():
            quote = chunk.text[max(at - _BEFORE, 0) : at + _AFTER]
            found[chunk.document].setdefault(
                table, DocumentMention(chunk.document, chunk.id, quote)
            )
    by_table = defaultdict(list)
    for document in sorted(found, key=lambda d: (-len(found[d]), d.updated, d.id), reverse=True):
        for table, mention in found[document].items():
            by_table[table].append(mention)
    return dict(by_table)


def draw(scope: GraphScope, table: Table, mentions: Sequence[DocumentMention]) -> Fragment:
    """The first mentions are passages of the table's card, so a search for the table finds them."""

    def nodes() -> Iterator[GraphNode]:
        for place, mention in enumerate(mentions):
            title = plain(f"Document {mention.document.name} names {table.name}")
            id = scope.id("mention", card.card, mention, place < QUOTED)
            edges = GraphEdge(id, "cites", mention.chunk), GraphEdge(id, "mentions", subject)
            if place >= QUOTED:
                yield node("IcebergMention", id, title, title, *edges)
                continue
            properties: dict[str, object] = {
                "text": f"{title}:\n{mention.quote}",
                "document_id": card.card,
                "document_name": title,
            }
            part_of = GraphEdge(id, PART_OF, card.card)
            yield GraphNode(PASSAGE, id, properties, (*edges, part_of), card, mention.document.id)

    subject, card = table_id(scope, table.name), embedding_text(scope, table)
    return Fragment(list(nodes()))
