"""Telling an unmounted disk from a dropped namespace. Both leave an empty folder.

A table's version names the mount points above it, so the sync that misses it knows where to look.
"""

import json
from contextlib import suppress
from pathlib import Path

from cognee_iceberg.catalogs.folder.place import parent_and_name
from cognee_iceberg.errors import UnreadableError
from cognee_iceberg.metadata.masking import mask_text


class Mounts:
    """Those beneath a local root, as they are at one moment."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._devices: dict[str, int | None] = {}

    def noted_in(self, version: str, folder: str) -> str:
        points = []
        while len(folder) > len(self._root):
            if self._is_mounted(folder):
                points.append(folder.removeprefix(self._root))
            folder = parent_and_name(folder)[0]
        return f"{version} {json.dumps(points)}" if points else version

    def require(self, version: str) -> None:
        """Raises if a mount point that the version names is now an ordinary folder."""
        for point in json.loads(version.partition(" ")[2] or "[]"):
            folder = self._root + point
            if self._device(folder) is not None and not self._is_mounted(folder):
                raise UnreadableError(
                    f"It was on a disk at {mask_text(folder)}, which is no longer mounted. "
                    "Mount it again, or use `cognee-iceberg forget`."
                )

    def _is_mounted(self, folder: str) -> bool:
        return self._device(folder) != self._device(parent_and_name(folder)[0] or "/")

    def _device(self, folder: str) -> int | None:
        if folder not in self._devices:
            self._devices[folder] = device_of(folder)
        return self._devices[folder]


def device_of(folder: str) -> int | None:
    with suppress(OSError):
        return Path(folder).stat().st_dev
    return None
