"""Commits to loads, and loads to hours and days, so that a long history takes little space."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import groupby

from cognee_iceberg.model.activity import COMMITS_KEPT, Activity, Commit, Tally

DAYS_BY_HOUR = 28
DAYS_KEPT = 120

REFILL_TIME = timedelta(hours=1)
"""Appends that follow a delete this soon are part of one overwrite with it."""
_REFILLED = 0.9
_MOST_REFILLS = COMMITS_KEPT // 2


def hour(tally: Tally) -> datetime:
    return tally.at.replace(minute=0, second=0, microsecond=0)


def day(tally: Tally) -> int:
    return tally.at.toordinal()


def roll_up(tallies: Sequence[Tally], newest_first: Sequence[Commit]) -> tuple[Tally, ...]:
    """Add to the tallies those commits that are too old to be kept."""
    if len(newest_first) <= COMMITS_KEPT:
        return tuple(tallies)
    cut = newest_first[COMMITS_KEPT].at
    every = [*tallies, *(load for load in _loads(tallies, newest_first) if load.at <= cut)]
    today = day(every[-1]) if every else 0
    kept = (tally for tally in every if today - day(tally) < DAYS_KEPT)
    return tuple(merged(kept, lambda t: hour(t) if today - day(t) < DAYS_BY_HOUR else day(t)))


def every_tally(activity: Activity) -> list[Tally]:
    """Oldest first: those that are rolled up, then one for each load since."""
    return [*activity.tallies, *_loads(activity.tallies, activity.commits)]


def merged(tallies: Iterable[Tally], period: Callable[[Tally], Hashable]) -> list[Tally]:
    """One tally for each period. Merging in several steps gives the same as in one."""
    return [_sum(list(group)) for _, group in groupby(tallies, period)]


def _sum(tallies: list[Tally]) -> Tally:
    if len(tallies) == 1:
        return tallies[0]
    first = next((tally for tally in tallies if tally.loads), tallies[0])
    return Tally(
        first.at,
        first.commit,
        tallies[-1].until,
        tallies[-1].last_commit,
        loads=sum(tally.loads for tally in tallies),
        refreshes=sum(tally.refreshes for tally in tallies),
        added=sum(tally.added for tally in tallies),
        deleted=sum(tally.deleted for tally in tallies),
        partitions=max(tally.partitions for tally in tallies),
        before=tallies[0].before,
        after=tallies[-1].after,
        partial=any(tally.partial for tally in tallies),
    )


def _loads(tallies: Sequence[Tally], newest_first: Sequence[Commit]) -> Iterator[Tally]:
    previous = tallies[-1] if tallies else None
    known = {commit.id for commit in newest_first} | {previous.last_commit if previous else ""}
    # Readers saw a commit that was rolled back later, so it counts.
    commits = [
        commit
        for commit in reversed(newest_first)
        if commit.state not in ("branch", "staged") and (not previous or commit.at > previous.until)
    ]
    for group in _overwrites(commits):
        previous = _load(group, previous, follows_known=group[0].parent in known)
        yield previous


def _overwrites(commits: Iterable[Commit]) -> Iterator[list[Commit]]:
    """Each commit alone, except that a delete goes with the appends that make up for it."""
    group: list[Commit] = []
    missing = 0.0
    for commit in commits:
        added = commit.added_records or 0
        if (
            missing > 0
            and commit.operation == "append"
            and commit.parent == group[-1].id
            and commit.at - group[-1].at <= REFILL_TIME
            and len(group) < _MOST_REFILLS
        ):
            group.append(commit)
            missing -= added
            continue
        if group:
            yield group
        group = [commit]
        removes = commit.operation in ("delete", "overwrite") and not _is_refresh(commit)
        missing = _REFILLED * ((commit.deleted_records or 0) - added) if removes else 0
    if group:
        yield group


def _load(commits: list[Commit], previous: Tally | None, follows_known: bool) -> Tally:
    first, last = commits[0], commits[-1]
    before, after = None, last.total_records
    if after is not None:  # The total still counts the rows that a merge-on-read delete hides.
        after = max(after - (last.hidden_records or 0), 0)
    if first.total_records is not None:
        before = first.total_records - (first.added_records or 0) + (first.deleted_records or 0)
    rebuilt = previous is not None and before == 0 and first.parent is None
    # Writers leave out a count of zero, so only other counts tell it from one that is unknown.
    counted = last.added_records is not None or (after is not None and not last.added_files)
    partial = not (follows_known or before == 0) or not (counted or last.operation == "delete")
    if last.operation == "replace":  # A compaction also drops the rows that delete files hid.
        return Tally(last.at, last.id, last.at, last.id, after=after, partial=not follows_known)
    if previous and rebuilt:
        before = previous.after
    if not counted or not (last.added_records or last.operation == "append"):
        return Tally(
            first.at, last.id, last.at, last.id, before=before, after=after, partial=partial
        )
    added = sum(commit.added_records or 0 for commit in commits)
    deleted = sum(commit.deleted_records or 0 for commit in commits)
    # Of a partial overwrite that lost rows, the delete is to blame. Otherwise it is the append.
    refresh = rebuilt or (bool(deleted) and after == added)
    blamed = first if not refresh and deleted > added else last
    return Tally(
        first.at,
        blamed.id,
        last.at,
        last.id,
        loads=1,
        refreshes=int(refresh),
        added=0 if refresh else added,
        deleted=0 if refresh else deleted,
        partitions=last.changed_partitions or 0,
        before=before,
        after=after,
        partial=partial,
    )


def _is_refresh(commit: Commit) -> bool:
    return bool(commit.added_records) and commit.added_records == commit.total_records
