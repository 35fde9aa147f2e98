"""Warehouses that Spark and dlt really wrote, synced from their folders: local, and on S3."""

import json
import os
import subprocess
import sys
from pathlib import Path

import boto3
import pytest

from cognee_iceberg import Lakehouse
from cognee_iceberg.errors import DeniedError, UnreadableError
from tests.support.catalogs import counts
from tests.support.servers import KEY, SECRET, installed

pytestmark = pytest.mark.server


def mirror(folder, properties):
    """Copy a warehouse to S3, as `aws s3 sync --delete` would."""
    session = boto3.Session(KEY, SECRET, region_name="us-east-1")
    name, _, prefix = properties["uri"].removeprefix("s3://").partition("/")
    bucket = session.resource("s3", endpoint_url=properties["s3.endpoint"]).Bucket(name)
    files = {f"{prefix}/{f.relative_to(folder)}": f for f in folder.rglob("*") if f.is_file()}
    held = {each.key for each in bucket.objects.all()}
    for key in held - files.keys():
        bucket.Object(key).delete()
    for key in files.keys() - held:
        bucket.put_object(Key=key, Body=files[key].read_bytes())


def history(name):
    return [(c.kind, c.column, c.exact) for c in reversed(Lakehouse().changes(name))]


def test_sparks_hadoop_warehouse(spark, seaweed_server, memory, tmp_path):
    """The copy on S3 still names the local folder, and its version hints are left to lag."""
    folder, copy = tmp_path / "warehouse", seaweed_server.folder()

    def sync_both():
        mirror(folder, copy)
        reports = [memory.sync("local", uri=str(folder)), memory.sync("copy", **copy)]
        assert [(r.failed, r.chosen_by_number) for r in reports] == [([], [])] * 2
        return set(map(counts, reports))

    spark(
        "CREATE TABLE sales.orders (id bigint, total double) USING iceberg PARTITIONED BY (id)",
        "INSERT INTO sales.orders VALUES (1, 9.5), (2, 3.0)",
        "ALTER TABLE sales.orders ADD COLUMN channel string",
        "CREATE TABLE sales.eu.vat (rate double) USING iceberg "
        "TBLPROPERTIES ('write.metadata.compression-codec' = 'gzip')",
        "CREATE TABLE stock.items (id bigint) USING iceberg",
    )
    assert sync_both() == {(3, 0, 0, 0)}
    assert sync_both() == {(0, 0, 3, 0)}

    spark("ALTER TABLE sales.orders RENAME COLUMN total TO amount", "DROP TABLE stock.items")
    assert sync_both() == {(0, 1, 1, 1)}

    for catalog in ("local", "copy"):
        names = [table.name for table in Lakehouse().tables() if table.catalog == catalog]
        assert names == ["sales.eu.vat", "sales.orders"]
        assert Lakehouse().show(f"{catalog}:sales.orders").row_count == 2
        assert history(f"{catalog}:sales.orders") == [
            ("table_created", None, True),
            ("column_added", "channel", True),
            ("column_renamed", "amount", True),
        ]


@pytest.mark.parametrize("where", ["local", "s3"])
def test_dlts_iceberg_destination(where, request, memory, tmp_path):
    properties, environment = {"uri": str(tmp_path / "lake")}, {"DLT_DATA_DIR": str(tmp_path)}
    if where == "s3":
        properties = request.getfixturevalue("seaweed_server").folder()
        credentials = {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET}
        credentials |= {"ENDPOINT_URL": properties["s3.endpoint"], "REGION_NAME": "us-east-1"}
        environment |= {f"CREDENTIALS__{key}": value for key, value in credentials.items()}
        environment["PYTHONPATH"] = str(installed("s3fs"))

    def load(**row):
        script = Path(__file__).parents[1] / "support/dlt_load.py"
        command = [sys.executable, "-P", script, properties["uri"], json.dumps([row])]
        subprocess.run(command, cwd=tmp_path, env=os.environ | environment, check=True)
        return memory.sync(**properties)

    report = load(id=1, pets=[{"name": "Rex"}])
    assert (report.complete, report.not_iceberg) == (True, 0)
    assert memory.names() == report.chosen_by_number == ["shop.users", "shop.users__pets"]

    assert load(id=2, email="ann@example.com").complete
    assert Lakehouse().show("shop.users").row_count == 2
    assert history("shop.users") == [("table_created", None, True), ("column_added", "email", True)]

    dataset = properties | {"uri": f"{properties['uri']}/shop/"}
    assert memory.sync("dataset", **dataset).examples["added"] == report.chosen_by_number


def test_a_wrong_bucket_folder_or_key_is_an_error(seaweed_server, memory, home):
    properties = seaweed_server.folder()
    for uri in (properties["uri"], "s3://no-such-bucket/lake"):
        with pytest.raises(UnreadableError, match="Check the path"):
            memory.sync(**properties | {"uri": uri})
    with pytest.raises(DeniedError, match="storage keys"):
        memory.sync(**properties | {"s3.secret-access-key": "wrong"})
    assert not home.exists()
