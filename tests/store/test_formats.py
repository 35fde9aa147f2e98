"""Homes that other versions wrote. story.py says how each fixture was made."""

import json
import shutil
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from cognee_iceberg import Lakehouse
from cognee_iceberg.errors import ConfigError, StoreError
from cognee_iceberg.home import find_store
from cognee_iceberg.model.redaction import NOT_KEPT
from cognee_iceberg.store import Store, migration
from tests.store.story import ORDERS, SCRUBBED, serve
from tests.support import stock_reader
from tests.support.cognee_env import cognee_env
from tests.support.forge import table
from tests.support.rest_server import RestServer
from tests.support.stories import counts, everything, names, remember, sync_into_cognee

formats = pytest.mark.parametrize("format_", [1, 2])


def unpack(format_, home):
    with tarfile.open(Path(__file__).with_name(f"format-{format_}.tar.xz")) as archive:
        archive.extractall(home, filter="data")


def load_into_postgres(file, url):
    """Format 1 had the same SQL on both databases."""
    import psycopg

    with closing(sqlite3.connect(file)) as old, psycopg.connect(url) as new:
        new.execute("CREATE SCHEMA cognee_iceberg; SET search_path = cognee_iceberg")
        schema = "SELECT type, name, sql FROM sqlite_master WHERE sql NOT NULL ORDER BY rowid"
        for kind, name, sql in old.execute(schema).fetchall():
            new.execute(sql)
            for row in old.execute(f"SELECT * FROM {name}") if kind == "table" else ():
                new.execute(f"INSERT INTO {name} VALUES ({', '.join(['%s'] * len(row))})", row)


def covers(now, then):
    """A later version may say more, but not less, apart from text that was scrubbed."""
    if isinstance(then, dict):
        return all(key in now and covers(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(covers, now, then))
    if SCRUBBED in str(then):
        return now in (NOT_KEPT, "SELECT order_id FROM sales.orders WHERE ? > ?")
    return now == then


@formats
@pytest.mark.usefixtures("either_store")
def test_an_older_store_opens_whole_and_syncs_on(home, format_):
    unpack(format_, home)
    if isinstance(url := find_store(), str):
        load_into_postgres(home / "store.db", url)
    lake, then = (
        Lakehouse(),
        json.loads(Path(__file__).with_name(f"format-{format_}.json").read_text()),
    )

    now = everything(lake)
    for answers in (now, then):
        answers["changes"].sort(key=lambda change: (change["table"], change["kind"], change["at"]))
    assert covers(now, then)
    past = lake.show("sales.orders", as_of="v1")
    assert len(past.columns) == 3 and SCRUBBED not in str(past)
    assert [each.columns for each in lake.impact("crm.customers", column="contact")] == [("email",)]
    assert [each.broken for each in lake.impact("sales.scratch")] == [True]
    assert lake.find("clients")[0].name == "crm.customers"
    if format_ > 1:
        assert lake.notes("sales.nightly")[0].target == "crm.customers"
        assert "Never reused" in str(lake.notes()) and "Safe to drop" in lake.export_notes()
    if not isinstance(url, str):
        assert not [f for f in home.glob("store.db*") if SCRUBBED.encode() in f.read_bytes()]

    with RestServer() as server:
        serve(server, 2)
        report = remember(server, allow_move=True)
    # Format 1 had a vector for each table, and has none for the words that they are now made of.
    assert (counts(report), bool(report.embedded)) == ((0, 0, 5, 0), format_ == 1)
    assert everything(lake)["changes"] == sorted(now["changes"], key=json.dumps)


@formats
@pytest.mark.cognee
def test_a_dataset_that_an_older_version_published_ends_as_a_fresh_one_would(
    home, tmp_path, format_
):
    unpack(format_, home)
    fresh = tmp_path / "fresh"
    fresh.mkdir()
    shutil.copy(home / "store.db", fresh)

    with RestServer() as server:
        serve(server, 2)
        for each in (home, fresh):
            sync_into_cognee(each, "--uri", server.uri, "--allow-move")
    upgraded, new = (stock_reader.read(cognee_env(each), "lakehouse") for each in (home, fresh))

    assert upgraded.content() == new.content()
    assert upgraded.mentions("sales.orders") and not upgraded.mentions(SCRUBBED)


def test_a_migration_that_fails_leaves_the_store_as_it_was(home, monkeypatch):
    unpack(1, home)
    with monkeypatch.context() as faulty:
        faulty.setattr(migration, "_copy_search_index", lambda store: store.db.execute("not SQL"))
        with pytest.raises(StoreError):
            names()
    with closing(sqlite3.connect(home / "store.db")) as db:
        assert db.execute("SELECT format FROM store").fetchone() == (1,)
    assert len(names()) == 5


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
def test_a_reader_on_postgres_needs_only_select_also_after_a_migration(home, postgres_url):
    import psycopg

    unpack(1, home)
    load_into_postgres(home / "store.db", postgres_url)
    with psycopg.connect(postgres_url) as db:
        db.execute("CREATE ROLE agent LOGIN PASSWORD 'agent'")
        db.execute("GRANT USAGE ON SCHEMA cognee_iceberg TO agent")
        db.execute("GRANT SELECT ON ALL TABLES IN SCHEMA cognee_iceberg TO agent")
    Store.open(postgres_url).close()

    lake = Lakehouse(store="postgresql://agent:agent@" + postgres_url.rpartition("@")[2])

    assert len(everything(lake)["tables"]) == 5
    assert lake.find("orders")[0].name == "sales.orders"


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
