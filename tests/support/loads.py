"""A real pyiceberg catalog, and loads to write to it."""

from datetime import date, timedelta
from random import Random

import pyarrow as pa
from pyiceberg.catalog.sql import SqlCatalog

from cognee_iceberg import Lakehouse
from cognee_iceberg.home import find_store
from cognee_iceberg.model.findings import Signal
from cognee_iceberg.store import Store

ORDERS = pa.schema(
    [("id", pa.int64()), ("amount", pa.float64()), ("region", pa.string()), ("day", pa.date32())]
)
FIRST_DAY = date(2026, 3, 1)


class Folder:
    """A warehouse with no catalog, for `remember`."""

    def __init__(self, path):
        self.properties = {"uri": str(path)}


def new_catalog(folder, **properties):
    folder.mkdir(exist_ok=True)
    properties = {"warehouse": f"file://{folder}"} | properties
    catalog = SqlCatalog("lake", uri=f"sqlite:///{folder}/catalog.db", **properties)
    catalog.create_namespace("shop")
    return catalog


def orders(day, rows=200, nulls=0.0):
    """One day's orders, of which a share has no amount."""
    random = Random(day)
    return pa.table(
        {
            "id": [10_000 * day + row for row in range(rows)],
            "amount": [None if row < nulls * rows else random.random() for row in range(rows)],
            "region": ["north" if row % 10 else "south" for row in range(rows)],
            "day": [FIRST_DAY + timedelta(day)] * rows,
        },
        ORDERS,
    )


def loaded(catalog, days=4, **options):
    table = catalog.create_table("shop.orders", ORDERS, **options)
    for day in range(days):
        table.append(orders(day))
    return table


def column_stats(table="shop.orders"):
    return {column.name: column.stats for column in Lakehouse().show(table).columns}


def signals(table="shop.orders"):
    """Those from manifests, cleared ones included, each with its column."""
    with Store.reading(find_store(None, None)) as store:
        [record] = store.records("lake", [table])
    return [pair for pair in record.every(Signal) if pair[1].source == "statistics"]
