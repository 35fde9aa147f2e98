"""Follows a table's commits through their manifests, opening only those not read before."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import Any, BinaryIO, TypeVar

from msgspec.structs import replace

from cognee_iceberg.errors import CatalogError, UnreadableError
from cognee_iceberg.metadata import manifests, wire
from cognee_iceberg.metadata.log import OpenManifest, file_name, places
from cognee_iceberg.metadata.manifests import TICKS_PER_DAY, ManifestFile, ManifestReading, total
from cognee_iceberg.metadata.masking import mask_text
from cognee_iceberg.metadata.parse import Metadata
from cognee_iceberg.model import Activity, Commit, fingerprint
from cognee_iceberg.model.statistics import (
    COMMITS_READ,
    DaySpans,
    FileCounts,
    Load,
    ManifestLog,
    SchemaVersion,
)
from cognee_iceberg.model.times import to_millis

T = TypeVar("T")

_MOST_COMPARED = 3
"""How many earlier loads of the same size are opened again, to see if a new one repeats them."""
_LEAST_GAPS = 3
_DAY_MS = 86_400_000


class LoadReader:
    """One table in one sync. `each` is `map`, or one that works in several threads."""

    def __init__(
        self,
        metadata: Metadata,
        location: str | None,
        scan: OpenManifest,
        dated: Collection[int],
        each: Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]] = map,
    ) -> None:
        self._metadata, self._location, self._scan, self._each = metadata, location, scan, each
        self._dated = {
            column.id: TICKS_PER_DAY[column.type]
            for column in metadata.table.columns
            if column.id in dated and column.type in TICKS_PER_DAY
        }
        self._snapshots = {str(s.snapshot_id): s for s in metadata.file.snapshots or ()}
        self._read: dict[str, ManifestReading] = {}
        self._contents: dict[tuple[str, bool], int | None] = {}
        self._schemas: dict[int, tuple[str, SchemaVersion]] = {}
        current = metadata.activity.current
        self.files = self._list(self._snapshots[current]) if current else []
        """The current commit's manifests."""
        if not self.files and (latest := metadata.activity.latest) and latest.total_files:
            raise UnreadableError("Its manifest list is empty, though its commit counts files.")
        self._by_commit: dict[int | None, list[ManifestFile]] = defaultdict(list)
        for file in self.files:
            self._by_commit[file.snapshot].append(file)

    def follow(
        self, known: ManifestLog, days: DaySpans, stored: Activity
    ) -> tuple[ManifestLog, DaySpans]:
        """Bring what the last sync left up to date. `days` are by field id."""
        live = [file for file in self.files if not file.deletes and file.live_files != 0]

        def is_known(file: ManifestFile) -> bool:
            held = known.manifests.get(file.key)
            return held is not None and all(
                file.key in days.get(field, ()) for field in self._dated.keys() & held.counts.nulls
            )

        self._manifests([file for file in live if not is_known(file)])
        counts, spans = {}, DaySpans({field: {} for field in self._dated})
        for file in live:
            new = self._read.get(file.key)
            counts[file.key] = new.live if new else known.manifests[file.key]
            for field in spans:
                if span := new.days.get(field) if new else days.get(field, {}).get(file.key):
                    spans[field][file.key] = span
        loads, seen = self._loads(known, stored, spans)
        schemas = known.schemas | dict(self._schemas.values())
        return ManifestLog(counts, tuple(loads), schemas, seen), spans

    def _loads(
        self, known: ManifestLog, stored: Activity, days: DaySpans
    ) -> tuple[list[Load], frozenset[str]]:
        commits = {c.id: c for c in (*stored.commits, *self._metadata.activity.commits)}
        undone = {id for id, commit in commits.items() if commit.state not in ("main", "replaced")}
        newest = [c for c in self._metadata.activity.commits if c.id not in undone][:COMMITS_READ]
        loads = [load for load in known.loads if load.commit not in undone]
        seen, new = set(known.seen - undone) | {load.commit for load in loads}, []
        gap = False
        for commit in reversed(newest):
            if commit.id not in seen:
                gap |= commit.parent not in seen
                seen.add(commit.id)
                try:
                    load = self._load(commit)
                except UnreadableError:  # An expiry may have deleted an old commit's files.
                    gap = True
                    continue
                if load:
                    new.append(replace(load, follows=not gap))
                    gap = False
        loads = sorted([*loads, *new], key=lambda load: load.at)
        fresh = {load.commit for load in new}
        for at, load in enumerate(loads):
            if load.commit in fresh and (original := self._original(load, loads[:at], days)):
                loads[at] = replace(load, repeats=original)
        return loads, frozenset(commit.id for commit in newest)

    def _load(self, commit: Commit) -> Load | None:
        if commit.operation == "replace" or commit.is_empty:
            return None
        files = self._written_by(commit.id)
        changed = [f for f in files if not f.deletes and (f.added_files, f.deleted_files) != (0, 0)]
        read = self._manifests(changed)
        added, removed = total(m.added for m in read), total(m.removed for m in read)
        hidden = sum(file.added_rows or 0 for file in files if file.deletes)
        # Not every writer lists the files that it removes.
        removed_rows = max(removed.rows, commit.deleted_records or 0)
        if not (added.rows or removed_rows or hidden):
            return None
        return Load(
            commit=commit.id,
            at=commit.at,
            schema=self._schema(self._snapshots[commit.id].schema_id),
            files=added.files,
            rows=added.rows,
            bytes=added.bytes,
            nulls=_complete(added, added.rows),
            removed_rows=removed_rows,
            removed_nulls=_complete(removed, removed_rows),
            hidden_rows=hidden,
            whole=commit.total_records == added.rows,
            sizes=fingerprint(hex(sum(manifest.sizes for manifest in read))),
        )

    def _original(self, load: Load, earlier: Sequence[Load], days: DaySpans) -> str | None:
        """The commit that added the same files, if nothing has removed its rows since."""
        if not load.rows or load.removed_rows or load.hidden_rows:
            return None
        alike, after = [], load
        for other in reversed(earlier):
            if not after.follows or after.whole or after.hidden_rows:
                break
            if after.removed_rows >= load.rows or (after.removed_rows and after.rows):
                break
            if other.sizes == load.sizes and not self._differ_in_days(load, other, days):
                alike.append(other)
            after = other
        gaps = sorted(b.at - a.at for a, b in pairwise(each for each in earlier if each.rows))
        for other in alike[:_MOST_COMPARED]:
            # A retry stamps its rows with a new time. So does a daily snapshot, but on schedule.
            retry = len(gaps) >= _LEAST_GAPS and load.at - other.at < gaps[len(gaps) // 10] / 2
            with suppress(UnreadableError):
                theirs = self._content(other, retry)
                if theirs is not None and theirs == self._content(load, retry):
                    return other.commit
        return None

    def _differ_in_days(self, one: Load, other: Load, days: DaySpans) -> bool:
        """Whether the days that are known already tell two loads apart, with no file opened."""
        both = [self._listed_append(load.commit) for load in (one, other)]
        if not all(files and not any(f.existing_files for f in files) for files in both):
            return False
        return any(
            len({frozenset(spans.get(file.key) for file in files) for files in both}) > 1
            for spans in days.values()
        )

    def _content(self, load: Load, without_stamps: bool) -> int | None:
        """A stamp is a timestamp column that holds one value, within a day of the commit."""
        key = load.commit, without_stamps
        if key not in self._contents and load.commit in self._snapshots:
            stamps = {
                column.id: range(now - day, now + day)
                for column in self._metadata.table.columns
                if without_stamps and (day := TICKS_PER_DAY.get(column.type, 1)) > 1
                for now in [to_millis(load.at) * day // _DAY_MS]
            }
            digests = [
                self._open(file.path, partial(manifests.read_contents, file=file, stamps=stamps))
                for file in self._written_by(load.commit)
                if not file.deletes and file.added_files != 0
            ]
            known = [digest for digest in digests if digest is not None]
            self._contents[key] = sum(known) if known and known == digests else None
        return self._contents.get(key)

    def _written_by(self, commit: str) -> list[ManifestFile]:
        snapshot = self._snapshots[commit]
        if files := self._listed_append(commit):
            return files
        files = self.files if commit == self._metadata.activity.current else self._list(snapshot)
        return [file for file in files if file.snapshot == snapshot.snapshot_id]

    def _listed_append(self, commit: str) -> list[ManifestFile]:
        """An append's manifests, if the current list still has them all. That spares its own."""
        snapshot = self._snapshots.get(commit)
        if not (snapshot and snapshot.summary and snapshot.summary.operation == "append"):
            return []
        files = self._by_commit[snapshot.snapshot_id]
        added = sum(file.added_files or 0 for file in files)
        return files if str(added) == str(snapshot.summary.added_data_files) else []

    def _schema(self, id: int | None) -> str:
        metadata = self._metadata
        id = id if id is not None and id in metadata.schemas else metadata.schema_id
        if id not in self._schemas:
            names = {column.id: column.name for column in metadata.columns(id)}
            version = SchemaVersion(metadata.table.uuid, names)
            self._schemas[id] = fingerprint(version.table_uuid, list(names.items())), version
        return self._schemas[id][0]

    def _list(self, snapshot: wire.Snapshot) -> list[ManifestFile]:
        if snapshot.manifest_list:
            return self._open(snapshot.manifest_list, manifests.read_list)
        if snapshot.manifests is None:
            raise UnreadableError(f"Its commit {snapshot.snapshot_id} names no manifest list.")
        return [ManifestFile(path, fingerprint(file_name(path))) for path in snapshot.manifests]

    def _manifests(self, files: Sequence[ManifestFile]) -> list[ManifestReading]:
        def read(file: ManifestFile) -> tuple[str, ManifestReading]:
            decode = partial(manifests.read_manifest, file=file, dated=self._dated)
            return file.key, self._open(file.path, decode)

        self._read.update(self._each(read, [file for file in files if file.key not in self._read]))
        return [self._read[file.key] for file in files]

    def _open(self, path: str, read: Callable[[BinaryIO], T]) -> T:
        def named(stream: BinaryIO) -> T:
            try:
                return read(stream)
            except UnreadableError as error:
                name = mask_text(file_name(path) or "")
                raise UnreadableError(f"Cannot read the manifest {name}: {error}.") from None

        if not self._location:
            raise UnreadableError("The catalog does not say where the table's metadata lies.")
        # A data file can be Avro too, and its path can hold partition values.
        if not _is_manifest(path, self._location, self._metadata.file.properties or {}):
            raise UnreadableError("It names a manifest outside its metadata folder; not opened.")
        *first, last = places(path, self._location)
        for place in first:
            with suppress(CatalogError):
                return self._scan(place, named)
        return self._scan(last, named)


def _is_manifest(path: str, location: str, properties: Mapping[str, object]) -> bool:
    folder, _, name = path.rpartition("/")
    own = location.rpartition("/")[0], str(properties.get("write.metadata.path")).rstrip("/")
    plain = name.endswith(".avro") and "\\" not in name and "/../" not in path
    return plain and (folder in own or f"/{folder}".endswith("/metadata"))


def _complete(counts: FileCounts, rows: int) -> dict[int, int]:
    return {id: nulls for id, nulls in counts.nulls.items() if counts.counted[id] == rows}
