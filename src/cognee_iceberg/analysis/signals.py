"""The signals that a table's commits give: odd volumes, rollbacks and loads that ran twice."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import pairwise

from msgspec.structs import replace

from cognee_iceberg.analysis.volume import volume_anomalies
from cognee_iceberg.model import Activity, Commit
from cognee_iceberg.model.facts import COMMITS, FindingKind, Signal
from cognee_iceberg.text import counted, duration

FINDING_FOR = timedelta(days=7)
"""A signal is cleared by the first write that comes this long after it."""

_LEAST_GAPS = 3
_LEAST_REPEATED_ROWS = 20


def commit_signals(activity: Activity) -> list[Signal]:
    """Oldest first, cleared ones included. They depend on the commits alone, not on the clock."""
    if not activity.commits:
        return []
    written = max((commit.at for commit in activity.commits if commit.is_write), default=None)
    undone = {commit.id for commit in activity.commits if commit.state == "rolled_back"}

    def signal(kind: FindingKind, at: datetime, commit: str, evidence: str) -> Signal:
        cleared_at = at + FINDING_FOR if written and written - at >= FINDING_FOR else None
        if commit in undone and kind != "rollback":
            cleared_at = next((r.at for r in activity.rollbacks if r.at >= at), cleared_at)
        return Signal(kind, at, evidence, commit, cleared_at, source=COMMITS)

    repeats = [signal("duplicate_load", c.at, c.id, why) for c, why in _repeats(activity)]
    volumes = [
        replace(signal("volume_anomaly", t.at, t.commit, found.evidence), until=t.until)
        for found in volume_anomalies(activity)
        for t in [found.tally]
    ]
    rollbacks = [signal("rollback", *found) for found in _rollbacks(activity)]
    return sorted([*repeats, *volumes, *rollbacks], key=lambda found: found.at)


def _rollbacks(activity: Activity) -> Iterator[tuple[datetime, str, str]]:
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
        yield rollback.at, rollback.to, said


def _repeats(activity: Activity) -> Iterator[tuple[Commit, str]]:
    """Appends of just what the write before added, sooner than the table's rhythm allows."""
    writes = [commit for commit in reversed(activity.commits) if commit.is_write]
    pairs = list(pairwise(writes))
    for first, second in pairs if len(pairs) > _LEAST_GAPS else ():
        if not _adds_the_same(first, second):
            continue
        gaps = sorted(b.at - a.at for a, b in pairs if b is not second)
        if second.at - first.at < 0.75 * gaps[len(gaps) // 10]:
            rows, files = second.added_records or 0, second.added_files or 0
            said = (
                f"it added the same {counted(rows, 'row')}, {counted(files, 'file')} and "
                f"{second.added_bytes:,} bytes as commit {first.id} did "
                f"{duration(second.at - first.at)} earlier, "
                f"where loads are usually {duration(gaps[len(gaps) // 2])} apart"
            )
            yield second, said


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
