"""A small real lakehouse, written by pyiceberg, with one release behind it and a second begun."""

from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
from pyiceberg.catalog import Catalog
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.schema import Schema
from pyiceberg.table import Table
from pyiceberg.transforms import BucketTransform, DayTransform, HourTransform, MonthTransform
from pyiceberg.types import (
    DecimalType,
    IcebergType,
    IntegerType,
    LongType,
    NestedField,
    StringType,
    TimestamptzType,
)

RELEASE = "v1.0"
SECRET_KEY = "export.s3.secret-access-key"
TEMPORARY = "finance.temp_payroll"

_ID, _TEXT, _TIME, _MONEY = LongType(), StringType(), TimestamptzType(), DecimalType(12, 2)


def build(folder: Path, name: str = "demo") -> Catalog:
    catalog = SqlCatalog(
        name, uri=f"sqlite:///{folder / 'catalog.db'}", warehouse=f"file://{folder}"
    )
    catalog.create_namespace("finance", {"comment": "Money in and out"})
    catalog.create_namespace("analytics", {"comment": "Customers and what they do"})

    def create(
        table: str, comment: str, *columns: tuple[str, IcebergType, str], **properties: str
    ) -> Table:
        fields = [
            NestedField(i, c[0], c[1], required=i == 1, doc=c[2]) for i, c in enumerate(columns, 1)
        ]
        return catalog.create_table(
            table,
            Schema(*fields, identifier_field_ids=[1]),
            properties={"comment": comment, **properties},
        )

    transactions = create(
        "finance.transactions",
        "One row per customer transaction",
        ("transaction_id", _ID, "Transaction key"),
        ("customer_id", _ID, "Who paid"),
        ("amt", _MONEY, "Gross amount"),
        ("quantity", IntegerType(), "Items bought"),
        ("terminal_code", _TEXT, "Card terminal"),
        ("paid_at", _TIME, "When the payment cleared"),
        owner="payments",
        **{SECRET_KEY: "not-a-real-key-7f3a9c"},
    )
    refunds = create(
        "finance.refunds",
        "Money returned to a customer for a transaction",
        ("refund_id", _ID, "Refund key"),
        ("transaction_id", _ID, "What was refunded"),
        ("amount", _MONEY, "Amount returned"),
        ("refunded_at", _TIME, "When it was paid out"),
        owner="payments",
    )
    customers = create(
        "analytics.customers",
        "One row per customer",
        ("customer_id", _ID, "Customer key"),
        ("full_name", _TEXT, "As on the invoice"),
        ("email", _TEXT, "Contact address"),
        owner="growth",
    )
    views = create(
        "analytics.page_views",
        "Clickstream of the web shop",
        ("view_id", _ID, "Page view key"),
        ("customer_id", _ID, "Set once signed in"),
        ("url", _TEXT, "Page visited"),
        ("viewed_at", _TIME, "When it loaded"),
        owner="growth",
    )
    payroll = create(
        TEMPORARY,
        "Scratch copy of salaries",
        ("employee_id", _ID, "Employee key"),
        ("salary", _MONEY, "Yearly pay"),
    )
    transactions.update_spec().add_field("paid_at", DayTransform()).commit()
    refunds.update_spec().add_field("refunded_at", MonthTransform()).commit()
    views.update_spec().add_field("viewed_at", HourTransform()).commit()

    for table in (customers, views, payroll, refunds, transactions):
        _append(table, 20)
    released = transactions.current_snapshot()
    assert released
    transactions.manage_snapshots().create_tag(released.snapshot_id, RELEASE).commit()

    with transactions.update_schema() as migration:
        migration.rename_column("amt", "amount")
        migration.update_column("quantity", LongType())
        migration.delete_column("terminal_code")
        migration.add_column("currency", _TEXT, "ISO 4217 code")
    transactions.update_spec().add_field("customer_id", BucketTransform(4)).commit()
    _append(transactions, 30)
    return catalog


def _append(table: Table, count: int) -> None:
    def value(kind: IcebergType, row: int) -> object:
        made_up: dict[IcebergType, object] = {
            _TEXT: f"value {row}",
            _TIME: datetime(2026, 1, 1, tzinfo=UTC),
            _MONEY: Decimal(row),
        }
        return made_up.get(kind, row)

    schema = table.schema()
    rows = [
        {field.name: value(field.field_type, row) for field in schema.fields}
        for row in range(count)
    ]
    table.append(pa.Table.from_pylist(rows, schema.as_arrow()))
