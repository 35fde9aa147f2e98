"""One behaviour suite, run against an imitation of each server with the manual's configuration."""

import re
from pathlib import Path

import pytest
import yaml

from cognee_iceberg import Lakehouse, iceberg_source
from cognee_iceberg.errors import DeniedError
from cognee_iceberg.home import find_store
from cognee_iceberg.store import Store
from tests.support import forge, imitations
from tests.support.catalogs import counts, failures, table
from tests.support.stories import kinds

MANUAL = (Path(__file__).parents[2] / "docs/catalogs.md").read_text()
CONFIGURATIONS = yaml.load(
    re.search(r"for each server.*?```yaml(.*?)```", MANUAL, re.DOTALL)[1], yaml.BaseLoader
)["catalog"]
NAMES = {kind: name for name, kind in imitations.IMITATIONS}
VIEW = forge.view("SELECT id FROM sales.orders", [("id", "long")])


def only(*servers):
    return pytest.mark.parametrize("kind", servers, ids=lambda kind: kind.__name__)


def every(test=lambda kind: True):
    return only(*filter(test, NAMES))


@pytest.fixture
def server(kind, tmp_path, monkeypatch):
    """It holds three tables, and its `properties` are the manual's with every host replaced."""
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "key")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "secret")
    with kind() as server:
        server.folder = tmp_path
        server.properties = {"glue.endpoint": server.uri} | {
            key: re.sub("^https://[^/]+", server.uri, value) if key.endswith("uri") else value
            for key, value in CONFIGURATIONS[NAMES[kind]].items()
        }
        server.put("sales.orders", table(seed=1, commits=1, partition=[("id", "bucket[8]")]))
        server.put("sales.refunds", table(seed=2))
        server.put("stock.items", table(seed=3))
        yield server


@pytest.fixture
def sync(server, memory):
    """Syncs again, after a first sync."""
    report = memory.sync(**server.properties)
    assert (counts(report), report.complete) == ((3, 0, 0, 0), True)
    return lambda **properties: memory.sync(**server.properties | properties)


def namespaces():
    with Store.open(find_store(None, None)) as store:
        return [namespace.name for namespace in store.namespaces("lake")]


def documented(server):
    rows = iceberg_source("lake", properties=server.properties)
    return sorted({row["name"] for row in rows})


def test_every_configuration_in_the_manual_is_tested():
    assert set(CONFIGURATIONS) == set(NAMES.values())


@every()
def test_commits_and_migrations_are_followed(server, sync, memory):
    assert counts(sync()) == (0, 0, 3, 0)
    assert kinds("sales.orders") == ["table_created"]

    orders = table(seed=1, commits=2, partition=[("id", "bucket[8]")])
    server.put("sales.orders", forge.evolve(orders, forge.fields([("id", "long"), ("n", "int")])))

    assert counts(sync()) == (0, 1, 2, 0)
    assert kinds("sales.orders") == ["table_created", "column_added"]
    assert len(memory["sales.orders"].activity.commits) == 2


@every()
def test_a_dropped_table_and_a_dropped_namespace_are_forgotten(server, sync, memory):
    server.drop("sales.refunds")
    server.drop_namespace("stock")

    report = sync()

    assert (counts(report), report.complete) == ((0, 0, 1, 2), True)
    assert (memory.names(), namespaces()) == (["sales.orders"], ["sales"])


@every()
def test_a_grant_that_is_revoked_and_restored_loses_no_history(server, sync, memory):
    before = Lakehouse().changes()
    server.drop("sales.refunds")
    server.denied.add("sales.refunds")
    assert counts(sync()) == (0, 0, 2, 1)

    server.denied.clear()
    server.put("sales.refunds", table(seed=2))

    assert sync().complete
    assert Lakehouse().changes() == before


@every()
def test_a_listed_table_that_is_denied_is_kept_unverified(server, sync, memory):
    server.put("sales.refunds", table(seed=2, commits=1))
    server.denied.add("sales.refunds")

    report = sync()

    assert ([name for name, _ in failures(report)], report.removed) == (["sales.refunds"], 0)
    assert memory["sales.refunds"].unverified
    with pytest.raises(Exception, match=r"sales\.refunds cannot be read"):
        documented(server)


@every()
def test_other_formats_are_no_failure_even_under_a_known_name(server, sync, memory):
    server.put_foreign("sales.events")
    server.put_foreign("sales.refunds")

    report = sync()

    assert (report.complete, report.not_iceberg) == (True, 2 if server.foreign else 0)
    assert memory.names() == documented(server) == ["sales.orders", "stock.items"]


@every()
def test_a_sign_in_that_expires_before_a_look_up_is_never_a_drop(server, sync, memory):
    def expire(request):
        looks_up = "/tables/refunds" in request.target or '"Name": "refunds"' in request.body
        return looks_up and server.expired

    server.drop("sales.refunds")
    server.intercept = expire

    assert ("sales.refunds", "denied") in failures(sync(workers="1"))
    assert "sales.refunds" in memory.names()


@every(lambda kind: kind.token_path)
def test_an_expired_token_is_renewed(server, sync):
    def expire(request):
        if "/tables/orders" in request.target:
            server.tokens.clear()
            server.intercept = lambda request: None

    server.requests.clear()
    server.intercept = expire

    assert sync().complete
    assert [request.method for request in server.requests].count("POST") == 2


@every(lambda kind: not kind.view_listing)
def test_views_are_read_and_forgotten(server, sync):
    server.put("sales.recent", VIEW)
    assert counts(sync()) == (1, 0, 3, 0)
    server.drop("sales.recent")
    assert counts(sync()) == (0, 0, 3, 1)


@only(imitations.Polaris)
def test_a_refused_view_listing_protects_only_views(server, sync, memory):
    server.put("sales.recent", VIEW)
    sync()
    server.view_listing = imitations.FORBIDDEN
    server.drop("sales.refunds")

    report = sync()

    assert (failures(report), list(report.views_not_listed)) == ([("sales", "denied")], ["stock"])
    assert memory.names() == ["sales.orders", "sales.recent", "stock.items"]
    assert memory["sales.recent"].unverified and not memory["sales.orders"].unverified
    with pytest.raises(Exception, match="view-endpoints-supported=false"):
        documented(server)
    assert sync(**{"view-endpoints-supported": "false"}).complete
    assert "sales.recent" in memory.names()


@only(imitations.Snowflake)
def test_advertised_views_are_asked_for_unless_turned_off(server, sync):
    assert not server.asked("/views")

    report = sync(**{"view-endpoints-supported": ""})

    assert report.complete
    assert "set view-endpoints-supported=false" in "".join(report.lines())


@only(imitations.Lakekeeper, imitations.OldLakekeeper)
@pytest.mark.parametrize("old", ["sales.Returns", "Returns.returns"])
@pytest.mark.parametrize("renamed", [False, True])
def test_a_name_in_another_case_does_not_keep_the_old_one_alive(server, sync, memory, old, renamed):
    server.etags = True
    server.put(old, table(seed=4))
    sync()
    server.drop(old)
    server.drop_namespace("Returns")
    server.put(old.lower(), table(seed=4 if renamed else 5))

    report = sync()

    assert report.renamed == ({old: old.lower()} if renamed else {})
    assert old.lower() in memory.names() and old not in memory.names()
    assert "Returns" not in namespaces()


@pytest.mark.parametrize(
    ("kind", "left_out", "cure"),
    [
        (imitations.Polaris, "scope", "PRINCIPAL_ROLE:ALL"),
        (imitations.Databricks, "scope", "all-apis"),
        (imitations.Snowflake, "scope", "session:role:"),
        (imitations.Lakekeeper, "oauth2-server-uri", "oauth2-server-uri"),
        (imitations.BigLake, "header.x-goog-user-project", "x-goog-user-project"),
        (imitations.Nessie, "token", "token or credential"),
        (imitations.S3Tables, "rest.sigv4-enabled", "credentials"),
    ],
)
def test_a_sign_in_error_names_the_cure(server, memory, home, left_out, cure):
    with pytest.raises(DeniedError, match=cure) as refusal:
        memory.sync(**server.properties | {left_out: ""})
    assert "warehouse" not in str(refusal.value)
    assert not home.exists()
