"""What is kept of a job's runs between imports.

Every field is joined by union, minimum or maximum, so the order of events and their repeats do not
matter. `prune` forgets only what newer runs have made irrelevant.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from enum import IntEnum
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

import msgspec

from cognee_iceberg.model.activity import COMMITS_KEPT
from cognee_iceberg.model.edges import Derivation
from cognee_iceberg.model.jobs import Dataset

RUNS_KEPT = COMMITS_KEPT
CURRENT_KEPT = 1000
"""Runs that give edges, or may yet, are kept however old, up to so many."""
INPUTS_KEPT = 10_000
"""A stream may name new files for as long as it runs."""

_LINEAGES_KEPT = 5
"""Spark can report one run as both complete and failed, which brings back the run before it."""
_LONGEST_BATCH = timedelta(hours=6)
"""A Thrift server or a notebook is one Spark application for weeks."""

StatedLink = tuple[str, str, str, Derivation]
"""A column of the output, the key of an input, its column, and how one gives the other."""


class RunStatus(IntEnum):
    """Of two that are reported for one run, the higher holds."""

    UNFINISHED = 0
    COMPLETE = 1
    ABORT = 2
    FAIL = 3


class Output(msgspec.Struct, array_like=True, gc=False):
    links: frozenset[StatedLink] = frozenset()
    commit: str = ""
    change: str = ""
    """Its lifecycle state change, such as `DROP`."""
    previous: str = ""
    """Its key before a rename."""

    def join(self, other: "Output") -> None:
        self.links |= other.links
        self.commit = max(self.commit, other.commit)
        self.change = max(self.change, other.change)
        self.previous = max(self.previous, other.previous)


class Run(msgspec.Struct, array_like=True, gc=False):
    """One event's part of a run, or several joined. Datasets go by their keys."""

    id: str
    first_at: datetime
    last_at: datetime
    ended_at: datetime | None = None
    status: RunStatus = RunStatus.UNFINISHED
    declared: bool = False
    """True for a job event, which states lineage though nothing ran."""
    streaming: bool = False
    name: str = ""
    """A digest of its job's name, with any per-run part. Its id, if no other run can share that."""
    batch: str = ""
    """The parent run, where the runs under it are parts of one piece of work."""
    writer: str = ""
    error: str = ""
    has_inputs: bool = False
    datasets: dict[str, tuple[datetime, Dataset]] = {}
    """Each with the time at which it was described."""
    inputs: frozenset[str] = frozenset()
    outputs: dict[str, Output] = {}
    sql: tuple[datetime, str, str] | None = None
    """When it was given, its text and its dialect."""
    parent: str = ""
    """The name of its parent's job."""
    parent_run: str = ""

    def join(self, other: "Run") -> None:
        self.first_at = min(self.first_at, other.first_at)
        self.last_at = max(self.last_at, other.last_at)
        self.ended_at = max(filter(None, (self.ended_at, other.ended_at)), default=None)
        self.sql = max(filter(None, (self.sql, other.sql)), default=None)
        for field in ("status", "streaming", "name", "batch", "writer", "error", "has_inputs"):
            setattr(self, field, max(getattr(self, field), getattr(other, field)))
        self.parent, self.parent_run = max((r.parent, r.parent_run) for r in (self, other))
        self.inputs |= other.inputs
        if len(self.inputs) > INPUTS_KEPT:
            self.inputs = frozenset(sorted(self.inputs)[:INPUTS_KEPT])
        for key, described in other.datasets.items():
            known = self.datasets.setdefault(key, described)
            if known is not described:
                self.datasets[key] = max(known, described, key=description_rank)
        for key, output in other.outputs.items():
            self.outputs.setdefault(key, output).join(output)

    @property
    def took_effect(self) -> bool:
        """A stream writes as it goes, and may never complete."""
        return self.status == RunStatus.COMPLETE or self.streaming

    @property
    def lacks_events(self) -> bool:
        """Whether its first or its last event may still be on the way."""
        return not self.declared and self.ended_at in (None, self.first_at)

    @property
    def at(self) -> datetime:
        return self.first_at if self.streaming else self.ended_at or self.last_at

    @property
    def order(self) -> tuple[datetime, str]:
        return self.at, self.id

    def dataset(self, key: str) -> Dataset:
        return self.datasets[key][1]

    def written(self) -> Iterator[str]:
        """The outputs that got rows, which a dropped or renamed one did not."""
        return (key for key, out in self.outputs.items() if out.change not in ("DROP", "RENAME"))


def description_rank(described: tuple[datetime, Dataset]) -> tuple[object, ...]:
    """Orders two descriptions of a dataset: the fuller wins, and then the later."""
    at, dataset = described
    known = bool(dataset.name), bool(dataset.location), dataset.holder == "iceberg"
    return *known, at, *msgspec.structs.astuple(dataset)


def newest_first(runs: Iterable[Run]) -> list[Run]:
    return sorted(runs, key=attrgetter("order"), reverse=True)


class RunRoles(NamedTuple):
    current: list[tuple[Run, str]]
    """The runs that give the job's edges, newest first, each with an output that it gives."""
    replaced: set[str]
    """The ids of the runs that no late event can make current again."""
    replacing: set[str]
    """The ids of the runs without which an earlier one, kept or late, would count again."""


def classify_runs(runs: Iterable[Run]) -> RunRoles:
    """A run is replaced by a later one of the same name, unless the two are one batch.

    Names that differ in an id or a date may be different jobs, so those replace only each other's
    outputs.
    """
    found = RunRoles([], set(), set())
    by_name: defaultdict[str, _Successors] = defaultdict(_Successors)
    by_output: defaultdict[str, _Successors] = defaultdict(_Successors)
    overwritten: dict[str, Output] = {}
    seen: set[str] = set()
    for run in newest_first(runs):
        if not run.took_effect:
            found.replaced.update([run.id] if run.status else [])
            continue
        outputs = {key: {key, run.dataset(key).label} for key in sorted(run.written())}
        left = [
            key for key in outputs if not any(by_output[a].supersede(run) for a in outputs[key])
        ]
        if by_name[run.name].supersede(run) or (outputs and not left):
            found.replaced.add(run.id)
        else:
            found.current.extend(
                (run, key)
                for key in left
                if (key not in overwritten or _is_inner(run.outputs[key], overwritten[key]))
                and (run.has_inputs or seen.isdisjoint(outputs[key]))
            )
        for key, aliases in outputs.items():
            if run.name != run.id:
                by_name[run.name].add(run, found.replacing)
            seen |= aliases
            if run.has_inputs:  # A DELETE or a compaction says nothing of where rows come from.
                for alias in aliases:
                    by_output[alias].add(run, found.replacing)
                if run.outputs[key].change == "OVERWRITE":
                    overwritten.setdefault(key, run.outputs[key])
    return found


def _is_inner(earlier: Output, later: Output) -> bool:
    """Spark's REPLACE TABLE AS is two runs for one commit, and the outer knows no columns."""
    return earlier.commit == later.commit and bool(earlier.links) and not later.links


class _Successors:
    """The later runs that can replace a run."""

    def __init__(self) -> None:
        self._newest: datetime | None = None
        self._batches: set[str] = set()

    def add(self, run: Run, replacing: set[str]) -> None:
        if len(self._batches) < 2 and run.batch not in self._batches:
            replacing.add(run.id)
        self._newest = self._newest or run.at
        self._batches.add(run.batch)

    def supersede(self, run: Run) -> bool:
        if self._newest is None:
            return False
        same_batch = run.batch and self._batches == {run.batch}
        return not same_batch or self._newest - run.at > _LONGEST_BATCH


def prune(runs: dict[str, Run]) -> dict[str, Run]:
    """The newest runs, and those that decide edges. A replaced run keeps only what it wrote."""
    writes, replaced, replacing = classify_runs(runs.values())
    ordered = newest_first(runs.values())
    awaited = (run.id for run in ordered if run.lacks_events and run.id not in replaced)
    deciding = (run.id for run in ordered if run.id in replacing)
    needed_ids = {
        id
        for ids in (dict.fromkeys(run.id for run, _ in writes), awaited, deciding)
        for id in islice(ids, CURRENT_KEPT)
    }
    kept, ended = {}, 0
    for rank, run in enumerate(ordered):
        if rank >= RUNS_KEPT and run.id not in needed_ids:
            continue
        kept[run.id] = run
        ended += run.ended_at is not None
        if run.ended_at and run.id in replaced:
            run.sql = None
            if ended > _LINEAGES_KEPT:
                run.inputs = frozenset()
                for output in run.outputs.values():
                    output.links = frozenset()
        if len(run.datasets) > len(run.outputs):
            needed = {*run.inputs, *run.outputs}
            for output in run.outputs.values():
                needed.update((output.previous, *(link[1] for link in output.links)))
            run.datasets = {key: each for key, each in run.datasets.items() if key in needed}
    return kept
