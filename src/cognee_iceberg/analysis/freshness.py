"""How often a table is written to, and so when its next write is late."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise

from msgspec.structs import replace

from cognee_iceberg.model import Activity, Commit, Value
from cognee_iceberg.model.activity import WRITES_KEPT
from cognee_iceberg.text import counted, duration

SHORTEST_SPAN = timedelta(minutes=30)
"""Writes that all fall within this are one load and no schedule, unless they are a stream's."""
GRACE = timedelta(hours=1)
LONG_GRACE = timedelta(hours=36)
"""For a table whose kept writes are too few or too recent to show its nightly pause."""
STEADY = 5
"""In a stream, no gap between writes is this many times the usual one."""


class Cadence(Value, frozen=True):
    last: datetime
    """The last write. If none is known, the time since which there has been none."""
    gaps: tuple[timedelta, ...]
    """Between the known writes, shortest first."""
    grace: timedelta
    empty_commits: bool
    """Whether a job has gone on committing, with no data."""
    exact: bool = True

    @property
    def usual_gap(self) -> timedelta:
        return self.gaps[len(self.gaps) // 2] if self.gaps else timedelta()

    @property
    def due(self) -> datetime:
        # The longest gap so far stands for nights and weekends.
        allowance = max(3 * self.usual_gap, *(1.5 * gap for gap in self.gaps[-1:]), self.grace)
        return self.last + min(allowance, datetime.max.replace(tzinfo=UTC) - self.last)

    def describe(self, now: datetime) -> str:
        ago = duration(now - self.last)
        said = [
            f"last written {ago} ago, on {self.last:%Y-%m-%d}"
            if self.exact
            else f"not written for at least {ago}"
        ]
        if self.empty_commits:
            said.append("the commits since then are empty")
        if self.gaps:
            said.append(
                f"its last {counted(len(self.gaps) + 1, 'write')} were usually "
                f"{duration(self.usual_gap)} apart, and at most {duration(self.gaps[-1])}"
            )
        return "; ".join(said)


def cadence(activity: Activity) -> Cadence | None:
    """The pace at which data reaches the main branch, if the commits are enough to tell."""
    writes = [commit for commit in activity.commits if commit.is_write]
    empty = [
        commit.at
        for commit in activity.commits
        if commit.is_empty and commit.state == "main" and not (writes and commit.at < writes[0].at)
    ]
    runs_dry = len(empty) >= WRITES_KEPT
    if not writes:
        return Cadence(empty[-1], (), LONG_GRACE, True, exact=False) if runs_dry else None
    gaps = tuple(sorted(later.at - earlier.at for later, earlier in pairwise(writes)))
    pace = Cadence(writes[0].at, gaps, GRACE, bool(empty))
    if runs_dry and (len(writes) < WRITES_KEPT or sum(gaps, timedelta()) < LONG_GRACE):
        return replace(pace, grace=LONG_GRACE)
    if len(writes) < WRITES_KEPT:
        return None
    # Without its longest gap, so that two bursts with a pause between them do not count.
    if sum(gaps[:-1], timedelta()) >= SHORTEST_SPAN:
        return pace
    if pace.usual_gap < timedelta(seconds=1) or gaps[-1] > STEADY * pace.usual_gap:
        return None
    if writes[0].streaming:
        return pace
    return replace(pace, grace=LONG_GRACE) if _has_earlier(writes[-1], activity) else None


def _has_earlier(oldest: Commit, activity: Activity) -> bool:
    """Whether the table's commits began before those that are kept."""
    return oldest.parent is not None and all(c.id != oldest.parent for c in activity.commits)
