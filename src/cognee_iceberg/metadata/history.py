"""What has happened to a table since the last sync, or since it was created."""

from collections.abc import Iterator
from datetime import datetime

from cognee_iceberg.metadata.evidence import ObservedVersion, Step, sight, view_steps
from cognee_iceberg.metadata.log import Log, ReadFile, file_name
from cognee_iceberg.metadata.masking import mask_properties, mask_text
from cognee_iceberg.metadata.parse import Metadata
from cognee_iceberg.metadata.snapshots import replacements
from cognee_iceberg.metadata.wire import FileEntry
from cognee_iceberg.model import Change, ChangeKind, Table, Value
from cognee_iceberg.model.diff import diff
from cognee_iceberg.model.history import Cursor, Revision
from cognee_iceberg.model.times import from_millis, to_millis


class History(Value, frozen=True):
    changes: list[Change]
    revisions: list[Revision]
    cursor: Cursor


def trace(
    metadata: Metadata,
    location: str | None,
    known: tuple[Table, Cursor] | None,
    read_file: ReadFile,
    now: datetime,
) -> History:
    """`known` is the same table as the last sync left it, under this name or an earlier one."""
    table = metadata.table
    cursor = Cursor(
        metadata.updated_ms,
        file_name(location),
        sight(metadata).newest_ids,
        mask_properties(metadata.added_properties),
        {name: mask_text(doc) for name, doc in metadata.added_docs.items()},
    )

    def event(kind: ChangeKind, at: datetime, exact: bool) -> Change:
        return Change(table.name, kind, at, exact, catalog=table.catalog)

    since = known[1].updated_ms if known else -1
    changes = [
        event("table_replaced", from_millis(at), True)
        for at in replacements(metadata.file)
        if at > since
    ]
    revisions = []
    previous = known[0] if known else None
    # Whatever no file accounts for, such as a comment that Glue keeps, had happened by now.
    last = Step(table, max(to_millis(now), metadata.updated_ms), False)
    for step in (*_steps(metadata, location, known, cursor, read_file), last):
        at = from_millis(step.at)
        if previous is None:
            changes.insert(0, event("table_created", at, step.exact))
        elif previous != step.table:
            changes += diff(previous, step.table, at, step.exact)
            revisions.append(Revision(previous, at, step.exact))
        previous = step.table
    return History(sorted(changes, key=lambda change: change.at), revisions, cursor)


def _steps(
    metadata: Metadata,
    location: str | None,
    known: tuple[Table, Cursor] | None,
    cursor: Cursor,
    read_file: ReadFile,
) -> Iterator[Step]:
    before = seen = None
    if known:
        table, last = known
        if cursor.updated_ms < last.updated_ms or (cursor.updated_ms, cursor.file) == (
            last.updated_ms,
            last.file,
        ):
            return iter(())
        before = ObservedVersion(table, last.updated_ms, last.newest_ids)
        seen = FileEntry(last.updated_ms, last.file or "")
        if (cursor.properties, cursor.column_docs) != (last.properties, last.column_docs):
            metadata = metadata.with_additions(last.properties, last.column_docs)
    if metadata.table.view:
        return view_steps(before, metadata)
    return Log(metadata, location, read_file, seen).steps(before)
