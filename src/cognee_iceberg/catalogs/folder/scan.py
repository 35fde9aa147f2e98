"""Finds the tables beneath a folder, with one listing for each table."""

import re
from collections.abc import Callable
from pathlib import PurePosixPath

from cognee_iceberg.catalogs.concurrent import concurrently
from cognee_iceberg.catalogs.folder.names import FolderPath
from cognee_iceberg.catalogs.folder.versions import Candidates, candidates
from cognee_iceberg.catalogs.storage import Contents, Storage
from cognee_iceberg.catalogs.walk import MAX_DEPTH
from cognee_iceberg.errors import CatalogError, UnreadableError

VERSION_HINT = "version-hint.text"

_NEVER_TABLES = re.compile(
    r"\..*|_temporary|_dlt_(?:loads|version|pipeline_state)|lost\+found|__MACOSX"
    r"|.*=.*"  # A partition.
)
_OTHER_FORMATS = {"_delta_log", ".hoodie", "_spark_metadata"}
_DATA_FILES = (".parquet", ".orc", ".avro", ".csv", ".jsonl", ".gz")


def look_for_table(storage: Storage, folder: str) -> Candidates | None:
    """What may be the current file of the table in this folder, or None if it holds no table."""
    if not (contents := storage.list(f"{folder}/metadata")):
        return None
    if found := candidates(contents.files, contents.stamp):
        return found
    if VERSION_HINT in contents.files or any(name.startswith("snap-") for name in contents.files):
        raise UnreadableError("Its metadata folder has lost every metadata.json file.")
    return None


class Scan:
    """One breadth-first pass. It enters only the folders that `enter` allows."""

    def __init__(self, storage: Storage, root: str, enter: Callable[[FolderPath], bool]) -> None:
        self._storage, self._root, self._enter = storage, root, enter
        self.tables: dict[FolderPath, Candidates] = {}
        self.other_formats: list[FolderPath] = []
        self.not_entered: list[FolderPath] = []
        self.errors: dict[FolderPath, CatalogError] = {}
        """Folders that could not be read. Each may be a table or a namespace."""
        self._followed = [PurePosixPath(root)]

    def run(self, top: Contents, workers: int, limit: int) -> None:
        level, walked = self._children((), top), 0
        while level:
            visits = zip(level, concurrently(self._visit, level, workers), strict=True)
            level = []
            for path, contents in visits:
                children = self._children(path, contents) if contents else []
                level += children
                walked += len(path) > 1 and bool(children)
                if walked > limit:
                    raise UnreadableError(
                        f"More than {limit:,} nested folders were searched for tables. Give the "
                        "warehouse's own folder, or raise the property max-namespaces."
                    )

    def _visit(self, path: FolderPath) -> Contents | None:
        """Record a table, or return what another kind of folder holds."""
        folder = "/".join((self._root, *path))
        try:
            if table := look_for_table(self._storage, folder):
                self.tables[path] = table
            elif not self._enter(path):
                self.not_entered.append(path)
            elif len(path) > MAX_DEPTH:
                raise UnreadableError(f"Folders are nested more than {MAX_DEPTH} deep here.")
            else:
                return self._storage.list(folder)
        except CatalogError as error:
            self.errors[path] = error
        return None

    def _children(self, path: FolderPath, contents: Contents) -> list[FolderPath]:
        names = [name for name in sorted(contents.folders) if not _NEVER_TABLES.fullmatch(name)]
        partitioned = any("=" in name for name in contents.folders)
        has_data = partitioned or any(name.endswith(_DATA_FILES) for name in contents.files)
        if path and (_OTHER_FORMATS.intersection(contents.folders) or (has_data and not names)):
            self.other_formats.append(path)
            return []
        if set(names) == {"data", "metadata"} and self._is_emptied(path):
            return []
        return [(*path, name) for name in names if self._is_new(contents.links.get(name))]

    def _is_emptied(self, path: FolderPath) -> bool:
        """Whether this is what a purged table leaves, and not two tables or namespaces."""
        try:
            contents = self._storage.list("/".join((self._root, *path, "metadata")))
        except CatalogError:
            return False
        return not (contents and contents.folders)

    def _is_new(self, target: str | None) -> bool:
        """A symbolic link is followed unless it leads into, or above, what is being searched."""
        if target is None:
            return True
        place = PurePosixPath(target)
        if any(place.is_relative_to(each) or each.is_relative_to(place) for each in self._followed):
            return False
        self._followed.append(place)
        return True
