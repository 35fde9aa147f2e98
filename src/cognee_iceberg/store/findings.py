"""Which tables have each kind of audit finding, worked out from facts without reading a table."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import get_args

from msgspec.msgpack import Decoder

from cognee_iceberg.analysis.audit import CHECKED_KINDS, SIGNAL_KINDS, Checkup, check
from cognee_iceberg.model import Endpoint, PersonalData, Value
from cognee_iceberg.model.facts import NOT_PERSONAL, Described, Owned, prevailing
from cognee_iceberg.model.findings import FindingKind, Signal
from cognee_iceberg.model.provenance import INFERENCE
from cognee_iceberg.model.table import ColumnIds
from cognee_iceberg.store import sources
from cognee_iceberg.store.database import Row, unpack
from cognee_iceberg.store.store import Store

_TRACES = ("SqlTrace", "JobTrace")
# SQLite takes CROSS JOIN as the order to join in, and so starts from the index of kinds.
_FACTS = "FROM facts f CROSS JOIN live WHERE id = f.asset AND catalog = ? AND f.kind = ?"


class _Finding(Value, frozen=True):
    """Some fields of a `Finding` or a `Signal`, to be read without building the rest."""

    kind: str
    cleared_at: object = None


class _Checkup(Value, frozen=True):
    findings: tuple[_Finding, ...]


class _Trace(Value, frozen=True):
    """The same for a `SqlTrace` or a `JobTrace`."""

    unparsed: str | bool | None = None
    faults: tuple[str, ...] = ()
    broken_upstream: tuple[str, ...] = ()


def tables_by_finding(store: Store, catalog: str, kinds: Collection[str]) -> dict[str, set[str]]:
    """It agrees with `audit` of each table."""
    found, wanted = defaultdict[str, set[str]](set), set(kinds)
    for given, look_up in (
        (CHECKED_KINDS, _checked),
        (SIGNAL_KINDS, _signalled),
        (("broken_view", "unparsed_sql"), _traced),
    ):
        for kind, table in look_up(store, catalog) if wanted.intersection(given) else ():
            found[kind].add(table)
    if found["no_owner"]:
        found["no_owner"] -= sources.table_facts(store, catalog, Owned).keys()
        if any(namespace.owner for namespace in store.namespaces(catalog)):
            found["no_owner"] -= store.inherited_owners(catalog, found["no_owner"]).keys()
    if found["no_description"]:
        found["no_description"] -= _described(store, catalog)
    if "personal_data" in wanted:
        found["personal_data"] = with_personal_data(store, catalog)
    if "overdue" in wanted:
        found["overdue"] = {table for own, table in store.overdue() if own == catalog}
    return {kind: found[kind] for kind in get_args(FindingKind) if kind in wanted}


def with_personal_data(store: Store, catalog: str) -> set[str]:
    """Most flags need no decoding: an inferred one stands unless another source clears it."""
    db, scope = store.db, (catalog, PersonalData.__name__)
    rows = db.rows(
        f"SELECT id, name, column_id, source, CASE WHEN source <> ? THEN body END {_FACTS}",
        *(INFERENCE, *scope),
    )
    clearing = {
        id: name
        for id, name, _, _, body in rows
        if body and unpack(body, PersonalData).category == NOT_PERSONAL
    }
    flagged = {name for _, name, _, source, _ in rows if source == INFERENCE}
    flagged.update(row[1] for row in _present(store, [r for r in rows if r[1] not in flagged]))
    return flagged - {clearing[id] for id, flags in _flags(store, clearing).items() if not flags}


def personal_columns(
    store: Store, catalog: str, tables: Collection[str]
) -> dict[str, tuple[str, ...]]:
    """By table, in the order given."""
    ids = store.ids(catalog, tables)
    flags = _flags(store, ids.values())
    return {table: tuple(flags.get(ids[table], ())) for table in tables}


def _flags(store: Store, ids: Collection[int]) -> dict[int, dict[str, PersonalData]]:
    """By asset and column, those that prevail."""
    # The concatenation keeps SQLite from the index on `kind`, by which it would read every flag.
    sql = (
        "SELECT asset, source, number, column_id, body FROM facts WHERE kind || '' = ? AND asset IN"
    )
    columns, said = _column_names(store, ids), defaultdict(list)
    for id, _, _, column, body in sorted(store.db.rows_in(sql, ids, PersonalData.__name__)):
        if not column or column in columns[id]:
            said[id].append((columns[id].get(column, ""), unpack(body, PersonalData)))
    return {id: prevailing(flags) for id, flags in said.items()}


def unparsed_readers(store: Store) -> list[tuple[Endpoint, str]]:
    """Each view, and each job with what it writes, whose SQL could not be traced."""
    sql = "SELECT catalog, name, job, body FROM live JOIN facts ON asset = id WHERE facts.kind IN"
    decode = Decoder(_Trace).decode
    return sorted(
        (Endpoint(catalog, name), job)
        for catalog, name, job, body in store.db.rows_in(sql, _TRACES)
        if decode(body).unparsed
    )


def _checked(store: Store, catalog: str) -> Iterator[tuple[str, str]]:
    decode = Decoder(_Checkup).decode
    rows = store.db.rows(f"SELECT name, body {_FACTS}", catalog, Checkup.__name__)
    for table, body in rows:
        for finding in decode(body).findings:
            yield finding.kind, table
    # Tables that an earlier version stored have no checkup until they change.
    if store.db.rows("SELECT COUNT(*) FROM live WHERE catalog = ?", catalog) != [(len(rows),)]:
        unchecked = store.kinds(catalog).keys() - {table for table, _ in rows}
        for record in store.records(catalog, unchecked, brief=True):
            for found in check(record.table, record.activity).findings:
                yield found.kind, record.table.name


def _signalled(store: Store, catalog: str) -> Iterator[tuple[str, str]]:
    decode = Decoder(_Finding).decode
    rows = store.db.rows(f"SELECT id, name, column_id, body {_FACTS}", catalog, Signal.__name__)
    uncleared = [row for row in rows if not decode(row[3]).cleared_at]
    return ((decode(body).kind, table) for _, table, _, body in _present(store, uncleared))


def _traced(store: Store, catalog: str) -> Iterator[tuple[str, str]]:
    decode = Decoder(_Trace).decode
    for kind in _TRACES:
        for table, body in store.db.rows(f"SELECT name, body {_FACTS}", catalog, kind):
            trace = decode(body)
            if trace.unparsed:
                yield "unparsed_sql", table
            if trace.faults or trace.broken_upstream:
                yield "broken_view", table


def _described(store: Store, catalog: str) -> set[str]:
    sql = f"SELECT name {_FACTS} AND column_id = 0"
    return {table for (table,) in store.db.rows(sql, catalog, Described.__name__)}


def _present(store: Store, facts: list[Row]) -> list[Row]:
    """Less those about a dropped column. A row starts with an asset's id, name and column."""
    columns = _column_names(store, {row[0] for row in facts if row[2]})
    return [row for row in facts if not row[2] or row[2] in columns[row[0]]]


def _column_names(store: Store, ids: Collection[int]) -> dict[int, dict[int, str]]:
    rows = store.db.rows_in("SELECT asset, body FROM column_ids WHERE asset IN", ids)
    return {id: unpack(body, ColumnIds).names for id, body in rows}
