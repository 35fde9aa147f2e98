"""Which files `sync --stats` opens, and what it does with those that it cannot read."""

import json
import shutil
import signal
import subprocess
import sys
import zlib
from datetime import UTC, date, datetime, time
from decimal import Decimal
from io import BytesIO
from pathlib import Path
from random import Random

import pyarrow as pa
import pytest
from pyiceberg.avro.encoder import BinaryEncoder

from cognee_iceberg import Lakehouse
from cognee_iceberg.catalogs.storage import Storage
from cognee_iceberg.errors import UnreadableError
from cognee_iceberg.metadata import avro
from cognee_iceberg.metadata.manifests import read_contents, read_list, read_manifest
from cognee_iceberg.model.statistics import ColumnStats
from cognee_iceberg.render.description import sections
from tests.support import dying
from tests.support.loads import Folder, column_stats, loaded, orders, signals
from tests.support.stories import remember


@pytest.fixture
def opened(monkeypatch):
    names, scan = [], Storage.scan

    def recording(self, location, read):
        names.append(location.rpartition("/")[2])
        return scan(self, location, read)

    monkeypatch.setattr(Storage, "scan", recording)
    return names


def local(location):
    return Path(location.removeprefix("file://"))


def newest_manifest(table):
    return local(table.current_snapshot().manifests(table.io)[0].manifest_path)


def test_each_manifest_is_read_once(catalog, opened):
    table = loaded(catalog)
    remember(catalog, stats=True)
    assert len(opened) == len(set(opened)) == 5  # One list, and four manifests.

    opened.clear()
    remember(catalog)
    assert opened == []
    table.append(orders(4))
    remember(catalog)
    assert opened == [
        local(table.current_snapshot().manifest_list).name,
        newest_manifest(table).name,
    ]


@pytest.mark.parametrize("original", ["kept", "deleted"])
def test_a_copied_warehouse_needs_neither_its_original_nor_its_data(catalog, tmp_path, original):
    loaded(catalog)
    copy = shutil.copytree(
        tmp_path / "lake/shop", tmp_path / "copy/shop", ignore=lambda *_: ["data"]
    )
    if original == "deleted":
        shutil.rmtree(tmp_path / "lake/shop")
    assert not remember(Folder(copy.parent), stats=True).no_statistics
    assert column_stats()["day"] == ColumnStats(0, date(2026, 3, 1), date(2026, 3, 4))


@pytest.mark.parametrize(
    "path",
    ["data/region=x/rows.avro", "metadata/../data/metadata/rows.avro", "metadata/rows.parquet"],
)
def test_a_table_cannot_lead_to_a_data_file(catalog, opened, path):
    table = loaded(catalog, days=1)
    file = local(table.metadata_location)
    metadata = json.loads(file.read_text())
    metadata["snapshots"][0]["manifest-list"] = f"{table.location()}/{path}"
    file.write_text(json.dumps(metadata))
    [failure] = remember(catalog, stats=True).no_statistics
    assert failure.error == "It names a manifest outside its metadata folder; not opened."
    assert opened == []


def test_a_table_whose_manifests_cannot_be_read_still_syncs_and_is_tried_again(catalog):
    table = loaded(catalog)
    remember(catalog, stats=True)
    table.append(orders(4, nulls=1))
    file = newest_manifest(table)
    content = file.read_bytes()
    file.write_bytes(content[:-30])

    report = remember(catalog)
    shown = Lakehouse().show("shop.orders")
    error = f"Cannot read the manifest {file.name}: it is damaged or cut short."
    assert (report.complete, report.updated, shown.row_count) == (True, 1, 1000)
    assert f"  no stats    shop.orders: {error}" in report.lines()
    assert any(error in line for section in sections(shown) for line in section.lines())
    assert (shown.statistics.error, shown.statistics.rows) == (error, 800)

    file.write_bytes(content)
    assert not remember(catalog).no_statistics
    assert column_stats()["amount"].null_fraction == 0.2 and signals()


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("codec", ["null", "gzip", "bzip2", "zstd"])
def test_codecs_and_formats(catalog, codec, version):
    properties = {"write.avro.compression-codec": codec, "format-version": str(version)}
    loaded(catalog, days=1, properties=properties)
    assert not remember(catalog, stats=True).no_statistics
    assert column_stats()["day"] == ColumnStats(0, date(2026, 3, 1), date(2026, 3, 1))


def test_partitions_of_every_type_nested_fields_and_days_before_1970(catalog):
    values = {
        "flag": True,
        "price": Decimal("1.50"),
        "ratio": 0.5,
        "blob": b"\0",
        "opens": time(9),
        "day": date(1969, 12, 31),
        "at": datetime(1969, 12, 31, 23, tzinfo=UTC),
    }
    nested = {"trip": {"ended": date(2026, 1, 1)}, "stops": [date(2026, 1, 2)]}
    rows = pa.Table.from_pylist([values | nested, values])
    table = catalog.create_table("shop.orders", rows.schema)
    with table.update_spec() as spec:
        for name in values:
            spec.add_identity(name)
    table.append(rows)
    assert not remember(catalog, stats=True).no_statistics
    stats = column_stats()
    assert stats["at"] == stats["day"] == ColumnStats(0, values["day"], values["day"])
    assert stats["trip.ended"] == ColumnStats(0.5)  # pyiceberg keeps no bounds for nested fields.
    assert stats["stops.element"] is None


@pytest.fixture
def plain_manifest(catalog):
    """An uncompressed manifest's entry in its list, and its content."""
    table = loaded(catalog, days=1, properties={"write.avro.compression-codec": "null"})
    with local(table.current_snapshot().manifest_list).open("rb") as stream:
        [file] = read_list(stream)
    return file, local(file.path).read_bytes()


def test_a_damaged_manifest_gives_an_error_that_quotes_nothing(plain_manifest):
    file, content = plain_manifest
    random, errors, start = Random(0), set(), content.index(content[-16:])
    for _ in range(2000):
        damaged = bytearray(content)
        at = random.randrange(start, len(content))
        damaged[at : at + 4] = random.choice(
            [random.randbytes(4), b"\xfe\xff\xff\x7f", b"\xff" * 4]
        )
        try:
            read_manifest(BytesIO(damaged), file, {4: 1})
            read_contents(BytesIO(damaged), file, {})
        except UnreadableError as error:
            errors.add(str(error))
    assert "it is damaged or cut short" in errors
    assert not [error for error in errors if "north" in error or len(error) > 60]
    for end in range(0, len(content), 37):
        with pytest.raises(UnreadableError):
            read_manifest(BytesIO(content[:end]), file, {})


def test_limits_hold_after_decompression(plain_manifest, monkeypatch):
    file, content = plain_manifest
    marker = content[-16:]
    header = content[: content.index(marker) + 16].replace(b"codec\x08null", b"codec\x0edeflate")
    bomb = BytesIO()
    bomb.write(header)
    BinaryEncoder(bomb).write_int(1)
    BinaryEncoder(bomb).write_bytes(zlib.compress(bytes(avro.MAX_BLOCK_BYTES + 1), 1, -15))
    with pytest.raises(UnreadableError, match="a block over the limit of 32 MiB"):
        read_manifest(BytesIO(bomb.getvalue() + marker), file, {})
    monkeypatch.setattr(avro, "MAX_FILE_BYTES", len(content) - 200)
    with pytest.raises(UnreadableError, match="more than the limit"):
        read_manifest(BytesIO(content), file, {})


def test_a_sync_that_is_killed_while_it_stores_statistics_converges(catalog, tmp_path):
    table = loaded(catalog)
    remember(catalog, stats=True, home=tmp_path / "start")
    table.append(orders(3))
    table.append(orders(4, nulls=1))

    def sync_until(statement):
        home = shutil.copytree(tmp_path / "start", tmp_path / f"killed-{statement}")
        arguments = ["--home", home, "sync", "lake", "--uri", catalog.properties["uri"]]
        command = [sys.executable, dying.__file__, str(statement), *arguments, "--no-cognee"]
        return home, subprocess.run(command, capture_output=True, text=True)

    def outcome(home):
        shown = Lakehouse(home).show("shop.orders")
        return shown.statistics, shown.columns, shown.findings

    unbroken, finished = sync_until(0)
    assert {"null_spike", "duplicate_load"} <= {found.kind for found in outcome(unbroken)[2]}
    for from_the_end in (12, 24):
        home, killed = sync_until(int(finished.stdout.split()[-1]) - from_the_end)
        assert killed.returncode == -signal.SIGKILL
        remember(catalog, home=home)
        assert outcome(home) == outcome(unbroken)
