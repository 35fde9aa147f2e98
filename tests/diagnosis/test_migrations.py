"""Migrations as causes, on tables that pyiceberg writes."""

import pytest
from pyiceberg.types import DecimalType

from cognee_iceberg import Lakehouse, import_sql
from tests.support.loads import ORDERS, loaded, new_catalog, orders
from tests.support.stories import remember


@pytest.fixture
def catalog(tmp_path):
    return new_catalog(tmp_path / "lake")


def diagnosed(catalog, tmp_path, **question):
    remember(catalog, stats=True)
    script = tmp_path / "copy.sql"
    script.write_text("INSERT INTO shop.copy SELECT id, amount, region, day FROM shop.orders")
    import_sql(script)
    found = Lakehouse().diagnose("shop.copy", **question)
    return [(cause.table, cause.kind) for cause in found.causes], " ".join(found.unknown)


def test_a_job_that_works_through_a_backlog_meets_a_fault_late(catalog, tmp_path):
    source = loaded(catalog)
    source.update_schema().delete_column("amount").commit()
    source.append(orders(4).drop_columns("amount"))
    copy = catalog.create_table("shop.copy", ORDERS)
    for day in range(5):
        copy.append(orders(day, nulls=day == 4))

    assert diagnosed(catalog, tmp_path)[0] == [("shop.orders", "column_dropped")]


def test_a_dropped_column_that_did_no_visible_harm_counts_on_the_users_word(catalog, tmp_path):
    loaded(catalog, 1).update_schema().delete_column("amount").commit()
    catalog.create_table("shop.copy", ORDERS).append(orders(0))

    found, unknown = diagnosed(catalog, tmp_path)

    assert not found and "column_dropped in shop.orders.amount" in unknown
    assert diagnosed(catalog, tmp_path, since="1h")[0] == [("shop.orders", "column_dropped")]


@pytest.mark.parametrize(("nulls", "causes"), [(0, []), (0.5, [("shop.orders", "type_changed")])])
def test_a_wider_type_is_blamed_only_for_nulls_that_follow_it(catalog, tmp_path, nulls, causes):
    source = catalog.create_table("shop.orders", ORDERS.remove(1))
    source.update_schema().add_column("amount", DecimalType(6, 2)).commit()
    copy = catalog.create_table("shop.copy", ORDERS)
    for day in range(4):
        copy.append(orders(day))
    source.update_schema().update_column("amount", DecimalType(12, 2)).commit()
    copy.append(orders(4, nulls=nulls))

    assert diagnosed(catalog, tmp_path, since="1h")[0] == causes
