"""From a catalog's name or object to its reader. Each kind is imported only when it is met."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cognee_iceberg.catalogs.folder.place import absolute, catalog_name, is_place, looks_like_place
from cognee_iceberg.catalogs.reader import Reader
from cognee_iceberg.catalogs.settings import DEFAULT_NAME, Settings, needs_extra, resolve
from cognee_iceberg.catalogs.sql import CatalogDatabase, SqlReader
from cognee_iceberg.catalogs.sqlite import copy_of, open_file
from cognee_iceberg.errors import ConfigError, UnknownNameError

if TYPE_CHECKING:
    from pyiceberg.catalog import Catalog

_KIND_OF_URI = {"http": "rest", "thrift": "hive", "sqlite": "sql", "postgres": "sql"}
_FOLDER = "hadoop"
"""Iceberg's own name for the type of a warehouse with no catalog."""


def open_catalog(catalog: "str | Path | Catalog | None", properties: Mapping[str, str]) -> Reader:
    """Open a catalog for reading. This never creates or changes anything in it.

    Call this for an in-memory `Catalog` in the thread that made it. The reader works in any.
    """
    if isinstance(catalog, Path):
        catalog = str(catalog.expanduser().absolute())
    if catalog is not None and not isinstance(catalog, str):
        return _adopt(catalog, properties)
    try:
        name, settings = resolve(catalog, properties)
    except UnknownNameError:
        if not (catalog and looks_like_place(catalog)):
            raise
        name, settings = catalog_name(catalog), Settings(properties, {"uri": catalog})
    kind = _kind(settings)
    if kind == "sql":
        return _sql(name, settings)
    return _OPENERS[kind](name or DEFAULT_NAME, settings)


def identify(catalog: "str | Path | Catalog", properties: Mapping[str, str]) -> str:
    """A catalog's name, or a folder's one spelling, without opening either."""
    if not isinstance(catalog, str | Path):
        return catalog.name
    is_folder = isinstance(catalog, Path) or (looks_like_place(catalog) and "uri" not in properties)
    return absolute(str(catalog)) if is_folder else str(catalog)


def respell(reader: Reader, known: Collection[str]) -> None:
    """Give a catalog the spelling that it is known by. pyiceberg's configuration ignores case.

    A SQL catalog is named by its database, where case counts.
    """
    if reader.name not in known and not isinstance(reader, SqlReader):
        alike = (name for name in known if name.casefold() == reader.name.casefold())
        reader.name = next(alike, reader.name)


def _kind(settings: Settings) -> str:
    if "py-catalog-impl" in settings:
        return "custom"
    uri = str(settings.get("uri", ""))
    kinds = (kind for start, kind in _KIND_OF_URI.items() if uri.lower().startswith(start))
    implied = _FOLDER if uri and is_place(uri) else next(kinds, "")
    kind = str(settings.get("type", implied)).lower()
    if not kind:
        raise ConfigError(
            "Cannot tell the kind of catalog from its uri. It should begin with https://, "
            "http://, thrift://, postgresql:// or sqlite:///, or be a folder's path or storage "
            "URL; for Glue, set type=glue instead."
        )
    if kind in ("dynamodb", "in-memory"):
        raise ConfigError(
            f"pyiceberg creates a {kind} catalog as it opens it. "
            "Open it yourself in Python, and pass the Catalog object."
        )
    if kind not in ("sql", *_OPENERS):
        raise ConfigError(f"{kind!r} is not a type of catalog: use rest, sql, glue or hive.")
    if kind in _KIND_OF_URI.values() and not isinstance(settings.get("uri"), str):
        raise ConfigError(f"A {kind} catalog needs a uri.")
    return kind


def _adopt(catalog: Any, properties: Mapping[str, str]) -> Reader:
    """pyiceberg's own classes get our readers. A subclass may behave otherwise, so it does not."""
    from pyiceberg.catalog import Catalog

    if not isinstance(catalog, Catalog):
        raise ConfigError(f"Give a catalog's name or a pyiceberg Catalog, not a {type(catalog)}.")
    stock: Any = catalog
    settings = Settings(catalog.properties, properties)
    match f"{type(catalog).__module__}.{type(catalog).__name__}".removeprefix("pyiceberg.catalog."):
        case "sql.SqlCatalog" | "memory.InMemoryCatalog":
            return _sql(catalog.name, settings, stock.engine)
        case "rest.RestCatalog":
            return _rest(catalog.name, settings, list(map(str, stock._supported_endpoints)))
        case "glue.GlueCatalog":
            return _glue(catalog.name, settings, stock.glue)
        case "hive.HiveCatalog":
            return _hive(catalog.name, settings)
    from cognee_iceberg.catalogs.generic import GenericReader

    return GenericReader(catalog, settings)


def _sql(name: str | None, settings: Settings, engine: Any = None) -> Reader:
    database: CatalogDatabase
    if engine is None and settings["uri"].lower().startswith("sqlite"):
        database = open_file(settings)
    elif engine and engine.name == "sqlite" and engine.url.database in (None, "", ":memory:"):
        database = copy_of(engine)
    else:
        from cognee_iceberg.catalogs.engine import SqlEngine

        database = SqlEngine(settings, engine)
    with _undoing(database.close):
        return SqlReader(name, settings, database)


def _rest(name: str, settings: Settings, endpoints: Collection[str] | None = None) -> Reader:
    from cognee_iceberg.catalogs.rest.client import Client
    from cognee_iceberg.catalogs.rest.reader import RestReader

    client = Client(settings)
    with _undoing(client.close):
        return RestReader(name, settings, client, endpoints)


def _glue(name: str, settings: Settings, client: Any = None) -> Reader:
    with needs_extra("glue"):
        from cognee_iceberg.catalogs.glue import GlueReader
    return GlueReader(name, settings, client)


def _hive(name: str, settings: Settings) -> Reader:
    with needs_extra("hive"):
        from cognee_iceberg.catalogs.hive import HiveReader
    return HiveReader(name, settings)


def _folder(name: str, settings: Settings) -> Reader:
    from cognee_iceberg.catalogs.folder.reader import FolderReader

    if not is_place(place := str(settings.first("uri", "warehouse") or "")) or not place:
        raise ConfigError("A hadoop catalog needs a uri: its folder's path or storage URL.")
    return FolderReader(name, place, settings)


def _through_pyiceberg(name: str, settings: Settings) -> Reader:
    from pyiceberg.catalog import load_catalog

    try:
        catalog = load_catalog(name, **settings)
    except Exception as error:  # The catalog can be anybody's code.
        raise ConfigError(f"pyiceberg cannot open {name}: {settings.explain(error)}.") from None
    return _adopt(catalog, {})


_OPENERS: dict[str, Callable[[str, Settings], Reader]] = {
    "rest": _rest,
    "glue": _glue,
    "hive": _hive,
    _FOLDER: _folder,
    "bigquery": _through_pyiceberg,
    "custom": _through_pyiceberg,
}


@contextmanager
def _undoing(close: Callable[[], None]) -> Iterator[None]:
    try:
        yield
    except BaseException:
        close()
        raise
