"""The words that a listing's filters match, kept beside each table so that none need be decoded."""

from collections.abc import Iterable

from cognee_iceberg.model import Table


def text(value: str | None) -> str | None:
    """PostgreSQL refuses a NUL in text."""
    return value and value.replace("\0", "\ufffd")


def column_terms(table: Table) -> str:
    return _lines(column.name for column in table.columns if not column.slot)


def partition_terms(table: Table) -> str:
    return _lines(
        term
        for field in table.partitioning
        if field.transform != "void"
        for term in (field.source, field.name, field.transform.partition("[")[0], str(field))
    )


def _lines(terms: Iterable[str]) -> str:
    return "\n".join(terms).replace("\0", "\ufffd")
