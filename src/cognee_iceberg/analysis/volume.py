"""Loads that wrote far fewer or far more rows than usual, and tables that lost most of theirs."""

from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from itertools import groupby, pairwise
from statistics import median, median_low

from cognee_iceberg.analysis.baseline import LEAST_HISTORY, LEAST_ROWS, Outlier, outliers
from cognee_iceberg.metadata.tallies import DAYS_BY_HOUR, day, hour, merged, recent_loads
from cognee_iceberg.model import Activity, Value
from cognee_iceberg.model.activity import Tally
from cognee_iceberg.text import counted

DAY_RATIO = 1.3
LOAD_RATIO = 3.0
"""Single loads and hours vary more than days do, and there are more of them to raise an alarm."""
COLLAPSE_SHARE = 0.5
LEAST_EMPTIED = 10
ROUTINE = 3
"""What happens this often within `ROUTINE_SPAN` is how the table is written."""
ROUTINE_SPAN = timedelta(days=28)


class VolumeAnomaly(Value, frozen=True):
    tally: Tally
    evidence: str
    high: bool = False
    streak: int = 1


class _Measure(Value, frozen=True):
    """The number that tells most about a table's loads, given how it is written."""

    verb: str
    rows: Callable[[Tally], int]


_SIZE = _Measure("left the table with", lambda tally: tally.after or 0)
_ADDED = _Measure("added", lambda tally: tally.added)
# A copy-on-write MERGE adds and deletes whole files, so only the difference means anything.
_GROWTH = _Measure("grew the table by", lambda tally: max(tally.added - tally.deleted, 0))


def volume_anomalies(activity: Activity) -> list[VolumeAnomaly]:
    """Oldest first. The first stands for those that follow it on its day and side.

    A fall that comes after sound loads is a new one, even on the same day.
    """
    recent = recent_loads(activity)
    tallies = [*activity.tallies, *recent]
    days = [tally for tally in merged(tallies, day) if tally.loads]
    measure = _measure(days if len(days) > LEAST_HISTORY else [t for t in tallies if t.loads])
    by_load = _by_load(recent, days, measure)
    found = [
        *_collapses(tallies, measure),
        *by_load,
        *_by_hour(tallies, days, measure),
        *_by_day(tallies, days, measure),
    ]
    first: dict[tuple[int, bool], VolumeAnomaly] = {}
    for anomaly in found:
        first.setdefault((day(anomaly.tally), anomaly.high), anomaly)
    anew = [anomaly for anomaly in by_load if anomaly.streak == 1]
    by_time = {anomaly.tally.at: anomaly for anomaly in (*anew, *first.values())}
    return [by_time[at] for at in sorted(by_time)]


def _measure(tallies: Sequence[Tally]) -> _Measure:
    def most(holds: Callable[[Tally], object], share: float = 0.5) -> bool:
        return sum(1 for tally in tallies if holds(tally)) > share * len(tallies)

    if most(lambda tally: tally.refreshes):
        return _SIZE
    merges = most(lambda tally: tally.deleted) and most(lambda t: t.added > t.deleted, 0.75)
    return _GROWTH if merges else _ADDED


def _by_day(tallies: list[Tally], days: list[Tally], measure: _Measure) -> list[VolumeAnomaly]:
    if len(days) <= LEAST_HISTORY:
        return []
    usual, today = median_low(tally.loads for tally in days), day(tallies[-1])
    # A day is over once the next has a commit, or once a table's only load of the day is in.
    whole = [tally for tally in days if day(tally) < today or usual == 1]
    if measure is _SIZE:
        last = {day(tally): tally for tally in tallies if tally.loads and tally.after is not None}
        whole = [last[day(tally)] for tally in whole if day(tally) in last]
    else:
        # Commits that expired unseen may belong to the day before the one that misses its parent.
        cut = {day(a) for a, b in pairwise(days) if b.partial and a.loads < usual}
        whole = [
            tally
            for tally in whole
            if not (tally.refreshes or day(tally) in cut or (tally.partial and usual > 1))
            # A first day starts at any hour, and a load near midnight falls on either side of it.
            and not (tally.loads < usual and (tally is days[0] or tally.loads == usual - 1))
        ]
    counts = [measure.rows(tally) for tally in whole]
    return _anomalies(whole, counts, measure, "the day's writes", DAY_RATIO, weekly=True)


def _by_hour(tallies: list[Tally], days: list[Tally], measure: _Measure) -> Iterator[VolumeAnomaly]:
    """Compare each hour with the same hour of other days. One bad load is lost in a day's sum."""
    if len(days) <= LEAST_HISTORY or median_low(tally.loads for tally in days) == 1:
        return
    since, found = day(days[-1]) - DAYS_BY_HOUR, []
    hours = [t for t in merged((t for t in tallies if day(t) > since), hour) if t.loads]
    for _, group in groupby(sorted(hours, key=lambda t: t.at.hour), lambda t: t.at.hour):
        same = list(group)
        # With more or fewer loads than usual, the hour is not over, or has part of another's.
        usual = median_low(tally.loads for tally in same)
        same = [t for t in same if _comparable(t, measure) and abs(t.loads - usual) <= usual / 4]
        counts = [measure.rows(tally) for tally in same]
        found += _anomalies(same, counts, measure, "the hour's writes", LOAD_RATIO, weekly=True)
    yield from sorted(found, key=lambda anomaly: anomaly.tally.at)


def _by_load(recent: list[Tally], days: list[Tally], measure: _Measure) -> list[VolumeAnomaly]:
    """On a table's first days there are no others to compare with, only the loads before."""
    young = {day(tally) for tally in days[: LEAST_HISTORY + 1]}
    if len(days) > LEAST_HISTORY:
        young.remove(day(days[0]))  # It often holds a backfill.
        if median_low(tally.loads for tally in days) == 1 and days[LEAST_HISTORY].loads == 1:
            return []
    loads = [t for t in recent if t.loads and day(t) in young and _comparable(t, measure)]
    counts = [measure.rows(tally) for tally in loads]
    return _anomalies(loads, counts, measure, "the load", LOAD_RATIO, weekly=False)


def _comparable(tally: Tally, measure: _Measure) -> bool:
    if measure is _SIZE:
        return tally.after is not None
    return not tally.refreshes and (tally.loads == 1 or not tally.partial)


def _anomalies(
    tallies: list[Tally],
    counts: list[int],
    measure: _Measure,
    subject: str,
    ratio: float,
    *,
    weekly: bool,
) -> list[VolumeAnomaly]:
    found = []
    for outlier in outliers(counts, list(map(day, tallies)) if weekly else None, ratio):
        tally, rows = tallies[outlier.index], counts[outlier.index]
        if outlier.high and measure is not _SIZE and _is_backfill(outlier, tallies, counts):
            continue
        said = (
            f"{'the load' if tally.loads == 1 else subject} {measure.verb} {counted(rows, 'row')}, "
            f"where about {outlier.expected:,} are usual"
            f"{f' on a {tally.at:%A}' if outlier.by_weekday else ''}"
        )
        change = _change(rows, outlier.expected)
        found.append(VolumeAnomaly(tally, f"{said} ({change})", outlier.high, outlier.streak))
    return _without_routine(found)


def _is_backfill(spike: Outlier, tallies: list[Tally], counts: list[int]) -> bool:
    """Whether its rows came in extra loads or partitions, or replace or make up for others."""
    tally, expected = tallies[spike.index], spike.expected
    start = max(spike.index - 14, 0)
    earlier = tallies[start : spike.index]
    gap = median_low(b.at - a.at for a, b in pairwise(earlier))
    skipped = (tally.at - earlier[-1].at) / gap - 1 if gap >= timedelta(minutes=1) else 0
    short = sum(max(expected - count, 0) for count in counts[start : spike.index][-3:])
    return (
        tally.loads > 1.25 * median(each.loads for each in earlier)
        or 0 < 2 * median(each.partitions for each in earlier) < tally.partitions
        or tally.added - tally.deleted < DAY_RATIO * expected
        or (
            (skipped >= 0.75 or short >= 0.75 * expected)
            and counts[spike.index] <= 1.5 * (expected * (1 + max(skipped, 0)) + short)
        )
    )


def _collapses(tallies: list[Tally], measure: _Measure) -> list[VolumeAnomaly]:
    found = []
    for index, tally in enumerate(tallies):
        before, after = tally.before, tally.after
        if before is None or after is None or after > COLLAPSE_SHARE * before:
            continue
        if before - after < (LEAST_ROWS if after else LEAST_EMPTIED):
            continue
        earlier = [each.after for each in tallies[max(index - 8, 0) : index] if each.after]
        # Taking out what a spike or a repeated load put in restores the table.
        if len(earlier) > 1 and after >= 0.8 * median_low(earlier):
            continue
        if measure is _SIZE and len(earlier) > LEAST_HISTORY and after > before / 10:
            continue  # The baseline judges it, and knows how much the table's size varies.
        how = "a rebuild or overwrite" if tally.refreshes else "a delete or overwrite"
        said = f"{how} took the table from {counted(before, 'row')} to {after:,}"
        found.append(VolumeAnomaly(tally, f"{said} ({_change(after, before)})"))
    return _without_routine(found)


def _without_routine(found: list[VolumeAnomaly]) -> list[VolumeAnomaly]:
    def is_routine(anomaly: VolumeAnomaly) -> bool:
        alike = (
            other
            for other in found
            if (other.streak, other.high) == (1, anomaly.high)
            and abs(other.tally.at - anomaly.tally.at) <= ROUTINE_SPAN
        )
        return sum(1 for _ in alike) > ROUTINE

    return [anomaly for anomaly in found if not is_routine(anomaly)]


def _change(rows: int, usual: int) -> str:
    if rows < usual:
        return f"a fall of {100 * (usual - rows) // usual}%"
    return f"a spike to {rows / usual:,.1f} times that" if usual else "a spike"
