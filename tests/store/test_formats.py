"""Stores of other versions. `python -m tests.store.test_formats` wrote the one beside this file."""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from benchmarks.forge import append, evolve, fields, table, view
from cognee_iceberg import Lakehouse
from cognee_iceberg.errors import ConfigError, StoreError
from cognee_iceberg.home import find_store
from cognee_iceberg.store import Store, schema
from tests.support.rest_server import RestServer
from tests.support.stories import counts, everything, names, remember

STORE = Path(__file__).with_name("format-1.db.gz")
ANSWERS = Path(__file__).with_name("format-1.json")

CUSTOMERS = [("customer_id", "long", "Key"), ("contact", [("email", "string")])]
ORDERS = [("order_id", "long"), ("customer_id", "long"), ("at", "timestamp")]


def serve(server, release):
    orders = table(
        ORDERS, partition=[("at", "day")], properties={"owner": "ops"}, commits=1, seed=1
    )
    orders["refs"]["v1"] = {"snapshot-id": orders["current-snapshot-id"], "type": "tag"}
    server.put("sales.customers", table(CUSTOMERS, keys=["customer_id"], seed=2))
    recent = view("SELECT order_id FROM sales.orders", ORDERS[:1])
    server.put("marts.recent", recent | {"view-uuid": "00000000-0000-4000-8000-000000000001"})
    server.put("sales.scratch", table(ORDERS, seed=3))
    if release == 2:
        append(evolve(orders, fields([*ORDERS, ("note", "string")])))
        server.drop("sales.scratch")
    server.put("sales.orders", orders)


def covers(now, then):
    """A later version may say more, but not less."""
    if isinstance(then, dict):
        return all(key in now and covers(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(covers, now, then))
    return now == then


@pytest.fixture
def format_1(home):
    home.mkdir()
    (home / "store.db").write_bytes(gzip.decompress(STORE.read_bytes()))


def test_a_format_1_store_opens_whole_and_syncs_on(format_1):
    lake = Lakehouse()
    assert covers(everything(lake), json.loads(ANSWERS.read_text()))
    assert len(lake.show("sales.orders", as_of="v1").columns) == 3
    with RestServer() as server:
        serve(server, 2)
        assert counts(remember(server, allow_move=True)) == (0, 0, 3, 0)
    assert lake.find("email of a customer")[0].name == "sales.customers"


def test_a_migration_runs_once_and_leaves_no_trace_if_it_fails(format_1):
    add = "ALTER TABLE tables ADD COLUMN note TEXT"
    schema.MIGRATIONS.append((add, "not SQL"))
    try:
        with pytest.raises(StoreError):
            names()
        schema.MIGRATIONS[-1] = (add,)
        assert names() == names() == ["marts.recent", "sales.customers", "sales.orders"]
    finally:
        schema.MIGRATIONS.pop()


@pytest.mark.usefixtures("either_store")
def test_a_newer_store_is_refused_and_left_untouched(forge, home):
    forge.put("a.t", table(ORDERS))
    remember(forge)
    with Store.open(find_store()) as store:
        store.db.execute("UPDATE store SET format = 99")
    before = {path: path.read_bytes() for path in home.glob("*")}
    for attempt in (names, lambda: remember(forge)):
        with pytest.raises(StoreError, match=r"format 99.*Upgrade"):
            attempt()
    assert {path: path.read_bytes() for path in home.glob("*")} == before


@pytest.mark.server
def test_a_reader_on_postgres_needs_only_select(forge, postgres_url):
    forge.put("a.orders", table(ORDERS))
    remember(forge, store=postgres_url)
    with Store.open(postgres_url) as store:
        store.db.execute("CREATE ROLE agent LOGIN PASSWORD 'agent'")
        store.db.execute("GRANT USAGE ON SCHEMA cognee_iceberg TO agent")
        store.db.execute("GRANT SELECT ON ALL TABLES IN SCHEMA cognee_iceberg TO agent")
    lake = Lakehouse(store="postgresql://agent:agent@" + postgres_url.rpartition("@")[2])
    assert [table["name"] for table in everything(lake)["tables"]] == ["a.orders"]
    assert lake.find("orders")[0].name == "a.orders"


def test_another_programs_file_is_refused_and_left_untouched(forge, home):
    home.mkdir()
    with closing(sqlite3.connect(home / "store.db")) as theirs:
        theirs.execute("CREATE TABLE recipes (name)")
    for content, cause in (
        ((home / "store.db").read_bytes(), "another program"),
        (b"text" * 99, "not a database"),
    ):
        (home / "store.db").write_bytes(content)
        with pytest.raises(StoreError, match=cause):
            remember(forge)
        assert (home / "store.db").read_bytes() == content


@pytest.mark.parametrize(
    "url",
    [
        "mysql://u:hunter2@db/x",
        "postgresql://u:hunter2@[/x",
        "postgresql://u:a@hunter2@127.0.0.1/x",
    ],
)
def test_a_mistaken_url_is_refused_without_its_password(url):
    with pytest.raises(ConfigError) as refusal:
        Lakehouse(store=url).tables()
    assert "hunter2" not in str(refusal.value)


if __name__ == "__main__":
    with TemporaryDirectory() as folder, RestServer() as server:
        for release in (1, 2):
            serve(server, release)
            remember(server, home=folder)
        ANSWERS.write_text(json.dumps(everything(Lakehouse(folder)), indent=1) + "\n")
        STORE.write_bytes(gzip.compress(Path(folder, "store.db").read_bytes(), mtime=0))
