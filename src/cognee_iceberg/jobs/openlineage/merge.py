"""Merges events into the stored jobs."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import lru_cache

from msgspec import msgpack
from msgspec.structs import replace

from cognee_iceberg.jobs.openlineage import wire
from cognee_iceberg.jobs.openlineage.events import read_event
from cognee_iceberg.jobs.openlineage.lifecycle import Lifecycle
from cognee_iceberg.jobs.openlineage.parents import failures_from, missed_runs
from cognee_iceberg.jobs.openlineage.runs import RUNS_KEPT, Run, prune
from cognee_iceberg.jobs.openlineage.summary import summarize
from cognee_iceberg.model.jobs import LIFECYCLE, Job

LoadJobs = Callable[[Iterable[str] | None], Mapping[str, Job]]
"""Gives the stored jobs of these names, or all of them."""

_encode = msgpack.Encoder(order="deterministic").encode
_decode_runs = msgpack.Decoder(dict[str, Run]).decode


def merge(events: Iterable[wire.LineageEvent], load_jobs: LoadJobs) -> list[Job]:
    """The jobs that these events have news of. Memory grows with the jobs, not with the events."""
    stored = load_jobs([LIFECYCLE]).get(LIFECYCLE)
    before = stored.state if stored else _encode(Lifecycle())
    lifecycle = msgpack.decode(before, type=Lifecycle)
    jobs: dict[str, dict[str, Run]] = {}
    unpruned = Counter[str]()
    for event in events:
        name, part = read_event(event)
        if name:
            if name not in jobs:
                jobs[name] = _runs_of(load_jobs([name]).get(name))
            if (run := jobs[name].setdefault(part.id, part)) is not part:
                run.join(part)
            lifecycle.note(run)
            unpruned[name] += 1
            if unpruned[name] > max(RUNS_KEPT, len(jobs[name]) // 2):
                jobs[name], unpruned[name] = prune(jobs[name]), 0
        else:
            lifecycle.note(part)
    lifecycle.prune()
    jobs = {name: prune(runs) for name, runs in jobs.items()}

    @lru_cache(maxsize=256)
    def earlier(name: str) -> Collection[Run]:
        return _runs_of(load_jobs([name]).get(name)).values()

    def current(name: str) -> Collection[Run]:
        return jobs[name].values() if name in jobs else earlier(name)

    found = [] if (state := _encode(lifecycle)) == before else [Job(LIFECYCLE, state=state)]
    parents = (name for name in jobs if not any(run.outputs for run in current(name)))
    # A drop, a rename or a parent's failure reaches jobs that these events do not name.
    if found or any(failures_from(p, current) != failures_from(p, earlier) for p in parents):
        others = (job for job in load_jobs(None).values() if job.name != LIFECYCLE)
        jobs = {job.name: _runs_of(job) for job in others} | jobs
    for name, runs in sorted(jobs.items()):
        job = summarize(name, runs.values(), missed_runs(runs.values(), current), lifecycle)
        found.append(replace(job, state=_encode(runs)))
    return found


def _runs_of(job: Job | None) -> dict[str, Run]:
    return _decode_runs(job.state) if job else {}
