"""When a table was written, which tells when trouble upstream could first have come into it."""

from bisect import bisect_left, bisect_right
from datetime import datetime, timedelta
from itertools import pairwise
from math import log1p
from statistics import median

from cognee_iceberg.metadata.tallies import every_tally
from cognee_iceberg.model import Activity
from cognee_iceberg.model.activity import Tally

MOMENT = timedelta(milliseconds=1)
RECENT_LOADS = 3
LONGEST_RECENT = timedelta(days=2)
_USUAL_LOADS = 7
_STREAM_LOADS, _STREAM_DELAY = 100, timedelta(hours=1)


class Loads:
    """A view, or anything outside the catalogs, has none."""

    def __init__(self, activity: Activity) -> None:
        every = every_tally(activity)
        self._tallies = [t for t in every if t.loads or t.before not in (None, t.after)]
        self._ends = [tally.until for tally in self._tallies]
        gaps = [(b.at - a.at) / max(a.loads, 1) for a, b in pairwise(self._tallies)]
        self.gap: timedelta = sorted(gaps)[len(gaps) // 2] if gaps else timedelta()
        """The usual time between two."""

    @property
    def delay(self) -> timedelta:
        """How long after a fault arrives it can first show. A stream needs some loads for that."""
        return max(self.gap / 2, _STREAM_DELAY * (len(self) >= _STREAM_LOADS))

    def __len__(self) -> int:
        return sum(tally.loads for tally in self._tallies)

    def first_from(self, moment: datetime) -> datetime | None:
        """When it first held what its inputs held at a moment. None if it does not yet."""
        if not self._tallies:
            return moment
        later = self._tallies[bisect_left(self._ends, moment) :]
        return max(later[0].at, moment) if later else None

    def first_after(self, moment: datetime) -> datetime | None:
        """When the next began."""
        later = self._tallies[bisect_right(self._ends, moment) :]
        return next((tally.at for tally in later if tally.at > moment), None)

    def last_before(self, moment: datetime) -> datetime | None:
        index = bisect_right(self._ends, moment)
        return self._ends[index - 1] if index else None

    def between(self, start: datetime | None, end: datetime) -> int:
        """How many came after the one moment, up to and including the other."""
        first = bisect_right(self._ends, start) if start else 0
        return sum(tally.loads for tally in self._tallies[first : bisect_right(self._ends, end)])

    def last_if_missed(self, reader: "Loads", moment: datetime) -> datetime | None:
        """Its last write, if that fed the reader's load before this one and no other has come."""
        previous, last = reader.last_before(moment - MOMENT), self.last_before(moment)
        earlier = previous and reader.last_before(previous - MOMENT)
        # A table that is written less often than its reader misses some of its loads anyway.
        keeps_pace = len(self) >= RECENT_LOADS and self.gap <= 1.5 * reader.gap
        if not (keeps_pace and last and previous and earlier and earlier < last <= previous):
            return None
        return last

    def replaced_after(self, moment: datetime) -> bool:
        """Whether no row of that moment is left."""
        return any(tally.refreshes and tally.at > moment for tally in self._tallies)

    def surge(self, start: datetime, end: datetime) -> float:
        """The most rows that a load of this period added, against the usual number."""
        first, stop = bisect_left(self._ends, start), bisect_right(self._ends, end)
        gains = [max(tally.growth, 1) for tally in self._tallies]
        return max(gains[first:stop]) / median(gains) if first < stop else 0

    @property
    def window(self) -> timedelta:
        """The time of three loads, or two days if that is a small part of its history."""
        age = self._ends[-1] - self._tallies[0].at if self._tallies else timedelta()
        return max((RECENT_LOADS - 0.5) * self.gap, min(LONGEST_RECENT, age / 5))

    def is_recent(self, moment: datetime) -> bool:
        return not self._tallies or self._ends[-1] - moment <= self.window

    def recovery(self, start: datetime, end: datetime) -> datetime | None:
        """When the volume was first nearer to the usual than to that of some odd loads."""
        first, stop = bisect_left(self._ends, start), bisect_right(self._ends, end)
        odd, before = self._tallies[first:stop], self._tallies[max(first - _USUAL_LOADS, 0) : first]
        if len(odd) != 1 or not before:
            return self.first_after(end)
        whole = bool(odd[0].refreshes or not odd[0].loads)

        def size(tally: Tally) -> float:
            return log1p((tally.after or 0) if whole else tally.added / max(tally.loads, 1))

        usual, then = median(map(size, before)), size(odd[0])
        later = self._tallies[stop:]
        return next((t.at for t in later if abs(size(t) - usual) <= abs(size(t) - then)), None)
