"""A table's statistics, from the counts of its current manifests."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, timedelta

from cognee_iceberg.metadata.manifests import ManifestFile, total
from cognee_iceberg.metadata.parse import Metadata
from cognee_iceberg.model import Column
from cognee_iceberg.model.statistics import (
    ColumnStats,
    DaySpan,
    DaySpans,
    FileCounts,
    ManifestCounts,
    Skew,
    SpecSize,
    Statistics,
)

_INFERRED_COLUMNS = 100
"""Unless told otherwise, writers keep metrics for only so many columns."""


def summarize(
    metadata: Metadata,
    files: Sequence[ManifestFile],
    manifests: Mapping[str, ManifestCounts],
    days: DaySpans,
) -> Statistics:
    counts = total(manifest.counts for manifest in manifests.values())
    added, columns = _added_later(metadata), {}
    for column in countable(metadata.table.columns) if counts.rows else ():
        older = _rows_before(column, counts) if column.id in added else 0
        known = counts.counted.get(column.id, 0) + older == counts.rows
        stats = ColumnStats(
            (counts.nulls.get(column.id, 0) + older) / counts.rows if known else None,
            *_span(days.get(column.id, {}).values(), counts.rows - older),
        )
        if stats != ColumnStats():
            columns[column.name] = stats
    specs = tuple(_specs(metadata, manifests.values()))
    current = {spec.spec_id for spec in specs if spec.current and spec.partitioning}
    return Statistics(
        commit=metadata.activity.current,
        files=counts.files,
        rows=counts.rows,
        bytes=counts.bytes,
        delete_files=sum(file.live_files or 0 for file in files if file.deletes),
        specs=specs,
        skew=_skew(
            (file, manifests[file.key].partition_rows)
            for file in files
            if file.spec_id in current and file.key in manifests
        ),
        columns=columns,
    )


def countable(columns: Iterable[Column]) -> list[Column]:
    """Those with one value in each row. Metrics within lists and maps count elements."""
    repeated, found = set[int | None](), []
    for column in columns:
        if column.slot or column.parent in repeated:
            repeated.add(column.id)
        elif not column.nested:
            found.append(column)
    return found


def _added_later(metadata: Metadata) -> set[int]:
    """The added columns for which a file without metrics must be a file without the column."""
    table = metadata.table
    limited = any(
        key.startswith("write.metadata.metrics.") and ("max-" in key or mode.lower() == "none")
        for key, mode in table.properties.items()
    )
    if limited or len(countable(table.columns)) > _INFERRED_COLUMNS:
        return set()
    first = max((column.id for column in metadata.columns(min(metadata.schemas))), default=0)
    defaulted = {column.id for column in table.columns if column.initial_default}
    return {c.id for c in table.columns if c.id > first and not {c.id, c.parent} & defaulted}


def _rows_before(column: Column, counts: FileCounts) -> int:
    return sum(rows for newest, rows in counts.newest_fields.items() if newest < column.id)


def _span(spans: Iterable[DaySpan], rows: int) -> tuple[date, ...]:
    spans = list(spans)
    days = [day for span in spans for day in (span.first, span.last) if day is not None]
    if not days or sum(span.rows for span in spans) < rows:
        return ()
    return tuple(date(1970, 1, 1) + timedelta(day) for day in (min(days), max(days)))


def _specs(metadata: Metadata, manifests: Iterable[ManifestCounts]) -> Iterator[SpecSize]:
    table, by_spec = metadata.table, defaultdict(list)
    for manifest in manifests:
        by_spec[manifest.spec_id].append(manifest.counts)
    for id, parts in sorted(by_spec.items()):
        fields = table.partitioning
        if id in metadata.specs:
            fields = metadata.partitioning(metadata.specs[id], table.columns)
        # Format 1 keeps a dropped partition field as a void one.
        theirs, ours = (
            tuple(str(field) for field in spec if field.transform != "void")
            for spec in (fields, table.partitioning)
        )
        sums = total(FileCounts(part.files, part.rows, part.bytes) for part in parts)
        yield SpecSize(id, theirs, theirs == ours, sums.files, sums.rows, sums.bytes)


def _skew(manifests: Iterable[tuple[ManifestFile, Sequence[int]]]) -> Skew | None:
    """No partition's value is kept, so manifests are matched by the range that their list gives.

    Those with the same range and as many partitions are added up, partition by partition.
    """
    alike, complete = defaultdict(list), True
    for file, rows in manifests:
        alike[file.partition_range or file.key, len(rows)].append(rows)
        complete &= bool(rows)
    summed = [[sum(rows) for rows in zip(*group, strict=True)] for group in alike.values()]
    groups = [rows for rows in summed if len(rows) > 1]
    if single := [rows[0] for rows in summed if len(rows) == 1]:
        groups.append(single)
    if not (rows_in_all := sum(map(sum, groups))):
        return None
    largest, mean = sum(map(max, groups)), sum(sum(rows) / len(rows) for rows in groups)
    partitions = len(groups[0]) if complete and len(groups) == 1 else None
    return Skew(round(largest / rows_in_all, 4), round(largest / mean, 2), partitions)
