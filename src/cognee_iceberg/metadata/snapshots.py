"""Snapshots, refs and the snapshot log to a table's activity."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import pairwise

from msgspec.structs import replace

from cognee_iceberg.metadata import wire
from cognee_iceberg.metadata.masking import mask_text
from cognee_iceberg.metadata.summaries import writer_keys
from cognee_iceberg.metadata.tallies import roll_up
from cognee_iceberg.model import Activity, Commit, Ref, dotted
from cognee_iceberg.model.activity import COMMITS_KEPT, WRITES_KEPT, CommitState, Rollback
from cognee_iceberg.model.times import from_millis

_NO_SUMMARY = wire.SnapshotSummary()
_DEPENDENCY = re.compile(r"([^=.]+\.[^=]+)=-?\d*")


def read_activity(file: wire.File, known: Activity | None, rebuilt: bool = False) -> Activity:
    """What is `known` of a table, with what the file adds."""
    snapshots = {snapshot.snapshot_id: snapshot for snapshot in file.snapshots or ()}
    activity = accumulate(known or Activity(), _every_commit(file, snapshots), rebuilt)
    commits = (_with_writer_keys(c, snapshots.get(int(c.id))) for c in activity.commits)
    return replace(activity, commits=tuple(commits))


def _every_commit(file: wire.File, snapshots: Mapping[int, wire.Snapshot]) -> Activity:
    if not file.snapshots:
        return Activity()
    refs, log = file.refs or {}, file.snapshot_log or []
    head = refs["main"].snapshot_id if "main" in refs else file.current_snapshot_id
    main = set(_ancestry(snapshots, head))
    branches = {
        name: set(_ancestry(snapshots, ref.snapshot_id))
        for name, ref in sorted(refs.items())
        if ref.type == "branch" and name != "main"
    }
    once_main = {entry.snapshot_id for entry in log}
    rebuilds = replacements(file)
    replaced_at = max(rebuilds, default=0)
    # Expiry can cut the chain of parents, and a tag keeps its snapshot beyond the cut.
    main_since = min((snapshots[id].timestamp_ms for id in main), default=0)

    def commit(snapshot: wire.Snapshot) -> Commit:
        id, at = snapshot.snapshot_id, snapshot.timestamp_ms
        if id in main:
            return _commit(snapshot, "main")
        on = tuple(name for name, ancestry in branches.items() if id in ancestry)
        if at < replaced_at and id in once_main:
            return _commit(snapshot, "replaced")
        if on:
            return _commit(snapshot, "branch", on)
        if at < main_since and not (snapshot.summary or _NO_SUMMARY).wap_id:
            return _commit(snapshot, "main")
        return _commit(snapshot, "rolled_back" if id in once_main else "staged")

    commits = [
        replace(commit(snapshot), rebuild=True)
        if snapshot.timestamp_ms in rebuilds and snapshot.parent_snapshot_id is None
        else commit(snapshot)
        for snapshot in sorted(file.snapshots, key=lambda snapshot: snapshot.timestamp_ms)[::-1]
    ]
    return Activity(
        commits=tuple(commits),
        current=str(head) if head in snapshots else None,
        refs=tuple(_ref(name, ref, snapshots) for name, ref in sorted(refs.items())),
        rollbacks=tuple(_rollbacks(log))[-COMMITS_KEPT:],
        snapshots=len(snapshots),
        depends_on=_depends_on(snapshots[id] for id in _ancestry(snapshots, head)),
    )


def fresh_starts(file: wire.File) -> list[wire.Snapshot]:
    """The snapshots that have no parent and keep no older row."""
    return [
        snapshot
        for snapshot in file.snapshots or ()
        if snapshot.parent_snapshot_id is None
        and snapshot.summary
        and (snapshot.summary.added_records or "0") == snapshot.summary.total_records
    ]


def replacements(file: wire.File) -> set[int]:
    """When REPLACE TABLE ran: main moved from another snapshot to a fresh start.

    pyiceberg also clears a snapshot's parent when that expires, which leaves a gap in the sequence
    numbers. Format 1 has none, so there only an engine that names itself is believed.
    """
    starts = {snapshot.snapshot_id: snapshot for snapshot in fresh_starts(file)}
    numbers = {snapshot.sequence_number for snapshot in file.snapshots or ()}
    return {
        start.timestamp_ms
        for before, entry in pairwise(file.snapshot_log or ())
        if (start := starts.get(entry.snapshot_id))
        and start.timestamp_ms > before.timestamp_ms
        and (
            start.sequence_number - 1 in numbers
            if start.sequence_number
            else _engine(start.summary or _NO_SUMMARY)
        )
    }


def accumulate(known: Activity, seen: Activity, rebuilt: bool = False) -> Activity:
    """Add to what the metadata holds now the commits that it has lost to expiry or a rebuild."""
    before = {commit.id: commit for commit in known.commits}
    # A table can be made again empty, and get its first commit a sync later.
    first_after_rebuild = rebuilt or {commit.state for commit in known.commits} == {"replaced"}
    replaced_at = max((commit.at for commit in seen.commits if commit.rebuild), default=None)
    commits = []
    for commit in seen.commits:
        old = before.pop(commit.id, None)
        if old and old.state == "replaced" and not rebuilt and commit.id != seen.current:
            commit = replace(commit, state="replaced")
        if (old and old.rebuild) or (first_after_rebuild and commit.id == seen.commits[-1].id):
            commit = replace(commit, rebuild=True)
        if old and old.total_records is None and commit.total_records is not None:
            commit = _without_totals(commit)
        commits.append(commit)
    for commit in before.values():
        outdated = rebuilt or (replaced_at and commit.at < replaced_at)
        commits.append(replace(commit, state="replaced", branches=()) if outdated else commit)
    commits = _with_sound_totals(sorted(commits, key=lambda commit: commit.at, reverse=True))
    pinned = {seen.current, *(ref.commit for ref in seen.refs)}
    rollbacks = sorted({*known.rollbacks, *seen.rollbacks}, key=lambda r: (r.at, r.to))
    # Compactions do not repeat what a refresh read, and may outlive it.
    anew = rebuilt or (replaced_at and all(commit.at < replaced_at for commit in known.commits))
    return replace(
        seen,
        depends_on=seen.depends_on if anew or seen.depends_on is not None else known.depends_on,
        commits=tuple(_kept(commits, pinned)),
        tallies=roll_up(seen.tallies or known.tallies, commits),
        rollbacks=tuple(rollbacks[-COMMITS_KEPT:]),
    )


def _kept(newest_first: list[Commit], pinned: Container[str | None]) -> Iterator[Commit]:
    writes = 0
    for rank, commit in enumerate(newest_first):
        writes += commit.is_write
        if (
            rank < COMMITS_KEPT
            or commit.id in pinned
            or (commit.is_write and writes <= WRITES_KEPT)
            # With no write left, the oldest commit shows for how long there has been none.
            or (not writes and commit is newest_first[-1])
        ):
            yield commit


def _with_sound_totals(newest_first: list[Commit]) -> list[Commit]:
    """Some writers start the totals from zero at each commit, and others then add to those."""
    checked: dict[str | None, Commit] = {}
    for commit in reversed(newest_first):
        parent = checked.get(commit.parent)
        wrong = parent is not None and _miscounts(commit, parent.total_records)
        checked[commit.id] = _without_totals(commit) if wrong else commit
    return list(checked.values())[::-1]


def _miscounts(commit: Commit, records_before: int | None) -> bool:
    total, added = commit.total_records, commit.added_records or 0
    if total is None:
        return False
    if records_before is None:  # Only a commit that deleted every older row can know the total.
        return not (commit.deleted_records and total == added)
    return commit.operation == "append" and total < records_before + added


def _without_totals(commit: Commit) -> Commit:
    return replace(
        commit, total_records=None, total_files=None, total_delete_files=None, total_bytes=None
    )


def _ancestry(snapshots: Mapping[int, wire.Snapshot], id: int | None) -> Iterator[int]:
    for _ in snapshots:  # Bounded, because a damaged file can hold a cycle.
        if id is None or id not in snapshots:
            return
        yield id
        id = snapshots[id].parent_snapshot_id


def _depends_on(newest_first: Iterable[wire.Snapshot]) -> tuple[str, ...] | None:
    """Trino writes `schema.table=SNAPSHOT` for each, and `UNKNOWN` for other catalogs' tables."""
    for snapshot in newest_first:
        if snapshot.summary and (text := snapshot.summary.depends_on_tables) is not None:
            found = (_DEPENDENCY.fullmatch(entry.strip()) for entry in text.split(","))
            return tuple(sorted({dotted(entry[1].split(".")) for entry in found if entry}))
    return None


def _rollbacks(log: list[wire.SnapshotEntry]) -> Iterator[Rollback]:
    visited: set[int] = set()
    for before, entry in pairwise(log):
        visited.add(before.snapshot_id)
        if entry.snapshot_id in visited and entry.snapshot_id != before.snapshot_id:
            yield Rollback(from_millis(entry.timestamp_ms), str(entry.snapshot_id))


def _ref(name: str, ref: wire.SnapshotRef, snapshots: Mapping[int, wire.Snapshot]) -> Ref:
    snapshot = snapshots.get(ref.snapshot_id)
    at = from_millis(snapshot.timestamp_ms) if snapshot else None
    return Ref(name, ref.type, str(ref.snapshot_id), at)


def _commit(snapshot: wire.Snapshot, state: CommitState, branches: tuple[str, ...] = ()) -> Commit:
    s = snapshot.summary or _NO_SUMMARY
    parent = snapshot.parent_snapshot_id
    job = s.app_name or s.spark_app or s.flink_job or s.kafka_commit or s.trino_query or s.app_id
    wap_id = s.wap_id or s.published_wap_id
    hidden = _count(s.added_position_deletes)
    return Commit(
        id=str(snapshot.snapshot_id),
        at=from_millis(snapshot.timestamp_ms),
        operation=s.operation and _label(s.operation).strip().lower(),
        state=state,
        branches=branches,
        parent=None if parent is None else str(parent),
        added_records=_count(s.added_records),
        deleted_records=_count(s.deleted_records),
        # A deletion vector repeats the positions of the one that it replaces.
        hidden_records=hidden and max(hidden - (_count(s.removed_position_deletes) or 0), 0),
        added_files=_count(s.added_data_files),
        deleted_files=_count(s.deleted_data_files),
        added_bytes=_count(s.added_files_size),
        changed_partitions=_count(s.changed_partition_count),
        total_records=_count(s.total_records),
        total_files=_count(s.total_data_files),
        total_delete_files=_count(s.total_delete_files),
        total_bytes=_count(s.total_files_size),
        engine=_engine(s),
        job=job and _label(job),
        wap_id=wap_id and _label(wap_id),
        streaming=bool(s.flink_job or s.kafka_commit or s.spark_stream),
    )


def _with_writer_keys(commit: Commit, snapshot: wire.Snapshot | None) -> Commit:
    keys = snapshot and writer_keys(snapshot.whole_summary(), commit.job)
    return replace(commit, summary=keys) if keys else commit


def _engine(summary: wire.SnapshotSummary) -> str | None:
    if summary.engine_name:
        return _label(f"{summary.engine_name} {summary.engine_version or ''}".strip())
    # Athena writes Trino's key too, so that key names no engine.
    if summary.spark_app:
        return "spark"
    if summary.flink_job:
        return "flink"
    return "kafka-connect" if summary.kafka_commit else None


_label = lru_cache(maxsize=1024)(mask_text)


def _count(value: wire.Count) -> int | None:
    if value is None:
        return None
    text = str(value)
    return int(text) if text.isdecimal() and len(text) < 19 else None
