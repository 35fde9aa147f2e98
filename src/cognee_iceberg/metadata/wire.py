"""Metadata files as the table and view specifications lay them out, and nothing we do not use.

What is not named here is skipped unread, such as statistics files.
"""

import codecs
import gzip
import zlib
from io import BytesIO
from typing import Annotated, Any

import msgspec
from msgspec import Raw, field

from cognee_iceberg.errors import UnreadableError

MAX_BYTES = 512 * 2**20

_YEAR_10000_MS = 253_402_300_800_000

Millis = Annotated[int, msgspec.Meta(ge=0, lt=1000 * _YEAR_10000_MS)]
"""Some writers put microseconds here. `File` converts them."""
Id = Annotated[int, msgspec.Meta(ge=-(2**31), lt=2**31)]
Type = str | dict[str, Any]
Count = str | int | None


class Wire(msgspec.Struct, rename="kebab"):
    pass


class Field(Wire):
    id: Id
    name: str
    type: Type
    required: bool = False
    doc: str | None = None
    initial_default: Any = None
    write_default: Any = None


class StructType(Wire):
    fields: list[Field]


class ListType(Wire):
    element_id: Id
    element: Type
    element_required: bool = False


class MapType(Wire):
    key_id: Id
    key: Type
    value_id: Id
    value: Type
    value_required: bool = False


class Schema(Wire):
    fields: Raw
    """Decoded on demand: a table may list hundreds of schemas, and most reads need one."""
    schema_id: Id = 0
    identifier_field_ids: list[int] | None = None


class Transformed(Wire):
    """A partition field or a sort field."""

    transform: str
    source_id: Id | None = None
    source_ids: list[Id] | None = None
    name: str = ""
    direction: str = "asc"
    null_order: str = "nulls-first"


class Spec(Wire):
    spec_id: Id
    fields: list[Transformed]


class Order(Wire):
    order_id: Id
    fields: list[Transformed]


class SnapshotSummary(Wire):
    operation: str | None = None
    added_records: Count = None
    deleted_records: Count = None
    added_position_deletes: Count = None
    removed_position_deletes: Count = None
    added_data_files: Count = None
    deleted_data_files: Count = None
    added_files_size: Count = None
    changed_partition_count: Count = None
    total_records: Count = None
    total_data_files: Count = None
    total_delete_files: Count = None
    total_files_size: Count = None
    engine_name: str | None = None
    engine_version: str | None = None
    app_name: str | None = None
    app_id: str | None = None
    spark_app: str | None = field(default=None, name="spark.app.id")
    flink_job: str | None = field(default=None, name="flink.job-id")
    spark_stream: str | None = field(default=None, name="spark.sql.streaming.queryId")
    kafka_commit: str | None = field(default=None, name="kafka.connect.commit-id")
    trino_query: str | None = field(default=None, name="trino_query_id")
    wap_id: str | None = field(default=None, name="wap.id")
    published_wap_id: str | None = None
    depends_on_tables: str | None = field(default=None, name="dependsOnTables")


_decode_summary = msgspec.json.Decoder(SnapshotSummary | None, strict=False).decode
_decode_keys = msgspec.json.Decoder(dict[str, object] | None).decode


class Snapshot(Wire, dict=True):
    snapshot_id: int
    timestamp_ms: Millis
    parent_snapshot_id: int | None = None
    sequence_number: int = 0
    schema_id: Id | None = None
    manifest_list: str | None = None
    manifests: list[str] | None = None
    """Format 1 may have these in place of the list."""
    raw_summary: Raw = field(default=Raw(b"null"), name="summary")

    def __post_init__(self) -> None:
        self.summary: SnapshotSummary | None = _decode_summary(self.raw_summary)

    def whole_summary(self) -> dict[str, object]:
        """Decoded on demand: of thousands of snapshots, only the kept ones need every key."""
        try:
            return _decode_keys(self.raw_summary) or {}
        except (msgspec.DecodeError, UnicodeError):  # A writer's own keys never fail a table.
            return {}


class SnapshotRef(Wire):
    snapshot_id: int
    type: str


class SnapshotEntry(Wire):
    timestamp_ms: Millis
    snapshot_id: int


class FileEntry(Wire):
    timestamp_ms: Millis
    metadata_file: str


class Representation(Wire):
    type: str
    sql: str = ""
    dialect: str = ""


class Version(Wire):
    version_id: Id
    timestamp_ms: Millis
    schema_id: Id
    representations: list[Representation]
    default_catalog: str | None = None
    default_namespace: list[str] | None = None


class VersionEntry(Wire):
    timestamp_ms: Millis
    version_id: Id


class File(Wire):
    """A table's or a view's file. Writers differ on whether an empty list is absent or null."""

    format_version: int
    location: str | None = None
    properties: dict[str, str | int | float | bool | None] | None = None
    schemas: list[Schema] | None = None

    table_uuid: str | None = None
    last_updated_ms: Millis | None = None
    current_schema_id: int | None = None
    partition_specs: list[Spec] | None = None
    default_spec_id: int | None = None
    sort_orders: list[Order] | None = None
    default_sort_order_id: int | None = None
    current_snapshot_id: int | None = None
    snapshots: list[Snapshot] | None = None
    refs: dict[str, SnapshotRef] | None = None
    snapshot_log: list[SnapshotEntry] | None = None
    metadata_log: list[FileEntry] | None = None

    # Format 1 may have these in place of the lists.
    schema: Schema | None = None
    partition_spec: list[Transformed] | None = None

    view_uuid: str | None = None
    current_version_id: int | None = None
    versions: list[Version] | None = None
    version_log: list[VersionEntry] | None = None

    def __post_init__(self) -> None:
        if self.last_updated_ms and self.last_updated_ms >= _YEAR_10000_MS:
            self.last_updated_ms //= 1000
        for entries in (
            self.snapshots,
            self.snapshot_log,
            self.metadata_log,
            self.versions,
            self.version_log,
        ):
            for entry in entries or ():
                if entry.timestamp_ms >= _YEAR_10000_MS:
                    entry.timestamp_ms //= 1000


_decode_file = msgspec.json.Decoder(File, strict=False).decode
decode_fields = msgspec.json.Decoder(list[Field], strict=False).decode


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise UnreadableError(f"its metadata is larger than the limit of {MAX_BYTES >> 20} MiB")


def decode(content: bytes) -> File:
    if content.startswith(b"\x1f\x8b"):
        content = _gunzip(content)
    check_size(len(content))
    if not content:
        raise UnreadableError("its metadata file is empty")
    if content.startswith(b"\x28\xb5\x2f\xfd"):
        raise UnreadableError("its metadata is compressed with zstd; Iceberg allows only gzip")
    return _decode_file(content.removeprefix(codecs.BOM_UTF8))


def _gunzip(content: bytes) -> bytes:
    try:
        return gzip.GzipFile(fileobj=BytesIO(content)).read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise UnreadableError(f"its metadata is damaged gzip: {error}") from None
