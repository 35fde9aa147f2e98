"""A table's statistics in words."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from cognee_iceberg.model.statistics import Skew
from cognee_iceberg.render.sections import Item
from cognee_iceberg.text import counted, listed

if TYPE_CHECKING:
    from cognee_iceberg.render.description import Description

STATISTICS = "Statistics"

_MOST_SPANS = 3


def statistics_items(table: "Description") -> Iterator[Item]:
    if not (statistics := table.statistics):
        return
    if statistics.error:
        stale = f" These are of commit {statistics.commit}." if statistics.commit else ""
        yield Item("Manifests not read", statistics.error + stale)
    columns = {column.name: column.stats for column in table.columns if column.stats}
    sources = {field.source for field in table.partitioning}
    spans = [
        f"{stats.first_day} to {stats.last_day} ({name})"
        for name, stats in sorted(columns.items(), key=lambda pair: pair[0] not in sources)
        if stats.last_day
    ]
    if spans:
        yield Item("Data runs from", listed(spans, _MOST_SPANS))
    nulls = {n: s.null_fraction for n, s in columns.items() if s.null_fraction is not None}
    if nulls:
        worst = sorted(filter(nulls.get, nulls), key=lambda name: -nulls[name])
        some = listed([f"{name} {percent(nulls[name])}" for name in worst])
        clean = f"none in {counted(len(nulls) - len(worst), 'column')}" * (len(worst) < len(nulls))
        hidden = ("deleted rows included",) if statistics.delete_files else ()
        yield Item("Nulls", "; ".join(filter(None, (some, clean))), hidden)
    for spec in statistics.specs:
        if not spec.current and statistics.rows:
            yield Item(
                "Under an old partition spec",
                f"{spec.files:,} of {counted(statistics.files or 0, 'file')}, "
                f"{percent(spec.rows / statistics.rows)} of the rows",
                spec.partitioning or ("unpartitioned",),
            )
    if statistics.skew and statistics.skew.partitions != 1:
        yield Item("Skew", _skew(statistics.skew))


def _skew(skew: Skew) -> str:
    size = f"holds {percent(skew.largest_share)} of the rows, {skew.ratio:,.1f} times the mean"
    if skew.partitions:
        return f"the largest of {skew.partitions:,} partitions {size}"
    return f"within a load, the largest partition {size}"


def percent(share: float) -> str:
    """Never rounded to none or to all."""
    if 0 < share < 0.001:
        return "under 0.1%"
    return "over 99.9%" if 0.999 < share < 1 else f"{100 * share:.3g}%"
