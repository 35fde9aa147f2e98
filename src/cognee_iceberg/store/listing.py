"""Lists tables by exact filters, from words kept beside each table so that none need be decoded."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from cognee_iceberg.model import Kind, Table
from cognee_iceberg.store.store import Store


class Summary(NamedTuple):
    name: str
    kind: Kind
    owner: str | None
    description: str | None
    unverified: str | None


def text(value: str | None) -> str | None:
    """PostgreSQL refuses a NUL in text."""
    return value and value.replace("\0", "\ufffd")


def column_terms(table: Table) -> str | None:
    return text("\n".join(column.name for column in table.columns if not column.slot))


def partition_terms(table: Table) -> str | None:
    return text(
        "\n".join(
            term
            for field in table.partitioning
            if field.transform != "void"
            for term in (
                *field.source.split(", "),
                field.name,
                field.transform,
                field.transform.partition("[")[0],
                str(field),
            )
        )
    )


def with_column(store: Store, catalog: str, pattern: str) -> dict[str, list[str]]:
    """The matching columns of each table that has any."""
    return _matching(store, catalog, "column_terms", pattern)


def partitioned_by(store: Store, catalog: str, pattern: str) -> set[str]:
    return set(_matching(store, catalog, "partition_terms", pattern))


def owned_by(store: Store, catalog: str, owner: str) -> set[str]:
    rows = store.db.rows("SELECT name, owner FROM structures WHERE catalog = ?", catalog)
    return {name for name, found in rows if found and found.casefold() == owner.strip().casefold()}


def with_personal_data(store: Store, catalog: str) -> set[str]:
    sql = "SELECT name FROM structures WHERE catalog = ? AND personal = 1"
    return {name for (name,) in store.db.rows(sql, catalog)}


def summaries(store: Store, catalog: str, names: Iterable[str]) -> dict[str, Summary]:
    sql = (
        "SELECT name, kind, owner, description, unverified"
        " FROM tables JOIN structures USING (catalog, name) WHERE catalog = ? AND name IN"
    )
    return {row[0]: Summary(*row) for row in store.db.rows_for(sql, catalog, names)}


def unverified(store: Store, catalog: str) -> dict[str, str]:
    sql = "SELECT name, unverified FROM tables WHERE catalog = ? AND unverified IS NOT NULL"
    return dict(sorted(store.db.rows(sql, catalog)))


def _matching(store: Store, catalog: str, terms: str, pattern: str) -> dict[str, list[str]]:
    """A term matches whole or by the end of its path, in any letter case. `*` is a wildcard."""
    first, *rest = pieces = pattern.strip().replace("`", "").casefold().split("*")
    # Atomic groups keep many wildcards from taking exponential time.
    middle = "".join(f"(?>.*?{re.escape(piece)})" for piece in rest[:-1])
    last = f".*{re.escape(rest[-1])}" if rest else ""
    matches = re.compile(rf"(?:^|\.){re.escape(first)}{middle}{last}$").search
    telling = max(pieces, key=len)
    found = {}
    for name, lines in store.db.rows(
        f"SELECT name, {terms} FROM structures WHERE catalog = ?", catalog
    ):
        folded = lines.replace("`", "").casefold()
        if folded and telling in folded:
            pairs = zip(lines.split("\n"), folded.split("\n"), strict=True)
            if hits := [term for term, key in pairs if telling in key and matches(key)]:
                found[name] = hits
    return found
