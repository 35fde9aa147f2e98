"""What a table or view is: the part that DDL changes and data commits do not."""

import re
from collections.abc import Iterable
from typing import Literal

from cognee_iceberg.model.names import Identifier, dotted
from cognee_iceberg.model.owners import is_owner_key
from cognee_iceberg.model.value import Value

Kind = Literal["table", "view"]

MASK = "***"
"""Stands wherever a secret stood."""

DESCRIPTION_KEYS = ("comment", "description")

_DEFINED_BY_ICEBERG = re.compile(
    r"""write\.(?:format|delete|update|merge|upsert|parquet|avro|orc|metadata|wap|summary|spark|data
               |object-storage|location-provider|target-file-size-bytes|distribution-mode)\b
      | read\.(?:split|parquet|orc|data-planning-mode|delete-planning-mode)\b
      | commit\.(?:retry|status-check|manifest)\b | history\.expire\. | engine\.hive\.
      | compatibility\.snapshot-id | gc\.enabled | schema\.name-mapping | version\.history\.""",
    re.VERBOSE,
)


def is_free_text(key: str) -> bool:
    """Whether a property's value is whatever its author wrote, not a setting or an owner."""
    return not _DEFINED_BY_ICEBERG.match(key) and not is_owner_key(key)


def is_repeated(key: str, value: str, description: str | None, owner: str | None) -> bool:
    """Whether a property is the one that gives the description or the owner."""
    if key.lower() in DESCRIPTION_KEYS:
        return value.strip() == description
    return is_owner_key(key) and value.strip() == owner


class Column(Value, frozen=True):
    """A field at any depth. `id` is its Iceberg field id, and `name` its dotted path.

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


def match_columns(old: Table, new: Table, rebuilt: bool) -> dict[str, Column]:
    """For each column of the new version that the old one had, the old column.

    A rebuild may number the fields afresh, and engines number a view's by position. Only names
    tell those apart.
    """
    by_name = rebuilt or new.view is not None
    before = {column.name if by_name else column.id: column for column in old.columns}
    return {c.name: was for c in new.columns if (was := before.get(c.name if by_name else c.id))}


class ColumnIds(Value, frozen=True):
    """Our own ids for a table's columns. Unlike field ids they outlast rebuilds."""

    names: dict[int, str] = {}
    dropped: dict[str, int] = {}
    """A column that a later rebuild brings back gets its id again."""
    last: int = 0

    def by_name(self) -> dict[str, int]:
        return {name: id for id, name in self.names.items()}

    def including(self, names: Iterable[str]) -> "ColumnIds":
        """With a new id for each of these columns that has none."""
        known = set(self.names.values())
        new = dict(enumerate((name for name in names if name not in known), self.last + 1))
        return ColumnIds(self.names | new, self.dropped, self.last + len(new))

    def following(self, old: Table, new: Table, *, rebuilt: bool) -> "ColumnIds":
        """The ids for the next version of the table."""
        ids = self.by_name()
        kept = {name: ids.pop(was.name) for name, was in match_columns(old, new, rebuilt).items()}
        dropped = self.dropped | ids
        for column in new.columns if rebuilt or new.view else ():
            if column.name in dropped and column.name not in kept:
                kept[column.name] = dropped.pop(column.name)
        surviving = ColumnIds({id: name for name, id in kept.items()}, dropped, self.last)
        return surviving.including(column.name for column in new.columns)


class Namespace(Value, frozen=True):
    identifier: Identifier
    properties: dict[str, str] = {}
    description: str | None = None
    owner: str | None = None

    @property
    def name(self) -> str:
        return dotted(self.identifier)
