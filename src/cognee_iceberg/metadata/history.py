"""What has happened to a table since the last sync, or since it was created."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import pairwise

from cognee_iceberg.metadata.evidence import ObservedVersion, Step, observe, view_steps
from cognee_iceberg.metadata.log import Log, ReadFile, file_name
from cognee_iceberg.metadata.masking import mask_properties, mask_text
from cognee_iceberg.metadata.parse import Metadata
from cognee_iceberg.metadata.remasking import reconcile
from cognee_iceberg.metadata.wire import FileEntry
from cognee_iceberg.model import Change, Table
from cognee_iceberg.model.diff import diff
from cognee_iceberg.model.history import Cursor, History, Revision, TableState
from cognee_iceberg.model.redaction import redact
from cognee_iceberg.model.table import ColumnIds, is_free_text
from cognee_iceberg.model.times import from_millis, to_millis

MOVES_IN_A_ROW = 3
"""A property that changes with this many commits in a row is activity from then on."""
_COMMITS_IN_A_WRITE = 2
"""An overwrite can be a delete and an append."""


def trace(
    metadata: Metadata,
    location: str | None,
    known: TableState | None,
    read_file: ReadFile,
    now: datetime,
    arrived_after: int = 0,
) -> tuple[TableState, History]:
    """A table's new state, and the history that is new since the `known` one.

    If the table was rebuilt, `arrived_after` is a time at which it did not yet have its name.
    """
    table = metadata.table
    # Whatever no file accounts for, such as a comment that Glue keeps, had happened by now.
    last = Step(table, max(to_millis(now), metadata.updated_ms), False)
    rebuilt = bool(known and is_rebuild(known.table, table))
    if known and rebuilt:
        settled = _last_change(_steps(metadata, location, None, read_file))
        datable = settled > max(known.cursor.updated_ms, arrived_after)
        steps = [Step(table, settled if datable else last.at, False, rebuilt=True)]
    else:
        steps = [*_steps(metadata, location, known, read_file), last]

    history = History()
    previous, ids = (known.table, known.column_ids) if known else (None, ColumnIds())
    for step in steps:
        at = from_millis(step.at)
        if previous and known and known.cursor.remasked:
            previous = reconcile(previous, step.table)
        if previous is None:
            history.changes.append(Change(table.name, "table_created", at, step.exact))
        elif previous != step.table:
            found = diff(previous, step.table, at, step.exact, rebuilt=step.rebuilt)
            # A table that was created without columns gets its first ones by no migration.
            placeholder = not previous.columns and step.table.columns and not history.revisions
            if not placeholder and (found or _column_names(previous) != _column_names(step.table)):
                history.changes.extend(found)
                history.revisions.append(Revision(previous, at, step.exact))
            if known:
                ids = ids.following(previous, step.table, rebuilt=step.rebuilt)
        previous = step.table
    history.changes.sort(key=lambda change: change.at)

    streaks = _streaks(history.changes, metadata, known)
    if learned := {key for key, (moves, _) in streaks.items() if moves >= MOVES_IN_A_ROW}:
        metadata = metadata.reread(moving=metadata.moving | learned)
    cursor = Cursor(
        metadata.updated_ms,
        file_name(location),
        observe(metadata).newest_ids,
        mask_properties(metadata.added_properties),
        {name: mask_text(doc) for name, doc in metadata.added_docs.items()},
        metadata.moving,
        {key: streak for key, streak in streaks.items() if key in metadata.table.properties},
    )
    state = TableState(
        metadata.table,
        ids if known else ids.including(_column_names(table)),
        metadata.activity_after(known.activity if known else None, rebuilt),
        cursor,
    )
    return state, redact(history, state.table, cursor.moving)


def is_rebuild(old: Table, new: Table) -> bool:
    """Whether another table took the name. Format 1 tables may have no UUID, and may gain one."""
    return old.kind != new.kind or bool(old.uuid and new.uuid and old.uuid != new.uuid)


def _steps(
    metadata: Metadata, location: str | None, known: TableState | None, read_file: ReadFile
) -> Iterator[Step]:
    before = seen = None
    if known:
        last, updated = known.cursor, metadata.updated_ms
        if updated < last.updated_ms or (updated, file_name(location)) == (
            last.updated_ms,
            last.file,
        ):
            return iter(())
        before = ObservedVersion(known.table, last.updated_ms, last.newest_ids)
        seen = FileEntry(last.updated_ms, last.file or "")
        if (metadata.added_properties, metadata.added_docs) != (last.properties, last.column_docs):
            metadata = metadata.reread(properties=last.properties, column_docs=last.column_docs)
    if metadata.table.view:
        return view_steps(before, metadata)
    return Log(metadata, location, read_file, seen).steps(before)


def _last_change(steps: Iterator[Step]) -> int:
    """When a table took the structure that it has now."""
    every = list(steps)
    return max([every[0].at, *(b.at for a, b in pairwise(every) if a.table != b.table)])


def _column_names(table: Table) -> list[str]:
    return [column.name for column in table.columns]


def _streaks(
    changes: Sequence[Change], metadata: Metadata, known: TableState | None
) -> dict[str, tuple[int, int]]:
    """By property: how many writes in a row have moved it, and when the last one did."""
    streaks = dict(known.cursor.streaks) if known else {}
    moves = [c for c in changes if c.key and c.new is not None and is_free_text(c.key)]
    commits = sorted(each.timestamp_ms for each in metadata.file.snapshots or ()) if moves else []
    for change in moves:
        key, at = str(change.key), to_millis(change.at)
        count, before = streaks.get(key, (0, 0))
        between = bisect_right(commits, at) - bisect_right(commits, before)
        # Without exact dates, all that can be seen is that it moved again by the very next sync.
        next_sync = known and before >= known.cursor.updated_ms
        in_step = between and (between <= _COMMITS_IN_A_WRITE if change.exact else next_sync)
        streaks[key] = (count + 1 if in_step or count >= MOVES_IN_A_ROW else 1), at
    return streaks
