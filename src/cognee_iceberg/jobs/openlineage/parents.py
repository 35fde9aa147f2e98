"""A parent, such as an Airflow task or a Spark application, can fail before its children start."""

from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from cognee_iceberg.jobs.openlineage.runs import Run, RunStatus, newest_first

RunsOf = Callable[[str], Collection[Run]]


class ParentFailure(NamedTuple):
    job: str
    run: Run
    last_success: Run | None


def failures_from(job: str, runs_of: RunsOf) -> list[ParentFailure]:
    """Those of a job and its ancestors, nearest first, up to one that has tables of its own."""
    found, seen = [], {""}
    while job not in seen and not any(run.outputs for run in runs_of(job)):
        seen.add(job)
        runs, success = newest_first(runs_of(job)), None
        for run in reversed(runs):
            if run.status == RunStatus.FAIL:
                found.append(ParentFailure(job, run, success))
            elif run.status == RunStatus.COMPLETE:
                success = run
        job = parent_of(runs)
    return found


def parent_of(runs: Collection[Run]) -> str:
    return next((run.parent for run in newest_first(runs) if run.parent), "")


def missed_runs(runs: Collection[Run], runs_of: RunsOf) -> Iterator[Run]:
    """A failed run for each time that an ancestor failed and this job was due but did not end."""
    failures = failures_from(parent_of(runs), runs_of)
    ended = [run for run in runs if run.ended_at]
    for job, failed, success in failures:
        # A job that the parent's last good run left out is no longer part of it.
        is_due = any(
            run.at <= failed.at
            and (not success or run.at >= success.first_at or run.parent_run == success.id)
            for run in ended
        )
        if is_due and not any(
            run.parent_run == failed.id or failed.first_at <= run.at <= failed.at for run in ended
        ):
            error = f"its parent {job} failed" + (failed.error and f": {failed.error}")
            at = failed.at
            ended.append(Run(failed.id, at, at, at, RunStatus.FAIL, error=error))
            ended[-1].parent_run = failed.parent_run
            yield ended[-1]
