"""Lists tables by exact filters, from words kept beside each table so that none need be decoded."""

import re
from collections.abc import Iterable, Sequence

from cognee_iceberg.model import Kind, PersonalData, Table
from cognee_iceberg.store.database import Row
from cognee_iceberg.store.store import Store
from cognee_iceberg.text import folded

_STRUCTURES = "live JOIN structures ON asset = id WHERE catalog = ?"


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


def passing(
    store: Store,
    catalog: str,
    kind: Kind | None,
    column: str | None,
    owner: str | None,
    partitioned_by: str | None,
    personal_data: bool,
) -> dict[str, tuple[str, ...]]:
    """The tables that pass the filters, in order, each with the columns that `column` matched."""
    kept = {name for name, found in store.kinds(catalog).items() if kind in (None, found)}
    columns = {}
    if column is not None:
        columns = _matching(store, catalog, "column_terms", column)
        kept &= columns.keys()
    if owner is not None:
        wanted = folded(owner.strip())
        kept &= {name for name, found in owners(store, catalog).items() if folded(found) == wanted}
    if partitioned_by is not None:
        kept &= _matching(store, catalog, "partition_terms", partitioned_by).keys()
    if personal_data:
        sql = "SELECT name FROM facts JOIN live ON id = asset WHERE catalog = ? AND facts.kind = ?"
        kept &= {name for (name,) in store.db.rows(sql, catalog, PersonalData.__name__)}
    return {name: tuple(columns.get(name, ())) for name in sorted(kept)}


def owners(store: Store, catalog: str) -> dict[str, str]:
    """By table."""
    return dict(store.db.rows(f"SELECT name, owner FROM {_STRUCTURES} AND owner <> ''", catalog))


def column_names(store: Store, catalog: str) -> set[str]:
    """Every name that a column has, in lower case and without its path."""
    rows = store.db.rows(f"SELECT column_terms FROM {_STRUCTURES}", catalog)
    lines = "\n".join(terms for (terms,) in rows)
    return set(folded(lines.replace("`", "").replace(".", "\n")).split("\n"))


def suspects(store: Store, catalog: str, findings: Sequence[str]) -> list[str]:
    """The tables that could have these kinds of finding, so that the others need not be read."""
    match findings:
        case ["overdue"]:
            return sorted(
                name for name, each in store.fingerprints(catalog).items() if each.overdue
            )
        case ["broken_view" | "unparsed_sql"]:
            return sorted(name for name, kind in store.kinds(catalog).items() if kind == "view")
    return store.names(catalog)


def summaries(store: Store, catalog: str, names: Iterable[str]) -> dict[str, Row]:
    """The kind, owner, description and `unverified` of each table."""
    sql = f"SELECT name, kind, owner, description, unverified FROM {_STRUCTURES} AND name IN"
    return {row[0]: row[1:] for row in store.db.rows_in(sql, names, catalog)}


def unverified(store: Store, catalog: str) -> dict[str, str]:
    sql = "SELECT name, unverified FROM live WHERE catalog = ? AND unverified IS NOT NULL"
    return dict(sorted(store.db.rows(sql, catalog)))


def _matching(store: Store, catalog: str, terms: str, pattern: str) -> dict[str, list[str]]:
    """A term matches whole or by the end of its path, in any letter case. `*` is a wildcard."""
    first, *rest = pieces = folded(pattern.strip().replace("`", "")).split("*")
    # Atomic groups keep many wildcards from taking exponential time.
    middle = "".join(f"(?>.*?{re.escape(piece)})" for piece in rest[:-1])
    last = f".*{re.escape(rest[-1])}" if rest else ""
    matches = re.compile(rf"(?:^|\.){re.escape(first)}{middle}{last}$").search
    longest = max(pieces, key=len)
    found = {}
    for name, lines in store.db.rows(f"SELECT name, {terms} FROM {_STRUCTURES}", catalog):
        keys = folded(lines.replace("`", ""))
        if keys and longest in keys:
            pairs = zip(lines.split("\n"), keys.split("\n"), strict=True)
            if hits := [term for term, key in pairs if longest in key and matches(key)]:
                found[name] = hits
    return found
