"""Rows per write as bars: those added above the axis, and those deleted below."""

from collections.abc import Sequence
from typing import NamedTuple

from cognee_iceberg.render.results import TableCommit

HEIGHT, _HEADROOM, _FEWEST_SLOTS, _MOST_BARS = 150, 20, 14, 100


class Bar(NamedTuple):
    commit: TableCommit
    left: float
    """With `Plot.slot`, in per cent of the width, so that the plot fits any window."""
    up: float
    down: float


class Plot(NamedTuple):
    bars: list[Bar]
    slot: float
    axis: float
    most_added: int
    most_deleted: int
    height: int = HEIGHT
    top: int = _HEADROOM


def rows_per_write(newest_first: Sequence[TableCommit]) -> Plot | None:
    """None unless two commits have counts to compare. One with none leaves a gap."""
    commits = [each for each in newest_first if each.is_write or each.flags][:_MOST_BARS][::-1]
    counts = [
        (each.added_records or 0, (each.deleted_records or 0) + (each.hidden_records or 0))
        for each in commits
    ]
    if sum(map(any, counts)) < 2:
        return None
    most_added, most_deleted = (max(0, *side) for side in zip(*counts, strict=True))
    scale = (HEIGHT - _HEADROOM - 2) / max(most_added + most_deleted, 1)
    slot = 100 / max(len(commits), _FEWEST_SLOTS)

    def length(rows: int) -> float:
        return round(max(rows * scale, 1.5), 1) if rows > 0 else 0

    bars = [
        Bar(commit, round(at * slot, 2), *map(length, pair))
        for at, (commit, pair) in enumerate(zip(commits, counts, strict=True))
    ]
    return Plot(bars, round(slot, 2), _HEADROOM + length(most_added), most_added, most_deleted)
