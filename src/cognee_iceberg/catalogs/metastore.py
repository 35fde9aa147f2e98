"""What SQL, Glue and Hive catalogs share: each holds only a pointer to a metadata file."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Literal

from cognee_iceberg.catalogs import presto_view
from cognee_iceberg.catalogs.reader import Absent, Document, ListedTable
from cognee_iceberg.catalogs.settings import Settings
from cognee_iceberg.catalogs.storage import Storage, local_path
from cognee_iceberg.errors import UnreadableError
from cognee_iceberg.metadata.log import OpenManifest
from cognee_iceberg.metadata.masking import mask_text
from cognee_iceberg.model import Identifier, Kind, Value, fingerprint
from cognee_iceberg.model.times import now, to_millis

_KINDS: dict[str, Kind] = {"iceberg": "table", "iceberg-view": "view"}


class Pointer(Value, frozen=True):
    """Where a table's metadata is, and what the catalog adds to it."""

    kind: Kind
    location: str | None
    properties: dict[str, str] = {}
    column_docs: dict[str, str] = {}
    view_text: str | None = None
    """Athena's and Trino's views have no file. Their definition is in the entry itself."""
    updated_ms: int | None = None
    """When the entry of such a view was last written."""


def pointer_of(
    parameters: Mapping[str, str], view_text: str | None, updated: float | None
) -> Pointer | None:
    """For a Hive or Glue entry that is Iceberg, or a view of Athena's or Trino's.

    `updated` is when the entry was last written, in seconds.
    """
    if kind := _KINDS.get(parameters.get("table_type", "").lower()):
        return Pointer(kind, parameters.get("metadata_location"))
    if view_text and view_text.lstrip().startswith(presto_view.PREFIXES):
        updated_ms = int(updated * 1000) if updated else None
        return Pointer("view", None, view_text=view_text, updated_ms=updated_ms)
    return None


def comment_and_owner(
    parameters: Mapping[str, str], comment: str | None, owner: str | None
) -> dict[str, str]:
    """An entry's description and owner.

    Its other parameters are ignored: they are copies of the table's properties, which linger
    after the table has dropped them, and statistics that move with every commit.
    """
    comments = filter(None, (parameters.get("comment"), comment))
    found = {
        "comment": next((c for c in comments if c not in presto_view.PLACEHOLDER_COMMENTS), None),
        "owner": parameters.get("owner") or owner,
    }
    return {key: value for key, value in found.items() if value}


class MetastoreReader(ABC):
    """A listing includes every pointer, so an unchanged table needs no further request."""

    def __init__(self, settings: Settings, *, local: bool) -> None:
        self._storage = Storage(settings, local=local)
        given = local_path(str(settings.get("warehouse", ""))).rstrip("/")
        self.warehouse = mask_text(given) or None
        self._listed: dict[Identifier, Pointer] = {}

    @abstractmethod
    def _look_up(self, identifier: Identifier) -> Pointer | Absent: ...

    def _entry(self, identifier: Identifier, pointer: Pointer | None) -> ListedTable | Identifier:
        if pointer is None:
            return identifier
        self._listed[identifier] = pointer
        return ListedTable(identifier, pointer.kind, fingerprint(pointer))

    def load(
        self, entry: ListedTable, known: str | None
    ) -> Document | Absent | Literal["unchanged"]:
        listed = self._listed.get(entry.identifier) if entry.version else None
        if listed:
            try:
                return self._follow(listed, known)
            except UnreadableError:
                # A commit or a drop since the listing may have deleted the file.
                if (current := self._look_up(entry.identifier)) == listed:
                    raise
        else:
            current = self._look_up(entry.identifier)
        return self._follow(current, known) if isinstance(current, Pointer) else current

    def read_file(self, location: str) -> bytes | None:
        return self._storage.read_if_possible(location)

    def manifests(self, entry: ListedTable) -> OpenManifest:
        return self._storage.scan

    def _follow(self, pointer: Pointer, known: str | None) -> Document | Literal["unchanged"]:
        if (version := fingerprint(pointer)) == known:
            return "unchanged"
        if pointer.view_text:
            updated_ms = pointer.updated_ms or to_millis(now())
            content = presto_view.as_iceberg_view(pointer.view_text, updated_ms)
        elif pointer.location:
            content = self._storage.read(pointer.location)
        else:
            raise UnreadableError("The catalog's entry names no metadata file.")
        return Document(content, pointer.location, version, pointer.properties, pointer.column_docs)
