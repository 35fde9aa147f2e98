"""A sync's progress, for a person."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic
from typing import TYPE_CHECKING

from cognee_iceberg.render.terminal import note

if TYPE_CHECKING:
    from cognee_iceberg.pipeline.report import Progress

_LOG_EVERY_SECONDS = 10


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
