"""Loads that wrote far fewer or far more rows than usual, and tables that lost most of theirs."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from itertools import groupby, pairwise
from statistics import median, median_low

from msgspec.structs import replace

from cognee_iceberg.analysis.baseline import (
    FIRST_WEEKEND_RATIO,
    LEAST_HISTORY,
    LEAST_ROWS,
    Outlier,
    Threshold,
    is_weekend,
    outliers,
)
from cognee_iceberg.metadata.tallies import DAYS_BY_HOUR, day, every_tally, hour, merged
from cognee_iceberg.model import Activity, Value
from cognee_iceberg.model.activity import Tally
from cognee_iceberg.text import counted

DAYS = Threshold(1.3, 4.3, bursts=True)
HOURS, STEADY_HOURS = Threshold(3, 5.5), Threshold(1.8, 7)
"""A day has many hours, and each is a chance of a false alarm."""
LOADS, REFRESHES = Threshold(3, 4.3), Threshold(1.8, 4.3)
STEADY_LOADS = Threshold(1.8, 5)
_SHIFT = timedelta(minutes=30)
"""A young table's loads that are off for longer than this may only follow the time of day."""
_YOUNG_DAYS = 14
COLLAPSE_SHARE = 0.5
LEAST_EMPTIED = 10
ROUTINE_TIMES, ROUTINE_SPAN = 4, timedelta(days=28)
"""What happens this often, this long before or after, is how the table is written."""
_MONTH, _MONTH_SLACK = timedelta(days=30.44), timedelta(days=2.5)
"""So is what happens in three months at about the same day, such as a month-end close."""


class VolumeAnomaly(Value, frozen=True):
    tally: Tally
    evidence: str
    high: bool = False
    streak: int = 1
    tentative: bool = False


class _Measure(Value, frozen=True):
    """The number that tells most about a table's loads, given how it is written."""

    verb: str
    rows: Callable[[Tally], int]


_SIZE = _Measure("left the table with", lambda tally: tally.after or 0)
_ADDED = _Measure("added", lambda tally: tally.added)
_REWRITTEN = _Measure("wrote", lambda tally: tally.added)
# A copy-on-write MERGE adds and deletes whole files, so only the difference means anything.
_GROWTH = _Measure("grew the table by", lambda tally: max(tally.added - tally.deleted, 0))


def volume_anomalies(activity: Activity) -> list[VolumeAnomaly]:
    """Oldest first. One stands for those that follow it on its day and side."""
    tallies = every_tally(activity)
    days = [tally for tally in merged(tallies, day) if tally.loads]
    measure = _measure(days if len(days) > LEAST_HISTORY else [t for t in tallies if t.loads])
    found = _collapses(tallies, measure)
    if measure is not _SIZE:
        # Where a table is not usually refreshed, a refresh is a repair or a compaction.
        tallies = [replace(t, loads=t.loads - t.refreshes) if t.refreshes else t for t in tallies]
        days = [tally for tally in merged(tallies, day) if tally.loads]
    streaming = any(commit.streaming for commit in activity.commits)
    young = list(_while_young(tallies, days, measure, streaming))
    found += young
    found += _by_hour(tallies, days, measure)
    found += _by_day(tallies, days, measure)
    found += _short_reloads(tallies, days) if measure is _ADDED else ()
    first: dict[tuple[int, bool], VolumeAnomaly] = {}
    for anomaly in found:
        first.setdefault((day(anomaly.tally), anomaly.high), anomaly)
    # A bad load that comes after sound ones is a new incident, even on the same day.
    anew = [anomaly for anomaly in young if anomaly.streak == anomaly.tally.loads == 1]
    by_time = {anomaly.tally.at: anomaly for anomaly in (*anew, *first.values())}
    return [by_time[at] for at in sorted(by_time)]


def _measure(tallies: Sequence[Tally]) -> _Measure:
    def most(holds: Callable[[Tally], object], share: float = 0.5) -> bool:
        return sum(1 for tally in tallies if holds(tally)) > share * len(tallies)

    if most(lambda tally: tally.refreshes):
        return _SIZE
    if not most(lambda tally: tally.deleted):
        return _ADDED
    return _GROWTH if most(lambda tally: tally.added > tally.deleted, 0.75) else _REWRITTEN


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
            if not (day(tally) in cut or (tally.partial and usual > 1))
            # A first day starts at any hour, and a load near midnight falls on either side of it.
            and not (tally.loads < usual and (tally is days[0] or tally.loads == usual - 1))
        ]
    return _anomalies(whole, measure, "day", DAYS, weekly=True)


def _by_hour(tallies: list[Tally], days: list[Tally], measure: _Measure) -> Iterator[VolumeAnomaly]:
    """Compare each hour with the same hour of other days. One bad load is lost in a day's sum."""
    if len(days) <= LEAST_HISTORY or median_low(tally.loads for tally in days) == 1:
        return
    since, found = day(days[-1]) - DAYS_BY_HOUR, []
    hours = [t for t in merged((t for t in tallies if day(t) > since), hour) if t.loads]
    for _, group in groupby(sorted(hours, key=lambda t: t.at.hour), lambda t: t.at.hour):
        same = _whole([tally for tally in group if _comparable(tally, measure)])
        for threshold in (HOURS, STEADY_HOURS):
            found += _anomalies(same, measure, "hour", threshold, weekly=True)
    yield from sorted(found, key=lambda anomaly: anomaly.tally.at)


def _while_young(
    tallies: list[Tally], days: list[Tally], measure: _Measure, streaming: bool
) -> Iterator[VolumeAnomaly]:
    """On a table's first days there are no others to compare with, only the loads before."""
    young = {day(tally) for tally in days[: LEAST_HISTORY + 1]}
    if len(days) > LEAST_HISTORY:
        young.remove(day(days[0]))  # It often holds a backfill.
        if len(days) > _YOUNG_DAYS or median_low(tally.loads for tally in days) == 1:
            return
    early = [t for t in tallies if t.loads and day(t) in young and _comparable(t, measure)]
    # Once a busy table's loads are rolled up, its hours stand in for them.
    series = [] if streaming else [[tally for tally in early if tally.loads == 1]]
    if streaming or any(tally.loads > 1 for tally in early):
        series.append(_whole(merged(early, hour)))
    threshold = REFRESHES if measure is _SIZE else LOADS
    for each in series:
        for _, group in groupby(each, lambda tally: is_weekend(day(tally))):
            part = list(group)
            yield from _brief(_anomalies(part, measure, "hour", STEADY_LOADS, weekly=False))
            yield from _anomalies(part, measure, "hour", threshold, weekly=False)
        extreme = Threshold(FIRST_WEEKEND_RATIO, threshold.deviations)
        yield from _anomalies(each, measure, "hour", extreme, weekly=False)


def _brief(found: list[VolumeAnomaly]) -> Iterator[VolumeAnomaly]:
    """The streaks that did not last."""
    starts = [index for index, anomaly in enumerate(found) if anomaly.streak == 1]
    for start, stop in pairwise([*starts, len(found)]):
        if found[stop - 1].tally.at - found[start].tally.at <= _SHIFT:
            yield from found[start:stop]


def _whole(hours: list[Tally]) -> list[Tally]:
    """With more or fewer loads than usual, an hour is not over, or has part of another's."""
    usual = median_low([tally.loads for tally in hours] or [0])
    return [tally for tally in hours if abs(tally.loads - usual) <= usual / 4]


def _comparable(tally: Tally, measure: _Measure) -> bool:
    if measure is _SIZE:
        return tally.after is not None
    return tally.loads == 1 or not tally.partial


def _anomalies(
    tallies: list[Tally], measure: _Measure, period: str, threshold: Threshold, *, weekly: bool
) -> list[VolumeAnomaly]:
    found, counts = [], [measure.rows(tally) for tally in tallies]
    for outlier in outliers(counts, list(map(day, tallies)) if weekly else None, threshold):
        tally, rows, expected = tallies[outlier.index], counts[outlier.index], outlier.expected
        if outlier.high and measure is not _SIZE and _is_backfill(outlier, tallies, counts):
            continue
        # An update that rewrites fewer files than usual loses no row.
        lost = tally.deleted - tally.added
        if not outlier.high and measure is _REWRITTEN and lost < (expected - rows) / 2:
            continue
        subject = "the load" if tally.loads == 1 else f"the {period}'s {tally.loads:,} loads"
        weekday = f" on a {tally.at:%A}" if outlier.by_weekday else ""
        said = (
            f"{subject} {measure.verb} {counted(rows, 'row')}, "
            f"where about {expected:,} are usual{weekday} ({_change(rows, expected)})"
        )
        said += "; the table varies enough for this to be chance" if outlier.tentative else ""
        found.append(VolumeAnomaly(tally, said, outlier.high, outlier.streak, outlier.tentative))
    return _without_routine(found, max(ROUTINE_TIMES, min(len(tallies), 56) // 8))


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
        or (counts[spike.index] > 3 * expected and tally.at - earlier[-1].at < gap / 4)
        or 0 < 2 * median(each.partitions for each in earlier) < tally.partitions
        or tally.added - tally.deleted < DAYS.ratio * expected
        or (
            (skipped >= 0.75 or short >= 0.75 * expected)
            and counts[spike.index] <= 1.5 * (expected * (1 + max(skipped, 0)) + short)
        )
    )


def _collapses(tallies: list[Tally], measure: _Measure) -> list[VolumeAnomaly]:
    found = []
    refreshed = measure is _SIZE and sum(tally.loads for tally in tallies) > LEAST_HISTORY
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
        if refreshed and tally.refreshes and after > before / FIRST_WEEKEND_RATIO:
            continue  # The baseline judges it, and knows how much the table's size varies.
        how = "an overwrite or rebuild" if tally.loads else "a delete"
        said = f"{how} took the table from {counted(before, 'row')} to {after:,}"
        found.append(VolumeAnomaly(tally, f"{said} ({_change(after, before)})"))
    return _without_routine(found, ROUTINE_TIMES)


def _short_reloads(tallies: list[Tally], days: list[Tally]) -> list[VolumeAnomaly]:
    """Overwrites of about a day's rows with far fewer, which the day's own load would hide."""
    usual = median(tally.added for tally in days) if days else 0
    found = [
        VolumeAnomaly(
            tally,
            f"an overwrite replaced {counted(tally.deleted, 'row')} with {tally.added:,} "
            f"({_change(tally.added, tally.deleted)})",
        )
        for tally in tallies
        if max(10 * tally.added, LEAST_ROWS) <= tally.deleted <= 3 * usual
    ]
    return _without_routine(found, ROUTINE_TIMES)


def _without_routine(found: list[VolumeAnomaly], times: int) -> list[VolumeAnomaly]:
    starts = {
        high: [each.tally.at for each in found if (each.streak, each.high) == (1, high)]
        for high in (False, True)
    }

    def nearby(anomaly: VolumeAnomaly) -> int:
        alike, at = starts[anomaly.high], anomaly.tally.at
        return bisect_right(alike, at + ROUTINE_SPAN) - bisect_left(alike, at - ROUTINE_SPAN)

    def is_monthly(anomaly: VolumeAnomaly) -> bool:
        months = ((at - anomaly.tally.at) / _MONTH for at in starts[anomaly.high])
        whole = {round(m) for m in months if abs(m - round(m)) * _MONTH <= _MONTH_SLACK}
        return len(whole & {-2, -1, 1, 2}) >= 2

    return [each for each in found if nearby(each) < times and not is_monthly(each)]


def _change(rows: int, usual: int) -> str:
    if rows < usual:
        return f"a fall of {100 * (usual - rows) // usual}%"
    return f"a spike to {rows / usual:,.1f} times that" if usual else "a spike"
