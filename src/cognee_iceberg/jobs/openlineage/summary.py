"""What a job's runs amount to: its writes, and the runs and failures of each table."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime

from cognee_iceberg.jobs.openlineage.lifecycle import Lifecycle
from cognee_iceberg.jobs.openlineage.runs import (
    RUNS_KEPT,
    Run,
    RunStatus,
    classify_runs,
    description_rank,
    newest_first,
)
from cognee_iceberg.jobs.openlineage.statements import sql_for
from cognee_iceberg.model.findings import Signal
from cognee_iceberg.model.jobs import Claim, ColumnLink, Dataset, Job, JobRun, Write


def summarize(name: str, runs: Collection[Run], missed: Iterable[Run], lifecycle: Lifecycle) -> Job:
    """`missed` are the runs that a parent's failure prevented."""
    summary = _JobSummary([*runs, *missed], lifecycle)
    writes = tuple(dict.fromkeys(summary.writes()))
    return Job(name, writes, claims=(*summary.finished(), *summary.failures(name)))


class _JobSummary:
    def __init__(self, runs: Collection[Run], lifecycle: Lifecycle) -> None:
        self._lifecycle, self._current = lifecycle, classify_runs(runs).current
        current = {run.id for run, _ in self._current}
        # Which older runs are still kept depends on the order of events.
        runs = [r for n, r in enumerate(newest_first(runs)) if n < RUNS_KEPT or r.id in current]
        self._history = [run for run in reversed(runs) if not run.declared]
        # Not every run repeats a dataset's symlinks.
        self._best: dict[str, tuple[datetime, Dataset]] = {}
        for run in runs:
            for key in run.datasets if run.id in current else run.outputs:
                described = run.datasets[key]
                self._best[key] = max(
                    self._best.get(key, described), described, key=description_rank
                )

    def writes(self) -> Iterator[Write]:
        for run, key in self._current:
            if output := self._output(run, key):
                yield from self._writes(run, key, output)

    def finished(self) -> Iterator[Claim]:
        for run in self._history:
            succeeded = run.status in (RunStatus.COMPLETE, RunStatus.UNFINISHED)
            at, writer = run.ended_at or run.last_at, run.writer or None
            for key in sorted(run.written()) if run.ended_at or run.streaming else ():
                commit = run.outputs[key].commit or None
                if output := self._output(run, key):
                    yield Claim.of(output, JobRun(run.id, at, succeeded, commit, writer))

    def failures(self, job: str) -> Iterator[Claim]:
        """One signal on each table for each unbroken series of failures."""
        usual = defaultdict(list)
        for run, key in self._current:
            usual[run.name].append((run, key))
        series: dict[Dataset, list[Run]] = defaultdict(list)
        for run in self._history:
            written = [(run, key) for key in sorted(run.written())]
            if run.status == RunStatus.FAIL:
                meant = written if run.outputs else usual.get(run.name) or self._current
                for table in self._outputs(meant):
                    series[table].append(run)
            elif run.took_effect and series:
                rewritten = self._outputs(written)
                for table, failed in list(series.items()):
                    if table in rewritten or _is_retry(run, failed[-1]):
                        yield Claim.of(table, _signal(job, series.pop(table), run.at))
        yield from (Claim.of(table, _signal(job, failed)) for table, failed in series.items())

    def _writes(self, run: Run, key: str, output: Dataset) -> list[Write]:
        stated = sorted(run.outputs[key].links)
        only_output = all(run.dataset(each).label == run.dataset(key).label for each in run.outputs)
        linked = {link[1] for link in stated}
        # With several outputs, column lineage tells which of the inputs each has.
        keys = sorted(linked if linked and not only_output else run.inputs | linked)
        read = {each: self._lifecycle.read(self._best[each][1], run.last_at) for each in keys}
        links = tuple(ColumnLink(to, read[each], column, how) for to, each, column, how in stated)
        inputs = tuple(dict.fromkeys(read.values()))
        if run.sql and not any(link.column for link in links):
            found = sql_for(self._described(run, key), *run.sql[1:], only_output=only_output)
            if found:
                return [Write(output, inputs, sql=sql) for sql in found]
        return [Write(output, inputs, links)]

    def _described(self, run: Run, key: str) -> Dataset:
        """Spark guesses a new table's location. The run's later events have the real one."""
        at, dataset = run.datasets[key]
        for other in sorted(run.outputs) if at < run.last_at and dataset.name else ():
            then, each = run.datasets[other]
            if then > at and (each.name, each.catalog_uri) == (dataset.name, dataset.catalog_uri):
                at, key = then, other
        return self._best[key][1]

    def _output(self, run: Run, key: str) -> Dataset | None:
        return self._lifecycle.written(self._described(run, key), run.last_at)

    def _outputs(self, writes: Iterable[tuple[Run, str]]) -> dict[Dataset, None]:
        return dict.fromkeys(filter(None, (self._output(run, key) for run, key in writes)))


def _is_retry(run: Run, failed: Run) -> bool:
    """Another run of the same batch is other work, and clears no failure."""
    return run.name == failed.name and not (run.batch and run.batch == failed.batch)


def _signal(job: str, failed: Sequence[Run], success: datetime | None = None) -> Signal:
    first, last = failed[0], failed[-1]
    at = first.ended_at or first.last_at
    times = f" {len(failed)} times in a row, last" if len(failed) > 1 else ""
    evidence = f"job {job} failed{times} in run {last.id}" + (last.error and f": {last.error}")
    return Signal("failed_run", at, evidence, cleared_at=success and max(success, at))
