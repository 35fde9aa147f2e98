"""Lists tables by exact filters, from words kept beside each table so that none need be decoded."""

import re
from collections.abc import Iterable, Mapping, Sequence

from cognee_iceberg.model import Kind, Table
from cognee_iceberg.model.facts import Described, Owned, prevailing
from cognee_iceberg.model.provenance import CATALOG
from cognee_iceberg.store import sources
from cognee_iceberg.store.database import Row
from cognee_iceberg.store.findings import tables_by_finding, with_personal_data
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
        by_table = owners(store, catalog)
        spellings = {each for each in set(by_table.values()) if folded(each) == wanted}
        kept &= {name for name, found in by_table.items() if found in spellings}
    if partitioned_by is not None:
        kept &= _matching(store, catalog, "partition_terms", partitioned_by).keys()
    if personal_data:
        kept &= with_personal_data(store, catalog)
    return {name: tuple(columns.get(name, ())) for name in sorted(kept)}


def owners(store: Store, catalog: str) -> dict[str, str]:
    """By table, as `TableRecord.owner` gives it."""
    own = store.db.rows(f"SELECT name, owner FROM {_STRUCTURES}", catalog)
    return _owners(store, catalog, dict(own), sources.table_facts(store, catalog, Owned))


def _owners(
    store: Store, catalog: str, own: Mapping[str, str | None], said: Mapping[str, Owned]
) -> dict[str, str]:
    """`own` has each table that is wanted, with the owner that its metadata names."""
    found = {name: owner for name, owner in own.items() if owner}
    contested = (
        *store.inherited_owners(catalog, own.keys() - found.keys()).items(),
        *said.items(),
        *((name, Owned(found[name], source=CATALOG)) for name in said.keys() & found.keys()),
    )
    return found | {name: owned.owner for name, owned in prevailing(contested).items()}


def column_names(store: Store, catalog: str) -> set[str]:
    """Every name that a column has, in lower case and without its path."""
    rows = store.db.rows(f"SELECT column_terms FROM {_STRUCTURES}", catalog)
    lines = "\n".join(terms for (terms,) in rows)
    return set(folded(lines.replace("`", "").replace(".", "\n")).split("\n"))


def suspects(store: Store, catalog: str, findings: Sequence[str]) -> list[str]:
    """The tables that have any of these kinds of finding."""
    return sorted(set[str]().union(*tables_by_finding(store, catalog, findings).values()))


def summaries(store: Store, catalog: str, names: Iterable[str]) -> dict[str, Row]:
    """The kind, owner, description and `unverified` of each table."""
    sql = f"SELECT name, kind, owner, description, unverified FROM {_STRUCTURES} AND name IN"
    rows = list(store.db.rows_in(sql, names, catalog))
    own = {name: owner for name, _, owner, _, _ in rows}
    owned = _owners(store, catalog, own, sources.table_facts(store, catalog, Owned, own))
    described = prevailing(
        [
            *sources.table_facts(store, catalog, Described, own).items(),
            *((name, Described(text, source=CATALOG)) for name, _, _, text, _ in rows if text),
        ]
    )
    return {
        name: (
            kind,
            owned.get(name),
            described[name].text if name in described else None,
            doubt,
        )
        for name, kind, _, _, doubt in rows
    }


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
