"""An upgrade masks what is already stored. leaky_story.py says how the old home was made."""

import tarfile

import pytest

from cognee_iceberg import Lakehouse, import_dbt
from cognee_iceberg.home import find_store
from cognee_iceberg.metadata.masking import text
from cognee_iceberg.metadata.remasking import remask_described
from cognee_iceberg.model import Namespace
from cognee_iceberg.store import migration, schema, store
from tests.store.leaky_story import FIXTURE, LEAK, LINK, break_one, leaky, serve, spoiled
from tests.store.test_formats import load_into_postgres
from tests.support import stock_reader
from tests.support.cognee_env import cognee_env
from tests.support.dbt_project import Project
from tests.support.forge import append, evolve, fields
from tests.support.rest_server import RestServer
from tests.support.stories import everything, kinds, names, remember, story, sync_into_cognee


@pytest.fixture
def old_home(home):
    with tarfile.open(FIXTURE) as archive:
        archive.extractall(home, filter="data")
    assert leaks(home)
    return home


def leaks(home):
    return [file for file in home.glob("store.db*") if LEAK.encode() in file.read_bytes()]


@pytest.mark.usefixtures("either_store")
def test_opening_an_old_store_masks_it(old_home):
    if isinstance(url := find_store(), str):
        load_into_postgres(old_home / "store.db", url)
    lake = Lakehouse()

    past = lake.show("leaky.read", as_of="2026-01-01T01:30")
    assert LEAK not in str([everything(lake), past, lake.audit(), lake.status()])
    assert isinstance(url, str) or not leaks(old_home)
    shown = lake.show("leaky.unverified")
    assert shown.columns[0].doc == "API key: ***" and "API key: ***" in shown.unverified
    assert lake.commits("leaky.read")[0].job == "load --hmac-key ***"
    assert ("default_changed", "hmac_key", None, '"***"') in story("leaky.read")
    assert lake.find("unverified")[0].name == "leaky.unverified"


def test_the_first_sync_records_no_change_where_only_the_masking_differs(old_home):
    lake, before = Lakehouse(), story()
    assert lake.show("spoiled.janes").owner == lake.show("spoiled.kims").owner

    with RestServer() as server:
        serve(server)
        remember(server, allow_move=True)

    assert story() == before
    assert lake.show("spoiled.janes").owner == "user:jane2@acme.example"
    assert lake.show("spoiled.kims").properties["max_tokens"] == "4096"
    assert lake.show("spoiled.links").view.queries[0].sql == LINK
    assert not leaks(old_home)


def test_real_changes_are_recorded_by_that_sync_and_the_next(old_home):
    kims = append(spoiled("user:kim99@acme.example", 4))
    evolve(kims, fields([("selector", "string", "Signature: 4-byte selector"), ("gas", "long")]))
    with RestServer() as server:
        serve(server)
        server.put("spoiled.kims", kims)
        server.put("spoiled.janes", append(spoiled("platform", 3)))
        remember(server, allow_move=True)
        assert kinds("spoiled.kims") == ["table_created", "column_added"]
        assert kinds("spoiled.janes") == ["table_created", "owner_changed"]

        changed = append(leaky(0))
        changed["properties"]["hmac_key"] = "none"
        server.put("leaky.read", changed)
        remember(server)
    assert story("leaky.read")[-1][::3] == ("property_changed", "none")


@pytest.mark.cognee
def test_the_next_sync_masks_cognee_also_for_tables_that_it_does_not_read(old_home):
    with RestServer() as server:
        serve(server)
        break_one(server)
        options = ("--uri", server.uri, "--allow-move", "--exclude", "leaky.excluded")
        sync_into_cognee(old_home, *options, code=3)

    dataset = stock_reader.read(cognee_env(old_home), "lakehouse")
    assert dataset.mentions("leaky.excluded") and dataset.mentions("API key: ***")
    assert not dataset.mentions(LEAK)


def test_later_rules_need_only_a_higher_format_and_reach_dropped_tables(
    forge, home, tmp_path, monkeypatch
):
    with monkeypatch.context() as weaker_rules:
        weaker_rules.setattr(text, "labelled_secrets", lambda text: ())
        for seed, name in enumerate(("a.kept", "a.dropped")):
            forge.put(name, leaky(seed))
        remember(forge)
        for name in ("a.kept", "a.dropped"):
            Lakehouse().annotate(name, note=f"API key: {LEAK}", description=f"API key: {LEAK}")
        project = Project()
        project.model(
            "b.made", f"select 1 as a -- API key: {LEAK}", description=f"API key: {LEAK}!"
        )
        import_dbt(project.write(tmp_path / "target"))
        remember(forge)
        forge.drop("a.dropped")
        remember(forge)
    assert leaks(home)
    synced_at = Lakehouse().show("a.kept").synced_at

    for module in (migration, store, schema):
        monkeypatch.setattr(module, "FORMAT", schema.FORMAT + 1)

    assert names() == ["a.kept"] and Lakehouse().show("a.kept").synced_at == synced_at
    assert Lakehouse().show("a.kept").description == "API key: ***"
    assert Lakehouse().export_notes().count("API key: ***") == 4
    assert not leaks(home)


def test_an_owner_that_older_rules_chose_is_chosen_again():
    stored = Namespace(("crm",), {"data_owner": "crm-team", "owner": "root"}, owner="root")
    assert remask_described(stored).owner == "crm-team"
