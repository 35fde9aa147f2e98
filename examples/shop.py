"""A small Iceberg catalog for the examples to read. Use your own in its place."""

from pathlib import Path

import pyarrow as pa
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.transforms import DayTransform


def shop(folder: str) -> SqlCatalog:
    catalog = SqlCatalog("shop", uri=f"sqlite:///{folder}/shop.db", warehouse=Path(folder).as_uri())
    catalog.create_namespace("finance")
    orders = catalog.create_table(
        "finance.orders",
        pa.schema({"order_id": pa.int64(), "amount": pa.float64(), "placed": pa.timestamp("us")}),
        properties={"comment": "What customers bought", "owner": "billing"},
    )
    with orders.update_spec() as spec:
        spec.add_field("placed", DayTransform())
    catalog.create_table("finance.scratch", pa.schema({"note": pa.string()}))
    return catalog
