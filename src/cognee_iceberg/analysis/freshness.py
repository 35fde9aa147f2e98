"""How often a table is written to, and so when its next write is late."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise, product
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from cognee_iceberg.metadata.tallies import DAYS_BY_HOUR
from cognee_iceberg.model import Activity, Commit, TableRecord, Value
from cognee_iceberg.model.activity import WRITES_KEPT
from cognee_iceberg.text import counted, duration

Time = TypeVar("Time", datetime, int)
"""The store compares its milliseconds as they are."""

SHORTEST_SPAN = timedelta(minutes=30)
"""Writes that all fall within this are one load and no schedule, unless they are a stream's."""
GRACE = timedelta(hours=1)
LONG_GRACE = timedelta(hours=36)
"""For a table whose kept writes are too few or too recent to show its nightly pause."""
STEADY = 5
"""In a stream, no gap between writes is this many times the usual one."""
WEEK = timedelta(days=7)
WEEKS_COMPARED = 4
NIGHT = timedelta(hours=30)
"""A longer pause is more than the time between two daily runs."""


class Pause(NamedTuple):
    start: datetime
    end: datetime

    @property
    def length(self) -> timedelta:
        return self.end - self.start


class Schedule(Value, frozen=True):
    """As much of a cadence as it takes to say that a write is late."""

    due: datetime
    last: datetime
    exact: bool
    remarks: tuple[str, ...]

    def describe(self, now: datetime) -> str:
        ago = duration(now - self.last)
        silence = (
            f"last written {ago} ago, on {self.last:%Y-%m-%d}"
            if self.exact
            else f"not written for at least {ago}"
        )
        return "; ".join((silence, *self.remarks))


class Cadence(Value, frozen=True):
    last: datetime
    """The last write. If none is known, the time since which there has been none."""
    gaps: tuple[timedelta, ...]
    """Between the known writes, shortest first."""
    grace: timedelta
    empty_commits: bool
    """Whether a job has gone on committing, with no data."""
    exact: bool = True
    pauses: tuple[Pause, ...] = ()
    """The long gaps of the last four weeks, oldest first."""
    weeks: int = 0
    """How many whole weeks of writes those come from."""

    @property
    def usual_gap(self) -> timedelta:
        return self.gaps[len(self.gaps) // 2] if self.gaps else timedelta()

    @property
    def due(self) -> datetime:
        allowance = max(3 * self.usual_gap, 1.5 * self._longest_gap(), self.grace)
        if allowance + 2 * WEEK > datetime.max.replace(tzinfo=UTC) - self.last:
            return datetime.max.replace(tzinfo=UTC)
        # A pause that comes every week counts only if this silence runs into it.
        after_pause = self._end_of_pause(self.last + allowance / 2)
        return max(self.last + allowance, after_pause or self.last)

    def _longest_gap(self) -> timedelta:
        """It stands for nights, and for weekends until two have shown when they come."""
        weekly = {
            pause.length
            for pause, other in product([p for p in self.pauses if p.length > NIGHT], repeat=2)
            if abs(abs(pause.end - other.end) - WEEK) < pause.length / 4
        }
        nights = sorted(pause.length for pause in self.pauses if pause.length <= NIGHT)
        # A busy table's kept commits may not reach back to a night.
        usual_night = nights[-self.weeks * 3 :][:1] if 0 < self.weeks * 3 <= len(nights) else []
        return max([timedelta(), *usual_night, *(gap for gap in self.gaps if gap not in weekly)])

    def _end_of_pause(self, moment: datetime) -> datetime | None:
        """If the table was idle at this time in most earlier weeks, when it is late after that."""
        ends = sorted(
            pause.end + weeks * WEEK + max(2 * self.usual_gap, min(pause.length / 2, WEEK / 14))
            for weeks in range(1, WEEKS_COMPARED + 1)
            for pause in self.pauses
            if pause.start <= moment - weeks * WEEK < pause.end
        )
        return ends[len(ends) // 2] if 2 * len(ends) > self.weeks else None

    def schedule(self) -> Schedule:
        said = []
        if self.empty_commits:
            said.append("the commits since then are empty")
        if self.gaps:
            said.append(
                f"its last {counted(len(self.gaps) + 1, 'write')} were usually "
                f"{duration(self.usual_gap)} apart, and at most {duration(self.gaps[-1])}"
            )
        return Schedule(self.due, self.last, self.exact, tuple(said))


def overdue(record: TableRecord) -> Cadence | None:
    """The table's cadence, if it has missed it."""
    pace = cadence(record.activity)
    return pace if pace and is_overdue(pace.due, record.synced_at, record.unverified) else None


def is_overdue(due: Time | None, synced_at: Time | None, unverified: str | None) -> bool:
    """Only a sync that confirmed the table can tell, so the clock plays no part."""
    return bool(due and synced_at and not unverified and synced_at > due)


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
    pace = _with_pauses(Cadence(writes[0].at, gaps, GRACE, bool(empty)), writes, activity)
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


def _with_pauses(pace: Cadence, writes: list[Commit], activity: Activity) -> Cadence:
    loaded = (tally for tally in activity.tallies if tally.added or tally.refreshes)
    every = {*(at for tally in loaded for at in (tally.at, tally.until)), *(c.at for c in writes)}
    times = sorted(at for at in every if pace.last - at < DAYS_BY_HOUR * timedelta(days=1))
    long = max(2 * pace.usual_gap, GRACE)
    pauses = tuple(Pause(start, end) for start, end in pairwise(times) if end - start > long)
    return replace(pace, pauses=pauses, weeks=(pace.last - times[0]) // WEEK)


def _has_earlier(oldest: Commit, activity: Activity) -> bool:
    """Whether the table's commits began before those that are kept."""
    return oldest.parent is not None and all(c.id != oldest.parent for c in activity.commits)
