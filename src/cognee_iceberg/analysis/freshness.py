"""How often a table is written to, and so when its next write is late."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise

from cognee_iceberg.model import Activity, Value
from cognee_iceberg.text import duration

FEWEST_WRITES = 5
SHORTEST_SPAN = timedelta(minutes=30)
"""Writes that all fall within this are one load, not a schedule."""
GRACE = timedelta(hours=1)


class Cadence(Value, frozen=True):
    writes: int
    last: datetime
    usual_gap: timedelta
    longest_gap: timedelta

    @property
    def due(self) -> datetime:
        # The longest gap so far stands for nights and weekends.
        allowance = max(3 * self.usual_gap, 1.5 * self.longest_gap, GRACE)
        return self.last + min(allowance, datetime.max.replace(tzinfo=UTC) - self.last)

    def describe(self, now: datetime) -> str:
        return (
            f"last written {duration(now - self.last)} ago, on {self.last:%Y-%m-%d}; "
            f"its last {self.writes} writes were usually {duration(self.usual_gap)} apart, "
            f"and at most {duration(self.longest_gap)}"
        )


def cadence(activity: Activity) -> Cadence | None:
    """The pace at which data reaches the main branch, if there have been enough writes to tell."""
    times = sorted(
        commit.at
        for commit in activity.commits
        # A compaction (`replace`) brings no data, and often goes on after the pipeline has died.
        if commit.state in ("main", "replaced") and commit.operation != "replace"
    )
    if len(times) < FEWEST_WRITES:
        return None
    gaps = sorted(later - earlier for earlier, later in pairwise(times))
    # Without its longest gap, so that two bursts with a pause between them do not count.
    if sum(gaps[:-1], timedelta()) < SHORTEST_SPAN:
        return None
    return Cadence(len(times), times[-1], gaps[len(gaps) // 2], gaps[-1])
