"""Manifest lists and manifests to counts. Bounds and partition values never leave this module."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date
from hashlib import blake2b
from typing import Any, BinaryIO, NamedTuple

from cognee_iceberg.errors import CatalogError, UnreadableError
from cognee_iceberg.metadata.avro import Fields, records
from cognee_iceberg.model import fingerprint
from cognee_iceberg.model.statistics import DaySpan, FileCounts, ManifestCounts

MAX_MANIFESTS = 200_000
MAX_PARTITIONS = 10_000
"""A manifest with more is left out of the measure of skew."""

TICKS_PER_DAY = {
    "date": 1,
    "timestamp": 86_400 * 10**6,
    "timestamptz": 86_400 * 10**6,
    "timestamp_ns": 86_400 * 10**9,
    "timestamptz_ns": 86_400 * 10**9,
}

_EPOCH = date(1970, 1, 1)
_DAYS = range((date.min - _EPOCH).days, (date.max - _EPOCH).days + 1)
_COUNTS = range(2**48)
_EXISTING, _ADDED, _DELETED = range(3)

# The specification's field ids. Each is unpacked by name below.
_LIST: Fields = (500, 501, 502, 517, 503, 507, 504, 505, 506, 512)
_ENTRY: Fields = (0, 1, (2, (102, 103, 104, 108, 110, 125, 128)))


class ManifestFile(NamedTuple):
    """A manifest, as its list describes it. Format 1 may leave out the counts."""

    path: str
    key: str
    spec_id: int | None = None
    deletes: bool = False
    """Whether it lists delete files."""
    snapshot: int | None = None
    """The commit that wrote it."""
    partition_range: int | None = None
    """Equal for manifests that span the same partitions. It is for use in memory only."""
    added_files: int | None = None
    existing_files: int | None = None
    deleted_files: int | None = None
    added_rows: int | None = None

    @property
    def live_files(self) -> int | None:
        known = self.added_files is not None and self.existing_files is not None
        return (self.added_files or 0) + (self.existing_files or 0) if known else None


class ManifestReading(NamedTuple):
    live: ManifestCounts
    days: dict[int, DaySpan]
    added: FileCounts
    removed: FileCounts
    sizes: int
    """A digest of the added files' counts and sizes. Digests add up, in any order."""


def read_list(stream: BinaryIO) -> list[ManifestFile]:
    files = []
    with _decoding():
        for path, length, spec_id, content, snapshot, ranges, *rest in records(stream, _LIST):
            key = fingerprint(path.rpartition(b"/")[2], length, snapshot)
            origin = _count(spec_id), bool(content), snapshot, _digest(ranges) if ranges else None
            counts = (None if count is None else _count(count) for count in rest[:4])
            files.append(ManifestFile(path.decode(), key, *origin, *counts))
            if len(files) > MAX_MANIFESTS:
                raise UnreadableError(f"it lists more than the limit of {MAX_MANIFESTS:,}")
    return files


def read_manifest(
    stream: BinaryIO, file: ManifestFile, dated: Mapping[int, int]
) -> ManifestReading:
    """`dated` has the ticks in a day for each field whose first and last day may be kept."""
    sums, sizes = [_Sum(), _Sum(), _Sum()], 0
    partitions: dict[tuple[Any, ...], int] = defaultdict(int)
    spans = {field: _Span(ticks) for field, ticks in dated.items()}
    with _decoding():
        for status, data_file in _entries(stream, file, dated):
            partition, rows, size, _, nulls, lower, upper = data_file
            nulls = dict(nulls.items()) if nulls else {}
            sums[status].add(_count(rows), _count(size), nulls)
            if status == _ADDED:
                sizes += _digest((rows, size, sum(nulls.values())))
            if status != _DELETED:
                if len(partitions) <= MAX_PARTITIONS:
                    partitions[tuple(partition)] += rows
                for field, span in spans.items():
                    bounds = (lower.get(field), upper.get(field)) if lower and upper else ()
                    span.add(rows, nulls.get(field), *bounds)
    existing, added, removed = (each.counts() for each in sums)
    # A file that was cut between two blocks is still valid Avro.
    if file.live_files is not None and existing.files + added.files < file.live_files:
        raise UnreadableError("it holds fewer files than its list says")
    live = total([existing, added])
    in_order = sorted(partitions, key=repr) if len(partitions) <= MAX_PARTITIONS else []
    return ManifestReading(
        ManifestCounts(live, file.spec_id or 0, tuple(partitions[key] for key in in_order)),
        {id: span.days() for id, span in spans.items() if span.rows or id in live.nulls},
        added,
        removed,
        sizes,
    )


def read_contents(stream: BinaryIO, file: ManifestFile, stamps: Mapping[int, range]) -> int | None:
    """A digest of all that a manifest says of the rows that it added, or None if it has no bounds.

    A field in `stamps` is left out if it holds one value, in its range. Bounds could be guessed
    from the digest, so it is compared in memory and never kept.
    """
    digest = 0
    with _decoding():
        for status, data_file in _entries(stream, file, range(2**31)):
            partition, rows, size, column_sizes, nulls, lower, upper = data_file
            if status != _ADDED:
                continue
            for field in stamps.keys() & (lower or {}).keys():
                value = int.from_bytes(lower[field], "little", signed=True)
                if value in stamps[field] and lower[field] == (upper or {}).get(field):
                    del lower[field], upper[field]
            if not lower:
                return None
            maps = [sorted((each or {}).items()) for each in (column_sizes, nulls, lower, upper)]
            digest += _digest((partition, rows, size, maps))
    return digest


def total(parts: Iterable[FileCounts]) -> FileCounts:
    whole = _Sum()
    for part in parts:
        whole.include(part)
    return whole.counts()


def _entries(
    stream: BinaryIO, file: ManifestFile, bounded: Container[int]
) -> Iterator[tuple[int, list[Any]]]:
    for status, snapshot, data_file, *_ in records(stream, _ENTRY, bounded):
        if status not in (_EXISTING, _ADDED, _DELETED):
            raise ValueError("an entry has an unknown status")
        # Some writers copy an earlier commit's entries without changing their status.
        if snapshot in (None, file.snapshot):
            yield status, data_file[:7]
        elif status != _DELETED:
            yield _EXISTING, data_file[:7]


class _Sum:
    def __init__(self) -> None:
        self.files = self.rows = self.bytes = 0
        self.nulls: dict[int, int] = defaultdict(int)
        self.counted: dict[int, int] = defaultdict(int)
        self.newest_fields: dict[int, int] = defaultdict(int)

    def add(self, rows: int, size: int, nulls: dict[int, int]) -> None:
        self.files += 1
        self.rows += rows
        self.bytes += size
        for field, count in nulls.items():
            if 0 <= count <= rows:
                self.nulls[field] += count
                self.counted[field] += rows
        if nulls:
            self.newest_fields[max(nulls)] += rows

    def include(self, other: FileCounts) -> None:
        self.files += other.files
        self.rows += other.rows
        self.bytes += other.bytes
        for ours, theirs in (
            (self.nulls, other.nulls),
            (self.counted, other.counted),
            (self.newest_fields, other.newest_fields),
        ):
            for field, count in theirs.items():
                ours[field] += count

    def counts(self) -> FileCounts:
        if max(self.rows, self.bytes) >= 2**62:
            raise UnreadableError("its counts are too large to be true")
        by_field = map(dict, (self.nulls, self.counted, self.newest_fields))
        return FileCounts(self.files, self.rows, self.bytes, *by_field)


class _Span:
    def __init__(self, ticks: int) -> None:
        self.rows, self._ticks = 0, ticks
        self._first, self._last = _DAYS.stop, _DAYS.start - 1

    def add(
        self, rows: int, nulls: int | None, lower: bytes | None = None, upper: bytes | None = None
    ) -> None:
        if nulls == rows:
            self.rows += rows
        elif lower and upper:
            first, last = self._day(lower), self._day(upper)
            if first in _DAYS and last in _DAYS:
                self.rows += rows
                self._first, self._last = min(self._first, first), max(self._last, last)

    def days(self) -> DaySpan:
        found = self._first in _DAYS
        return DaySpan(self.rows, self._first, self._last) if found else DaySpan(self.rows)

    def _day(self, bound: bytes) -> int:
        # A date that was promoted to a timestamp keeps its four bytes in old files.
        ticks = 1 if len(bound) == 4 else self._ticks
        return int.from_bytes(bound, "little", signed=True) // ticks


def _count(value: int) -> int:
    if not isinstance(value, int) or value not in _COUNTS:
        raise ValueError("a count is out of range")
    return value


def _digest(value: object) -> int:
    return int.from_bytes(blake2b(repr(value).encode(), digest_size=12).digest())


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except (CatalogError, OSError):
        raise
    except Exception:  # The decoder's own message may quote a row's value.
        raise UnreadableError("it is damaged or cut short") from None
