"""The stage of a sync that reads the manifests of the tables that have changed."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from cognee_iceberg.analysis.duplicates import Detection, duplicate_loads
from cognee_iceberg.analysis.nulls import null_spikes
from cognee_iceberg.catalogs.concurrent import concurrently
from cognee_iceberg.catalogs.reader import Document, ListedTable, Listing, Reader
from cognee_iceberg.catalogs.storage import is_local
from cognee_iceberg.errors import CatalogError, UnreadableError
from cognee_iceberg.metadata.loads import LoadReader
from cognee_iceberg.metadata.totals import countable, summarize
from cognee_iceberg.model import Change, Endpoint, dotted
from cognee_iceberg.model.findings import Signal
from cognee_iceberg.model.history import TableState
from cognee_iceberg.model.provenance import COMMITS
from cognee_iceberg.model.statistics import (
    COMMITS_READ,
    STATISTICS,
    DaySpans,
    ManifestLog,
    Statistics,
)
from cognee_iceberg.pipeline.report import Failure, Progress, SyncReport
from cognee_iceberg.store import Store, sources, statistics
from cognee_iceberg.store.listing import text

_TABLES_AT_ONCE, _MANIFESTS_AT_ONCE = 8, 8


class _StoredState(NamedTuple):
    id: int
    version: str
    entry: ListedTable
    state: TableState
    changes: Sequence[Change]
    personal: Collection[str]
    log: ManifestLog
    days: DaySpans


class _Measurement(NamedTuple):
    statistics: Statistics
    log: ManifestLog
    days: DaySpans
    found: list[Detection]


def read_statistics(
    reader: Reader,
    store: Store,
    listing: Listing,
    skipped: Collection[int],
    report: SyncReport,
    progress: Progress,
) -> None:
    """Each table is stored with the version that was read, so a killed sync resumes."""
    entries = {dotted(entry.identifier): entry for entry in listing.entries}
    tables = [row for row in statistics.pending(store.db, reader.name) if row[0] not in skipped]

    def stored(id: int, name: str, version: str) -> _StoredState:
        state = store.state(id)
        assert state
        entry = entries.get(name) or ListedTable(state.table.identifier)
        past = store.changes(id), statistics.personal_columns(store.db, id)
        return _StoredState(
            id, version, entry, state, *past, *statistics.manifest_log(store.db, id)
        )

    def attempt(table: _StoredState) -> tuple[_StoredState, _Measurement | CatalogError]:
        try:
            return table, _measure(reader, table)
        except CatalogError as error:
            return table, error.with_traceback(None)

    workers = min(reader.workers, _TABLES_AT_ONCE)
    results = concurrently(attempt, (stored(*row) for row in tables), workers)
    for done, (table, result) in enumerate(results, 1):
        progress("Reading manifests", done, len(tables))
        if isinstance(result, CatalogError):
            statistics.put_error(store.db, table.id, text(str(result)) or "")
            report.no_statistics.append(Failure(table.state.table.name, str(result), result.cause))
        else:
            _save(store, table, result)
            report.statistics += 1


def _measure(reader: Reader, stored: _StoredState) -> _Measurement:
    table, entry = stored.state.table, stored.entry
    document = reader.load(entry, None)
    if not isinstance(document, Document):
        raise UnreadableError("It was dropped during the sync.")
    metadata = document.parse(reader.name, entry.identifier)
    # A stream may have committed since it was stored, which does no harm.
    before, now = ([(c.id, c.name) for c in t.columns] for t in (table, metadata.table))
    if (table.uuid, before) != (metadata.table.uuid, now):
        raise UnreadableError("Its schema changed during the sync. The next one will read it.")
    columns, ids = countable(table.columns), stored.state.column_ids.by_name()
    workers = 1 if is_local(document.location or "") else _MANIFESTS_AT_ONCE
    manifests = LoadReader(
        metadata,
        document.location,
        reader.manifests(entry),
        {column.id for column in columns if column.name not in stored.personal},
        partial(concurrently, workers=workers),
    )
    days = {column.id: stored.days.get(ids[column.name], {}) for column in columns}
    log, days = manifests.follow(stored.log, days, stored.state.activity)
    totals = summarize(metadata, manifests.files, log.manifests, days)
    found = [
        *null_spikes(replace(table, columns=tuple(columns)), log, totals.columns, stored.changes),
        *duplicate_loads(log.loads),
    ]
    return _Measurement(totals, _trimmed(log, found), days, found)


def _trimmed(log: ManifestLog, found: Sequence[Detection]) -> ManifestLog:
    """With the newest loads, and those that a lasting signal rests on, however old."""
    kept = {load.commit for load in log.loads[-COMMITS_READ:]}
    kept |= {load.commit for each in found if not each.signal.cleared_at for load in each.loads}
    loads, follows = [], True
    for load in log.loads:
        if load.commit in kept:
            loads.append(load if follows else replace(load, follows=False))
        follows = load.commit in kept
    schemas = {load.schema: log.schemas[load.schema] for load in loads}
    return replace(log, loads=tuple(loads), schemas=schemas)


def _save(store: Store, stored: _StoredState, new: _Measurement) -> None:
    table = stored.state.table
    days = {column.name: new.days[column.id] for column in table.columns if column.id in new.days}
    signals = [
        (Endpoint(table.catalog, table.name, each.column), each.signal) for each in new.found
    ]
    with store.db.transaction():
        statistics.put(store.db, stored.id, stored.version, new.statistics, new.log, days)
        sources.put_facts(store, STATISTICS, [Endpoint(table.catalog, table.name)], signals)
        _overrule_summaries(store, stored, new.log)


def _overrule_summaries(store: Store, stored: _StoredState, log: ManifestLog) -> None:
    """Snapshot summaries suggest a duplicate from sizes alone. Manifests have the last word."""
    table, judged = stored.state.table, {load.commit for load in log.loads if load.nulls}
    facts = sources.facts_of(store.db, [stored.id]).get(stored.id, ())
    said = [fact for _, fact in facts if isinstance(fact, Signal) and fact.source == COMMITS]
    kept = [each for each in said if each.kind != "duplicate_load" or each.commit not in judged]
    if kept != said:
        about = Endpoint(table.catalog, table.name)
        sources.put_facts(store, COMMITS, [about], [(about, signal) for signal in kept])
