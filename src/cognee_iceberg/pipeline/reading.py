"""Loads tables from a catalog and works out what is new about each."""

from collections.abc import Iterator, Mapping
from time import perf_counter
from typing import Literal, NamedTuple

from msgspec.structs import replace

from cognee_iceberg.analysis.personal import personal_data_facts
from cognee_iceberg.catalogs.concurrent import concurrently
from cognee_iceberg.catalogs.reader import Absent, Document, ListedTable, Reader
from cognee_iceberg.errors import CatalogError
from cognee_iceberg.metadata.history import is_rebuild, trace
from cognee_iceberg.metadata.parse import Metadata
from cognee_iceberg.metadata.snapshots import accumulate
from cognee_iceberg.model import Change
from cognee_iceberg.model.history import History, TableState
from cognee_iceberg.model.redaction import free_text, redact
from cognee_iceberg.model.times import now, to_millis
from cognee_iceberg.pipeline.report import Outcome
from cognee_iceberg.store import Store, StoredTable
from cognee_iceberg.store.past import drop_line
from cognee_iceberg.store.writer import Update


class Read(NamedTuple):
    update: Update
    outcome: Outcome


class Arrival(NamedTuple):
    """A new name that may continue another table. That is known once all have been read."""

    entry: ListedTable
    document: Document
    uuid: str | None


ReadResult = Read | Arrival | Absent | Literal["unchanged"] | CatalogError


class _Loaded(NamedTuple):
    name: str
    entry: ListedTable
    answer: Document | ReadResult
    seconds: float


class TableReader:
    def __init__(self, reader: Reader, store: Store, stored: Mapping[str, StoredTable]) -> None:
        self._reader, self._store, self._stored = reader, store, stored
        self._uuids = {table.uuid for table in stored.values()} - {None}
        self._former_names = {table.former_name for table in stored.values()}

    def read(self, entries: Mapping[str, ListedTable]) -> Iterator[tuple[str, ReadResult, float]]:
        """Two stages of threads, with the store consulted in between, in the caller's thread."""
        workers = self._reader.workers
        loaded = concurrently(self._load, entries.items(), workers)
        return concurrently(self._examine, map(self._with_state, loaded), workers)

    def read_arrival(self, arrival: Arrival, old: StoredTable | None) -> Read:
        """Read it as the `old` table under a new name, or else as a new table."""
        known = self._store.state(old.id) if old else None
        metadata = self._parse(arrival.entry, arrival.document, known)
        return self._update(metadata, arrival.document, old, known)

    def merge(self, original: StoredTable, twin: StoredTable) -> Update:
        """One record for a table that had two, because it had two names for a time."""
        first, second = self._store.state(original.id), self._store.state(twin.id)
        assert first and second
        before, after = self._store.history(original.id), self._store.history(twin.id)
        # The twin's history was worked out from the same files, so much of it is known already.
        recorded = {(c.kind, c.column, c.key, c.old, c.new) for c in before.changes}
        changes = [
            change
            for change in after.changes
            if to_millis(change.at) > first.cursor.updated_ms
            or (change.kind, change.column, change.key, change.old, change.new) not in recorded
        ]
        times = {change.at for change in changes}
        history = History(
            [*changes, _renaming(original.name, twin.name)],
            [revision for revision in after.revisions if revision.until in times],
        )
        state = replace(
            second,
            column_ids=first.column_ids.following(first.table, second.table, rebuilt=False),
            activity=accumulate(first.activity, second.activity),
        )
        history, flags = redact(history, state.table), personal_data_facts(state.table)
        return Update(original, state, None, history, flags, redacts=True)

    def _load(self, item: tuple[str, ListedTable]) -> _Loaded:
        name, entry = item
        stored, start = self._stored.get(name), perf_counter()
        try:
            answer: Document | ReadResult = self._reader.load(
                entry, stored.version if stored else None
            )
        except CatalogError as error:
            answer = error
        return _Loaded(name, entry, answer, perf_counter() - start)

    def _with_state(self, loaded: _Loaded) -> tuple[_Loaded, TableState | None]:
        stored = isinstance(loaded.answer, Document) and self._stored.get(loaded.name)
        return loaded, self._store.state(stored.id) if stored else None

    def _examine(self, item: tuple[_Loaded, TableState | None]) -> tuple[str, ReadResult, float]:
        (name, entry, document, seconds), known = item
        if not isinstance(document, Document):
            return name, document, seconds
        start = perf_counter()
        answer: ReadResult
        try:
            metadata = self._parse(entry, document, known)
            stored, uuid = self._stored.get(name), metadata.table.uuid
            if not stored and (uuid in self._uuids or name in self._former_names):
                answer = Arrival(entry, document, uuid)
            else:
                answer = self._update(metadata, document, stored, known)
        except CatalogError as error:
            answer = error.with_traceback(None)  # Its frames hold the whole file.
        return name, answer, seconds + perf_counter() - start

    def _parse(self, entry: ListedTable, document: Document, known: TableState | None) -> Metadata:
        moving = known.cursor.moving if known else frozenset()
        return document.parse(self._reader.name, entry.identifier, moving)

    def _update(
        self,
        metadata: Metadata,
        document: Document,
        stored: StoredTable | None,
        known: TableState | None,
    ) -> Read:
        table, moment = metadata.table, now()
        if known:
            known = replace(known, table=replace(known.table, identifier=table.identifier))
        dropped_at = stored.dropped_at if stored else None
        # A table that was stored under another name cannot have had this one before the last sync.
        arrived_after = to_millis(moment) if table.uuid in self._uuids else dropped_at or 0
        state, history = trace(
            metadata, document.location, known, self._reader.read_file, moment, arrived_after
        )
        renamed = stored and stored.name != table.name
        if stored and renamed:
            history.changes.append(_renaming(stored.name, table.name))
        # If the name and the UUID both return, the table was never dropped.
        if (
            stored
            and dropped_at
            and not renamed
            and (is_rebuild(known.table, table) if known else stored.uuid != table.uuid)
        ):
            at = min((change.at for change in history.changes), default=moment)
            created = [Change(table.name, "table_created", at, False)] if known else []
            history.changes[:0] = [drop_line(dropped_at), *created]

        if not (stored and known):
            return Read(
                Update(stored, state, document.version, history, personal_data_facts(table)),
                "added",
            )
        # Without a version it was dropped, or another release of this package flagged its columns.
        stands = (
            stored.version
            and not renamed
            and (state.table, state.column_ids) == (known.table, known.column_ids)
            and state.activity.depends_on == known.activity.depends_on
        )
        redacts = not stands and not free_text(known.table) <= free_text(state.table)
        update = Update(
            stored,
            state,
            document.version,
            history,
            None if stands else personal_data_facts(state.table),
            redacts or state.cursor.moving != known.cursor.moving,
        )
        if dropped_at and not renamed:
            return Read(update, "added")
        same = (state.table, state.activity) == (
            known.table,
            known.activity,
        ) and not history.changes
        return Read(update, "unchanged" if same else "updated")


def _renaming(old: str, new: str) -> Change:
    """No catalog records when a table took a name, so it is dated no later than now."""
    return Change(new, "table_renamed", now(), False, old=old, new=new, breaking=True)
