"""Manifests that Spark wrote, and manifests on S3 behind a REST catalog."""

from datetime import date

import pytest

from cognee_iceberg import Lakehouse
from cognee_iceberg.model.statistics import ColumnStats
from tests.support.loads import Folder, column_stats, loaded, new_catalog, signals
from tests.support.rest_server import Response, RestServer, error
from tests.support.servers import KEY, SECRET
from tests.support.stories import remember

pytestmark = pytest.mark.server

DELEGATION = "x-iceberg-access-delegation"


def day(number, amount="id * 1.5D"):
    at = f"timestamp'2026-03-0{number} 12:00:00Z'"
    return f"SELECT id + {100 * number} id, {amount} amount, {at} at FROM range(100)"


def test_spark_in_every_format(spark, tmp_path):
    codecs = {1: "gzip", 2: "snappy", 3: "zstd"}
    for version, codec in codecs.items():
        name, mode = f"shop.v{version}", "merge-on-read" if version > 1 else "copy-on-write"
        spark(
            f"CREATE TABLE {name} (id bigint, amount double, at timestamp) USING iceberg"
            f" PARTITIONED BY (days(at)) TBLPROPERTIES ('format-version'='{version}',"
            f" 'write.delete.mode'='{mode}', 'write.avro.compression-codec'='{codec}',"
            " 'commit.manifest.min-count-to-merge'='3')",
            *(f"INSERT INTO {name} {day(number)}" for number in (1, 2, 3)),
            f"DELETE FROM {name} WHERE id % 100 = 7",
            f"INSERT INTO {name} {day(4)}",
            f"INSERT INTO {name} {day(4)}",
            f"INSERT INTO {name} {day(5, 'NULL')}",
        )
    for select in (day(1), day(2, "double(NULL)")):
        spark(f"CREATE OR REPLACE TABLE shop.model USING iceberg AS {select}")
    assert not remember(Folder(tmp_path / "warehouse"), stats=True).no_statistics

    for version in codecs:
        name, rows = f"shop.v{version}", 597 if version == 1 else 600
        statistics, stats = Lakehouse().show(name).statistics, column_stats(name)
        assert (statistics.files, statistics.rows) == (6, rows)
        assert statistics.delete_files == (0 if version == 1 else 3)
        assert statistics.skew is not None
        assert stats["amount"] == ColumnStats(100 / rows)
        assert stats["at"] == ColumnStats(0, date(2026, 3, 1), date(2026, 3, 5))
        found = [(column, signal.kind, signal.cleared_at) for column, signal in signals(name)]
        assert found == [("amount", "null_spike", None), ("", "duplicate_load", None)]
    assert [column for column, _ in signals("shop.model")] == ["amount"]


@pytest.fixture
def served(seaweed_server, tmp_path):
    """A REST catalog with one table on S3, and the storage settings that reach it."""
    storage = seaweed_server.folder()
    warehouse = storage.pop("uri")
    with new_catalog(tmp_path / "lake", warehouse=warehouse, **storage) as catalog:
        table = loaded(catalog, days=2)
    with RestServer() as server:
        server.put(
            "shop.orders", table.metadata.model_dump_json().encode(), table.metadata_location
        )
        yield server, table.metadata_location, storage


def vend(server, answer):
    server.intercept = lambda request: answer if DELEGATION in request.headers else None


@pytest.mark.parametrize("form", ["config", "storage-credentials"])
def test_vended_credentials_are_used_and_never_kept(served, home, form):
    server, location, storage = served
    body = {"metadata-location": location, "config": storage | {"py-io-impl": "no.such.Code"}}
    if form == "storage-credentials":
        wrong = {"s3.secret-access-key": "not-this-one"}
        body["config"] |= wrong
        body[form] = [
            {"prefix": location.rpartition("/metadata")[0], "config": storage},
            {"prefix": "s3://", "config": wrong},
        ]
    vend(server, Response(200, body))

    remember(server)
    assert not [request for request in server.requests if DELEGATION in request.headers]
    assert not remember(server, stats=True).no_statistics
    remember(server)

    assert column_stats()["day"] == ColumnStats(0, date(2026, 3, 1), date(2026, 3, 2))
    asked = [request.headers.get(DELEGATION) for request in server.requests]
    assert list(filter(None, asked)) == ["vended-credentials"]
    kept = b"".join(path.read_bytes() for path in home.glob("store.db*"))
    assert SECRET.encode() not in kept and KEY.encode() not in kept


def test_without_access_a_table_syncs_and_says_why(served):
    server, location, storage = served
    wrong = storage | {"s3.secret-access-key": "not-this-one"}
    only_a_place = {"s3.endpoint": storage["s3.endpoint"]}
    for answer, said in [
        (error(403), "The catalog refused to vend credentials"),
        (Response(200, {"metadata-location": location, "config": only_a_place}), "vends no cred"),
        (Response(200, {"metadata-location": location, "config": wrong}), "access denied"),
    ]:
        vend(server, answer)
        report = remember(server, stats=True)
        assert report.complete and [each.cause for each in report.no_statistics] == ["denied"]
        assert said in Lakehouse().show("shop.orders").statistics.error

    server.requests.clear()
    server.properties |= storage
    assert not remember(server).no_statistics
    assert not [request for request in server.requests if DELEGATION in request.headers]
