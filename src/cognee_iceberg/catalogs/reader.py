"""The small protocol that every kind of catalog is read through."""

from collections.abc import Callable
from typing import Literal, Protocol

from cognee_iceberg.errors import CatalogError, DeniedError
from cognee_iceberg.metadata.log import OpenManifest
from cognee_iceberg.metadata.parse import Metadata, parse
from cognee_iceberg.model import Identifier, Kind, Namespace, Value


class ForbiddenError(DeniedError):
    """The catalog accepted our sign-in, and refuses us this table or namespace.

    Several catalogs answer so for what does not exist, to keep its absence a secret.
    """


class UnsupportedError(CatalogError):
    """The catalog has no views, or we were told not to ask for them."""


class ListedTable(Value, frozen=True):
    """A table or view, as a listing shows it."""

    identifier: Identifier
    kind: Kind = "table"
    version: str | None = None
    """Changes whenever the table does, and holds no secret. None where only a load can tell."""


class Listing(Value, frozen=True):
    namespaces: dict[Identifier, Namespace | None]
    """Every namespace seen, ancestors included; None where its properties could not be read."""
    entries: list[ListedTable]
    gaps: dict[Identifier, CatalogError] = {}
    """Namespaces that could not be listed in full. Nothing at or below one may be forgotten."""
    not_iceberg: list[Identifier] = []
    view_gaps: dict[Identifier, CatalogError] = {}
    """Namespaces whose tables were listed, but not their views."""
    chosen_by_number: list[Identifier] = []
    """Tables in a folder whose current file only a catalog could name for certain."""

    @property
    def names(self) -> list[Identifier]:
        return [*self.namespaces, *(entry.identifier for entry in self.entries)]


class Document(Value, frozen=True):
    """A table's or view's metadata, as the catalog gave it: not yet parsed or masked."""

    content: bytes
    """The metadata JSON, gzipped or not."""
    location: str | None
    version: str | None
    """The next sync compares it with `ListedTable.version`, or passes it to `Reader.load`."""
    properties: dict[str, str] = {}
    """What the catalog itself says of the table, such as its owner. The metadata's own win."""
    column_docs: dict[str, str] = {}
    """Comments that the catalog keeps on top-level columns. The metadata's own win."""

    def parse(
        self, catalog: str, identifier: Identifier, moving: frozenset[str] = frozenset()
    ) -> Metadata:
        added = {"properties": self.properties, "column_docs": self.column_docs}
        return parse(self.content, catalog, identifier, **added, moving=moving)


Absent = Literal["gone", "not_iceberg"]


class Reader(Protocol):
    """A read-only view of one catalog, safe to share between threads.

    Every failure is a `CatalogError` with a masked message, raised after any retries.
    """

    name: str
    address: str
    """Where the catalog is, masked, and the same however it was spelled."""
    warehouse: str | None
    """Masked. None where the address holds it, or where it was not given: reading needs none."""
    workers: int
    """How many loads are worth running at once."""

    def list(self, enter: Callable[[Identifier], bool]) -> Listing:
        """Walk the catalog, sparing the namespaces that `enter` refuses where that saves work.

        Raises only if the top level cannot be listed.
        """

    def load(
        self, entry: ListedTable, known: str | None
    ) -> Document | Absent | Literal["unchanged"]:
        """Look one table up, listed or not. `known` is the version that the caller holds.

        "gone" is the catalog's own word that no such table or view exists, and nothing less.
        Its refusal to say is a `ForbiddenError`; a failed sign-in or closed storage never is.
        """

    def namespace_exists(self, namespace: Identifier) -> bool:
        """Look one namespace up. False, too, is only ever the catalog's own word."""

    def read_file(self, location: str) -> bytes | None:
        """An older metadata file, or None if it cannot be had. A closed bucket is asked once."""

    def manifests(self, entry: ListedTable) -> OpenManifest:
        """The means to open one table's manifests."""

    def close(self) -> None: ...
