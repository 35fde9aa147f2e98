"""Keeping the index in step with the catalog, at the cost of what changed."""

import asyncio
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cognee_iceberg import Lakehouse, embedding, forget, sync
from cognee_iceberg.errors import EmbedderError
from cognee_iceberg.search import corpus, entry, update
from cognee_iceberg.search.bag_of_words import table_bag, weigh
from cognee_iceberg.search.vectors import table_vectors
from cognee_iceberg.store import Store
from tests.support.forge import Forge, append, evolve, fields, table


def index_bytes(home):
    """All that the index's tables hold."""
    with closing(sqlite3.connect(home / "store.db")) as db:
        found = db.execute("SELECT tbl_name FROM sqlite_master WHERE name LIKE 'search%'")
        return repr([db.execute(f"SELECT * FROM {name}").fetchall() for (name,) in set(found)])


async def test_only_the_words_of_a_changed_table_are_embedded(shop, synced, embedded, tmp_path):
    assert (await synced()).embedded == len(embedded) == len(set(embedded)) > 0

    shop.put("sales.orders", append(shop.get("sales.orders")))
    assert (await synced()).embedded == 0

    retyped = fields([("k1", "string", "Now in Kelvin")])
    shop.put("ops.t_0017", evolve(shop.get("ops.t_0017"), retyped))
    assert (await synced()).embedded == 0
    assert Lakehouse().find("kelvin")[0].name == "ops.t_0017"

    copy = Forge(tmp_path / "copy", "copy")
    copy.put("hr.absences", shop.get("hr.absences"))
    assert (await synced(copy)).embedded == 0

    embedded.clear()
    shop.rename("hr.absences", "sales.absences")
    await synced()
    assert "reason" in embedded
    assert {"sales", "absences", "salary"}.isdisjoint(embedded)


async def test_a_word_is_embedded_once_however_many_tables_have_it(forge, synced, embedded):
    forge.put_all((f"logs.part_{n}", table([("line", "string")])) for n in range(1000, 1600))

    await synced()

    assert sorted(set(embedded) - set(weigh())) == ["line", "logs", "part"]
    assert len(embedded) == len(set(embedded))


async def test_an_unchanged_index_loads_neither_numpy_nor_the_model(shop, synced, home):
    await synced()
    code = """if True:
        import sys, pathlib
        from cognee_iceberg.search.update import update_index
        from cognee_iceberg.store import Store
        print(update_index(Store.open(pathlib.Path(sys.argv[1])), "lake", print))
        print(*{"numpy", "onnxruntime", "tokenizers"} & sys.modules.keys())"""

    output = subprocess.check_output([sys.executable, "-c", code, home / "store.db"], text=True)

    assert output.split() == ["0"]


@pytest.mark.parametrize("how", ["drop", "forget"])
async def test_a_departed_table_leaves_nothing(shop, synced, home, how):
    await synced()
    lakehouse = Lakehouse()
    assert lakehouse.find("absences")[0].name == "hr.absences"
    assert "absenc" in index_bytes(home)

    if how == "drop":
        shop.drop("hr.absences")
        await synced()
    else:
        await forget("lake", "hr.absences")

    assert "hr.absences" not in repr(lakehouse.find("absences of employees"))
    assert "absenc" not in index_bytes(home)


async def test_an_interrupted_index_answers_and_then_resumes(forge, synced, embedded, names):
    forge.put_all((f"logs.t{n:03}", table([("line", "string")])) for n in range(500))
    forge.put("zoo.penguins", table([("flipper_length", "int")]))
    embed = embedding.embed

    def fail_on_the_second_batch(texts):
        if embedded:
            raise EmbedderError("gone")
        return embed(texts)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(embedding, "embed", fail_on_the_second_batch)
        assert (await synced()).behind == ["gone"]

    assert names("length of flippers")[0] == "zoo.penguins"
    embedded.clear()
    await synced()
    assert set(embedded) - set(weigh()) == {"zoo", "penguins", "flipper", "length"}


async def test_another_models_vectors_are_never_used(shop, synced, home, monkeypatch, names):
    first = await synced()
    monkeypatch.setattr(entry, "MODEL", "another model of the same width")
    for module in (corpus, update):
        monkeypatch.setattr(module, "RECIPE", "its recipe")

    with Store.open(home / "store.db") as store:
        assert not corpus.Corpus().updated(store).vectors.any()
    assert names("our clients") == []
    assert names("the salary")[0] == "hr.employees"

    assert (await synced()).embedded == first.embedded
    assert names("our clients")[0] == "sales.customers"


async def test_a_reader_loads_only_the_tables_that_changed(shop, synced, monkeypatch):
    await synced()
    lakehouse = Lakehouse()
    before = lakehouse.find("orders")
    loaded, decode = [], corpus._decode_entry
    monkeypatch.setattr(corpus, "_decode_entry", lambda body: loaded.append(body) or decode(body))

    shop.put("sales.orders", append(shop.get("sales.orders")))
    assert (await synced()).updated == 1
    assert (lakehouse.find("orders"), loaded) == (before, [])

    shop.put("zoo.penguins", table([("flipper_length", "int")]))
    await synced()
    assert (lakehouse.find("flippers")[0].name, len(loaded)) == ("zoo.penguins", 1)


async def test_a_reader_sees_a_description_that_was_indexed_since_its_last_search(shop, synced):
    await synced()
    lakehouse = Lakehouse()
    lakehouse.find("orders")

    lakehouse.annotate("web.pageviews", description="Tracks every zeppelin")
    await synced()

    assert lakehouse.find("zeppelin")[0].why == "description matches zeppelin"


def vector_of(bag):
    total = np.array(list(bag.values())) @ embedding.embed(list(bag))
    return total / np.linalg.norm(total)


async def test_a_cards_vector_is_that_of_its_words_and_leans_towards_its_joins(shop, synced, home):
    await synced()
    names = ["web.pageviews", "hr.absences", "hr.employees"]

    with Store.open(home / "store.db") as store:
        own = {t.name: vector_of(table_bag(t)) for t in store.tables("lake", names)}
        vectors = table_vectors(store, "lake", [*names[:2], "sales.absent"])

    assert vectors.keys() == {"web.pageviews", "hr.absences"}
    assert np.allclose(vectors["web.pageviews"], own["web.pageviews"], atol=1e-3)
    card, absences, employees = vectors["hr.absences"], own["hr.absences"], own["hr.employees"]
    assert absences @ employees + 0.1 < card @ employees < card @ absences


@pytest.mark.server
async def test_postgresql_ranks_as_sqlite_does(shop, synced, postgres_url):
    for _ in range(2):
        await synced()
        await synced(store=postgres_url)
        question = "Which brands do clients in each city buy?"
        assert Lakehouse(store=postgres_url).find(question) == Lakehouse().find(question) != []
        shop.drop("sales.lines")


NAMES = st.sampled_from(["shop.orders", "shop.customers", "shop.clients", "hr.staff", "hr.orders"])
COLUMNS = st.lists(
    st.sampled_from(["id", "order_id", "customer_id", "total", "client_name"]), unique=True
)


@settings(max_examples=15)
@given(steps=st.lists(st.dictionaries(NAMES, COLUMNS, min_size=1), min_size=2, max_size=4))
def test_many_syncs_rank_as_one_would(steps, tmp_path_factory):
    folder = tmp_path_factory.mktemp("steps")
    lake, watching = Forge(folder), Lakehouse(folder / "often")

    def run(home):
        asyncio.run(sync("lake", properties=lake.properties, home=folder / home, cognee=False))

    for step in steps:
        for name, columns in step.items():
            if columns:
                lake.put(name, table([(column, "long") for column in columns], seed=name))
            else:
                lake.drop(name)
        run("often")
        watching.find("orders")
    run("once")

    for question in ("total orders of each client", "employees", "customer_id"):
        assert watching.find(question) == Lakehouse(folder / "once").find(question)
