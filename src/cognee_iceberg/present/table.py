"""A table's description as lines of text."""

from collections.abc import Iterator

from cognee_iceberg.lakehouse.results import DescribedColumn, Description
from cognee_iceberg.present.rows import Cells
from cognee_iceberg.render import phrases
from cognee_iceberg.text import listed, plain


def facts(table: Description) -> list[Cells]:
    """Label and value of everything but the columns and the properties."""
    return [(label, plain(value)) for label, value in _facts(table) if value]


def columns(table: Description) -> list[Cells]:
    """A list's plain element adds nothing to the list's own type, and is left out."""
    return [
        (plain(column.name), plain(column.type), plain(_traits(column)), plain(column.doc or ""))
        for column in table.columns
        if not column.slot or column.personal_data
    ]


def properties(table: Description) -> list[Cells]:
    return [
        (plain(key), plain(value))
        for key, value in table.properties.items()
        if value.strip() not in (table.description, table.owner)
    ]


def _facts(table: Description) -> Iterator[tuple[str, str | None]]:
    yield table.kind, f"{table.name} (catalog {table.catalog}, format {table.format_version})"
    yield "UNVERIFIED", table.unverified and f"{table.unverified}. This is its last good state."
    if table.as_of:
        doubt = "" if table.exact else " (the next change has no exact date, and may be older)"
        yield "as of", phrases.time(table.as_of) + doubt
    yield from (("BROKEN", reason) for reason in table.broken)
    yield "description", table.description
    yield "owner", table.owner
    if table.view:
        yield from ((f"SQL ({plain(query.dialect)})", query.sql) for query in table.view.queries)
    else:
        yield "partitioning", ", ".join(map(str, table.partitioning)) or "none"
        yield "sort order", ", ".join(map(str, table.sort_order))
    yield "latest commit", phrases.commit(table.latest_commit) if table.latest_commit else None
    yield "refs", listed([f"{ref.kind} {ref.name}" for ref in table.refs if ref.name != "main"])
    yield "reads", listed(table.reads, 20)
    yield "read by", listed(table.read_by, 20)
    yield "joins", listed([f"{j.source} -> {j.target} ({j.confidence:.2f})" for j in table.joins])
    yield "location", table.location


def _traits(column: DescribedColumn) -> str:
    personal = column.personal_data
    traits = (
        column.required and "required",
        column.identifier and "identifier",
        column.default and f"default {column.default}",
        personal and f"personal: {personal.category} ({personal.confidence:.2f})",
    )
    return ", ".join(trait for trait in traits if trait)
