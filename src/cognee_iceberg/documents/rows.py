"""A table's pages as the rows that Cognee's document mode reads."""

from collections.abc import Iterator
from typing import Any

from cognee_iceberg.errors import UnreadableError
from cognee_iceberg.metadata.masking import mask_text
from cognee_iceberg.metadata.parse import Metadata
from cognee_iceberg.model import dotted
from cognee_iceberg.render import markdown
from cognee_iceberg.text import plain

Row = dict[str, Any]

COLUMNS: dict[str, Any] = {
    **{name: {"data_type": "text"} for name in ("id", "catalog", "name", "title", "content")},
    **{name: {"data_type": "json"} for name in ("cognee_node_set", "cognee_structure")},
}
"""Declared, so that an empty catalog still has a staging table to replace."""


def rows(metadata: Metadata, window: markdown.Window, *, commits: bool) -> Iterator[Row]:
    """The first page hangs below its namespace, and the others below the first."""
    table = metadata.table
    try:
        pages = markdown.structure_pages(table, window)
        if commits and (recent := markdown.commits_page(table, metadata.activity, window)):
            pages.append(recent)
    except Exception as error:  # Cognee's tokenizer runs here too, and may raise anything.
        cause = mask_text(str(error))
        raise UnreadableError(plain(f"{table.name} cannot be rendered: {cause}")) from error

    path = (table.catalog, *table.namespace)
    containers = [plain(dotted(path[:depth])) for depth in range(len(path), 0, -1)]
    ancestors: list[Row] = [{"kind": "namespace", "id": name} for name in containers[:-1]]
    ancestors.append({"kind": "catalog", "id": containers[-1]})

    name = plain(markdown.full_name(table))
    first = {"kind": table.kind, "id": f"{pages[0].topic}:{name}", "document": True}
    for page in pages:
        yield {
            "id": f"{page.topic}:{name}",
            "catalog": plain(table.catalog),
            "name": plain(table.name),
            "title": page.title,
            "content": page.body,
            "cognee_node_set": containers,
            "cognee_structure": {"ancestors": ancestors if page is pages[0] else [first]},
        }
