"""A small real pipeline that breaks: a column is renamed, and its loader is not told."""

from pathlib import Path
from random import Random

import pyarrow as pa
from pyiceberg.catalog import Catalog
from pyiceberg.table import Table

TABLE, COLUMN = "gold.revenue", "revenue"

_SOUND_LOADS, _ORDERS, _SHOPS = 4, 200, 20
_JOBS = """\
INSERT INTO silver.orders
SELECT order_id, shop_id, amount_usd AS amount, batch FROM bronze.orders WHERE batch = ${batch};

INSERT INTO gold.revenue
SELECT shop_id, batch, sum(amount) AS revenue FROM silver.orders WHERE batch = ${batch}
GROUP BY shop_id, batch;

INSERT INTO gold.top_orders
SELECT order_id, amount FROM silver.orders WHERE batch = ${batch} ORDER BY amount DESC LIMIT 10;
"""


def run(catalog: Catalog, folder: Path) -> Path:
    """Write the loads as the jobs would, and return the script that holds the jobs' SQL."""

    def create(name: str, *columns: str) -> Table:
        catalog.create_namespace_if_not_exists(name.partition(".")[0])
        schema = pa.schema((column, pa.int64()) for column in columns)
        return catalog.create_table(name, schema, properties={"owner": "orders-team"})

    bronze = create("bronze.orders", "order_id", "shop_id", "amount", "batch")
    silver = create("silver.orders", "order_id", "shop_id", "amount", "batch")
    revenue = create(TABLE, "shop_id", "batch", COLUMN)
    top_orders = create("gold.top_orders", "order_id", "amount")
    random = Random(0)
    for batch in range(_SOUND_LOADS + 1):
        if batch == _SOUND_LOADS:
            bronze.update_schema().rename_column("amount", "amount_usd").commit()
        sent = [
            {
                "order_id": id,
                "shop_id": id % _SHOPS,
                "amount": random.randint(1, 99),
                "batch": batch,
            }
            for id in range(batch * _ORDERS, (batch + 1) * _ORDERS)
        ]
        # The loader matches fields by name, so after the rename it leaves the amounts out.
        loaded = pa.Table.from_pylist(sent, bronze.schema().as_arrow())
        bronze.append(loaded)
        orders = loaded.rename_columns(silver.schema().column_names)
        silver.append(orders)
        sums = orders.group_by(["shop_id", "batch"]).aggregate([("amount", "sum")])
        revenue.append(sums.rename_columns({"amount_sum": COLUMN}))
        largest = orders.sort_by([("amount", "descending")]).slice(0, 10)
        top_orders.append(largest.select(["order_id", "amount"]))
    script = folder / "orders.sql"
    script.write_text(_JOBS)
    return script
