"""Follows each symptom back to what came first and reaches it, and ranks what it finds."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import cache
from heapq import heappop, heappush
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from cognee_iceberg.analysis.diagnosis.loads import Loads
from cognee_iceberg.analysis.diagnosis.suspects import MIGRATIONS, Suspect
from cognee_iceberg.lineage.graph import Asset
from cognee_iceberg.lineage.walk import Traversal
from cognee_iceberg.model import Change, Endpoint
from cognee_iceberg.model.names import ancestors

STOPPED = ("overdue", "failed_run", "broken_job", "broken_view")
"""These harm what lies downstream by bringing nothing, so they need no write to arrive."""
_ROWS = ("volume_anomaly", "duplicate_load", "rollback")
# Within one table, each of these can explain only those after it.
_ORDER = (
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
_LOOK_BACK = timedelta(days=14)
_MOMENT = timedelta(milliseconds=1)
_BACKFILL, _MOST_INPUTS = 2.5, 50
"""A backfill is so many times the usual load. It is looked for in so many tables upstream."""
_NO, _PLAUSIBLE, _LIKELY = range(3)
_BUSY, _BUSY_DELAY = 100, timedelta(hours=1)
"""A table with so many loads is a stream, which may show a fault only after some of them."""


class Evidence(Protocol):
    """What is known of a lakehouse. Equal questions get equal answers."""

    now: datetime
    """When it was last synced."""
    troubled: set[Endpoint]
    """The tables that may have symptoms."""

    def suspects(self, table: Endpoint) -> Sequence[Suspect]: ...

    def suspects_upstream(self, table: Endpoint) -> Sequence[Suspect]:
        """Those of the table too."""

    def loads(self, table: Endpoint) -> Loads: ...

    def upstream(self, table: Endpoint) -> Traversal: ...

    def downstream(self, start: Endpoint) -> Traversal: ...

    def alterations(self, change: Change) -> list[str]:
        """The columns that a view's change can have altered. The empty name stands for its rows."""


class Reach(NamedTuple):
    """How a suspect bears on a table."""

    columns: Collection[str] = ()
    whole: bool = False
    rows: bool = False
    """It filters, joins or groups on the way."""
    untraced: bool = False

    def feeds(self, column: str) -> bool:
        """The empty name stands for any column."""
        return self.whole or any(_overlap(column, each) for each in self.columns)


class Incident(NamedTuple):
    cause: Suspect
    effects: list[Suspect]
    """Earliest first."""


class Verdict(NamedTuple):
    symptoms: list[Suspect]
    incidents: list[Incident]
    """The likeliest first."""
    set_aside: list[Suspect]
    """They reach the table, but are over, have not arrived, or have done no visible harm."""


class CauseFinder:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._explanations = cache(self._best_explanations)

    def of_table(self, target: Endpoint, since: datetime | None) -> Verdict:
        """`since` is the user's word that something is wrong, even if no signal shows it."""
        table, ranks, aside = target.whole, dict[Suspect, int](), list[Suspect]()
        horizon = min(since or self._evidence.now, self._evidence.now) - _LOOK_BACK
        for suspect in self._evidence.suspects_upstream(table):
            if not _is_of_interest(suspect, horizon) or not (
                reach := self._bearing(suspect, target)
            ):
                continue
            if (rank := self._rank(suspect, reach, target, since)) is None:
                aside.append(suspect)
            else:
                ranks[suspect] = rank
        incidents = self._incidents(ranks, since)
        told = {each for found in incidents for each in (found.cause, *found.effects)}
        symptoms = [each for each in told if each.where.whole == table and not each.change]
        return Verdict(_by_time(symptoms), incidents, _by_time({*aside, *ranks} - told)[::-1])

    def of_lakehouse(self, since: datetime | None) -> Verdict:
        """The incidents that harm the most come first."""
        symptoms = [
            suspect
            for table in sorted(self._evidence.troubled)
            for suspect in self._evidence.suspects(table)
            if not suspect.change and (suspect.current or (since and _lasts_until(suspect, since)))
        ]
        incidents = self._incidents(dict.fromkeys(symptoms, 0), since)
        incidents.sort(key=lambda found: -len({each.where.whole for each in found.effects}))
        told = {each for found in incidents for each in (found.cause, *found.effects)}
        return Verdict(_by_time(told.intersection(symptoms)), incidents, [])

    def path(self, incident: Incident, end: Endpoint) -> list[Endpoint]:
        """The tables from a cause to one that it reaches."""
        start = incident.cause.where.whole
        for suspect in (incident.cause, *incident.effects) if start != end else ():
            walk = self._evidence.downstream(suspect.where)
            if asset := walk.assets.get(end):
                path = [asset]
                while path[-1] is not walk.start:
                    path.append(walk.arrivals(path[-1])[0][0].near)
                return list(dict.fromkeys([start, *(each.address for each in path[::-1])]))
        return [start]

    def _bearing(self, suspect: Suspect, target: Endpoint) -> Reach | None:
        reach = self._reach(suspect, target.whole)
        return reach if reach.feeds(target.column) or reach.rows or reach.untraced else None

    def _rank(
        self, suspect: Suspect, reach: Reach, target: Endpoint, since: datetime | None
    ) -> int | None:
        """How directly it speaks for trouble in the target. Lower is more direct."""
        table = target.whole
        if not (arrived := self._arrival(suspect, suspect.began, table)):
            return None
        reported = since is not None and arrived >= since
        if suspect.change:
            return 6 if reported or self._did_harm(suspect) else None
        if not (reach.feeds(target.column) or reported or self._sees_only(suspect, reach, table)):
            return None
        healed = suspect.ended and self._arrival(suspect, suspect.ended, table)
        upstream = suspect.where.whole != table
        if reported:
            return upstream + (0 if reach.feeds(target.column) else 4)
        if not healed:
            return 2 + upstream
        if suspect.current:
            return 4 + upstream
        return None

    def _did_harm(self, change: Suspect) -> bool:
        """Whether it accounts for a present symptom in any table."""
        evidence = self._evidence
        return any(
            symptom.current and change in self._explanations(symptom)
            for table in evidence.troubled.intersection(evidence.downstream(change.where).assets)
            for symptom in evidence.suspects(table)
        )

    def _sees_only(self, suspect: Suspect, reach: Reach, table: Endpoint) -> bool:
        """Whether it decides the rows of a table that has no commits to show the harm in."""
        return reach.rows and not len(self._evidence.loads(table))

    def _incidents(self, ranks: dict[Suspect, int], since: datetime | None) -> list[Incident]:
        """One for each place and kind of first cause. Of equal ranks, the earliest leads."""
        best: dict[Suspect, int] = {}
        effects: dict[Suspect, set[Suspect]] = {}
        for suspect, rank in ranks.items():
            for chain in self._chains(suspect):
                if self._is_excused(suspect, chain[-1], since):
                    continue
                best[chain[-1]] = min(rank, best.get(chain[-1], rank))
                effects.setdefault(chain[-1], set()).update(chain[:-1])
        found: dict[tuple[Endpoint, str, str | None], Incident] = {}
        for cause in sorted(best, key=lambda c: (best[c], c.at, -len(effects[c]), c.where, c.kind)):
            first = found.setdefault((cause.where, cause.kind, cause.job), Incident(cause, []))
            first.effects[:] = _by_time({*first.effects, *effects[cause]})
        return list(found.values())

    def _is_excused(self, symptom: Suspect, cause: Suspect, since: datetime | None) -> bool:
        """Whether it is a backfill passing through, or only the trace of an incident long over."""
        loads = self._evidence.loads(symptom.where.whole)
        asked = since is not None and symptom.until >= since
        if not (cause.current or asked or loads.is_recent(symptom.at)) and cause != symptom:
            return True
        return cause.kind == "volume_anomaly" and self._passes_on_backfill(cause)

    def _passes_on_backfill(self, anomaly: Suspect) -> bool:
        """A job loads a backfill in one commit, so only the table that got it first can tell."""
        table, loads = anomaly.where.whole, self._evidence.loads
        start = loads(table).last_before(anomaly.at - _MOMENT)
        if not start or loads(table).surge(anomaly.at, anomaly.until) < _BACKFILL:
            return False
        inputs = self._evidence.upstream(table).nearest_first(slice(_MOST_INPUTS))
        return any(loads(each.address).surge(start, anomaly.until) >= _BACKFILL for each in inputs)

    def _chains(self, symptom: Suspect) -> Iterator[list[Suspect]]:
        """From a symptom back to each first cause."""
        chains, seen = [[symptom]], {symptom}
        for chain in chains:
            causes = [each for each in self._explanations(chain[-1]) if each not in chain]
            if not causes:
                yield chain
            chains += ([*chain, cause] for cause in causes if cause not in seen)
            seen.update(causes)

    def _best_explanations(self, symptom: Suspect) -> Sequence[Suspect]:
        if symptom.change or symptom.because:
            return symptom.because
        fits = {
            cause: fit
            for cause in self._evidence.suspects_upstream(symptom.where.whole)
            if _could_precede(cause, symptom)
            and (fit := _fit(cause, symptom, self._reach(cause, symptom.where.whole)))
            and self._came_first(cause, symptom)
        }
        best = max(fits.values(), default=_NO)
        return [cause for cause, fit in fits.items() if fit == best]

    def _came_first(self, cause: Suspect, symptom: Suspect) -> bool:
        table = symptom.where.whole
        if symptom.kind == "broken_view":
            return True
        if symptom.kind in STOPPED:
            return not cause.ended or cause.ended > symptom.began
        arrived = self._arrival(cause, cause.began, table)
        if not arrived or (arrived > symptom.until and cause.exact):
            return False
        loads = self._evidence.loads(table)
        delay = max(loads.gap / 2, _BUSY_DELAY * (len(loads) >= _BUSY))
        at_once = symptom.began <= arrived + delay
        if cause.change:  # It did no harm if a sound load has followed it.
            return at_once
        healed = cause.ended and self._arrival(cause, cause.ended, table)
        return not healed or symptom.began < healed or (healed == arrived and at_once)

    def _reach(self, suspect: Suspect, table: Endpoint) -> Reach:
        where, change = suspect.where, suspect.change
        columns = [where.column]
        if change and change.kind == "view_sql_changed":
            columns = self._evidence.alterations(change)
        if where.whole == table:
            former = (
                [change.old] if change and change.old and change.kind == "column_renamed" else []
            )
            return Reach([*filter(None, columns), *former], whole="" in columns)
        walks = (self._evidence.downstream(replace(where, column=column)) for column in columns)
        ends = [(walk, walk.assets[table]) for walk in walks if table in walk.assets]
        return Reach(
            [column for walk, asset in ends for column in walk.columns(asset)],
            any(asset.whole in walk.reached for walk, asset in ends),
            any(asset.rows in walk.reached for walk, asset in ends),
            any(asset.untraced in walk.reached for walk, asset in ends),
        )

    def _arrival(self, suspect: Suspect, moment: datetime, table: Endpoint) -> datetime | None:
        """When a table first held what the suspect's own held at a moment. None if not yet."""
        if suspect.kind in STOPPED and not suspect.ended:
            return moment
        loads = self._evidence.loads
        start = loads(suspect.where.whole).first_from(moment)
        if suspect.where.whole == table:
            return start if suspect.change else moment
        walk = self._evidence.downstream(suspect.where)
        if not (end := walk.assets.get(table)):
            return None
        onward: dict[Asset, list[Asset]] = {end: []}
        for asset in (between := [end]):
            for near in {link.near for link, _ in walk.arrivals(asset)}:
                between += [near] * (near not in onward and near is not walk.start)
                onward.setdefault(near, []).append(asset)
        queue = [(moment, walk.start.id, walk.start)]
        while queue:
            at, _, asset = heappop(queue)
            if asset is end:
                return at
            for reader in onward.pop(asset, ()):
                if reader in onward and (written := loads(reader.address).first_from(at)):
                    heappush(queue, (written, reader.id, reader))
        return None


def _could_precede(cause: Suspect, symptom: Suspect) -> bool:
    """What can be told without a walk."""
    if cause.where.whole == symptom.where.whole and not cause.change:
        if _ORDER.index(cause.kind) >= _ORDER.index(symptom.kind):
            return False
        if symptom.kind in STOPPED:
            return True
    return cause.began <= symptom.until or not cause.exact or symptom.kind == "broken_view"


def _fit(cause: Suspect, symptom: Suspect, reach: Reach) -> int:
    """How well one kind of trouble accounts for another, given how it reaches it."""
    same_table, column = cause.where.whole == symptom.where.whole, symptom.where.column
    feeds = reach.feeds(column)
    if not (feeds or reach.rows or reach.untraced):
        return _NO
    if symptom.kind == "broken_view":
        changed = same_table and cause.kind == "view_sql_changed"
        return _LIKELY if cause.kind == "broken_view" else _PLAUSIBLE * changed
    if symptom.kind == "broken_job":
        return _NO
    if symptom.kind == "failed_run":
        named = cause.change and (cause.change.old if cause.kind == "column_renamed" else None)
        blamed = cause.change and (named or cause.where.column or "\0") in symptom.evidence
        return _LIKELY if cause.kind.startswith("broken") else _PLAUSIBLE * bool(blamed)
    if symptom.kind == "duplicate_load":
        return _LIKELY if cause.kind == "duplicate_load" else _PLAUSIBLE * (cause.kind in STOPPED)
    if symptom.kind == "rollback":
        return _NO
    decides_rows = reach.whole or reach.rows
    if symptom.kind in ("volume_anomaly", "overdue"):
        if cause.kind in (*_ROWS, *STOPPED, "view_sql_changed") and decides_rows:
            return _LIKELY
        return _PLAUSIBLE * (decides_rows or (reach.untraced and cause.kind not in MIGRATIONS))
    if symptom.kind == "failed_test":
        return _LIKELY if feeds and not cause.change else _PLAUSIBLE * (feeds or reach.rows)
    # What is left is a spike of nulls.
    if cause.kind == "null_spike":
        namesake = reach.untraced and cause.where.column.casefold() == column.casefold()
        return _LIKELY if feeds or namesake else _PLAUSIBLE
    if cause.kind in ("broken_job", "view_sql_changed"):
        return _LIKELY if feeds else _PLAUSIBLE
    if cause.change or cause.kind == "failed_test":
        return _LIKELY if same_table and cause.change else _PLAUSIBLE
    # Rows that one side of a join lacks become nulls in the columns that it gives.
    gives = reach.untraced or (reach.rows and any(_overlap(column, c) for c in reach.columns))
    return _PLAUSIBLE * (gives and cause.kind != "duplicate_load")


def _is_of_interest(suspect: Suspect, horizon: datetime) -> bool:
    """A drop or a rename does harm only by breaking SQL, or by way of a signal."""
    if suspect.change:
        return suspect.kind in ("view_sql_changed", "type_changed") and suspect.at >= horizon
    return suspect.current or _lasts_until(suspect, horizon)


def _lasts_until(suspect: Suspect, moment: datetime) -> bool:
    return not suspect.ended or suspect.ended > moment


def _overlap(column: str, other: str) -> bool:
    return column in ("", other, *ancestors(other)) or other in ancestors(column)


def _by_time(suspects: Iterable[Suspect]) -> list[Suspect]:
    return sorted(suspects, key=lambda each: (each.at, _place(each), each.where))


def _place(suspect: Suspect) -> int:
    return -1 if suspect.change else _ORDER.index(suspect.kind)
