"""From a catalog's name or object to its reader. Each kind is imported only when it is met."""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING

from cognee_iceberg.catalogs.reader import Reader
from cognee_iceberg.catalogs.settings import Settings, resolve
from cognee_iceberg.catalogs.sql import Database, SqlReader
from cognee_iceberg.catalogs.sqlite import SqliteFile

if TYPE_CHECKING:
    from pyiceberg.catalog import Catalog


def open_catalog(catalog: "str | Catalog | None", properties: Mapping[str, str]) -> Reader:
    """Open a catalog for reading. This never creates or changes anything in it."""
    if catalog is None or isinstance(catalog, str):
        return _open_sql(*resolve(catalog, properties))
    return _open_sql(catalog.name, Settings(catalog.properties, properties))


def _open_sql(name: str | None, settings: Settings) -> Reader:
    database: Database
    if settings["uri"].startswith("sqlite"):
        database = SqliteFile(settings)
    else:
        from cognee_iceberg.catalogs.engine import SqlEngine

        database = SqlEngine(settings)
    with ExitStack() as on_failure:
        on_failure.callback(database.close)
        reader = SqlReader(name, settings, database)
        on_failure.pop_all()
    return reader
