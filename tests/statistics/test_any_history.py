"""Whatever is done to a table, and whenever it is synced, its statistics are those of its files."""

from datetime import UTC, datetime
from random import Random

import pyarrow as pa
import pytest
from pyiceberg.types import DateType

from cognee_iceberg import Lakehouse
from cognee_iceberg.model.statistics import ColumnStats
from tests.support.loads import ORDERS, orders
from tests.support.stories import remember

pytestmark = pytest.mark.filterwarnings("ignore:Delete operation did not match")

NAME = "shop.orders"
MERGING = {"commit.manifest-merge.enabled": "true", "commit.manifest.min-count-to-merge": "3"}


def act(catalog, random):
    table, day = catalog.load_table(NAME), random.randrange(8)
    rows = orders(day, random.randint(1, 30), random.choice([0, 0.3, 1]))
    amount = table.schema().fields[1].name
    rows = rows.rename_columns({"amount": amount})
    steps = ["append"] * 4 + ["overwrite", "delete", "compact", "rename", "add", "respec"]
    steps += ["roll back", "expire", "rebuild", "branch"]
    match random.choice(steps) if table.current_snapshot() else "append":
        case "append":
            table.append(rows)
        case "overwrite":
            table.overwrite(rows, f"id >= {10_000 * day} and id < {10_000 * (day + 1)}")
        case "delete":
            table.delete(f"id < {10_000 * day + 5}")
        case "compact":
            table.overwrite(table.scan().to_arrow())
        case "rename":
            with table.update_schema() as schema:
                schema.rename_column(amount, f"amount_{len(table.schemas())}")
        case "add":
            with table.update_schema() as schema:
                schema.add_column(f"added_{len(table.schemas())}", DateType())
        case "respec":
            with table.update_spec() as spec:
                spec.remove_field("region") if table.spec().fields else spec.add_identity("region")
        case "roll back":
            target = random.choice(table.snapshots()).snapshot_id
            table.manage_snapshots().set_current_snapshot(target).commit()
        case "expire":
            table.maintenance.expire_snapshots().older_than(datetime.now(UTC)).commit()
        case "rebuild":
            catalog.drop_table(NAME)
            # The same names, under other field ids.
            shuffled = pa.schema([ORDERS.field(name) for name in ("id", "amount", "day", "region")])
            table = catalog.create_table(NAME, random.choice([ORDERS, shuffled]))
            table.append(orders(day).select([field.name for field in table.schema().fields]))
        case "branch":
            table.append(rows, branch="audit")


def from_the_data(table):
    """What the rows themselves say, which manifests can only repeat."""
    rows = table.scan().to_arrow()
    for name in rows.column_names:
        days = (
            [day for day in rows[name].to_pylist() if day] if rows[name].type == pa.date32() else []
        )
        ends = (min(days), max(days)) if days else ()
        yield name, ColumnStats(rows[name].null_count / len(rows), *ends) if len(rows) else None


@pytest.mark.parametrize("seed", range(3))
def test_an_incremental_sync_equals_a_fresh_one_and_the_files(catalog, tmp_path, seed):
    random = Random(seed)
    catalog.create_table(NAME, ORDERS, properties=MERGING if seed % 2 else {})
    for step in range(16):
        act(catalog, random)
        if random.random() < 0.4 and step < 15:
            continue
        assert not remember(catalog, stats=True).no_statistics
        table, shown = catalog.load_table(NAME), Lakehouse().show(NAME)
        assert {column.name: column.stats for column in shown.columns} == dict(from_the_data(table))

    files = table.inspect.files().to_pylist()
    by_spec = {
        id: (
            len(own),
            *(sum(f[key] for f in own) for key in ("record_count", "file_size_in_bytes")),
        )
        for id in {file["spec_id"] for file in files}
        for own in [[file for file in files if file["spec_id"] == id]]
    }
    assert {s.spec_id: (s.files, s.rows, s.bytes) for s in shown.statistics.specs} == by_spec
    remember(catalog, stats=True, home=tmp_path / "fresh")
    fresh = Lakehouse(tmp_path / "fresh").show(NAME)
    assert (fresh.statistics, fresh.columns) == (shown.statistics, shown.columns)
