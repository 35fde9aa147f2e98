"""A table keeps its history through rebuilds, renames and spells out of sight."""

import asyncio
import sqlite3
from contextlib import closing
from datetime import timedelta

import pyarrow as pa
import pytest
from pyiceberg.catalog.sql import SqlCatalog

from cognee_iceberg import Lakehouse, forget, sync
from cognee_iceberg.errors import UnknownNameError
from cognee_iceberg.model.times import now
from cognee_iceberg.store import writer
from tests.support.forge import HOUR_MS, append, evolve, fields, table, view
from tests.support.rest_server import RestServer
from tests.support.stories import counts, kinds, names, remember, story

pytestmark = pytest.mark.usefixtures("either_store")

ROWS = pa.table({"id": [1], "region": ["eu"], "amount": [9.5]})
COLUMNS = [("id", "long"), ("region", "string"), ("amount", "double")]
MIGRATED = ["table_created", "column_added"]


@pytest.fixture
def lake(tmp_path):
    """Written by pyiceberg. `a.orders` has a migration that only the store still knows of."""
    catalog = SqlCatalog("lake", uri=f"sqlite:///{tmp_path}/c.db", warehouse=f"file://{tmp_path}")
    for namespace in "ab":
        catalog.create_namespace(namespace)
    orders = catalog.create_table("a.orders", ROWS.drop_columns("amount").schema)
    orders.update_schema().union_by_name(ROWS.schema).commit()
    orders.append(ROWS)
    remember(catalog)
    for entry in orders.metadata.metadata_log:
        orders.io.delete(entry.metadata_file)
    yield catalog
    catalog.close()


def history(name="a.orders"):
    return [
        (change.kind, change.at, change.exact) for change in reversed(Lakehouse().changes(name))
    ]


def dbt_run(lake, rows, between=lambda: None):
    lake.create_table("a.orders__dbt_tmp", rows.schema).append(rows)
    lake.rename_table("a.orders", "a.orders__dbt_backup")
    between()
    lake.rename_table("a.orders__dbt_tmp", "a.orders")
    lake.drop_table("a.orders__dbt_backup")
    return remember(lake)


def test_a_dbt_run_is_no_change_until_a_column_really_goes(lake):
    before, earlier = history(), now()
    assert counts(dbt_run(lake, ROWS)) == (0, 1, 0, 0)
    assert history() == before

    dbt_run(lake, ROWS.drop_columns("region"))

    assert story()[2:] == [("column_dropped", "region", "string", None)]
    assert "region" in [
        column.name for column in Lakehouse().show("a.orders", as_of=earlier).columns
    ]
    assert [(c.state, c.rebuild) for c in Lakehouse().commits("a.orders")] == [
        ("main", True),
        ("replaced", True),
        ("replaced", False),
    ]


def test_a_sync_in_the_middle_of_a_swap_loses_nothing(lake):
    before = history()
    dbt_run(lake, ROWS, between=lambda: remember(lake))
    assert history()[:2] == before
    assert names() == ["a.orders"]


def test_a_table_made_again_after_a_gap_keeps_its_past_and_the_drop(lake):
    lake.drop_table("a.orders")
    remember(lake)
    lake.create_table("a.orders", ROWS.drop_columns("region").schema)
    assert counts(remember(lake)) == (1, 0, 0, 0)
    assert kinds("a.orders") == [*MIGRATED, "table_dropped", "table_created", "column_dropped"]


def test_a_table_that_is_dropped_and_registered_again_was_never_dropped(lake):
    before, location = history(), lake.load_table("a.orders").metadata_location
    lake.drop_table("a.orders")
    remember(lake)
    assert (names(), kinds(), Lakehouse().find("orders")) == ([], ["table_dropped"], [])

    lake.register_table("a.orders", location)
    remember(lake)

    assert history() == before
    assert Lakehouse().find("orders")[0].name == "a.orders"


def test_a_grant_that_is_revoked_and_restored_leaves_no_trace():
    orders = evolve(table(COLUMNS[:2], commits=1), fields(COLUMNS))
    with RestServer() as server:
        server.put("a.orders", orders)
        server.put("a.recent", view("SELECT id FROM a.orders", COLUMNS[:1]))
        remember(server)
        before = Lakehouse().changes()
        server.drop("a.orders")  # Lakekeeper hides a table exactly as if it were gone.
        remember(server)
        del orders["schemas"][0]
        server.put("a.orders", orders)
        remember(server)
    assert Lakehouse().changes() == before
    assert [(each.view, each.broken) for each in Lakehouse().impact("a.orders")] == [
        ("a.recent", False)
    ]


def test_a_dropped_record_is_erased_after_90_days_or_by_forget(lake, monkeypatch):
    location = lake.load_table("a.orders").metadata_location
    monkeypatch.setattr(writer, "DROPPED_RECORDS_KEPT", timedelta())
    for erase in (lambda: remember(lake), lambda: asyncio.run(forget("lake", "a.orders"))):
        lake.drop_table("a.orders")
        remember(lake)
        erase()
        lake.register_table("a.orders", location)
        remember(lake)
        # It is worked out anew from the one metadata file that is left.
        assert [(kind, exact) for kind, _, exact in history()][1:] == [("column_added", False)]


def register_then_drop(lake):
    lake.register_table("b.sales", lake.load_table("a.orders").metadata_location)
    remember(lake)
    lake.drop_table("a.orders")


def unreadable_for_one_sync(lake):
    file = lake.rename_table("a.orders", "b.sales").metadata_location.removeprefix("file://")
    with open(file, "r+b") as metadata:  # noqa: PTH123
        metadata.write(b"?")
        metadata.flush()
        assert remember(lake).failed
        metadata.seek(0)
        metadata.write(b"{")


def old_namespace_first(lake):
    lake.rename_table("a.orders", "b.sales")
    remember(lake, include="a")


def new_namespace_first(lake):
    lake.rename_table("a.orders", "b.sales")
    remember(lake, include="b")


@pytest.mark.parametrize(
    "begin", [register_then_drop, unreadable_for_one_sync, old_namespace_first, new_namespace_first]
)
def test_a_rename_that_spans_two_syncs_is_one_rename(lake, begin):
    before = history()
    begin(lake)

    assert remember(lake).renamed == {"a.orders": "b.sales"}

    assert history("b.sales")[:-1] == before
    assert story()[2:] == [("table_renamed", None, "a.orders", "b.sales")]
    assert counts(remember(lake)) == (0, 0, 1, 0)


def test_what_changed_under_the_second_name_is_kept_too(lake):
    copy = lake.register_table("b.sales", lake.load_table("a.orders").metadata_location)
    copy.update_schema().rename_column("amount", "total").commit()
    remember(lake)
    lake.drop_table("a.orders")
    remember(lake)
    assert kinds() == [*MIGRATED, "column_renamed", "table_renamed"]


def test_dropping_a_later_copy_is_a_drop(lake):
    lake.register_table("b.copy", lake.load_table("a.orders").metadata_location)
    remember(lake)
    lake.drop_table("b.copy")
    assert remember(lake).removed == 1
    assert kinds("a.orders") == MIGRATED


def test_two_tables_that_swap_names_leave_history_with_the_names(lake):
    lake.create_table("a.staging", ROWS.drop_columns("region").schema)
    remember(lake)
    for old, new in ("a.orders", "a.x"), ("a.staging", "a.orders"), ("a.x", "a.staging"):
        lake.rename_table(old, new)
    remember(lake)
    assert kinds("a.orders") == [*MIGRATED, "column_dropped"]
    assert kinds("a.staging") == ["table_created", "column_added"]


def test_a_table_that_becomes_a_view_says_so(forge):
    forge.put("a.t", table(COLUMNS[:1]))
    remember(forge)
    forge.put("a.t", view("SELECT id FROM a.u", COLUMNS[:1]))
    remember(forge)
    assert story()[1] == ("table_replaced", None, "table", "view")


def replace_table(metadata, columns):
    """As CREATE OR REPLACE TABLE AS does: one file with a schema and a snapshot with no parent."""
    snapshot = append(evolve(metadata, fields(columns)))["snapshots"][-1]
    del snapshot["parent-snapshot-id"]
    snapshot["summary"]["total-records"] = snapshot["summary"]["added-records"]
    return metadata


@pytest.mark.parametrize("old_files", [True, False])
def test_create_or_replace_shows_in_commits_and_only_its_differences_in_changes(forge, old_files):
    metadata = table(COLUMNS, commits=1)
    forge.put("a.t", metadata)
    remember(forge)
    for columns in (COLUMNS, COLUMNS[::-1], COLUMNS[::2]):
        earlier = forge.path("a.t")
        forge.put("a.t", replace_table(metadata, columns))
        if not old_files:
            earlier.unlink()
            forge.put("a.t", append(metadata))
        remember(forge)
    assert story()[1:] == [("column_dropped", "region", "string", None)]
    assert sum(commit.rebuild for commit in Lakehouse().commits("a.t")) == 3


def test_expiring_the_snapshot_between_is_no_rebuild(lake):
    orders = lake.load_table("a.orders")
    orders.manage_snapshots().create_tag(orders.current_snapshot().snapshot_id, "v1").commit()
    orders.overwrite(ROWS)
    orders.maintenance.expire_snapshots().by_id(orders.snapshots()[1].snapshot_id).commit()
    assert lake.load_table("a.orders").current_snapshot().parent_snapshot_id is None

    remember(lake)

    assert kinds() == MIGRATED
    assert {(c.state, c.rebuild) for c in Lakehouse().commits("a.orders")} == {("main", False)}


def test_a_tag_that_has_expired_still_marks_its_release(lake):
    orders = lake.load_table("a.orders")
    orders.manage_snapshots().create_tag(orders.current_snapshot().snapshot_id, "v1").commit()
    remember(lake)
    orders.manage_snapshots().remove_tag("v1").commit()
    orders.update_schema().delete_column("region").commit()
    remember(lake)
    assert kinds(since="v1") == ["column_dropped"]


@pytest.mark.parametrize("key", ["delta-version", "etl.position"])
@pytest.mark.parametrize(("commits", "commits_a_sync"), [(15, 1), (60, 7), (60, 60)])
@pytest.mark.parametrize("own_file", [False, True])
def test_a_property_that_moves_with_the_commits_is_no_change(
    forge, home, key, commits, commits_a_sync, own_file
):
    metadata = table(COLUMNS, properties={"tier": "gold"})
    for number in range(1, commits + 1):
        append(metadata)
        if own_file:
            forge.put("a.t", metadata)
            metadata["last-updated-ms"] += 1
        metadata["properties"][key] = str(number)
        forge.put("a.t", metadata)
        if number % commits_a_sync == 0:
            remember(forge)
    metadata["properties"]["tier"] = "silver"
    forge.put("a.t", append(metadata))
    remember(forge)

    assert [change.key for change in Lakehouse().changes()] == ["tier", None]
    assert Lakehouse().show("a.t").properties == {"tier": "silver", key: str(commits)}
    if (home / "store.db").exists():
        with closing(sqlite3.connect(home / "store.db")) as db:
            assert db.execute("SELECT COUNT(*) FROM revisions").fetchone() == (1,)


def test_a_property_that_people_change_now_and_then_stays_in_history(forge):
    metadata = table(COLUMNS, properties={"retention.days": "0"})
    forge.put("a.t", metadata)
    remember(forge)
    for days in range(1, 5):
        for _ in range(5):
            forge.put("a.t", append(metadata))
        metadata["properties"]["retention.days"] = str(days)
        forge.put("a.t", append(metadata))
        remember(forge)
    assert kinds()[1:] == ["property_changed"] * 4


def test_a_filtered_sync_leaves_other_tables_their_own_time(forge, monkeypatch):
    def sync_at(hours, **filters):
        moment = start + timedelta(hours=hours)
        monkeypatch.setattr("cognee_iceberg.pipeline.sync.now", lambda: moment)
        remember(forge, **filters)
        return moment

    def overdue():
        return [each.name for each in Lakehouse().audit(kind="overdue")]

    start = now()
    for name in ("finance.ledger", "hr.shifts"):
        metadata = table(COLUMNS) | {"last-updated-ms": int(start.timestamp() * 1000) - 8 * HOUR_MS}
        forge.put(name, [append(metadata) for _ in range(8)][-1])
    full, filtered = sync_at(0), sync_at(9, include="finance")

    lake = Lakehouse()
    assert [lake.show(name).synced_at for name in names()] == [filtered, full]
    assert (overdue(), lake.status()[0].oldest_sync) == (["finance.ledger"], full)
    last = sync_at(10)
    assert [lake.show(name).synced_at for name in names()] == [last, last]
    assert (len(overdue()), lake.status()[0].oldest_sync) == (2, None)


@pytest.mark.parametrize("kind", ["sql", "rest"])
async def test_a_configured_catalog_is_one_catalog_in_any_letter_case(forge, monkeypatch, kind):
    with RestServer() as server:
        for catalog in (forge, server):
            catalog.put("a.t", table(COLUMNS))
        monkeypatch.setenv("PYICEBERG_CATALOG__LAKE__URI", (forge if kind == "sql" else server).uri)
        for name in ("LAKE", None, "Lake"):
            await sync(name, cognee=False)
    assert len(Lakehouse().catalogs()) == len(names()) == 1


def test_an_old_name_says_where_the_table_went(lake):
    lake.rename_table("a.orders", "b.sales")
    remember(lake)
    with pytest.raises(UnknownNameError, match=r"is now b\.sales"):
        Lakehouse().show("a.orders")
