"""One metadata file to the model."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from types import MappingProxyType
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from cognee_iceberg.errors import UnreadableError
from cognee_iceberg.metadata import wire
from cognee_iceberg.metadata.columns import flatten
from cognee_iceberg.metadata.masking import mask_sql, mask_text
from cognee_iceberg.metadata.properties import is_progress_marker, read_properties
from cognee_iceberg.metadata.snapshots import read_activity
from cognee_iceberg.model import (
    Activity,
    Column,
    Identifier,
    PartitionField,
    Query,
    SortField,
    Table,
    View,
)

T = TypeVar("T")

_NOTHING: Mapping[str, str] = MappingProxyType({})


def parse(
    content: bytes,
    catalog: str,
    identifier: Identifier,
    *,
    properties: Mapping[str, str] = _NOTHING,
    column_docs: Mapping[str, str] = _NOTHING,
    moving: frozenset[str] = frozenset(),
) -> "Metadata":
    """Read a table or view.

    `properties` and `column_docs` fill in what the file leaves unsaid. `moving` names properties
    that are known to move with the commits.
    """
    with _decoding():
        return Metadata(wire.decode(content), catalog, identifier, properties, column_docs, moving)


class Metadata:
    """A file's current table, and the means to build the earlier ones that the file still lists."""

    def __init__(
        self,
        file: wire.File,
        catalog: str,
        identifier: Identifier,
        properties: Mapping[str, str],
        column_docs: Mapping[str, str],
        moving: frozenset[str],
    ) -> None:
        self.file = file
        self.added_properties, self.added_docs = properties, column_docs
        self.schemas = {schema.schema_id: schema for schema in file.schemas or ()}
        self.specs = {spec.spec_id: spec.fields for spec in file.partition_specs or ()}
        self.orders = {order.order_id: order.fields for order in file.sort_orders or ()}
        self.versions = {version.version_id: version for version in file.versions or ()}

        view = None
        partitioning: list[wire.Transformed] = []
        order: list[wire.Transformed] = []
        if file.view_uuid or file.versions is not None:
            _require_format(file, "view", 1)
            version = _pick(self.versions, file.current_version_id, "current-version-id")
            self.schema_id, view = version.schema_id, view_of(version)
            self.updated_ms = max(v.timestamp_ms for v in (version, *(file.version_log or ())))
        else:
            _require_format(file, "table", 3)
            if file.last_updated_ms is None:
                raise UnreadableError("its metadata has no last-updated-ms")
            self.updated_ms = file.last_updated_ms
            self.schema_id = self._current_schema_id()
            partitioning = self._current_spec()
            if file.default_sort_order_id:  # 0 is reserved for "unsorted".
                order = _pick(self.orders, file.default_sort_order_id, "default-sort-order-id")

        columns = self.columns(self.schema_id)
        own = {key: _text(value) for key, value in (file.properties or {}).items()}
        every, description, owner = read_properties({**properties, **own})
        self.moving = moving.union(key for key in every if is_progress_marker(key, every[key]))
        self._markers = {key: every.pop(key) for key in sorted(self.moving & every.keys())}
        self.table = Table(
            catalog,
            identifier,
            columns,
            self.partitioning(partitioning, columns),
            self.sort_order(order, columns),
            every,
            description,
            owner,
            uuid=(file.table_uuid or file.view_uuid or "").lower() or None,
            format_version=file.format_version,
            location=file.location and mask_text(file.location),
            view=view,
        )

    @cached_property
    def activity(self) -> Activity:
        return self.activity_after(None)

    def activity_after(self, known: Activity | None, rebuilt: bool = False) -> Activity:
        return replace(read_activity(self.file, known, rebuilt), properties=self._markers)

    @property
    def options(self) -> dict[str, Any]:
        """The keywords with which `parse` reads another file of this table in the same way."""
        return {
            "properties": self.added_properties,
            "column_docs": self.added_docs,
            "moving": self.moving,
        }

    def reread(self, **options: Any) -> "Metadata":
        return Metadata(
            self.file, self.table.catalog, self.table.identifier, **self.options | options
        )

    def columns(self, schema_id: int) -> tuple[Column, ...]:
        with _decoding():
            columns = flatten(_pick(self.schemas, schema_id, "schema-id"))
        if not (docs := self.added_docs):
            return columns
        return tuple(
            replace(c, doc=mask_text(docs[c.name])) if not c.doc and docs.get(c.name) else c
            for c in columns
        )

    def partitioning(
        self, fields: list[wire.Transformed], columns: tuple[Column, ...]
    ) -> tuple[PartitionField, ...]:
        return tuple(
            PartitionField(field.name, self._source(field, columns), field.transform, _ids(field))
            for field in fields
        )

    def sort_order(
        self, fields: list[wire.Transformed], columns: tuple[Column, ...]
    ) -> tuple[SortField, ...]:
        return tuple(
            SortField(self._source(f, columns), f.transform, f.direction, f.null_order, _ids(f))
            for f in fields
        )

    def _source(self, field: wire.Transformed, columns: tuple[Column, ...]) -> str:
        return ", ".join(
            next((c.name for c in columns if c.id == id), None)
            or self._last_names.get(id, f"field {id}")
            for id in _ids(field)
        )

    @cached_property
    def _last_names(self) -> dict[int, str]:
        """Needed only where a spec or order refers to a dropped column."""
        return {c.id: c.name for schema_id in self.schemas for c in self.columns(schema_id)}

    def _current_schema_id(self) -> int:
        file = self.file
        if file.current_schema_id is not None and self.schemas:
            _pick(self.schemas, file.current_schema_id, "current-schema-id")
            return file.current_schema_id
        if file.schema is None:
            raise UnreadableError("its metadata has no schema, or none marked by current-schema-id")
        self.schemas[file.schema.schema_id] = file.schema
        return file.schema.schema_id

    def _current_spec(self) -> list[wire.Transformed]:
        file = self.file
        if file.default_spec_id is not None and self.specs:
            return _pick(self.specs, file.default_spec_id, "default-spec-id")
        if file.partition_spec is not None:
            return file.partition_spec
        if file.format_version == 1:
            return self.specs[max(self.specs)] if self.specs else []
        raise UnreadableError("its metadata has no partition-specs, or no default-spec-id")


def view_of(version: wire.Version) -> View:
    return View(
        version.version_id,
        tuple(
            Query(r.dialect, mask_sql(r.sql, r.dialect))
            for r in version.representations
            if r.type == "sql"
        ),
        version.default_catalog,
        tuple(version.default_namespace or ()),
    )


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise UnreadableError("its metadata nests deeper than the limit") from None
    except (msgspec.MsgspecError, UnicodeError) as error:
        raise UnreadableError(f"its metadata is not valid: {mask_text(str(error))}") from None


def _require_format(file: wire.File, kind: str, newest: int) -> None:
    if not 1 <= file.format_version <= newest:
        raise UnreadableError(
            f"it has {kind} format-version {file.format_version}; the newest known is {newest}"
        )


def _pick(options: Mapping[int, T], id: int | None, key: str) -> T:
    if id is None:
        raise UnreadableError(f"its metadata has no {key}")
    if id not in options:
        raise UnreadableError(f"its metadata does not list the {key} {id} that it names")
    return options[id]


def _ids(field: wire.Transformed) -> tuple[int, ...]:
    return tuple(field.source_ids or (() if field.source_id is None else (field.source_id,)))


def _text(value: object) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()
