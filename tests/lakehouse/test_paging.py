"""Pages and totals come from SQL and stored facts, and must agree with reading every table."""

from collections import Counter
from functools import partial
from itertools import permutations
from math import inf, log

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cognee_iceberg import Lakehouse, import_sql
from cognee_iceberg.analysis.audit import audit
from cognee_iceberg.analysis.join_paths import JoinHop, shortest_path
from cognee_iceberg.home import find_store
from cognee_iceberg.lakehouse.walks import LineageCache
from cognee_iceberg.model import Endpoint
from cognee_iceberg.pipeline.import_openlineage import import_events
from cognee_iceberg.store import Store, sources
from tests.support.events import event
from tests.support.forge import append, evolve, fields, table, view
from tests.support.jobs import script
from tests.support.stories import remember

CUSTOMERS = [("customer_id", "long"), ("email", "string")]
ORDERS = [("order_id", "long"), ("customer_id", "long"), ("item_id", "long")]


@pytest.fixture
def lake(forge, either_store, tmp_path):
    described = {"comment": "Said", "owner": "ops", "password": "Zq8vN2xLp0Rt7YwK4mB9"}
    forge.put_all(
        {
            "a.customers": table(CUSTOMERS, keys=["customer_id"]),
            "a.orders": append(table(ORDERS, keys=["order_id"], commits=8), 5),
            "a.items": table([("item_id", "long")], keys=["item_id"], properties=described),
            "a.refunds": table(ORDERS, commits=201),
            "a.copy": table([("contact", "string")]),
            "a.cleared": table(CUSTOMERS[1:]),
            "a.broken": view("SELECT gone FROM a.orders", [("gone", "long")]),
            "a.garbled": view("SELEC ((", [("x", "long")]),
            "owned.plain": table(ORDERS[:1]),
        }.items()
    )
    forge.describe_namespace("owned", owner="finance")
    remember(forge)
    import_sql(script(tmp_path, "INSERT INTO a.copy SELECT email FROM a.customers"))
    lake = Lakehouse()
    lake.annotate("a.orders", owner="ada", description="Orders")
    lake.annotate("a.refunds", column="order_id", description="The order")
    lake.annotate("a.cleared", column="email", personal_data="none")
    lake.annotate("a.items", column="item_id", personal_data="device")
    lake.annotate("a.items", column="item_id", joins="a.orders.item_id")
    lake.annotate("a.refunds", column="customer_id", not_joins="a.customers.customer_id")
    return lake


def paged(query, size):
    total = query(limit=size).total
    return [row for offset in range(0, total, size) for row in query(limit=size, offset=offset)]


def test_the_audit_is_that_of_every_table_read_in_full(lake, forge):
    def check():
        with Store.reading(find_store()) as store:
            records = store.records("lake", store.names("lake"))
            expected = {r.table.name: found for r in records if (found := audit(r))}
        assert [(row.name, row.findings) for row in paged(lake.audit, 2)] == [*expected.items()]
        counts = Counter(kind for found in expected.values() for kind in {f.kind for f in found})
        assert {kind: lake.audit(kind=kind, limit=1).total for kind in counts} == counts
        assert all(f"{kind} {count}" in lake.audit().notes[0] for kind, count in counts.items())
        return counts

    assert len(check()) == 9
    forge.put("a.orders", append(forge.get("a.orders")))
    forge.put("a.customers", evolve(forge.get("a.customers"), fields(CUSTOMERS[:1])))
    forge.drop("a.refunds")
    remember(forge)
    assert "snapshot_buildup" not in check()
    with Store.writing(find_store()) as store, store.db.transaction():
        store.db.execute("DELETE FROM facts WHERE kind = 'Checkup'")
    assert "secret_in_properties" in check()


def test_joins_are_counted_without_those_that_lose_or_have_lost_a_column(lake, forge, monkeypatch):
    def check():
        with Store.reading(find_store()) as store:
            every = sources.edges_of(store.db, store.ids("lake").values(), ["joins"])
        found = paged(lambda **page: lake.joins(min_confidence=0, **page), 2)
        assert [(j.source, j.target) for j in found] == [(str(e.start), str(e.end)) for e in every]
        assert lake.joins(min_confidence=0, limit=1).total == len(every)
        assert paged(partial(lake.joins, "a.orders"), 1) == lake.joins("a.orders")
        return len(every)

    before = check()
    assert [join.origin for join in lake.joins("a.customers", "a.items")] == ["inference", "person"]
    forge.put("a.customers", evolve(forge.get("a.customers"), fields(CUSTOMERS)[1:]))
    monkeypatch.setattr("cognee_iceberg.pipeline.sync.relink", lambda *_: None)  # Killed before it.
    remember(forge)
    assert 0 < check() < before
    assert not lake.joins("a.customers", "a.items")


def test_changes_and_notes_come_in_pages_of_one_order(lake):
    for query in (lake.changes, lake.notes):
        assert paged(query, 2) == query() and len(query()) > 4
    assert lake.changes(namespace="owned", limit=1).total == 1


def test_loaded_lineage_outlasts_a_run_but_not_a_new_edge(lake):
    cache = LineageCache()

    def graph_after(minute, *inputs):
        import_events([event(minute, inputs, ["a.copy"])])
        with Store.reading(find_store()) as store, cache.graph(store, "upstream") as graph:
            return graph, len(graph.walk(store, Endpoint("lake", "a.copy"), 0))

    first, reached = graph_after(1, "a.orders")
    assert graph_after(2, "a.orders") == (first, reached)
    assert graph_after(3, "a.orders", "a.items")[1] == reached + 1


TABLES = st.sampled_from("abcde")


def cost(path, table):
    """Of going along it from a table, with the table that it ends at."""
    total, referred_to = 0.0, False
    for hop in path:
        if table not in hop[:2] or hop.start == hop.end:
            return inf, None
        follows = hop.start == table
        total += 0.5 - log(hop.confidence) + (referred_to and not follows)
        table, referred_to = hop.end if follows else hop.start, follows
    return total, table


@given(st.lists(st.builds(JoinHop, TABLES, TABLES, st.sampled_from([0.3, 0.7, 1.0])), max_size=6))
def test_no_chain_of_joins_is_cheaper_than_the_path(hops):
    path = shortest_path(lambda table: [hop for hop in hops if table in hop[:2]], "a", "b")
    chains = (cost(chain, "a") for length in range(1, 7) for chain in permutations(hops, length))
    best = min((total for total, end in chains if end == "b"), default=None)
    assert (path == []) if best is None else cost(path, "a") == (pytest.approx(best), "b")


def test_a_path_gives_every_column_of_a_hop(forge):
    forge.put("a.airports", table([("airport_id", "long")], keys=["airport_id"]))
    forge.put("a.flights", table([("origin_airport_id", "long"), ("dest_airport_id", "long")]))
    remember(forge)

    path = Lakehouse().joins("a.flights", "a.airports")

    assert {join.source for join in path} == {
        f"a.flights.{end}_airport_id" for end in ("origin", "dest")
    }
