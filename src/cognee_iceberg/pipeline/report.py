"""What a sync did."""

from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import groupby
from typing import Literal, get_args

import msgspec

from cognee_iceberg.errors import Cause
from cognee_iceberg.model import Finding, Value
from cognee_iceberg.model.findings import FindingKind
from cognee_iceberg.render import phrases
from cognee_iceberg.store.ledger import PublishReport
from cognee_iceberg.store.signals import PlacedSignals
from cognee_iceberg.text import abridged, counted, listed, plain

Progress = Callable[[str, int, int], None]
"""Told the stage, how many of its tables are done, and how many it has. Called from any thread."""

Outcome = Literal["added", "updated", "unchanged", "removed"]

_EXAMPLES = 10
_SLOWEST = 3
_MISSING = (
    ", most of the catalog, so none was removed. "
    "If they were dropped, sync with --allow-mass-removal."
)
_LEFT_ALONE = " outside the filters; `cognee-iceberg forget` removes any that were synced"
_BY_NUMBER = "no catalog names their current file, so the newest was read"
_DEFERRED = (
    "held by another process, so only the vectors were updated. "
    "It is caught up by attach() in that process, or by a sync once that has let go."
)
_DATED_LOOSELY = ' with changes dated "no later than", where no metadata file gives the time'


class Failure(Value, frozen=True):
    """A table that could not be read, or a namespace that could not be listed."""

    name: str
    error: str
    cause: Cause


class Timing(Value, frozen=True):
    name: str
    seconds: float


class RaisedSignal(Value, frozen=True):
    table: str
    kind: FindingKind
    column: str | None
    at: datetime
    commit: str | None
    evidence: str


class SyncReport(msgspec.Struct, kw_only=True):
    catalog: str
    address: str
    store: str
    dry_run: bool
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    removed: int = 0
    examples: dict[Outcome, list[str]] = {}
    """The first few tables that were added, updated and removed."""
    renamed: dict[str, str] = {}
    """New names by old."""
    failed: list[Failure] = []
    """Sorted by cause. Tables among or beneath them keep their last good state."""
    missing: int = 0
    """Tables that are gone from the catalog but kept, because removing so many needs consent."""
    outside_filters: int = 0
    unmatched: list[str] = []
    """Patterns to include that nothing in the catalog matches."""
    not_iceberg: int = 0
    views_not_listed: dict[str, str] = {}
    """Namespaces whose views the catalog would not list, with its answer."""
    chosen_by_number: list[str] = []
    """Tables in a folder whose newest file was taken as current, with no catalog to confirm it."""
    dated_loosely: int = 0
    """Tables with changes dated "no later than", for want of their older metadata files."""
    statistics: int = 0
    """Tables whose statistics were brought up to date from their manifests."""
    no_statistics: list[Failure] = []
    """Tables that were synced, but whose manifests could not be read."""
    signals: list[RaisedSignal] = []
    """Those that this sync raised and that are not yet cleared, newest first."""
    slowest: list[Timing] = []
    embedded: int = 0
    """Words embedded for the search index."""
    cognee: PublishReport | None = None
    behind: list[str] = []
    """Why the search index or Cognee did not catch up with the store. The next sync will."""
    seconds: float = 0.0

    @property
    def complete(self) -> bool:
        return not (self.failed or self.missing or self.behind)

    def count(self, outcome: Outcome, name: str) -> None:
        setattr(self, outcome, getattr(self, outcome) + 1)
        if outcome != "unchanged" and getattr(self, outcome) <= _EXAMPLES:
            self.examples.setdefault(outcome, []).append(name)

    def time(self, name: str, seconds: float) -> None:
        if len(self.slowest) < _SLOWEST or seconds > self.slowest[-1].seconds:
            self.slowest.append(Timing(name, round(seconds, 4)))
            self.slowest = sorted(self.slowest, key=lambda timing: -timing.seconds)[:_SLOWEST]

    def note_signals(self, before: PlacedSignals, after: PlacedSignals) -> None:
        # A signal is the same one after its table is renamed, or its evidence is reworded.
        known = {(signal.kind, signal.commit or signal.at, on.column) for on, signal in before}
        new = {
            (on, s.kind, s.commit or s.at): RaisedSignal(
                on.table, s.kind, on.column or None, s.at, s.commit, s.evidence
            )
            for on, s in after
            if not s.cleared_at and (s.kind, s.commit or s.at, on.column) not in known
        }
        self.signals = list(new.values())[::-1]

    def lines(self) -> list[str]:
        """The report for a person."""
        verb = "Would sync" if self.dry_run else "Synced" if self.complete else "Partly synced"
        counts = [f"{getattr(self, outcome):,} {outcome}" for outcome in get_args(Outcome)]
        counts += [f"{len(self.failed):,} failed"] if self.failed else []
        headline = f"{verb} {self.catalog} in {self.seconds:.1f} s: {', '.join(counts)}"
        return [
            plain(headline),
            *(f"  {label:<12}{plain(text)}" for label, text in self._details()),
        ]

    def _details(self) -> Iterator[tuple[str, str]]:
        for outcome, names in self.examples.items():
            yield outcome, listed(names, _EXAMPLES, getattr(self, outcome))
        if self.renamed:
            yield "renamed", listed([f"{old} to {new}" for old, new in self.renamed.items()])
        raised = [
            f"{s.table}: {s.kind}, {phrases.finding(Finding(s.kind, s.evidence, s.column, s.at))}"
            for s in self.signals
        ]
        yield from (("signal", line) for line in abridged(raised, _EXAMPLES))
        for cause, failures in groupby(self.failed, lambda failure: failure.cause):
            said = [f"{failure.name}: {failure.error}" for failure in failures]
            yield from ((cause, line) for line in abridged(said, _EXAMPLES))
        if self.failed:
            yield "kept", "what could not be read keeps its last good state, marked unverified"
        for label, count, text in (
            ("missing", self.missing, _MISSING),
            ("left alone", self.outside_filters, _LEFT_ALONE),
            ("not Iceberg", self.not_iceberg, " skipped"),
            ("history", self.dated_loosely, _DATED_LOOSELY),
        ):
            if count:
                yield label, counted(count, "table") + text
        if self.statistics:
            yield "statistics", f"read from the manifests of {counted(self.statistics, 'table')}"
        unread = [f"{failure.name}: {failure.error}" for failure in self.no_statistics]
        yield from (("no stats", line) for line in abridged(unread, _EXAMPLES))
        if refused := self.views_not_listed:
            yield "views", f"not listed in {listed(list(refused))}: {next(iter(refused.values()))}"
        if self.chosen_by_number:
            yield "by number", f"{listed(self.chosen_by_number)}: {_BY_NUMBER}"
        if self.unmatched:
            yield "no match", f"nothing in the catalog matches --include {listed(self.unmatched)}"
        if self.slowest and self.slowest[0].seconds >= 0.1:
            yield "slowest", ", ".join(f"{t.name} ({t.seconds:.2f} s)" for t in self.slowest)
        if not self.dry_run:
            yield "store", self.store
        if done := self.cognee:
            counts = (
                f"{done.written:,} written, {done.removed:,} removed, {done.embedded:,} embedded"
            )
            yield "Cognee", f"dataset {done.dataset} in {done.location}: {counts}"
            if done.deferred:
                yield "graph", _DEFERRED
        yield from (("behind", reason) for reason in self.behind)
