"""Loads tables from a catalog and works out what is new about each."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import partial
from time import perf_counter
from typing import Literal, NamedTuple

from msgspec.structs import replace

from cognee_iceberg.analysis.personal import flag_personal_data
from cognee_iceberg.catalogs.concurrent import concurrently
from cognee_iceberg.catalogs.reader import Absent, Document, ListedTable, Reader
from cognee_iceberg.errors import CatalogError
from cognee_iceberg.metadata.history import trace
from cognee_iceberg.metadata.parse import Metadata, parse
from cognee_iceberg.metadata.snapshots import accumulate
from cognee_iceberg.model import Activity, Change, Table
from cognee_iceberg.model.history import Cursor
from cognee_iceberg.model.times import now
from cognee_iceberg.pipeline.plan import is_same_table
from cognee_iceberg.pipeline.report import Outcome
from cognee_iceberg.store import Store, StoredTable
from cognee_iceberg.store.writer import Update

Known = tuple[Table, Activity, Cursor]


class Read(NamedTuple):
    update: Update
    outcome: Outcome


class Arrival(NamedTuple):
    """A table that took a held table's name or has its UUID. The rest of the run tells why."""

    entry: ListedTable
    document: Document
    uuid: str | None


Result = Read | Arrival | Absent | Literal["unchanged"] | CatalogError


class Reading(NamedTuple):
    name: str
    result: Result
    seconds: float


class _Loaded(NamedTuple):
    name: str
    entry: ListedTable
    answer: Document | Result
    seconds: float


class TableReader:
    def __init__(self, reader: Reader, store: Store, held: Mapping[str, StoredTable]) -> None:
        self._reader, self._store, self._held = reader, store, held
        self._uuids = {table.uuid for table in held.values() if table.uuid}

    def read(self, entries: Mapping[str, ListedTable]) -> Iterator[Reading]:
        """Two stages of threads, with the store consulted in between, in the caller's thread."""
        workers = self._reader.workers
        loaded = concurrently(self._load, entries.items(), workers)
        return concurrently(self._examine, map(self._recall, loaded), workers)

    def settle(self, arrival: Arrival, old_name: str | None, supplants: bool, at: datetime) -> Read:
        """Read an arrival as a held table under a new name, or else as a new table.

        No catalog records when a table took a name, so that is dated no later than `at`.
        """
        metadata = self._parse(arrival.entry, arrival.document)
        table, known = metadata.table, None
        event = partial(
            Change, table.name, at=at, exact=False, breaking=True, catalog=table.catalog
        )
        events = [event("table_replaced")] if supplants else []
        if old_name:
            old, activity, cursor = self._store.progress(self._reader.name, old_name)
            known = replace(old, identifier=table.identifier), activity, cursor
            events.append(event("table_renamed", old=old_name, new=table.name))
        update = self._update(metadata, arrival.document, known).update
        changes, flags = [*update.changes, *events], flag_personal_data(table)
        return Read(
            replace(update, changes=changes, personal_data=flags), "updated" if events else "added"
        )

    def _load(self, item: tuple[str, ListedTable]) -> _Loaded:
        name, entry = item
        held, start = self._held.get(name), perf_counter()
        try:
            answer: Document | Result = self._reader.load(entry, held.version if held else None)
        except CatalogError as error:
            answer = error
        return _Loaded(name, entry, answer, perf_counter() - start)

    def _recall(self, loaded: _Loaded) -> tuple[_Loaded, Known | None]:
        wanted = isinstance(loaded.answer, Document) and loaded.name in self._held
        return loaded, self._store.progress(self._reader.name, loaded.name) if wanted else None

    def _examine(self, item: tuple[_Loaded, Known | None]) -> Reading:
        (name, entry, answer, seconds), known = item
        if not isinstance(answer, Document):
            return Reading(name, answer, seconds)
        start = perf_counter()
        result: Result
        try:
            metadata = self._parse(entry, answer)
            table, held = metadata.table, self._held.get(name)
            if is_same_table(held, table) if held else table.uuid not in self._uuids:
                result = self._update(metadata, answer, known)
            else:
                result = Arrival(entry, answer, table.uuid)
        except CatalogError as error:
            result = error.with_traceback(None)  # Its frames hold the whole file.
        return Reading(name, result, seconds + perf_counter() - start)

    def _parse(self, entry: ListedTable, document: Document) -> Metadata:
        return parse(
            document.content,
            self._reader.name,
            entry.identifier,
            properties=document.properties,
            column_docs=document.column_docs,
        )

    def _update(self, metadata: Metadata, document: Document, known: Known | None) -> Read:
        table, activity = metadata.table, metadata.activity
        past = (known[0], known[2]) if known else None
        history = trace(metadata, document.location, past, self._reader.read_file, now())
        outcome: Outcome = "added"
        if known:
            activity = accumulate(known[1], activity)
            same = (table, activity) == known[:2] and not history.changes
            outcome = "unchanged" if same else "updated"
        held = self._held.get(table.name)
        # Without a version, another release of this package may have flagged it.
        stands = known and held and held.version and table == known[0]
        update = Update(
            table,
            activity,
            history.cursor,
            document.version,
            None if stands else flag_personal_data(table),
            history.changes,
            history.revisions,
        )
        return Read(update, outcome)
