"""The SQL catalog of pyiceberg and Java's JDBC catalog: two tables, read with plain SELECTs.

pyiceberg's own class is not used, because opening it creates files and tables.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from cognee_iceberg.catalogs.metastore import MetastoreReader, Pointer
from cognee_iceberg.catalogs.reader import Absent, Listing
from cognee_iceberg.catalogs.settings import DEFAULT_NAME, Settings
from cognee_iceberg.catalogs.storage import WORKERS, is_local
from cognee_iceberg.catalogs.walk import ListingBuilder
from cognee_iceberg.errors import ConfigError, UnknownNameError
from cognee_iceberg.metadata.properties import parse_namespace
from cognee_iceberg.model import Identifier
from cognee_iceberg.text import suggest

_TABLES = "FROM iceberg_tables WHERE catalog_name = :catalog"
_PROPERTIES = "FROM iceberg_namespace_properties WHERE catalog_name = :catalog"


class CatalogDatabase(Protocol):
    address: str
    local: bool

    def columns(self, table: str) -> Sequence[str]:
        """Empty where there is no such table."""

    def select(self, sql: str, **parameters: str) -> Sequence[Sequence[Any]]: ...

    def close(self) -> None: ...


class SqlReader(MetastoreReader):
    def __init__(self, name: str | None, settings: Settings, database: CatalogDatabase) -> None:
        super().__init__(settings, local=database.local)
        self._database = database
        self.address = database.address
        if not (columns := database.columns("iceberg_tables")):
            raise ConfigError(
                f"{self.address} holds no Iceberg catalog: it has no table iceberg_tables. "
                "Check the uri."
            )
        # The first version of the layout has no views, and no column to tell them by.
        self._type = "iceberg_type" if "iceberg_type" in columns else "NULL"
        self.name = self._choose(name)
        sample = self._select(f"SELECT MAX(metadata_location) {_TABLES}")[0][0]
        # Threads only slow the reading of local files.
        self.workers = settings.workers(1 if is_local(sample or "") else WORKERS)

    def list(self, enter: Callable[[Identifier], bool]) -> Listing:
        found = ListingBuilder()
        properties: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for text, key, value in self._select(
            f"SELECT namespace, property_key, property_value {_PROPERTIES}"
        ):
            # A namespace is kept in being by a row `exists`, which no user wrote.
            properties[text].update({} if key in ("exists", None) else {key: value or ""})
        rows = self._select(
            f"SELECT table_namespace, table_name, {self._type}, metadata_location {_TABLES}"
        )
        namespaces = {text: _split(text) for text in {*properties, *(row[0] for row in rows)}}
        for text, namespace in namespaces.items():
            if namespace and found.within_limit(namespace):
                found.namespaces[namespace] = parse_namespace(namespace, properties[text])
        for text, name, kind, location in rows:
            if found.within_limit(namespaces[text]):
                found.add(self._entry((*namespaces[text], name), _pointer(kind, location)))
        return found.listing(enter)

    def namespace_exists(self, namespace: Identifier) -> bool:
        text = ".".join(namespace)
        return any(
            self._select(
                f"SELECT 1 {source} AND ({column} = :name "
                f"OR SUBSTR({column}, 1, {len(text) + 1}) = :inside) LIMIT 1",
                name=text,
                inside=f"{text}.",
            )
            for source, column in ((_PROPERTIES, "namespace"), (_TABLES, "table_namespace"))
        )

    def close(self) -> None:
        self._database.close()

    def _look_up(self, identifier: Identifier) -> Pointer | Absent:
        rows = self._select(
            f"SELECT {self._type}, metadata_location {_TABLES} "
            "AND table_namespace = :namespace AND table_name = :name",
            namespace=".".join(identifier[:-1]),
            name=identifier[-1],
        )
        return _pointer(*rows[0]) if rows else "gone"

    def _select(self, sql: str, **parameters: str) -> Sequence[Sequence[Any]]:
        return self._database.select(sql, catalog=self.name, **parameters)

    def _choose(self, name: str | None) -> str:
        """A database can hold several catalogs, and a name that it lacks would list as empty."""
        rows = self._database.select(
            "SELECT catalog_name FROM iceberg_tables "
            "UNION SELECT catalog_name FROM iceberg_namespace_properties"
        )
        held: list[str] = [row[0] for row in rows]
        chosen = name or (held[0] if len(held) == 1 else DEFAULT_NAME)
        if chosen in held or not held:
            return chosen
        if len(alike := [each for each in held if each.casefold() == chosen.casefold()]) == 1:
            return alike[0]
        problem = f"no catalog named {name!r}" if name else "several catalogs, so name one"
        raise UnknownNameError(f"{self.address} holds {problem}.{suggest(name or '', held)}")


def _split(namespace: str) -> Identifier:
    return tuple(namespace.split(".")) if namespace else ()


def _pointer(kind: str | None, location: str | None) -> Pointer:
    return Pointer("view" if kind == "VIEW" else "table", location)
