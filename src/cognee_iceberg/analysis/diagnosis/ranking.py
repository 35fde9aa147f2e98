"""Follows each symptom back to what came first and reaches it, and ranks what it finds."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from enum import IntEnum, auto
from functools import cache
from itertools import chain
from typing import NamedTuple

from cognee_iceberg.analysis.diagnosis.fit import Fit, fit
from cognee_iceberg.analysis.diagnosis.loads import MOMENT
from cognee_iceberg.analysis.diagnosis.spread import Evidence, Spread
from cognee_iceberg.analysis.diagnosis.suspects import STOPPED, Suspect, missed_load
from cognee_iceberg.model import Endpoint

_LOOK_BACK = timedelta(days=14)
"""What ended this long before the last sync, or before `since`, is not even mentioned."""
_BACKFILL = 2.5
"""A backfill is so many times the usual load."""
_MOST_INPUTS = 50
"""What raises no signal, such as a backfill, is looked for in so many tables upstream."""


class Urgency(IntEnum):
    """How directly a suspect speaks for the trouble that was asked about. The first most."""

    JUST_THEN = auto()
    """It began when the user says that the trouble did."""
    SINCE_THEN = auto()
    ONGOING = auto()
    INDIRECT = auto()
    """It is recent but over, or gives no value of the column."""
    ONLY_A_CHANGE = auto()


_Rank = tuple[Urgency, bool]
"""With whether it lies upstream, since the table's own symptoms count for more."""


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
        self._evidence, self._spread = evidence, Spread(evidence)
        self._explanations = cache(self._best_explanations)

    def of_table(self, target: Endpoint, since: datetime | None) -> Verdict:
        """`since` is the user's word that something is wrong, even if no signal shows it."""
        table, now = target.whole, self._evidence.now
        horizon = min(since or now, now) - _LOOK_BACK
        urgencies = {
            suspect: self._urgency(suspect, target, since)
            for suspect in chain.from_iterable(self._evidence.suspects_upstream(table))
            if _is_of_interest(suspect, horizon)
            and self._spread.reach(suspect, table).touches(target.column)
        }
        ranks = {
            s: (urgency, s.where.whole != table) for s, urgency in urgencies.items() if urgency
        }
        incidents = self._incidents(ranks, since)
        told = _told(incidents)
        symptoms = (each for each in told if each.where.whole == table and not each.change)
        return Verdict(_by_time(symptoms), incidents, _by_time(urgencies.keys() - told)[::-1])

    def of_lakehouse(self, since: datetime | None) -> Verdict:
        """The incidents with symptoms in the most tables come first, and past ones last."""
        ranks = {
            suspect: (Urgency.ONGOING, False)
            for table in self._evidence.troubled
            for suspect in self._evidence.suspects(table)
            if not (suspect.change or suspect.tentative or suspect.harmless)
            and (suspect.current or self._went_on(suspect, since))
        }
        incidents = self._incidents(ranks, since)
        incidents.sort(
            key=lambda i: (not i.cause.current, -len({e.where.whole for e in i.effects}))
        )
        return Verdict(_by_time(ranks.keys() & _told(incidents)), incidents, [])

    def path(self, incident: Incident, end: Endpoint) -> list[Endpoint]:
        """The tables from a cause to one that it reaches."""
        cause, effects = incident
        routes = (self._spread.route(each.where, end) for each in (cause, *effects))
        return list(dict.fromkeys([cause.where.whole, *next(filter(None, routes), ())]))

    def _urgency(
        self, suspect: Suspect, target: Endpoint, since: datetime | None
    ) -> Urgency | None:
        table, spread = target.whole, self._spread
        if suspect.tentative or not (arrived := spread.arrival(suspect, suspect.began, table)):
            return None
        reach, reported = spread.reach(suspect, table), since is not None and arrived >= since
        if suspect.change:
            return Urgency.ONLY_A_CHANGE if reported or self._did_harm(suspect) else None
        if suspect.harmless:
            return Urgency.ONLY_A_CHANGE if reported else None
        feeds = reach.feeds(target.column)
        if since and reported and feeds:
            soon = since + self._evidence.loads(suspect.where.whole).window
            return Urgency.JUST_THEN if suspect.began <= soon else Urgency.SINCE_THEN
        if reported:
            return Urgency.INDIRECT
        # A table would show a change in its rows, but a view cannot.
        if not (feeds or (reach.rows and not len(self._evidence.loads(table)))):
            return None
        if not (suspect.ended and spread.arrival(suspect, suspect.ended, table)):
            return Urgency.ONGOING
        return Urgency.INDIRECT if suspect.current or self._went_on(suspect, since) else None

    def _went_on(self, suspect: Suspect, since: datetime | None) -> bool:
        """Whether it spoiled a load at or after that time."""
        first = since and self._evidence.loads(suspect.where.whole).first_from(since)
        return bool(first and (not suspect.ended or suspect.ended > first))

    def _did_harm(self, change: Suspect) -> bool:
        """Whether it accounts for a present symptom in any table."""
        evidence = self._evidence
        return any(
            symptom.current and change in self._explanations(symptom)
            for table in evidence.troubled.intersection(evidence.downstream(change.where).assets)
            for symptom in evidence.suspects(table)
        )

    def _incidents(self, ranks: dict[Suspect, _Rank], since: datetime | None) -> list[Incident]:
        """One for each place and kind of first cause. One that is over yields to its equals."""
        ranked = []
        for cause, effects in self._first_causes(ranks):
            own = (
                s for s in (cause, *effects) if s in ranks and not self._is_past(s, cause, since)
            )
            rank = min(map(ranks.__getitem__, own), default=None)
            if rank and not self._passes_on_backfill(cause):
                urgency, upstream = rank
                ranked.append(((urgency, not cause.current, upstream, cause.at), cause, effects))
        ranked.sort(key=lambda each: (each[0], -len(each[2])))
        found: dict[tuple[Endpoint, str, str | None], Incident] = {}
        for _, cause, effects in ranked:
            first = found.setdefault((cause.where, cause.kind, cause.job), Incident(cause, []))
            first.effects[:] = _by_time({*first.effects, *effects})
        return list(found.values())

    def _first_causes(self, symptoms: Iterable[Suspect]) -> Iterator[tuple[Suspect, set[Suspect]]]:
        """Each with all that it accounts for. Of a cycle, the earliest is taken for the first."""
        suspects, effects = _closure(symptoms, self._explanations), defaultdict(list)
        for suspect in suspects:
            for cause in self._explanations(suspect):
                effects[cause].append(suspect)
        for cause in sorted(_by_time(suspects), key=lambda each: bool(self._explanations(each))):
            if cause in suspects:
                reached = _closure([cause], effects.__getitem__)
                suspects -= reached
                yield cause, reached - {cause}

    def _is_past(self, symptom: Suspect, cause: Suspect, since: datetime | None) -> bool:
        """Whether it is only the trace that a rewritten table keeps of an incident long over."""
        if cause.current or cause == symptom or (since and symptom.until >= since):
            return False
        return not self._evidence.loads(symptom.where.whole).is_recent(symptom.at)

    def _passes_on_backfill(self, cause: Suspect) -> bool:
        """A job loads a backfill in one commit, so only the table that got it first can tell."""
        table, loads = cause.where.whole, self._evidence.loads
        if cause.kind != "volume_anomaly" or loads(table).surge(cause.at, cause.until) < _BACKFILL:
            return False
        start = loads(table).last_before(cause.at - MOMENT) or cause.at
        surges = (loads(each).surge(start, cause.until) for each in self._inputs(table))
        return any(surge >= _BACKFILL for surge in surges)

    def _inputs(self, table: Endpoint) -> list[Endpoint]:
        nearest = self._evidence.upstream(table).nearest_first(slice(_MOST_INPUTS))
        return [each.address for each in nearest]

    def _best_explanations(self, symptom: Suspect) -> Sequence[Suspect]:
        if symptom.change or symptom.because:
            return symptom.because
        table, fits = symptom.where.whole, dict[Suspect, Fit]()
        # The nearest likely cause is enough, since it is followed back in its turn.
        for level in self._evidence.suspects_upstream(table):
            for cause in level:
                if (
                    _could_precede(cause, symptom)
                    and (how_well := fit(cause, symptom, self._spread.reach(cause, table)))
                    and self._came_first(cause, symptom)
                ):
                    fits[cause] = how_well
            if Fit.LIKELY in fits.values():
                break
        best = max(fits.values(), default=Fit.NONE)
        if best < Fit.LIKELY and (missed := self._missed_load(symptom)):
            return [missed]
        best_ones = [cause for cause, how_well in fits.items() if how_well == best]
        return best_ones or self._widenings(symptom)

    def _widenings(self, symptom: Suspect) -> list[Suspect]:
        """A wider type loses nothing, but its values may turn null in a reader's narrower one."""
        table, column = symptom.where.whole, symptom.where.column
        return [
            change
            for each in (self._inputs(table) if symptom.kind == "null_spike" else ())
            for change in self._evidence.widenings(each)
            if self._spread.reach(change, table).gives(column) and self._came_first(change, symptom)
        ]

    def _missed_load(self, symptom: Suspect) -> Suspect | None:
        """For a fall in volume or a late write, the input that was first to bring nothing new."""
        table, loads = symptom.where.whole, self._evidence.loads
        if symptom.kind == "overdue":
            needed = self._evidence.now
        elif (
            symptom.kind == "volume_anomaly" and loads(table).surge(symptom.at, symptom.until) <= 1
        ):
            needed = symptom.at
        else:
            return None
        missed = (
            missed_load(each, loads(each), last, needed)
            for each in self._inputs(table)
            if (last := loads(each).last_if_missed(loads(table), needed))
        )
        return min(missed, key=lambda suspect: suspect.at, default=None)

    def _came_first(self, cause: Suspect, symptom: Suspect) -> bool:
        """Whether it had arrived, and had not healed, when the symptom began."""
        table = symptom.where.whole
        if symptom.kind in STOPPED:
            return not cause.ended or cause.ended > symptom.began
        arrived = self._spread.arrival(cause, cause.began, table)
        if not arrived or (arrived > symptom.until and cause.exact):
            return False
        at_once = symptom.began <= arrived + self._evidence.loads(table).delay
        at_once = at_once or self._was_catching_up(table, arrived, symptom.began)
        if cause.change:  # It did no harm if a sound load has followed it.
            return at_once
        reach = self._spread.reach(cause, table)
        if not (at_once or reach.rows or reach.feeds(symptom.where.column)):
            return False  # Where columns are not traced, only the timing ties the two together.
        healed = cause.ended and self._spread.arrival(cause, cause.ended, table)
        return not healed or symptom.began < healed or (healed == arrived and at_once)

    def _was_catching_up(self, table: Endpoint, start: datetime, end: datetime) -> bool:
        """Whether its loads of this period worked through a backlog, one old load at a time."""
        loads, inputs = self._evidence.loads, self._inputs(table)
        if any(loads(each).between(start, end) for each in inputs):
            return False
        previous = loads(table).last_before(start - MOMENT)
        backlog = max((loads(each).between(previous, start) for each in inputs), default=0)
        return 0 < loads(table).between(previous, end) <= backlog


def _could_precede(cause: Suspect, symptom: Suspect) -> bool:
    """What can be told without a walk."""
    if cause.harmless:
        return False
    if cause.where.whole == symptom.where.whole and not cause.change:
        if cause.precedence >= symptom.precedence:
            return False
        if symptom.kind in STOPPED:
            return True
    return cause.began <= symptom.until or not cause.exact or symptom.kind == "broken_view"


def _is_of_interest(suspect: Suspect, horizon: datetime) -> bool:
    """A drop or a rename does harm only by breaking SQL, or by way of a signal."""
    if suspect.change:
        return suspect.kind in ("view_sql_changed", "type_changed") and suspect.at >= horizon
    return suspect.current or not suspect.ended or suspect.ended > horizon


def _closure(
    start: Iterable[Suspect], onward: Callable[[Suspect], Iterable[Suspect]]
) -> set[Suspect]:
    found, level = set[Suspect](), set(start)
    while level:
        found |= level
        level = set(chain.from_iterable(map(onward, level))) - found
    return found


def _told(incidents: Iterable[Incident]) -> set[Suspect]:
    return {each for cause, effects in incidents for each in (cause, *effects)}


def _by_time(suspects: Iterable[Suspect]) -> list[Suspect]:
    return sorted(suspects, key=lambda s: (s.at, s.precedence, s.where, s.kind, s.evidence))
