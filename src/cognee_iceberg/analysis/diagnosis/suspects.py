"""What went wrong with one table, and the changes to it that could have harmed others."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from cognee_iceberg.analysis import freshness
from cognee_iceberg.analysis.diagnosis.loads import Loads
from cognee_iceberg.model import Change, Endpoint, SqlTrace, TableRecord, Value
from cognee_iceberg.model.findings import Signal
from cognee_iceberg.text import duration

MIGRATIONS = ("column_renamed", "column_dropped", "type_changed")
STOPPED = ("overdue", "failed_run", "broken_job", "broken_view")
"""These harm what lies downstream by bringing nothing, so they need no write to arrive."""

_PRECEDENCE = (
    "broken_view",
    "broken_job",
    "failed_run",
    "rollback",
    "duplicate_load",
    "volume_anomaly",
    "null_spike",
    "overdue",
    "failed_test",
)


class Suspect(Value, frozen=True):
    """A finding or a change. A finding is a symptom, and either may be a cause."""

    where: Endpoint
    kind: str
    at: datetime
    """When it was seen."""
    began: datetime
    """When it may have begun to do harm."""
    until: datetime
    """What came later than this did not cause it."""
    evidence: str = ""
    exact: bool = True
    """False if it may be older than its times say."""
    change: Change | None = None
    commit: str | None = None
    job: str | None = None
    ended: datetime | None = None
    """When the table's loads were sound again."""
    current: bool = True
    """Whether the table still suffers from it."""
    tentative: bool = False
    """If it may be chance, it is no symptom, and a cause only of a symptom that follows it."""
    harmless: bool = False
    """If its table shows no harm, it counts only on the user's word, as a mere change does."""
    because: tuple["Suspect", ...] = ()
    """The changes that took away what its SQL names."""

    @property
    def precedence(self) -> int:
        """Within one table, a suspect can account only for those with a higher number."""
        return -1 if self.change else _PRECEDENCE.index(self.kind)

    @property
    def former_name(self) -> str | None:
        """For the rename of a column."""
        return self.change.old if self.change and self.kind == "column_renamed" else None

    @classmethod
    def of(cls, change: Change) -> "Suspect":
        where = Endpoint(change.catalog, change.table, change.column or "")
        return cls(
            where, change.kind, change.at, change.at, change.at, exact=change.exact, change=change
        )


class Breakage(NamedTuple):
    """A job that reads a name which a change took away."""

    job: str
    evidence: str
    change: Change
    columns: Sequence[str] = ()
    """The columns that it computes from what is gone, where they are known."""


def signals(where: Endpoint, said: Iterable[tuple[str, Signal]], loads: Loads) -> list[Suspect]:
    """Oldest first. Signals that follow each other with no sound load between are one."""
    said = sorted(said, key=lambda pair: pair[1].at)
    repairs = {signal.cleared_at for _, signal in said}
    found: list[Suspect] = []
    last: dict[tuple[str, str, str, bool], int] = {}
    for column, signal in said:
        if signal.kind == "rollback" and signal.at in repairs:
            continue
        new = _signal(replace(where, column=column), signal, loads)
        rises = signal.kind == "volume_anomaly" and loads.surge(new.at, new.until) > 1
        key = column, signal.kind, signal.job, rises
        old = found[last[key]] if key in last else None
        if old and signal.kind != "failed_test" and (not old.ended or new.at <= old.ended):
            found[last[key]] = _continued(old, new)
        else:
            last[key] = len(found)
            found.append(new)
    return found


def _continued(old: Suspect, new: Suspect) -> Suspect:
    """The later end holds, since the newer one took the older one's loads for usual."""
    end = new if old.ended and (not new.ended or new.ended > old.ended) else old
    doubt = old.tentative and new.tentative
    return replace(old, ended=end.ended, current=end.current, tentative=doubt)


def _signal(where: Endpoint, signal: Signal, loads: Loads) -> Suspect:
    at, cleared = signal.at, signal.cleared_at
    began, until, ended = at, signal.until or at, cleared
    match signal.kind:
        case "volume_anomaly":
            ended = loads.recovery(at, until)
        case "duplicate_load" | "rollback":
            ended = loads.first_after(until)
        case "failed_run":
            began, ended = min(at, _stale_from(loads, at)), loads.first_after(at)
        case "failed_test":
            began = loads.last_before(at) or at
    ended = min(filter(None, (ended, cleared)), default=None)
    if not ended:
        current = True
    elif signal.kind in ("failed_run", "failed_test") or loads.replaced_after(until):
        current = False
    elif signal.kind == "duplicate_load":
        current = not cleared
    elif signal.kind == "null_spike":
        current = loads.is_recent(ended - loads.gap)
    else:
        current = not cleared and loads.is_recent(ended - loads.gap)
    return Suspect(
        *(where, signal.kind, at, began, until, signal.evidence),
        commit=signal.commit,
        job=signal.job or None,
        ended=ended,
        current=current,
        tentative=signal.tentative,
    )


def overdue(where: Endpoint, record: TableRecord) -> Iterator[Suspect]:
    if (pace := freshness.overdue(record)) and (now := record.synced_at):
        began, missed = (pace.last + share * pace.usual_gap for share in (0.5, 1.5))
        yield Suspect(where, "overdue", pace.due, began, missed, pace.schedule().describe(now))


def missed_load(where: Endpoint, loads: Loads, last: datetime, needed: datetime) -> Suspect:
    """A table that is not overdue yet, or no longer, but had nothing new when a job read it."""
    at, ended = min(last + loads.gap, needed), loads.first_after(last)
    evidence = (
        "it missed a load, so a job downstream found nothing new; its last write before that was "
        f"at {last:%Y-%m-%d %H:%M} UTC, and its loads are usually {duration(loads.gap)} apart"
    )
    current = not ended or loads.is_recent(ended - loads.gap)
    began = min(last + loads.gap / 2, at)
    return Suspect(where, "overdue", at, began, needed, evidence, ended=ended, current=current)


def broken_view(
    where: Endpoint, trace: SqlTrace, removals: Sequence[Change], seen_at: datetime
) -> Suspect:
    at, exact = min(((each.at, each.exact) for each in removals), default=(seen_at, False))
    evidence, because = "; ".join(trace.broken), tuple(map(Suspect.of, removals))
    return Suspect(where, "broken_view", at, at, at, evidence, exact, because=because)


def broken_job(
    where: Endpoint,
    breakage: Breakage,
    loads: Loads,
    signalled: Sequence[Suspect],
    *,
    has_statistics: bool,
) -> Iterator[Suspect]:
    job, evidence, change, columns = breakage
    at, because = change.at, (Suspect.of(change),)
    found = Suspect(
        where, "broken_job", at, at, at, evidence, change.exact, job=job, because=because
    )
    if not (len(loads) and (ran := loads.first_from(at))):
        yield found if change.exact else replace(found, began=min(at, _stale_from(loads, at)))
        return
    # The job still writes. Either it loses the values, or the SQL that was imported is outdated.
    current = not has_statistics and loads.is_recent(ran)
    harmless = has_statistics and not any(each.until >= at for each in signalled)
    found = replace(found, ended=ran, current=current, harmless=harmless)
    for column in columns or [""]:
        yield replace(found, where=replace(where, column=column))


def _stale_from(loads: Loads, moment: datetime) -> datetime:
    last = loads.last_before(moment)
    return last + loads.gap / 2 if last else moment
