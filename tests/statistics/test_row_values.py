"""No value of a row is written anywhere, but for the days of columns that are not personal."""

import re
import shutil
import sqlite3
import subprocess
from contextlib import closing
from datetime import date

import msgspec
import pyarrow as pa
import pytest

from cognee_iceberg import Lakehouse, import_sql, sync
from cognee_iceberg.model.statistics import ColumnStats
from tests.support.cognee_env import dataset, plain_env  # noqa: F401
from tests.support.loads import column_stats, loaded, orders
from tests.support.stock_reader import look
from tests.support.stories import COMMAND, remember

BORN, SIGNED_UP = date(2299, 7, 13), date(2388, 2, 17)
"""Far enough ahead for their numbers to take five bytes, which no file holds by chance."""
PEOPLE = pa.table(
    {
        "email": ["qzvx@kwjy.example"] * 2,
        "birth_date": [BORN] * 2,
        "clinic": ["xyloquartz", "vexingfjord"],
        "balance": [7_316_492_058_113] * 2,
        "signed_up": [SIGNED_UP] * 2,
    }
)


def spellings(day):
    """As text, and as the store packs a day."""
    number = (day - date(1970, 1, 1)).days
    return [day.isoformat().encode(), msgspec.msgpack.encode([number] * 2)[1:]]


def holding(folder, values):
    files = [path for path in folder.rglob("*") if path.is_file() and "models" not in path.parts]
    assert files
    return [(path.name, v) for path in files for c in [path.read_bytes()] for v in values if v in c]


@pytest.fixture
def people(catalog):
    table = catalog.create_table("shop.people", PEOPLE.schema)
    with table.update_spec() as spec:
        spec.add_identity("clinic")
        spec.add_identity("birth_date")
    for _ in range(2):
        table.append(PEOPLE)
    return table


@pytest.mark.cognee
def test_planted_values_are_in_no_file_and_no_data_file_is_opened(people, catalog, tmp_path, home):
    if not shutil.which("strace"):
        pytest.skip("strace is not installed")
    remember(catalog)
    trace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=openat", "-o", tmp_path / "calls"]
    arguments = ["--home", home, "sync", "lake", "--uri", catalog.properties["uri"], "--stats"]
    # While a reader is in a transaction, the write-ahead log keeps all that was written.
    with closing(sqlite3.connect(home / "store.db")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM store").fetchall()
        done = subprocess.run([*trace, *COMMAND, *arguments], env=plain_env(), capture_output=True)
        assert done.returncode == 0, done.stderr
        shown = Lakehouse().show("shop.people")
        (home / "output").write_bytes(done.stdout + done.stderr + msgspec.json.encode(shown))

        assert "duplicate_load" in [finding.kind for finding in shown.findings]
        where = {name for name, _ in holding(home, spellings(SIGNED_UP))}
        assert "store.db-wal" in where and any(name.endswith(".lance") for name in where)
        balance = 7_316_492_058_113
        planted = [b"qzvx", b"xyloquartz", b"vexingfjord", b"%d" % balance, *spellings(BORN)]
        planted += [balance.to_bytes(8, order) for order in ("little", "big")]
        assert holding(home, planted) == []

    opened = re.findall(
        rf'"{re.escape(str(tmp_path))}/lake/shop/(.+?)"', (tmp_path / "calls").read_text()
    )
    assert any(name.endswith(".avro") for name in opened)
    assert all(re.fullmatch(r"people/metadata/[^/]+\.(avro|json)", name) for name in opened)


@pytest.mark.parametrize("by", ["a person", "a property", "lineage"])
def test_a_column_that_is_flagged_later_loses_its_days(people, catalog, tmp_path, home, by):
    catalog.create_table("shop.source", PEOPLE.schema)
    remember(catalog, stats=True)
    assert column_stats("shop.people")["signed_up"] == ColumnStats(0, SIGNED_UP, SIGNED_UP)
    assert column_stats("shop.people")["birth_date"] == ColumnStats(0)
    assert holding(home, spellings(SIGNED_UP))

    if by == "a person":
        Lakehouse().annotate("shop.people", column="signed_up", personal_data="health")
    elif by == "lineage":
        script = tmp_path / "job.sql"
        script.write_text("INSERT INTO shop.people (signed_up) SELECT birth_date FROM shop.source")
        import_sql(script)
    else:
        people.transaction().set_properties({"pii.columns": "signed_up"}).commit_transaction()
        shutil.rmtree(tmp_path / "lake/shop/people/data")
        for manifest in tmp_path.rglob("*.avro"):  # Erasing must not depend on reading them.
            manifest.unlink()
        remember(catalog)
    assert column_stats("shop.people")["signed_up"] == ColumnStats(0)
    assert holding(home, spellings(SIGNED_UP)) == []


@pytest.mark.cognee
async def test_cognee_follows_the_statistics_and_embeds_nothing(catalog, dataset):  # noqa: F811
    async def synced(**options):
        report = await sync("lake", properties=catalog.properties, dataset=dataset, **options)
        return report.embedded + report.cognee.embedded, await look(dataset, ())

    table = loaded(catalog)
    await synced()
    embedded, seen = await synced(stats=True)
    assert embedded == 0 and seen.mentions("2026-03-01 to 2026-03-04")

    table.append(orders(4, nulls=1))
    embedded, seen = await synced()
    assert embedded == 0 and seen.mentions("to 2026-03-05") and seen.mentions("amount is null in")

    embedded, seen = await synced(stats=False)
    assert embedded == 0 and not any(map(seen.mentions, ["2026-03-0", "amount is null", "Nulls"]))
