"""Any pyiceberg `Catalog`, through its public API alone."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from threading import Lock
from typing import Literal

from pydantic import BaseModel
from pyiceberg import exceptions as iceberg
from pyiceberg.catalog import Catalog

from cognee_iceberg.catalogs.reader import Absent, Document, ForbiddenError, ListedTable, Listing
from cognee_iceberg.catalogs.settings import Settings
from cognee_iceberg.catalogs.storage import Storage
from cognee_iceberg.catalogs.walk import walk
from cognee_iceberg.errors import DeniedError, UnreachableError, UnreadableError
from cognee_iceberg.metadata.log import OpenManifest
from cognee_iceberg.metadata.masking import mask_text
from cognee_iceberg.model import Identifier, Kind, fingerprint

_DENIED = (
    PermissionError,
    iceberg.AuthorizationExpiredError,
    iceberg.OAuthError,
    iceberg.UnauthorizedError,
)
_UNREACHABLE = (
    OSError,
    iceberg.ServerError,
    iceberg.ServiceUnavailableError,
    iceberg.TooManyRequestsError,
)
_NO_TABLE = (iceberg.NoSuchTableError, iceberg.NoSuchViewError, iceberg.NoSuchNamespaceError)


class GenericReader:
    """Calls are serialised, and the catalog object handles its own timeouts and retries."""

    workers = 1
    warehouse: str | None = None

    def __init__(self, catalog: Catalog, settings: Settings) -> None:
        self.name, self._catalog, self._settings = catalog.name, catalog, settings
        place = (str(settings.get(key, "")).rstrip("/") for key in ("uri", "warehouse"))
        self.address = " ".join(map(mask_text, filter(None, place))) or type(catalog).__name__
        self._storage = Storage(settings, local=False)
        self._lock = Lock()

    def list(self, enter: Callable[[Identifier], bool]) -> Listing:
        tables, views = partial(self._entries, "table"), partial(self._entries, "view")
        limit = self._settings.max_namespaces
        return walk(self, enter, tables=tables, views=views, workers=self.workers, limit=limit)

    def load(
        self, entry: ListedTable, known: str | None
    ) -> Document | Absent | Literal["unchanged"]:
        metadata: BaseModel
        with self._guarded():
            try:
                if entry.kind == "view":
                    metadata, location = self._catalog.load_view(entry.identifier).metadata, None
                else:
                    table = self._catalog.load_table(entry.identifier)
                    metadata, location = table.metadata, table.metadata_location
            except iceberg.NoSuchIcebergTableError:
                return "not_iceberg"
            except _NO_TABLE:
                return "gone"
            # pyiceberg's override of this method refuses format 3.
            content = BaseModel.model_dump_json(metadata, by_alias=True, exclude_none=True).encode()
        # The location first, because a v1 table with no UUID is given a new one at every load.
        version = fingerprint(location or content)
        return "unchanged" if version == known else Document(content, location, version)

    def namespace_exists(self, namespace: Identifier) -> bool:
        return self.properties(namespace) is not None

    def read_file(self, location: str) -> bytes | None:
        return self._storage.read_if_possible(location)

    def manifests(self, entry: ListedTable) -> OpenManifest:
        return self._storage.scan

    def close(self) -> None:
        """The caller owns the catalog object and closes it."""

    def children(self, namespace: Identifier) -> Sequence[Identifier] | None:
        # A catalog with one level may refuse to look beneath it: BigQuery does.
        flat = (ValueError, NotImplementedError, iceberg.BadRequestError)
        refusals = (*flat, iceberg.NoSuchNamespaceError) if namespace else ()
        with self._guarded(), suppress(*refusals):
            return [tuple(child) for child in self._catalog.list_namespaces(namespace)]
        return None

    def properties(self, namespace: Identifier) -> Mapping[str, str] | None:
        with self._guarded(), suppress(iceberg.NoSuchNamespaceError):
            properties = self._catalog.load_namespace_properties(namespace)
            return {key: str(value) for key, value in properties.items() if value is not None}
        return None

    def _entries(self, kind: Kind, namespace: Identifier) -> Sequence[ListedTable] | None:
        unsupported = [NotImplementedError] if kind == "view" else []
        with self._guarded(), suppress(iceberg.NoSuchNamespaceError, *unsupported):
            lister = self._catalog.list_views if kind == "view" else self._catalog.list_tables
            return [ListedTable(tuple(identifier), kind) for identifier in lister(namespace)]
        return None

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except Exception as error:  # A third-party catalog may raise anything.
            detail = f"{type(error).__name__}: {self._settings.explain(error)}"
            message = f"Cannot read the catalog {self.name}: {detail}."
            if isinstance(error, iceberg.ForbiddenError):
                raise ForbiddenError(message) from None
            if isinstance(error, _DENIED):
                raise DeniedError(message) from None
            if isinstance(error, _UNREACHABLE) and not isinstance(error, FileNotFoundError):
                raise UnreachableError(message) from None
            raise UnreadableError(message) from None
