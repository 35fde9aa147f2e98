"""Annotations through all that can happen to their table."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from random import Random

import pytest

from cognee_iceberg import Lakehouse, forget
from cognee_iceberg.home import find_store
from cognee_iceberg.pipeline import refresh
from cognee_iceberg.store import Store, writer
from tests.notes.conftest import ORDERS
from tests.support.forge import evolve, fields, table
from tests.support.stories import remember

pytestmark = pytest.mark.usefixtures("either_store")


@pytest.fixture
def lake(lake):
    lake.annotate("sales.orders", column="amt", note="In cents")
    lake.annotate("sales.orders", column="buyer", personal_data="name", joins="hr.staff.badge")
    lake.annotate("sales.orders", owner="finance")
    lake.annotate("sales.ledger", replaced_by="sales.orders")
    return lake


def assert_whole(lake, name="sales.orders", amount="amt"):
    shown = lake.show(name)
    assert [note.column for note in shown.notes if note.kind == "note"] == [amount]
    assert shown.owner == "finance"
    assert [c.name for c in shown.columns if c.personal_data] == ["buyer"]
    assert [join.source for join in lake.joins("hr.staff")] == [f"{name}.buyer"]
    assert lake.notes("sales.ledger")[0].target == name
    assert lake.find("cents")[0].name == name


def test_they_follow_a_rebuild_a_rename_and_a_merge_of_twins(shop, lake):
    shop.put("sales.orders", table(ORDERS[::-1], seed=9))
    remember(shop)
    assert_whole(lake)
    assert lake.notes(kind="note")[0].changed is None

    renamed = fields([(("amount", "long") if c[0] == "amt" else c) for c in ORDERS[::-1]])
    shop.put("sales.orders", evolve(shop.get("sales.orders"), renamed))
    shop.rename("sales.orders", "gold.orders")
    remember(shop)
    assert_whole(lake, "gold.orders", "amount")
    assert "from amt (int) to amount (long)" in lake.notes(kind="note")[0].changed

    shop.register("core.orders", f"file://{shop.path('gold.orders')}")
    remember(shop)
    lake.annotate("core.orders", column="buyer", description="Said of the twin")
    shop.drop("gold.orders")
    remember(shop)
    assert_whole(lake, "core.orders", "amount")
    assert lake.show("core.orders").columns[0].doc == "Said of the twin"


@pytest.mark.parametrize("purged", [False, True])
@pytest.mark.parametrize("name", ["sales.orders", "sales.back"])
def test_they_are_out_of_sight_while_the_table_is_dropped(shop, lake, monkeypatch, purged, name):
    same = shop.get("sales.orders")
    shop.drop("sales.orders")
    remember(shop)
    if purged:
        monkeypatch.setattr(writer, "DROPPED_RECORDS_KEPT", -timedelta(days=1))
        remember(shop)
    answers = lake.notes(), lake.show("sales.ledger"), lake.joins(), lake.find("cents ledger")
    assert "sales.orders" not in str(answers) and "In cents" in lake.export_notes()

    shop.put(name, same if name == "sales.back" else table(ORDERS[::-1], seed=9))
    remember(shop)
    assert_whole(lake, name)


def test_a_note_outlives_its_column_and_does_not_pass_to_a_namesake(shop, lake):
    kept = fields(ORDERS)[:2]
    for schema in (kept, [*kept, fields(ORDERS)[3] | {"id": 9}]):
        shop.put("sales.orders", evolve(shop.get("sales.orders"), schema))
        remember(shop)
        changed = [note.changed for note in lake.notes() if note.column]
        assert changed == ["the column has since been dropped"] * 3
        assert lake.joins("hr.staff") == []
        assert not any(column.personal_data for column in lake.show("sales.orders").columns)


@pytest.mark.parametrize("what", [["sales.orders"], []])
def test_forget_erases_them(shop, lake, what):
    assert asyncio.run(forget("lake", *what)).annotations == (4 if what else 5)
    remember(shop)
    assert "sales.orders" not in lake.export_notes() and not lake.show("sales.orders").owner


def test_writers_during_a_sync_lose_nothing_and_do_not_wait_for_its_end(shop, lake, monkeypatch):
    monkeypatch.setattr(refresh, "_BATCH_COLUMNS", 0)
    shop.put_all((f"bulk.t{n}", table(ORDERS[:1], seed=100 + n)) for n in range(12))
    shop.put("sales.orders", table(ORDERS[::-1], seed=9))
    written = []

    def write(number):
        return Lakehouse().annotate("sales.orders", column="buyer", note=f"Number {number}").id

    def meanwhile(stage, done, total):
        written.extend([pool.submit(write, len(written) + n) for n in range(3)])
        # One is waited for here, so it ends while the sync has its lock. The rest race its writes.
        written[-3].result(timeout=60)

    with ThreadPoolExecutor(3) as pool:
        assert remember(shop, progress=meanwhile).complete

    ids = {each.result() for each in written}
    notes = [note for note in lake.notes() if note.text.startswith("Number")]
    assert len(ids) > 30 and {note.id for note in notes} == ids
    assert {(note.column, note.changed) for note in notes} == {("buyer", None)}


def test_a_description_written_while_its_table_is_embedded_is_found(shop, lake, monkeypatch):
    from cognee_iceberg import embedding

    def embed(texts, real=embedding.embed):
        lake.annotate("hr.staff", description="The zookeepers")
        return real(texts)

    shop.put("hr.staff", table([("badge", "long"), ("shift", "string")]))
    with monkeypatch.context() as slow:
        slow.setattr(embedding, "embed", embed)
        remember(shop)
    assert lake.find("zookeepers")[0].why == "description matches zookeepers"


@pytest.mark.parametrize("seed", range(3))
def test_they_come_through_any_sequence_of_changes(shop, lake, monkeypatch, seed):
    random, name, amount = Random(seed), "sales.orders", "amt"
    for step in range(8):
        current = shop.get(name)
        schema = current["schemas"][-1]["fields"]
        match random.choice(["rename", "rebuild", "column", "hide", "twin"]):
            case "rename":
                shop.rename(name, name := f"sales.t{step}")
            case "rebuild":
                columns = [(field["name"], field["type"]) for field in random.sample(schema, 4)]
                shop.put(name, table(columns, seed=50 + step))
            case "column":
                old, amount = amount, f"c{step}"
                renamed = [f | {"name": amount} if f["name"] == old else f for f in schema]
                shop.put(name, evolve(current, renamed))
            case "hide":
                shop.drop(name)
                monkeypatch.setattr(
                    writer, "DROPPED_RECORDS_KEPT", timedelta(random.choice([-1, 9]))
                )
                remember(shop)
                shop.put(name, current)
            case "twin":
                shop.register(f"sales.t{step}", f"file://{shop.path(name)}")
                remember(shop)
                shop.drop(name)
                name = f"sales.t{step}"
        remember(shop)
        assert_whole(lake, name, amount)


def test_a_removed_note_leaves_the_files_while_another_process_has_them_open(lake, home):
    with Store.open(find_store()):
        lake.annotate(remove=lake.annotate("hr.staff", note="An okapi").id)
        assert not [path for path in home.glob("store.db*") if b"okapi" in path.read_bytes()]
