"""What a table or view is: the part that DDL changes and data commits do not."""

from typing import Literal

from cognee_iceberg.model.names import Identifier, dotted
from cognee_iceberg.model.value import Value

Kind = Literal["table", "view"]

MASK = "***"
"""Stands wherever a secret stood."""

DESCRIPTION_KEYS = ("comment", "description")
OWNER_KEYS = ("owner", "hive.metastore.table.owner", "hive.metastore.database.owner")


class Column(Value, frozen=True):
    """A field at any depth. Its identity is `id`; `name` is its dotted path from the table.

    A nested type names its shape (`struct`, `list<string>`, `map<string, struct>`), and its
    fields follow it as columns of their own: `address.city`, `phones.element.kind`.
    """

    id: int
    name: str
    type: str
    required: bool = False
    doc: str | None = None
    default: str | None = None
    """The value for writers that omit the column, as JSON."""
    initial_default: str | None = None
    """The value in rows older than the column, as JSON."""
    identifier: bool = False
    parent: int | None = None
    slot: bool = False
    """True for a list's `element` and a map's `key` and `value`, which nobody named."""

    @property
    def shape(self) -> str:
        """The type without its contents: `list` for `list<string>`."""
        return self.type.partition("<")[0]

    @property
    def nested(self) -> bool:
        return self.shape in ("struct", "list", "map")


class PartitionField(Value, frozen=True):
    name: str
    source: str
    """The source column's name; several, joined by commas, for a multi-argument transform."""
    transform: str
    source_ids: tuple[int, ...] = ()

    def __str__(self) -> str:
        return f"{self.transform}({self.source})"


class SortField(Value, frozen=True):
    source: str
    transform: str
    direction: str
    null_order: str
    source_ids: tuple[int, ...] = ()

    def __str__(self) -> str:
        term = self.source if self.transform == "identity" else f"{self.transform}({self.source})"
        return f"{term} {self.direction} {self.null_order}"


class Query(Value, frozen=True):
    dialect: str
    sql: str


class View(Value, frozen=True):
    """The current version of a view. Bare names in its SQL resolve in the two defaults."""

    version: int
    queries: tuple[Query, ...]
    default_catalog: str | None = None
    default_namespace: Identifier = ()


class Table(Value, frozen=True):
    """A table's or view's structure, already masked. Columns come parent first, in schema order."""

    catalog: str
    identifier: Identifier
    columns: tuple[Column, ...]
    partitioning: tuple[PartitionField, ...] = ()
    sort_order: tuple[SortField, ...] = ()
    properties: dict[str, str] = {}
    description: str | None = None
    owner: str | None = None
    uuid: str | None = None
    format_version: int = 2
    location: str | None = None
    view: View | None = None

    @property
    def name(self) -> str:
        return dotted(self.identifier)

    @property
    def namespace(self) -> Identifier:
        return self.identifier[:-1]

    @property
    def kind(self) -> Kind:
        return "view" if self.view else "table"

    @property
    def other_properties(self) -> dict[str, str]:
        """The properties, less those that `description` and `owner` already give."""
        given = (*DESCRIPTION_KEYS, *OWNER_KEYS)
        return {key: value for key, value in self.properties.items() if key.lower() not in given}


class Namespace(Value, frozen=True):
    identifier: Identifier
    properties: dict[str, str] = {}
    description: str | None = None
    owner: str | None = None

    @property
    def name(self) -> str:
        return dotted(self.identifier)
