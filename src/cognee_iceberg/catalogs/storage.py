"""Reads local and remote metadata files. Locations come from the catalog, and are untrusted."""

import os
import re
import stat
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from cognee_iceberg.catalogs.settings import Settings
from cognee_iceberg.errors import CatalogError, DeniedError, UnreadableError
from cognee_iceberg.metadata.masking import mask_text
from cognee_iceberg.metadata.wire import check_size

if TYPE_CHECKING:
    from cognee_iceberg.catalogs.bucket import Bucket

WORKERS = 16

_REMOTE = re.compile(r"(?!file:)([a-zA-Z][a-zA-Z0-9+.-]+):(?://[^/]*)?")
_FILE_SCHEME = re.compile(r"^file:(?://(?:localhost(?=/))?)?(?:/(?=[A-Za-z]:[/\\]))?")
_SCHEMES = {"s3", "s3a", "s3n", "oss", "gs", "abfs", "abfss", "wasb", "wasbs", "hdfs", "viewfs"}


def is_local(location: str) -> bool:
    return not _REMOTE.match(location)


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

    def _bucket_for(self, location: str) -> "Bucket | None":
        remote = _REMOTE.match(location)
        # FileIO drops a query or fragment, so `data.parquet?.json` would open a data file.
        path = re.split("[?#]", location)[0] if remote else location
        if not path.endswith((".json", ".json.gz")):
            raise UnreadableError(f"{mask_text(location)} is not a metadata file; not opened.")
        if not remote:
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

    def _read_local(self, location: str) -> bytes:
        path = local_path(location)
        try:
            if not self._local and not self._in_warehouse(path):
                raise DeniedError(
                    f"A remote catalog points at the local file {mask_text(path)}. "
                    "To allow that, set warehouse to the folder that holds its tables."
                )
            # pathlib would double the cost of a small file.
            status = os.stat(path)  # noqa: PTH116
            if not stat.S_ISREG(status.st_mode):
                raise UnreadableError(f"{mask_text(path)} is not a regular file; not opened.")
            check_size(status.st_size)
            with open(path, "rb", buffering=0) as file:  # noqa: PTH123
                return file.readall()
        except (OSError, ValueError) as error:
            kind = DeniedError if isinstance(error, PermissionError) else UnreadableError
            reason = getattr(error, "strerror", error)
            raise kind(f"Cannot read the metadata file {mask_text(path)}: {reason}.") from None


def local_path(location: str) -> str:
    """Iceberg does not percent-encode locations. Java writes `file:/x`, Python `file:///x`."""
    return _FILE_SCHEME.sub("", location)
