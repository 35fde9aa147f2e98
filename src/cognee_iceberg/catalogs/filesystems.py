"""FileIO cannot list a folder, but the file systems beneath pyiceberg's two FileIOs can."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from pyiceberg.io import FileIO

from cognee_iceberg.catalogs.storage import Contents
from cognee_iceberg.errors import UnreadableError

_TIME_KEYS = ("mtime", "last_modified", "LastModified")
"""Each of fsspec's file systems has its own name for the modification time."""


def lister(io: FileIO, folder: str) -> Callable[[], Contents]:
    """Connect, and return the call that lists the folder. It may raise `FileNotFoundError`."""
    stock: Any = io
    if hasattr(io, "fs_by_scheme"):
        scheme, host, _ = stock.parse_location(folder, io.properties)
        # A `?` or `#` in a folder's name would cut the parsed path short.
        path = folder.partition("://")[2].removeprefix(host if scheme in ("hdfs", "viewfs") else "")
        return partial(_list_with_arrow, stock.fs_by_scheme(scheme, host), path)
    if hasattr(io, "get_fs"):
        parts = urlsplit(folder)
        return partial(_list_with_fsspec, stock.get_fs(parts.scheme, parts.hostname), folder)
    raise UnreadableError(f"{type(io).__name__} cannot list folders. Leave py-io-impl unset.")


def _list_with_arrow(system: Any, path: str) -> Contents:
    from pyarrow.fs import FileSelector

    infos = system.get_file_info(FileSelector(path, allow_not_found=True))
    if not infos:
        raise FileNotFoundError(path)  # An object store has no empty folders.
    files = {info.base_name: (info.mtime_ns or 0, info.size) for info in infos if info.is_file}
    return Contents([i.base_name for i in infos if not i.is_file], files, files.__getitem__)


def _list_with_fsspec(system: Any, folder: str) -> Contents:
    system.invalidate_cache()  # fsspec keeps listings for the life of the process.
    folders, files = [], {}
    for info in system.ls(folder, detail=True):
        name = info["name"].rstrip("/").rpartition("/")[2]
        if info["type"] == "directory":
            folders.append(name)
        else:
            time = next(filter(None, map(info.get, _TIME_KEYS)), 0)
            files[name] = (time.timestamp() if isinstance(time, datetime) else time, info["size"])
    return Contents(folders, files, files.__getitem__)
