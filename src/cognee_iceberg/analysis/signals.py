"""The signals that a table's commits give: odd volumes, rollbacks and loads that ran twice."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import pairwise

from msgspec.structs import replace

from cognee_iceberg.analysis.volume import volume_anomalies
from cognee_iceberg.model import Activity, Commit
from cognee_iceberg.model.findings import Signal
from cognee_iceberg.model.provenance import COMMITS
from cognee_iceberg.text import counted, duration

FINDING_FOR = timedelta(days=7)
"""A signal is cleared by the first write that comes this long after it."""

_LEAST_GAPS = 3
_SHORTEST_SCHEDULE = timedelta(minutes=5)
_LEAST_REPEATED_ROWS = 20


def commit_signals(activity: Activity) -> list[Signal]:
    """Oldest first, cleared ones included. They depend on the commits alone, not on the clock."""
    if not activity.commits:
        return []
    found = [*_repeats(activity), *_volumes(activity), *_rollbacks(activity)]
    return [
        replace(signal, source=COMMITS, cleared_at=_cleared_at(signal, activity))
        for signal in sorted(found, key=lambda signal: signal.at)
    ]


def _cleared_at(signal: Signal, activity: Activity) -> datetime | None:
    undone = any(c.id == signal.commit and c.state == "rolled_back" for c in activity.commits)
    rollbacks = [back.at for back in activity.rollbacks if back.at >= signal.at]
    if undone and rollbacks and signal.kind != "rollback":
        return rollbacks[0]
    written_since = any(c.is_write and c.at - signal.at >= FINDING_FOR for c in activity.commits)
    return signal.at + FINDING_FOR if written_since else None


def _volumes(activity: Activity) -> Iterator[Signal]:
    for found in volume_anomalies(activity):
        tally = found.tally
        signal = Signal("volume_anomaly", tally.at, found.evidence, tally.commit)
        yield replace(signal, until=tally.until, tentative=found.tentative)


def _rollbacks(activity: Activity) -> Iterator[Signal]:
    commits = {commit.id: commit for commit in activity.commits}
    since = None
    for rollback in activity.rollbacks:
        said = f"the table was rolled back to commit {rollback.to}"
        if target := commits.get(rollback.to):
            said += f", which was {duration(rollback.at - target.at)} old"
            start = max(target.at, since or target.at)
            undone = [
                commit
                for commit in activity.commits
                if commit.state == "rolled_back" and start < commit.at <= rollback.at
            ]
            if undone:
                said += f", undoing {counted(len(undone), 'commit')}"
            if added := sum(commit.added_records or 0 for commit in undone):
                said += f" that had added {counted(added, 'row')}"
        since = rollback.at
        yield Signal("rollback", rollback.at, said, rollback.to)


def _repeats(activity: Activity) -> Iterator[Signal]:
    """Appends of just what the write before added, sooner than the table's rhythm allows."""
    writes = [commit for commit in reversed(activity.commits) if commit.is_write]
    pairs = list(pairwise(writes))
    alike = [pair for pair in pairs if _adds_the_same(*pair)]
    if not alike or len(pairs) <= _LEAST_GAPS:
        return
    gaps = sorted(second.at - first.at for first, second in pairs)
    # A short one among the usual gaps, with room for a few repeats below it.
    short = gaps[1 + len(gaps) // 8]
    if len(alike) > 1 + len(pairs) // 4:  # Equal loads are usual, so only a schedule can tell.
        short = short / 2 if short >= _SHORTEST_SCHEDULE else timedelta()
    for first, second in alike:
        if second.at - first.at < 0.75 * short:
            rows, files = second.added_records or 0, second.added_files or 0
            said = (
                f"it added the same {counted(rows, 'row')}, {counted(files, 'file')} and "
                f"{second.added_bytes:,} bytes as commit {first.id} did "
                f"{duration(second.at - first.at)} earlier, "
                f"where loads are usually {duration(gaps[len(gaps) // 2])} apart"
            )
            yield Signal("duplicate_load", second.at, said, second.id)


def _adds_the_same(first: Commit, second: Commit) -> bool:
    return (
        second.added_records == first.added_records
        and (second.added_files, second.added_bytes) == (first.added_files, first.added_bytes)
        and second.operation == "append"
        and not second.streaming
        and bool(second.added_bytes)
        and (second.added_records or 0) >= _LEAST_REPEATED_ROWS
        # After a rebuild, the first one's rows are gone.
        and second.total_records != second.added_records
    )
