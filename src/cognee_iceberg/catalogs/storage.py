"""Reads metadata files and manifests, and lists folders. Locations are untrusted."""

import os
import re
import stat
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, BinaryIO, NamedTuple, TypeVar

from cognee_iceberg.catalogs.settings import Settings
from cognee_iceberg.errors import CatalogError, DeniedError, UnreadableError
from cognee_iceberg.metadata.masking import mask_text
from cognee_iceberg.metadata.wire import check_size

if TYPE_CHECKING:
    from cognee_iceberg.catalogs.bucket import Bucket

T = TypeVar("T")

WORKERS = 16
METADATA_SUFFIXES = (".json", ".json.gz")

_METADATA_FILES = (*METADATA_SUFFIXES, "/version-hint.text")
_REMOTE = re.compile(r"(?!file:)([a-zA-Z][a-zA-Z0-9+.-]+):(?://[^/]*)?")
_FILE_SCHEME = re.compile(r"^file:(?://(?:localhost(?=/))?)?(?:/(?=[A-Za-z]:[/\\]))?")
_SCHEMES = {"s3", "s3a", "s3n", "oss", "gs", "abfs", "abfss", "wasb", "wasbs", "hdfs", "viewfs"}


def is_local(location: str) -> bool:
    return not _REMOTE.match(location)


def is_on_storage(location: str) -> bool:
    return location.partition("://")[0] in _SCHEMES and not is_local(location)


class Contents(NamedTuple):
    """What lies directly in a folder, by name."""

    folders: Collection[str]
    files: Collection[str]
    stamp: Callable[[str], tuple[float, int]]
    """Gives a file's modification time and size."""
    links: Mapping[str, str] = {}
    """Where the folders that are symbolic links lead."""


class Storage:
    """Reads with the catalog's settings alone, never with a table's properties.

    A `local` catalog may point at any local file, and others only at those under `warehouse`.
    """

    def __init__(self, settings: Settings, *, local: bool) -> None:
        self._settings, self._local = settings, local
        self._buckets: dict[str, Bucket] = {}
        self._lock = Lock()

    def read(self, location: str) -> bytes:
        bucket = self._bucket_for(location)
        return bucket.read(location) if bucket else self._read_local(location)

    def read_if_possible(self, location: str) -> bytes | None:
        try:
            bucket = self._bucket_for(location)
            return bucket.read_if_accessible(location) if bucket else self._read_local(location)
        except CatalogError:
            return None

    def scan(self, location: str, read: Callable[[BinaryIO], T]) -> T:
        """Stream a manifest or a manifest list through `read`."""
        if bucket := self._bucket_for(location, (".avro",)):
            return bucket.scan(location, read)
        path = local_path(location)
        try:
            self._check_local(path)
            with Path(path).open("rb") as file:
                return read(file)
        except (OSError, ValueError) as error:
            raise _failure("read the manifest", path, error) from None

    def list(self, folder: str) -> Contents | None:
        """None if there is no such folder."""
        bucket = self._bucket(folder)
        return bucket.list(folder) if bucket else _list_local(folder)

    def _bucket_for(
        self, location: str, suffixes: tuple[str, ...] = _METADATA_FILES
    ) -> "Bucket | None":
        # FileIO drops a query or fragment, so `data.parquet?.json` would open a data file.
        path = location if is_local(location) else re.split("[?#]", location)[0]
        if not path.endswith(suffixes):
            raise UnreadableError(f"{mask_text(location)} is not a metadata file; not opened.")
        return self._bucket(location)

    def _bucket(self, location: str) -> "Bucket | None":
        if not (remote := _REMOTE.match(location)):
            return None
        if remote[1] not in _SCHEMES and not self._is_warehouse_scheme(remote[1]):
            raise UnreadableError(f"{mask_text(location)} is not on known storage; not opened.")
        with self._lock:
            if remote[0] not in self._buckets:
                from cognee_iceberg.catalogs.bucket import Bucket

                self._buckets[remote[0]] = Bucket(self._settings, self._settings.workers(WORKERS))
            return self._buckets[remote[0]]

    def _is_warehouse_scheme(self, scheme: str) -> bool:
        warehouse: str = self._settings.get("warehouse", "")
        return not scheme.lower().startswith("http") and warehouse.startswith(f"{scheme}:")

    def _in_warehouse(self, path: str) -> bool:
        warehouse = self._settings.get("warehouse", "")
        # A bare word is the name of a REST warehouse, not a folder.
        if not warehouse.startswith("file:") and not Path(warehouse).is_absolute():
            return False
        return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(local_path(warehouse)))

    def _check_local(self, path: str) -> int:
        """The size of a file that may be read."""
        if not self._local and not self._in_warehouse(path):
            raise DeniedError(
                f"A remote catalog points at the local file {mask_text(path)}. "
                "To allow that, set warehouse to the folder that holds its tables."
            )
        # pathlib would double the cost of a small file.
        status = os.stat(path)  # noqa: PTH116
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableError(f"{mask_text(path)} is not a regular file; not opened.")
        return status.st_size

    def _read_local(self, location: str) -> bytes:
        path = local_path(location)
        try:
            check_size(self._check_local(path))
            with open(path, "rb", buffering=0) as file:  # noqa: PTH123
                return file.readall()
        except (OSError, ValueError) as error:
            raise _failure("read the metadata file", path, error) from None


def _list_local(folder: str) -> Contents | None:
    folders, files, links = [], {}, {}
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_file():
                    files[entry.name] = entry
                    continue
                # A broken link counts as a folder, since it may lead to an unmounted disk.
                folders.append(entry.name)
                if entry.is_symlink():
                    links[entry.name] = Path(os.path.realpath(entry)).as_posix()
    except OSError as error:
        absent = isinstance(error, FileNotFoundError) and not Path(folder).is_symlink()
        if absent or isinstance(error, NotADirectoryError):
            return None
        raise _failure("list the folder", folder, error) from None

    def stamp(name: str) -> tuple[float, int]:
        try:
            status = files[name].stat()
        except OSError:
            return 0, 0  # Reading the file will say what is wrong.
        return status.st_mtime, status.st_size

    return Contents(folders, files, stamp, links)


def _failure(action: str, path: str, error: Exception) -> CatalogError:
    kind = DeniedError if isinstance(error, PermissionError) else UnreadableError
    return kind(f"Cannot {action} {mask_text(path)}: {getattr(error, 'strerror', error)}.")


def local_path(location: str) -> str:
    """Iceberg does not percent-encode locations. Java writes `file:/x`, Python `file:///x`."""
    return _FILE_SCHEME.sub("", location)
