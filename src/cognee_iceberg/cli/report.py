"""A sync's progress and report, for a person."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from time import monotonic
from typing import TYPE_CHECKING

from cognee_iceberg.cli.output import note
from cognee_iceberg.text import counted, listed

if TYPE_CHECKING:
    from cognee_iceberg.pipeline.report import Progress, SyncReport

_LOG_EVERY_SECONDS = 10
_FAILURES_SHOWN = 10


@contextmanager
def showing_progress() -> Iterator["Progress"]:
    """A bar on a terminal, and a line now and then in a log."""
    if not sys.stderr.isatty():
        yield _logger()
        return
    from rich import console, progress

    columns = (
        progress.TextColumn("{task.description:<10}"),
        progress.BarColumn(),
        progress.TaskProgressColumn("{task.completed:,} of {task.total:,}"),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Connecting", total=None)

        def update(stage: str, done: int, total: int) -> None:
            bar.tasks[task].total = total or None
            bar.update(task, description=stage, completed=done)

        yield update


def _logger() -> "Progress":
    last = monotonic()

    def log(stage: str, done: int, total: int) -> None:
        nonlocal last
        if total and monotonic() - last > _LOG_EVERY_SECONDS:
            last = monotonic()
            note(f"{stage}: {done:,} of {total:,}")

    return log


def report_lines(report: "SyncReport") -> Iterator[str]:
    verb = "Would sync" if report.dry_run else "Synced" if report.complete else "Partly synced"
    yield (
        f"{verb} {report.catalog} in {report.seconds:.1f} s: {report.added:,} added, "
        f"{report.updated:,} updated, {report.unchanged:,} unchanged, {report.removed:,} removed"
        + (f", {len(report.failed):,} failed" if report.failed else "")
    )
    for label, text in _details(report):
        yield f"  {label:<12}{text}"


def _details(report: "SyncReport") -> Iterator[tuple[str, str]]:
    for outcome, names in report.examples.items():
        more = getattr(report, outcome) - len(names)
        yield outcome, ", ".join(names) + (f" and {more:,} more" if more else "")
    if report.renamed:
        yield "renamed", listed([f"{old} to {new}" for old, new in report.renamed.items()])
    for cause, group in groupby(report.failed, lambda failure: failure.cause):
        failures = list(group)
        yield from ((cause, f"{f.name}: {f.error}") for f in failures[:_FAILURES_SHOWN])
        if len(failures) > _FAILURES_SHOWN:
            yield cause, f"and {len(failures) - _FAILURES_SHOWN:,} more; --json lists them all"
    if report.failed:
        yield "kept", "what could not be read keeps its last good state, marked unverified"
    if report.missing:
        yield (
            "missing",
            (
                f"{counted(report.missing, 'table')}, most of the catalog, so none was removed. "
                "If they were dropped, sync with --allow-mass-removal."
            ),
        )
    if report.outside_filters:
        yield (
            "left alone",
            (
                f"{counted(report.outside_filters, 'table')} outside the filters; "
                "`cognee-iceberg forget` removes any that were synced"
            ),
        )
    if report.unmatched:
        yield "no match", f"nothing in the catalog matches --include {listed(report.unmatched)}"
    if report.not_iceberg:
        yield "not Iceberg", f"{counted(report.not_iceberg, 'table')} skipped"
    if report.dated_loosely:
        yield (
            "history",
            (
                f'{counted(report.dated_loosely, "table")} with changes dated "no later than", '
                "where no readable metadata file gives the time"
            ),
        )
    if report.slowest and report.slowest[0].seconds >= 0.1:
        yield "slowest", ", ".join(f"{t.name} ({t.seconds:.2f} s)" for t in report.slowest)
    if not report.dry_run:
        yield "store", report.store
    if cognee := report.cognee:
        yield (
            "Cognee",
            (
                f"dataset {cognee.dataset} in {cognee.location}: {cognee.written:,} written, "
                f"{cognee.removed:,} removed, {cognee.embedded:,} embedded"
            ),
        )
    yield from (("behind", reason) for reason in report.behind)
