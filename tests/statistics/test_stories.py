"""`sync --stats` on tables that pyiceberg wrote."""

from datetime import UTC, date, datetime, timedelta
from unittest.mock import patch

import pyarrow as pa
import pytest
from mcp import Client, StdioServerParameters
from pyiceberg.types import DoubleType

from cognee_iceberg import Lakehouse, sync
from cognee_iceberg.home import find_store
from cognee_iceberg.model.statistics import ColumnStats
from cognee_iceberg.render.description import sections
from cognee_iceberg.store import Store, statistics
from tests.support.cognee_env import plain_env
from tests.support.loads import ORDERS, column_stats, loaded, orders, signals
from tests.support.stories import COMMAND, remember

pytestmark = pytest.mark.filterwarnings("ignore:Delete operation did not match")


def head(table):
    return str(table.current_snapshot().snapshot_id)


def said(name="shop.orders"):
    return "\n".join(line for each in sections(Lakehouse().show(name)) for line in each.lines())


def missing():
    with Store.reading(find_store(None, None)) as store:
        return statistics.missing(store.db, "lake")


def test_statistics_are_opt_in_remembered_and_erased(catalog, either_store):
    table = loaded(catalog)
    remember(catalog)
    assert set(column_stats().values()) == {None}
    assert missing() == {"shop.orders": "no statistics: run sync --stats"}

    report = remember(catalog, stats=True)
    assert (report.unchanged, report.statistics, missing()) == (1, 1, {})
    assert remember(catalog).statistics == 0

    table.append(orders(4, nulls=1))
    remember(catalog)
    assert column_stats()["amount"] == ColumnStats(0.2)
    assert column_stats()["day"] == ColumnStats(0, date(2026, 3, 1), date(2026, 3, 5))
    assert "Data runs from: 2026-03-01 to 2026-03-05 (day)" in said()
    assert "Nulls: amount 20%; none in 3 columns" in said()
    assert signals()

    remember(catalog, stats=False)
    table.append(orders(5))
    remember(catalog)
    assert set(column_stats().values()) == {None} and not signals()
    with Store.reading(find_store(None, None)) as store:
        for kept in ("measured", "statistics", "manifest_logs", "day_spans"):
            assert not store.db.rows(f"SELECT * FROM {kept}")


def test_a_null_spike_has_a_start_and_an_end_and_follows_renames(catalog):
    table = loaded(catalog)
    table.append(orders(4, nulls=0.6))
    began = head(table)
    table.append(orders(5, nulls=0.6))
    remember(catalog, stats=True)
    [finding] = [f for f in Lakehouse().show("shop.orders").findings if f.kind == "null_spike"]
    assert finding.column == "amount" and "120 of 200 rows (60.0%)" in finding.evidence

    table.append(orders(6))
    with table.update_schema() as schema:
        schema.rename_column("amount", "total")
    catalog.rename_table("shop.orders", "shop.sales")
    remember(catalog)
    [(column, signal)] = signals("shop.sales")
    assert (column, signal.commit) == ("total", began) and signal.at < signal.cleared_at
    assert column_stats("shop.sales")["total"].null_fraction == 240 / 1400


@pytest.mark.parametrize("how", ["dropped", "renamed"])
def test_a_new_column_under_an_old_name_is_null_in_old_rows(catalog, how):
    table = loaded(catalog)
    with table.update_schema() as schema:
        schema.delete_column("amount") if how == "dropped" else schema.rename_column("amount", "x")
    with table.update_schema() as schema:
        schema.add_column("amount", DoubleType())
        schema.add_column("discount", DoubleType())
    remember(catalog, stats=True)
    assert [(column, signal.cleared_at) for column, signal in signals()] == [("amount", None)]
    assert column_stats()["amount"] == column_stats()["discount"] == ColumnStats(1)


@pytest.mark.parametrize("how", ["overwrite", "rebuild"])
def test_nulls_in_only_the_newest_rows_of_a_rewritten_table(catalog, how):
    table, days = catalog.create_table("shop.orders", ORDERS), [orders(0, 4000, nulls=0.01)]
    for day in range(1, 7):
        days.append(orders(day, 100, nulls=1 if day == 6 else 0.01))
        if how == "rebuild":
            catalog.drop_table("shop.orders")
            table = catalog.create_table("shop.orders", ORDERS)
        table.overwrite(pa.concat_tables(days))
        remember(catalog, stats=True)
        assert bool(signals()) == (day == 6)
    [(column, signal)] = signals()
    assert (column, signal.commit) == ("amount", head(table))
    assert "100 of 100 new rows" in signal.evidence


def test_a_load_that_ran_twice_until_it_is_repaired(catalog):
    table = loaded(catalog)
    original = head(table)
    remember(catalog, stats=True)
    table.append(orders(4))
    table.append(orders(3))
    assert [raised.kind for raised in remember(catalog).signals] == ["duplicate_load"]
    [(_, signal)] = signals()
    assert (signal.kind, signal.commit, signal.cleared_at) == ("duplicate_load", head(table), None)
    assert f"the same 200 rows as commit {original}" in signal.evidence
    findings = Lakehouse().show("shop.orders").findings
    assert [finding.kind for finding in findings].count("duplicate_load") == 1

    table.overwrite(orders(3), "day = '2026-03-04'")
    remember(catalog)
    assert [bool(signal.cleared_at) for _, signal in signals()] == [True]


def test_equal_sizes_and_idempotent_overwrites_are_no_duplicates(catalog):
    ids = pa.schema([("id", pa.int64())])
    plain = {"write.parquet.compression-codec": "uncompressed"}
    same_size = catalog.create_table("shop.ids", ids, properties=plain)
    now = datetime.now(UTC)
    for number, hours in enumerate([0, 24, 48, 72, 96, 97], 1):
        with patch("time.time", (now + timedelta(hours=hours)).timestamp):
            same_size.append(pa.table([range(100 * number, 100 * number + 50)], ids))
    assert len(set(same_size.inspect.files()["file_size_in_bytes"].to_pylist())) == 1
    table = loaded(catalog)
    for _ in range(2):
        table.overwrite(orders(3), "day = '2026-03-04'")

    def suspected():
        return "duplicate_load" in [found.kind for found in Lakehouse().show("shop.ids").findings]

    remember(catalog)
    assert suspected()  # Sizes and timing are all that snapshot summaries have.
    remember(catalog, stats=True)
    assert not signals() and not suspected()


def test_old_partition_specs_and_skew(catalog):
    table = loaded(catalog, days=1)
    with table.update_spec() as spec:
        spec.add_identity("region")
    for day in (1, 2, 3):
        table.append(orders(day))
    remember(catalog, stats=True)
    assert "Under an old partition spec (unpartitioned): 1 of 7 files, 25% of the rows" in said()
    assert "Skew: the largest of 2 partitions holds 90% of the rows, 1.8 times the mean" in said()


async def test_an_agent_reads_them_over_mcp(catalog, home):
    loaded(catalog)
    await sync("lake", properties=catalog.properties, stats=True, cognee=False)
    arguments = [*COMMAND[1:], "--home", str(home), "mcp"]
    server = StdioServerParameters(command=COMMAND[0], args=arguments, env=plain_env())
    async with Client(server) as client:
        answer = await client.call_tool("describe_table", {"table": "shop.orders"})
    assert "2026-03-01 to 2026-03-04 (day)" in answer.content[0].text


def test_a_column_without_metrics_is_unknown_and_not_zero(catalog):
    loaded(catalog, days=1, properties={"write.metadata.metrics.column.day": "counts"})
    remember(catalog, stats=True)
    assert column_stats()["day"] == ColumnStats(0, None, None)


def test_a_retry_that_stamps_its_rows_anew_is_a_duplicate_and_a_daily_snapshot_is_not(catalog):
    schema = ORDERS.append(pa.field("loaded_at", pa.timestamp("us", "UTC")))
    plain = {"write.parquet.compression-codec": "uncompressed"}
    table = catalog.create_table("shop.orders", schema, properties=plain)
    start = datetime.now(UTC)

    def load(day, hours):
        at = start + timedelta(hours=hours)
        with patch("time.time", at.timestamp):
            table.append(orders(day).append_column("loaded_at", pa.array([at] * 200)))

    for number, day in enumerate([0, 1, 2, 3, 3, 4]):
        load(day, 24 * number)
    load(4, 24 * 5 + 1)
    remember(catalog, stats=True)
    assert [signal.commit for _, signal in signals()] == [head(table)]


def test_a_lasting_spike_outlives_the_loads_that_are_kept(catalog, monkeypatch):
    monkeypatch.setattr("cognee_iceberg.pipeline.statistics.COMMITS_READ", 2)
    table = loaded(catalog, days=3)
    table.append(orders(3, nulls=1))
    began = head(table)
    remember(catalog, stats=True)
    for day in range(4, 8):
        table.append(orders(day, nulls=1))
        table.maintenance.expire_snapshots().older_than(datetime.now(UTC)).commit()
        remember(catalog)
    assert [(signal.commit, signal.cleared_at) for _, signal in signals()] == [(began, None)]


def test_a_rollback_takes_its_signals_along(catalog):
    table = loaded(catalog)
    good = table.current_snapshot().snapshot_id
    table.append(orders(4, nulls=1))
    remember(catalog, stats=True)
    assert signals()
    table.manage_snapshots().rollback_to_snapshot(good).commit()
    table.append(orders(4))
    remember(catalog)
    assert not signals() and column_stats()["amount"] == ColumnStats(0)
