"""A warehouse's folder, one table's folder or one metadata file, behind the `Reader` protocol."""

from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO, Literal, TypeVar

from cognee_iceberg.catalogs.folder.mounts import Mounts
from cognee_iceberg.catalogs.folder.names import name_tables, namespace_of, table_of
from cognee_iceberg.catalogs.folder.place import absolute, parent_and_name
from cognee_iceberg.catalogs.folder.scan import VERSION_HINT, Scan, look_for_table
from cognee_iceberg.catalogs.folder.versions import Candidates
from cognee_iceberg.catalogs.reader import Absent, Document, ListedTable, Listing
from cognee_iceberg.catalogs.settings import Settings
from cognee_iceberg.catalogs.storage import (
    METADATA_SUFFIXES,
    WORKERS,
    Contents,
    Storage,
    is_local,
    local_path,
)
from cognee_iceberg.catalogs.walk import ListingBuilder
from cognee_iceberg.errors import CatalogError, UnreadableError
from cognee_iceberg.metadata.log import OpenManifest
from cognee_iceberg.metadata.masking import mask_text
from cognee_iceberg.metadata.parse import parse
from cognee_iceberg.model import Identifier, fingerprint

T = TypeVar("T")


class FolderReader:
    warehouse: str | None = None

    def __init__(self, name: str, uri: str, settings: Settings) -> None:
        self.name, self._limit = name, settings.max_namespaces
        self._root = absolute(uri)
        local = is_local(self._root)
        self._storage = Storage(settings, local=local)
        self.workers = settings.workers(1 if local else WORKERS)
        self._file = self._root if self._root.endswith(METADATA_SUFFIXES) else None
        if self._file:
            self._root = parent_and_name(self._file)[0]
        # A table has one address, whichever of its folders or files is given.
        table, last = parent_and_name(self._root)
        self._in_table = last == "metadata" and bool(
            self._file or look_for_table(self._storage, table)
        )
        if self._in_table:
            self._root = table
        place = self._file if self._file and not self._in_table else self._root
        self.address = mask_text(f"file://{place}" if local else place)
        self._mounts = Mounts(self._root) if local else None
        self._tables: dict[Identifier, tuple[str, Candidates]] = {}
        self._errors: dict[Identifier, CatalogError] = {}
        """Why a folder was not read, by its path and by the name of a table in it."""
        # A wrong path fails here, before anything is stored.
        self._content = self._storage.read(self._file) if self._file else b""
        if self._file:
            self._file_table = self._name_file(self._file)
        else:
            self._top()

    def list(self, enter: Callable[[Identifier], bool]) -> Listing:
        found = ListingBuilder()
        if self._file:
            found.add(ListedTable(self._file_table, version=fingerprint(self._content)))
            return found.listing(enter)
        if table := look_for_table(self._storage, self._root):
            self._tables = {_own_name(self._root): (self._root, table)}
        else:
            self._scan(found, enter)
        for identifier, (folder, files) in self._tables.items():
            found.add(ListedTable(identifier, version=self._version(folder, files)))
            if files.hadoop_version is None:
                found.chosen_by_number.append(identifier)
        return found.listing(enter)

    def load(
        self, entry: ListedTable, known: str | None
    ) -> Document | Absent | Literal["unchanged"]:
        if self._file and entry.identifier == self._file_table:
            return Document(self._content, self._file, fingerprint(self._content))
        if entry.identifier not in self._tables:
            for end in range(1, len(entry.identifier) + 1):
                if error := self._errors.get(entry.identifier[:end]):
                    raise error.with_traceback(None)
            if known and self._mounts:
                Mounts(self._root).require(known)
            return "gone"
        folder, files = self._tables[entry.identifier]
        if self._version(folder, files) == known:
            return "unchanged"
        try:
            return self._current(folder, files)
        except UnreadableError:
            # A commit since the listing may have deleted the file, or moved the hint.
            newer = look_for_table(self._storage, folder)
            if not newer or newer == files:
                raise
            return self._current(folder, newer)

    def namespace_exists(self, namespace: Identifier) -> bool:
        """A folder is a namespace only while it holds a table."""
        return any(name[:-1][: len(namespace)] == namespace for name in self._tables)

    def read_file(self, location: str) -> bytes | None:
        return self._storage.read_if_possible(location) if self._holds(location) else None

    def manifests(self, entry: ListedTable) -> OpenManifest:
        return self._scan_manifest

    def close(self) -> None:
        """Nothing is held open."""

    def _version(self, folder: str, files: Candidates) -> str:
        version = fingerprint(files)
        return self._mounts.noted_in(version, folder) if self._mounts else version

    def _holds(self, location: str) -> bool:
        """A copied table still names its old place, which is not ours to read."""
        return local_path(location).startswith(f"{self._root}/") and "/../" not in location

    def _scan_manifest(self, location: str, read: Callable[[BinaryIO], T]) -> T:
        if not self._holds(location):
            raise UnreadableError(f"{mask_text(location)} is outside the folder; not opened.")
        return self._storage.scan(location, read)

    def _top(self) -> Contents:
        contents = self._storage.list(self._root or "/")
        if not contents or not (contents.folders or contents.files):
            state = "is empty" if contents else "does not exist, or is not a folder"
            raise UnreadableError(
                f"{mask_text(self._root)} {state}. Check the path, and that it is mounted. "
                "A catalog's uri begins with https://, thrift://, postgresql:// or sqlite:///."
            )
        return contents

    def _scan(self, found: ListingBuilder, enter: Callable[[Identifier], bool]) -> None:
        root = parent_and_name(self._root)[1]
        scan = Scan(self._storage, self._root, lambda path: enter(namespace_of(path, root)))
        scan.run(self._top(), self.workers, self._limit)
        self._top()  # It may have been unmounted during the scan.
        if not (scan.tables or scan.not_entered):
            raise next(iter(scan.errors.values()), None) or UnreadableError(
                f"{mask_text(self._root)} holds no Iceberg table: no folder in it has a "
                "metadata/*.metadata.json. Check the path, and that it is mounted. "
                "If its last table was dropped, use `cognee-iceberg forget`."
            )
        self._tables = {
            name: ("/".join((self._root, *path)), scan.tables[path])
            for path, name in name_tables(scan.tables, root).items()
        }
        found.not_iceberg += (table_of(path, root) for path in scan.other_formats)
        found.namespaces |= {namespace_of(path, root): None for path in scan.not_entered}
        # A table that is named letter for letter can pass a filter that its folder did not.
        self._errors = dict.fromkeys(scan.not_entered, UnreadableError("Its folder is excluded."))
        holding_tables = {path[:-1] for path in scan.tables}
        for path, error in scan.errors.items():
            namespace, table = namespace_of(path, root), table_of(path, root)
            self._errors |= {table: error, path: error}
            if enter(namespace):
                found.gaps[namespace] = error
            elif enter(table) and path[:-1] in holding_tables:
                found.gaps[table] = error

    def _current(self, folder: str, files: Candidates) -> Document:
        first, *others = (f"{folder}/metadata/{name}" for name in files.names)
        if number := files.hadoop_version:
            hint = self._storage.read_if_possible(f"{folder}/metadata/{VERSION_HINT}") or b""
            # The hint may lag behind the files, but it is never ahead of them.
            if hint.strip().isdigit() and len(hint) < 20 and int(hint) > number:
                raise UnreadableError(f"Its current file, v{int(hint)}.metadata.json, is missing.")
        document = Document(self._storage.read(first), first, self._version(folder, files))
        latest = self._updated_ms(document.content) if others else 0
        for location in others:
            content = self._storage.read(location)
            with suppress(UnreadableError):  # A failed commit can leave half a file.
                if (updated := self._updated_ms(content)) > latest:
                    document, latest = Document(content, location, document.version), updated
        return document

    def _updated_ms(self, content: bytes) -> int:
        return parse(content, self.name, ("",)).updated_ms

    def _name_file(self, file: str) -> Identifier:
        """Outside its table's folder, a file is named by the location that it records."""
        try:
            location = parse(self._content, self.name, ("",)).table.location
        except UnreadableError as error:
            raise UnreadableError(f"Cannot read the table in {mask_text(file)}: {error}.") from None
        recorded = (location or "").rstrip("/")
        return _own_name(self._root if self._in_table else recorded or file.partition(".json")[0])


def _own_name(folder: str) -> Identifier:
    """The name of a table that is given alone: its parent folder's name, and its own."""
    parent, name = parent_and_name(folder)
    return table_of((name,), parent_and_name(parent)[1])
