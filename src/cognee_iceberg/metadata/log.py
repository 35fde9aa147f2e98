"""Dates a table's changes exactly, by bisecting its metadata log."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from typing import BinaryIO, Protocol, TypeVar

from cognee_iceberg.errors import UnreadableError
from cognee_iceberg.metadata.evidence import (
    ObservedVersion,
    Step,
    estimate,
    exact_step,
    has_evolved,
    observe,
)
from cognee_iceberg.metadata.parse import Metadata, parse
from cognee_iceberg.metadata.wire import FileEntry

T = TypeVar("T")

ReadFile = Callable[[str], bytes | None]

MAX_FILES = 1000
"""How far back a log is followed. Each file lists the hundred before it, by default."""

_SHORT = 16
"""A stretch of this many files is searched even for a change that was undone within it."""

_FIRST_FILE = re.compile(r"0+-|v1\.")


class OpenManifest(Protocol):
    """Opens a manifest or a manifest list, and gives it to `read`, perhaps more than once."""

    def __call__(self, location: str, read: Callable[[BinaryIO], T], /) -> T: ...


def file_name(location: str | None) -> str | None:
    return location and location.partition("?")[0].rpartition("/")[2]


class Log:
    """The files after the last one that we saw, oldest first. The current file ends the list."""

    def __init__(
        self, current: Metadata, location: str | None, read_file: ReadFile, seen: FileEntry | None
    ) -> None:
        self._current, self._location, self._read_file = current, location, read_file
        self._seen = seen
        self._commits = sorted(snapshot.timestamp_ms for snapshot in current.file.snapshots or ())
        self._entries = [FileEntry(current.updated_ms, location or "")]
        self._whole = False
        """Whether no file lies between the first entry and the one we saw, or the creation."""
        self._extend(current)

    def steps(self, before: ObservedVersion | None) -> Iterator[Step]:
        first, current = self._entries[0], self._current
        if (
            before is None
            and not has_evolved(current)
            and self._only_commits(first.timestamp_ms, current.updated_ms, len(self._entries) - 1)
        ):
            yield self._creation(Step(current.table, current.updated_ms, False))
        elif not (before and self._unchanged(before, current, len(self._entries))):
            while not self._whole and len(self._entries) < MAX_FILES:
                oldest = self._read(0) if len(self._entries) > 1 else None
                if not (oldest and self._extend(oldest)):
                    break
            steps = self._between(-1, before, len(self._entries) - 1, current)
            if before is None:
                yield self._creation(next(steps))
            yield from steps

    def _between(
        self, low: int, before: ObservedVersion | None, high: int, after: Metadata
    ) -> Iterator[Step]:
        if before and self._unchanged(before, after, high - low):
            return
        if before and high == low + 1 and (low >= 0 or self._whole):
            yield exact_step(before, after)
            return
        # Old files go first, so after a miss the newer half is the better bet.
        middle = (low + high) // 2 if before else 0
        while low < middle < high:
            if found := self._read(middle):
                yield from self._between(low, before, middle, found)
                yield from self._between(middle, observe(found), high, after)
                return
            middle = (middle + high + 1) // 2
        yield from estimate(before, after)

    def _unchanged(self, before: ObservedVersion, after: Metadata, files: int) -> bool:
        return (
            before.table == after.table
            and before.newest_ids == observe(after).newest_ids
            and (not 1 < files <= _SHORT or self._only_commits(before.at, after.updated_ms, files))
        )

    def _only_commits(self, start: int, end: int, files: int) -> bool:
        """Whether data commits account for every file written between two times."""
        return files <= bisect_right(self._commits, end) - bisect_right(self._commits, start)

    def _creation(self, first: Step) -> Step:
        logged = self._entries[0].timestamp_ms
        # A table is born with one commit at most. With more, it had a life before this log.
        if self._whole and bisect_right(self._commits, logged) <= 1:
            return Step(first.table, logged, True)
        return Step(first.table, min(first.at, logged, *self._commits[:1]), False)

    def _extend(self, oldest: Metadata) -> bool:
        """Put the files that the oldest one lists in front, as far back as we need."""
        earlier = oldest.file.metadata_log or []
        self._entries[:0] = earlier
        if self._seen:
            for index in range(len(earlier)):
                if self._is_seen(earlier[index]):
                    del self._entries[: index + 1]
                    self._whole = True
                    return True
            self._entries = [e for e in self._entries if e.timestamp_ms >= self._seen.timestamp_ms]
            return bool(earlier) and earlier[0] is self._entries[0]
        self._whole = bool(_FIRST_FILE.match(file_name(self._entries[0].metadata_file) or "")) and (
            bool(earlier) or _could_be_first(oldest)
        )
        return bool(earlier)

    def _is_seen(self, entry: FileEntry) -> bool:
        assert self._seen
        if self._seen.metadata_file:
            return file_name(entry.metadata_file) == self._seen.metadata_file
        return entry.timestamp_ms == self._seen.timestamp_ms

    def _read(self, index: int) -> Metadata | None:
        entry, table = self._entries[index], self._current.table
        for location in places(entry.metadata_file, self._location) if self._location else ():
            if content := self._read_file(location):
                try:
                    found = parse(content, table.catalog, table.identifier, **self._current.options)
                except UnreadableError:
                    continue
                if found.table.uuid in (table.uuid, None) and not found.table.view:
                    return found
        return None


def places(logged: str, current: str) -> list[str]:
    """A path is the table's own text, so it may only lead to the storage that holds the table.

    A table that was copied has its old files beside the `current` one, not where it says.
    """
    beside = f"{current.rpartition('/')[0]}/{file_name(logged)}"
    same_storage = _storage(logged) == _storage(current)
    return [logged, beside] if same_storage and logged != beside else [beside]


def _storage(location: str) -> list[str]:
    """The scheme and bucket, or the first folder of a local path."""
    return location.split("/", 3)[:3]


def _could_be_first(metadata: Metadata) -> bool:
    # Nessie numbers every file 0 and keeps no log.
    file = metadata.file
    return not (
        "nessie.commit.id" in (file.properties or ())
        or any(snapshot.parent_snapshot_id for snapshot in file.snapshots or ())
        or len(metadata.schemas) > 1
    )
