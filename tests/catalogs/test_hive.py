"""The Hive Metastore's particulars."""

import json

import pytest
from hive_metastore import ttypes
from pyiceberg.catalog.hive import _HiveClient

from cognee_iceberg.catalogs import hive as hive_reader
from cognee_iceberg.errors import UnreachableError
from tests.support.catalogs import counts, table
from tests.support.forge import view


@pytest.fixture
def create(hive, tmp_path):
    """Adds entries to the database `a`."""
    with _HiveClient(hive["uri"]) as client:
        client.create_database(ttypes.Database("a"))

        def create(name, metadata=None, table_type="ICEBERG"):
            file = tmp_path / f"{name}.metadata.json"
            file.write_text(json.dumps(metadata))
            pointer = {"table_type": table_type, "metadata_location": f"file:{file}"}
            layout = ttypes.StorageDescriptor(
                [ttypes.FieldSchema("id", "bigint")], serdeInfo=ttypes.SerDeInfo()
            )
            parameters = pointer if metadata else {}
            client.create_table(ttypes.Table(name, "a", "etl", sd=layout, parameters=parameters))

        yield create


@pytest.mark.server
def test_views_and_owners_are_read_in_batches_beside_hive_tables(hive, create, memory, monkeypatch):
    monkeypatch.setattr(hive_reader, "_BATCH", 2)
    for name in "tuw":
        create(name, table())
    create("v", view("SELECT 1", [("one", "int")]), "ICEBERG-VIEW")
    create("plain")

    report = memory.sync(ugi="me:staff", **hive)

    assert (counts(report), report.not_iceberg) == ((4, 0, 0, 0), 1)
    assert (memory["a.v"].table.kind, memory["a.t"].table.owner) == ("view", "etl")


@pytest.mark.server
def test_the_next_metastore_takes_over_from_a_dead_one(hive, create, memory, dead_port):
    create("t", table())
    assert memory.sync(uri=f"thrift://127.0.0.1:{dead_port},{hive['uri']}").added == 1


@pytest.mark.parametrize("port", ["dead_port", "silent_port"])
def test_an_unreachable_metastore_says_so_and_creates_nothing(port, request, memory, home):
    uri = f"thrift://127.0.0.1:{request.getfixturevalue(port)}"
    with pytest.raises(UnreachableError, match=f"Hive Metastore at {uri}"):
        memory.sync(uri=uri, timeout="0.1")
    assert not home.exists()
