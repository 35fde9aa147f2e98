"""Writes SQLite catalogs and their metadata files directly, far faster than an engine would.

The result is a real catalog that pyiceberg and DataHub read. It has no data files.
"""

import json
import random
import sqlite3
import uuid
from collections.abc import Iterable
from contextlib import closing
from itertools import count
from pathlib import Path

START_MS = 1_767_225_600_000  # 2026-01-01
HOUR_MS = 3_600_000

_DDL = """
CREATE TABLE IF NOT EXISTS iceberg_tables (
    catalog_name VARCHAR(255) NOT NULL, table_namespace VARCHAR(255) NOT NULL,
    table_name VARCHAR(255) NOT NULL, metadata_location VARCHAR(1000),
    previous_metadata_location VARCHAR(1000), iceberg_type VARCHAR(5),
    PRIMARY KEY (catalog_name, table_namespace, table_name));
CREATE TABLE IF NOT EXISTS iceberg_namespace_properties (
    catalog_name VARCHAR(255) NOT NULL, namespace VARCHAR(255) NOT NULL,
    property_key VARCHAR(255) NOT NULL, property_value VARCHAR(1000) NOT NULL,
    PRIMARY KEY (catalog_name, namespace, property_key));
"""


def fields(columns: Iterable[tuple], ids=None) -> list[dict]:
    """Schema fields from `(name, type)` or `(name, type, doc)`. A list as type is a struct."""
    ids = ids or count(1)
    made = []
    for name, kind, *doc in columns:
        field = {"id": next(ids), "name": name, "required": False, "type": kind}
        if isinstance(kind, list):
            field["type"] = {"type": "struct", "fields": fields(kind, ids)}
        if doc and doc[0]:
            field["doc"] = doc[0]
        made.append(field)
    return made


def table(columns, *, keys=(), partition=(), properties=None, commits=0, seed=None) -> dict:
    """Format 2 metadata. `partition` holds `(column, transform)`; `keys` are identifiers."""
    ids = count(1)
    schema = fields(columns, ids)
    id_of = {field["name"]: field["id"] for field in schema}
    for field in schema:
        field["required"] = field["name"] in keys
    spec = [
        {"name": f"{name}_{i}", "transform": how, "source-id": id_of[name], "field-id": 1000 + i}
        for i, (name, how) in enumerate(partition)
    ]
    metadata = {
        "format-version": 2,
        "table-uuid": str(uuid.UUID(int=random.Random(seed).getrandbits(128), version=4)),
        "location": "file:///lake",
        "last-sequence-number": 0,
        "last-updated-ms": START_MS,
        "last-column-id": next(ids) - 1,
        "current-schema-id": 0,
        "schemas": [
            {
                "type": "struct",
                "schema-id": 0,
                "identifier-field-ids": [id_of[key] for key in keys],
                "fields": schema,
            }
        ],
        "default-spec-id": 0,
        "partition-specs": [{"spec-id": 0, "fields": spec}],
        "last-partition-id": 999 + len(spec),
        "default-sort-order-id": 0,
        "sort-orders": [{"order-id": 0, "fields": []}],
        "properties": dict(properties or {}),
        "refs": {},
        "snapshots": [],
        "snapshot-log": [],
        "metadata-log": [],
    }
    for _ in range(commits):
        append(metadata)
    return metadata


def view(sql: str, columns, *, namespace=(), dialect="spark", properties=None) -> dict:
    version = {
        "version-id": 1,
        "timestamp-ms": START_MS,
        "schema-id": 0,
        "summary": {},
        "default-namespace": list(namespace),
        "representations": [{"type": "sql", "sql": sql, "dialect": dialect}],
    }
    return {
        "view-uuid": str(uuid.uuid4()),
        "format-version": 1,
        "location": "file:///lake",
        "properties": dict(properties or {}),
        "schemas": [{"type": "struct", "schema-id": 0, "fields": fields(columns)}],
        "current-version-id": 1,
        "versions": [version],
        "version-log": [{"timestamp-ms": START_MS, "version-id": 1}],
    }


def append(metadata: dict, records: int = 1000) -> dict:
    """Add a commit, an hour after the last change."""
    number = metadata["last-sequence-number"] = metadata["last-sequence-number"] + 1
    at = metadata["last-updated-ms"] = metadata["last-updated-ms"] + HOUR_MS
    id = (uuid.UUID(metadata["table-uuid"]).int + number * 0x9E3779B97F4A7C15) % 2**63
    snapshot = {
        "sequence-number": number,
        "snapshot-id": id,
        "timestamp-ms": at,
        "manifest-list": f"{metadata['location']}/metadata/snap-{id}.avro",
        "schema-id": metadata["current-schema-id"],
        "summary": {
            "operation": "append",
            "added-data-files": "1",
            "added-records": str(records),
            "total-records": str(records * number),
            "total-data-files": str(number),
            "total-delete-files": "0",
            "total-files-size": str(number * 2**27),
            "engine-name": "spark",
            "engine-version": "3.5.1",
        },
    }
    if "current-snapshot-id" in metadata:
        snapshot["parent-snapshot-id"] = metadata["current-snapshot-id"]
    metadata["current-snapshot-id"] = id
    metadata["refs"]["main"] = {"snapshot-id": id, "type": "branch"}
    metadata["snapshots"].append(snapshot)
    metadata["snapshot-log"].append({"timestamp-ms": at, "snapshot-id": id})
    return metadata


def evolve(metadata: dict, new_fields: list[dict]) -> dict:
    """Make a new schema current, an hour after the last change."""
    id = metadata["current-schema-id"] = len(metadata["schemas"])
    metadata["schemas"].append({"type": "struct", "schema-id": id, "fields": new_fields})
    metadata["last-column-id"] = max(metadata["last-column-id"], *(f["id"] for f in new_fields))
    metadata["last-updated-ms"] += HOUR_MS
    return metadata


class Forge:
    """A catalog in a folder. Names are `namespace.table`, split at the last dot, or tuples."""

    def __init__(self, folder: Path, name: str = "lake") -> None:
        self.folder, self.name = Path(folder).resolve(), name
        self.folder.mkdir(parents=True, exist_ok=True)
        self.uri = f"sqlite:///{self.folder / 'catalog.db'}"
        self.properties = {"uri": self.uri}
        with self._connect() as db:
            db.executescript(_DDL)

    def put(self, name, metadata: dict) -> None:
        self.put_all([(name, metadata)])

    def put_all(self, tables: Iterable[tuple]) -> None:
        """Create tables or commit to them, extending the metadata log as an engine does."""
        with self._connect() as db, db:
            for name, metadata in tables:
                before = self._location(db, name)
                path = self._write(metadata, before and Path(before.removeprefix("file://")))
                self._register(
                    db, name, f"file://{path}", "VIEW" if "versions" in metadata else "TABLE"
                )

    def register(self, name, location: str, kind: str = "table") -> None:
        """Point a name at a metadata file that already exists."""
        with self._connect() as db, db:
            self._register(db, name, str(location), kind.upper())

    def path(self, name) -> Path:
        with self._connect() as db:
            return Path(self._location(db, name).removeprefix("file://"))

    def get(self, name) -> dict:
        return json.loads(self.path(name).read_bytes())

    def drop(self, name) -> None:
        self._run(f"DELETE FROM iceberg_tables {_WHERE}", *self._key(name))

    def rename(self, old, new) -> None:
        sql = f"UPDATE iceberg_tables SET table_namespace = ?, table_name = ? {_WHERE}"
        self._run(sql, *self._key(new)[1:], *self._key(old))

    def describe_namespace(self, namespace: str, **properties: str) -> None:
        for key, value in (properties or {"exists": "true"}).items():
            sql = "INSERT OR REPLACE INTO iceberg_namespace_properties VALUES (?, ?, ?, ?)"
            self._run(sql, self.name, namespace, key, value)

    def _write(self, metadata: dict, before: Path | None) -> Path:
        previous = json.loads(before.read_bytes()) if before else {}
        if "table-uuid" in previous and previous["table-uuid"] == metadata.get("table-uuid"):
            entry = {
                "timestamp-ms": previous["last-updated-ms"],
                "metadata-file": f"file://{before}",
            }
            metadata = {**metadata, "metadata-log": [*previous["metadata-log"], entry][-100:]}
            path = before.with_name(f"{int(before.name[:5]) + 1:05}-{uuid.uuid4()}.metadata.json")
        else:
            path = self.folder / "warehouse" / uuid.uuid4().hex / "metadata"
            path.mkdir(parents=True)
            path /= f"00000-{uuid.uuid4()}.metadata.json"
        path.write_text(json.dumps(metadata))
        return path

    def _register(self, db, name, location: str, kind: str) -> None:
        sql = "INSERT OR REPLACE INTO iceberg_tables VALUES (?, ?, ?, ?, NULL, ?)"
        db.execute(sql, (*self._key(name), location, kind))

    def _location(self, db, name) -> str | None:
        sql = f"SELECT metadata_location FROM iceberg_tables {_WHERE}"
        return (db.execute(sql, self._key(name)).fetchone() or [None])[0]

    def _key(self, name) -> tuple[str, str, str]:
        *namespace, last = name.split(".") if isinstance(name, str) else name
        return self.name, ".".join(namespace), last

    def _run(self, sql: str, *values: str) -> None:
        with self._connect() as db, db:
            db.execute(sql, values)

    def _connect(self):
        db = sqlite3.connect(self.folder / "catalog.db")
        db.execute("PRAGMA synchronous = OFF")
        return closing(db)


_WHERE = "WHERE catalog_name = ? AND table_namespace = ? AND table_name = ?"
