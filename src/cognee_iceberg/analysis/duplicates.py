"""Loads that ran twice."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cognee_iceberg.model.findings import Signal
from cognee_iceberg.model.statistics import STATISTICS, Load
from cognee_iceberg.text import counted

_HABIT = 3
"""With more repeats than this, a table in which most loads are repeats is meant to be so."""


class Detection(NamedTuple):
    column: str
    signal: Signal
    loads: Sequence[Load]
    """Those that it takes to find it again."""


def duplicate_loads(loads: Sequence[Load]) -> Iterator[Detection]:
    """`loads` are oldest first. A duplicate is cleared once as many rows have been removed."""
    repeats = [at for at, load in enumerate(loads) if load.repeats]
    if len(repeats) > _HABIT and len(repeats) * 2 > sum(bool(load.rows) for load in loads):
        return
    for at in repeats:
        load = loads[at]
        evidence = (
            f"commit {load.commit} added the same {counted(load.rows, 'row')} as commit "
            f"{load.repeats}, and nothing was removed: {counted(load.files, 'file')} with the same "
            "partitions, sizes, null counts and bounds"
        )
        undoing = (
            later.at
            for later in loads[at + 1 :]
            if later.whole or later.removed_rows + later.hidden_rows >= load.rows
        )
        signal = Signal(
            "duplicate_load", load.at, evidence, load.commit, next(undoing, None), source=STATISTICS
        )
        yield Detection("", signal, [load])
