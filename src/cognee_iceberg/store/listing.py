"""Lists tables by exact filters, from words kept beside each table so that none need be decoded."""

import re
from collections.abc import Iterable, Mapping, Sequence

from cognee_iceberg.analysis.audit import SIGNAL_KINDS
from cognee_iceberg.model import Kind, PersonalData, Table
from cognee_iceberg.model.facts import Described, Owned, prevailing
from cognee_iceberg.model.provenance import CATALOG
from cognee_iceberg.store import sources
from cognee_iceberg.store.database import Row
from cognee_iceberg.store.signals import all_signals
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
        kept &= sources.tables_with(store, catalog, PersonalData)
    return {name: tuple(columns.get(name, ())) for name in sorted(kept)}


def owners(store: Store, catalog: str) -> dict[str, str]:
    """By table, as `TableRecord.owner` gives it."""
    own = store.db.rows(f"SELECT name, owner FROM {_STRUCTURES}", catalog)
    return {name: owned.owner for name, owned in _owners(store, catalog, dict(own)).items()}


def _owners(store: Store, catalog: str, own: Mapping[str, str | None]) -> dict[str, Owned]:
    """`own` has each table that is wanted, with the owner that its metadata names."""
    said = sources.table_facts(store, catalog, Owned)
    return prevailing(
        [
            *store.inherited_owners(catalog, (name for name in own if not own[name])).items(),
            *((name, owned) for name, owned in said.items() if name in own),
            *((name, Owned(owner, source=CATALOG)) for name, owner in own.items() if owner),
        ]
    )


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
        case ["broken_view"]:
            return sorted(name for name, kind in store.kinds(catalog).items() if kind == "view")
        case [wanted] if wanted in SIGNAL_KINDS:
            signals = all_signals(store, catalog)
            return sorted({on.table for on, s in signals if s.kind == wanted and not s.cleared_at})
        case ["unparsed_sql"]:
            sql = "SELECT DISTINCT name FROM facts JOIN live ON id = asset WHERE catalog = ?"
            rows = store.db.rows(f"{sql} AND facts.kind IN ('SqlTrace', 'JobTrace')", catalog)
            return sorted(name for (name,) in rows)
    return store.names(catalog)


def summaries(store: Store, catalog: str, names: Iterable[str]) -> dict[str, Row]:
    """The kind, owner, description and `unverified` of each table."""
    sql = f"SELECT name, kind, owner, description, unverified FROM {_STRUCTURES} AND name IN"
    rows = list(store.db.rows_in(sql, names, catalog))
    owned = _owners(store, catalog, {name: owner for name, _, owner, _, _ in rows})
    described = prevailing(
        [
            *sources.table_facts(store, catalog, Described, (row[0] for row in rows)).items(),
            *((name, Described(own, source=CATALOG)) for name, _, _, own, _ in rows if own),
        ]
    )
    return {
        name: (
            kind,
            owned[name].owner if name in owned else None,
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
