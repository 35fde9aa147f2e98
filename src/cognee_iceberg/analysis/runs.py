"""Which run of an imported job wrote each commit."""

from collections import defaultdict

from cognee_iceberg.model import MASK, TableRecord
from cognee_iceberg.model.jobs import JobRun


def runs_by_commit(record: TableRecord) -> dict[str, JobRun]:
    """A run names its commit, or an id that the commit's summary has too."""
    by_commit: dict[str, JobRun] = {}
    by_writer: dict[str | None, list[JobRun]] = defaultdict(list)
    for _, run in sorted(record.every(JobRun), key=lambda pair: (pair[1].at, pair[1].job)):
        if run.commit:  # A later run that changed nothing reports the same snapshot.
            by_commit.setdefault(run.commit, run)
        elif run.writer and MASK not in run.writer:
            by_writer[run.writer].append(run)
    for commit in record.activity.commits if by_writer else ():
        ids = (commit.job, *commit.summary.values())
        if runs := next((by_writer[id] for id in ids if id in by_writer), None):
            # One Spark application has many runs, and a run ends after its commit.
            by_commit.setdefault(commit.id, next((r for r in runs if r.at >= commit.at), runs[-1]))
    return by_commit
