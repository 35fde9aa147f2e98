"""Athena's and Trino's views, in the entries that Trino's source writes to Glue and Hive."""

import json
from base64 import b64encode
from contextlib import suppress

import boto3
import pyarrow as pa
import pytest
from hive_metastore import ttypes
from hypothesis import given
from hypothesis import strategies as st
from pyiceberg.catalog import load_catalog
from pyiceberg.catalog.hive import _HiveClient

from cognee_iceberg import Lakehouse, iceberg_source
from cognee_iceberg.catalogs.presto_view import as_iceberg_view
from cognee_iceberg.errors import UnreadableError
from cognee_iceberg.metadata.parse import parse
from cognee_iceberg.model import dotted
from tests.support.catalogs import counts, failures
from tests.support.servers import KEY, SECRET
from tests.support.stories import kinds

PARAMETERS = {"presto_view": "true", "comment": "Presto View"}


def view_text(sql, columns, kind="View", **more):
    definition = {"originalSql": sql, "catalog": "awsdatacatalog", "schema": "sales", **more}
    definition["columns"] = [{"name": name, "type": type} for name, type in columns.items()]
    return f"/* Presto {kind}: {b64encode(json.dumps(definition).encode()).decode()} */"


def columns_of(trino_type):
    view = parse(as_iceberg_view(view_text("SELECT 1", {"c": trino_type}), 1), "lake", ("a", "v"))
    return {column.name: column.type for column in view.table.columns}


def put_in_glue(properties, name, text):
    session = boto3.Session(KEY, SECRET, region_name="us-east-1")
    glue = session.client("glue", endpoint_url=properties["glue.endpoint"])
    with suppress(glue.exceptions.EntityNotFoundException):
        glue.delete_table(DatabaseName="sales", Name=name)
    entry = {"Name": name, "TableType": "VIRTUAL_VIEW", "Parameters": PARAMETERS}
    if text:
        glue.create_table(DatabaseName="sales", TableInput=entry | {"ViewOriginalText": text})


def put_in_hive(properties, name, text):
    dummy = [ttypes.FieldSchema("dummy", "string")]
    entry = ttypes.Table(name, "sales", tableType="VIRTUAL_VIEW", parameters=PARAMETERS)
    entry.sd = ttypes.StorageDescriptor(dummy, serdeInfo=ttypes.SerDeInfo())
    entry.viewOriginalText, entry.viewExpandedText = text, "/* Presto View */"
    with _HiveClient(properties["uri"]) as client:
        with suppress(ttypes.NoSuchObjectException):
            client.drop_table("sales", name, deleteData=False)
        if text:
            client.create_table(entry)


@pytest.mark.server
@pytest.mark.parametrize(("kind", "put"), [("glue", put_in_glue), ("hive", put_in_hive)])
def test_views_have_lineage_and_a_history(kind, put, request, memory):
    properties = request.getfixturevalue(kind)
    with load_catalog("lake", **properties) as catalog:
        catalog.create_namespace("sales")
        catalog.create_table("sales.orders", pa.schema([("id", pa.int64()), ("n", pa.int32())]))
    ids = view_text('SELECT "id" FROM orders', {"id": "bigint"}, comment="Only the ids")
    put(properties, "ids", ids)
    sql = "SELECT id AS ref FROM awsdatacatalog.sales.ids"
    put(properties, "refs", view_text(sql, {"ref": "bigint"}, "Materialized View"))
    put(properties, "by_hive", "SELECT 1")

    report = memory.sync(**properties)

    assert (counts(report), report.not_iceberg, report.complete) == ((3, 0, 0, 0), 1, True)
    affected = Lakehouse().impact("sales.orders", column="id")
    assert [each.view for each in affected] == ["sales.ids", "sales.refs"]
    assert memory["sales.ids"].table.description == "Only the ids"
    assert memory["sales.refs"].table.description is None
    pages = [r["content"] for r in iceberg_source("lake", properties=properties)]
    assert any('SELECT "id" FROM orders' in page for page in pages)

    put(properties, "ids", ids)
    assert counts(memory.sync(**properties)) == (0, 0, 3, 0)

    put(properties, "ids", view_text("SELECT id, n FROM orders", {"id": "bigint", "n": "integer"}))
    put(properties, "refs", None)
    put(properties, "damaged", "/* Presto View: e30= */")
    report = memory.sync(**properties)
    assert (counts(report), failures(report)) == ((0, 1, 1, 1), [("sales.damaged", "unreadable")])
    assert {"column_added", "view_sql_changed"} < set(kinds("sales.ids"))
    assert not any(change.exact for change in Lakehouse().changes("sales.ids"))


@pytest.mark.parametrize(
    ("trino", "ours"),
    [
        ("varchar(25)", {"c": "string"}),
        ("decimal(10,2)", {"c": "decimal(10,2)"}),
        ("timestamp(6) with time zone", {"c": "timestamptz"}),
        ("ipaddress", {"c": "ipaddress"}),
        ("array(integer)", {"c": "list<int>", "c.element": "int"}),
        ("map(varchar,real)", {"c": "map<string, float>", "c.key": "string", "c.value": "float"}),
        ('row("a,b" bigint, d date)', {"c": "struct", "c.a,b": "long", "c.d": "date"}),
        (
            "row(timestamp with time zone,interval day to second)",
            {"c": "struct", "c.field0": "timestamptz", "c.field1": "interval day to second"},
        ),
    ],
)
def test_trinos_types_take_icebergs_names(trino, ours):
    assert columns_of(trino) == ours


@given(st.lists(st.text('a ,()"', min_size=1), min_size=1, max_size=4))
def test_quoted_fields_keep_their_names_at_any_depth(names):
    trino = "bigint"
    for name in reversed(names):
        trino = 'row("{}" {})'.format(name.replace('"', '""'), trino)
    assert columns_of(trino)[dotted(["c", *names])] == "long"


@given(st.lists(st.sampled_from(["row(", "map(", "array(", ")", ",", '"', "a ", "bigint"])))
def test_any_type_text_gives_a_column(parts):
    assert "c" in columns_of("".join(parts))


@pytest.mark.parametrize("encoded", ["", "not base64", "é", "bnVsbA=="])
def test_a_damaged_definition_is_unreadable(encoded):
    with pytest.raises(UnreadableError, match="Presto view"):
        as_iceberg_view(f"/* Presto View: {encoded} */", 1)
