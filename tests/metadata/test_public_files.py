"""Files that other projects and Spark wrote, compared with pyiceberg wherever it reads them."""

import gzip
import json
import warnings

from pyiceberg.schema import index_by_id
from pyiceberg.table.metadata import TableMetadataUtil

from cognee_iceberg import Lakehouse
from cognee_iceberg.model import split
from tests.support.shared import DATA, needs_shared_data
from tests.support.stories import remember, spark_warehouse

pytestmark = needs_shared_data


def register(forge, *folders):
    files = {}
    for folder in folders:
        for path in sorted((DATA / "metadata" / folder).iterdir()):
            name = f"{folder}.{path.name.partition('.')[0]}"
            forge.register(name, path, "view" if "view" in name else "table")
            files[name] = path
    return files


def load(path):
    content = path.read_bytes()
    return json.loads(gzip.decompress(content) if content[:2] == b"\x1f\x8b" else content)


def check(table, path):
    """Compare with the file's own JSON, and return whether pyiceberg could be compared too."""
    raw = load(path)
    current = raw.get("current-schema-id")
    for version in raw.get("versions", ()):
        if version["version-id"] == raw["current-version-id"]:
            current = version["schema-id"]
    schema = next(
        (s for s in raw.get("schemas", ()) if s["schema-id"] == current), raw.get("schema")
    )
    top = [column for column in table.columns if column.parent is None]
    assert [(c.id, *split(c.name), c.required, c.doc) for c in top] == [
        (f["id"], f["name"], f["required"], f.get("doc") or None) for f in schema["fields"]
    ]
    assert all(
        c.type == f["type"] for c, f in zip(top, schema["fields"], strict=True) if not c.nested
    )
    for spec in raw.get("partition-specs", ()):
        if spec["spec-id"] == raw.get("default-spec-id"):
            assert [f.transform for f in table.partitioning] == [
                f["transform"] for f in spec["fields"]
            ]
    try:
        with warnings.catch_warnings(action="ignore"):
            theirs = TableMetadataUtil.parse_obj(raw)
            schema, spec = theirs.schema(), theirs.spec()
    except Exception:
        return False
    assert {c.id: (c.name.replace("`", ""), c.required) for c in table.columns} == {
        id: (schema.find_column_name(id), field.required)
        for id, field in index_by_id(schema).items()
    }
    assert [(f.name, f.source) for f in table.partitioning] == [
        (f.name, schema.find_column_name(f.source_id)) for f in spec.fields
    ]
    return True


def test_every_valid_file_loads_with_the_right_columns_and_partitioning(forge):
    files = register(forge, "valid", "synthetic")
    report = remember(forge)
    assert (report.added, report.failed) == (len(files), [])
    assert sum(check(Lakehouse().show(name), path) for name, path in files.items()) > 50


def test_everything_that_spark_wrote_loads(tmp_path):
    catalog = spark_warehouse(tmp_path)
    assert remember(catalog).added == 21
    lake = Lakehouse()
    assert sum(check(lake.show(t.name), catalog.path(t.name)) for t in lake.tables()) > 10


def test_an_invalid_file_is_read_correctly_or_refused_by_name_and_stops_nothing(forge):
    files = register(forge, "invalid")
    report = remember(forge)
    refused = {failure.name: failure for failure in report.failed}
    assert report.added + len(refused) == len(files)
    assert "format-version 42" in refused["invalid.java-table-v42-unsupported-version"].error
    assert all(f.cause == "unreadable" and f.error.startswith("it") for f in refused.values())
    for name in files.keys() - refused.keys():
        check(Lakehouse().show(name), files[name])
