"""`lineage` and `impact` through jobs, across sources and catalogs."""

import asyncio
import json
from tempfile import TemporaryDirectory

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from cognee_iceberg import Lakehouse, forget_source, import_sql
from cognee_iceberg.cli.main import main
from cognee_iceberg.errors import InputError, UnknownNameError
from cognee_iceberg.lakehouse.walks import LineageCache, downstream, upstream
from cognee_iceberg.model import Edge, Endpoint
from cognee_iceberg.model.edges import outside
from cognee_iceberg.model.jobs import External, JobTrace
from cognee_iceberg.store import sources
from tests.analysis.builders import table
from tests.support import forge as forged
from tests.support.lineage import stored
from tests.support.stories import remember

A, B, SECRET = Endpoint("lake", "s.a"), Endpoint("lake", "s.b"), Endpoint("vault", "s.secret")
TOPIC, BOARD = outside("kafka://broker/events"), outside("board")
ASSETS = [A, B, Endpoint("lake", "s.c"), Endpoint("vault", "s.a"), SECRET, TOPIC, BOARD]
TABLES = [replace(table(at.table, "x y"), catalog=at.catalog) for at in ASSETS if at.catalog]


def job(reader, read, *pairs, source="sql:etl", **options):
    """Each pair is the reader's column and the one that it comes from, as in `xy`."""
    options |= {"source": source, "job": f"make {reader}"}
    ends = ((replace(reader, column=own), replace(read, column=origin)) for own, origin in pairs)
    derived = (Edge(start, "derived_from", end, **options) for start, end in ends)
    return [Edge(reader, "reads", read, **options), *derived]


def put(store, *edges, facts=()):
    for source in ("sql:etl", "dbt:shop"):
        sources.put_edges(store, source, ASSETS, [e for e in edges if e.source == source])
    sources.put_facts(store, "sql:etl", ASSETS, facts)


def distances(start, steps):
    found, level = {}, {start}
    for depth in range(len(steps) + 1):
        found = dict.fromkeys(level, depth) | found
        level = {end for near, end in steps if near in level}
    return found


@pytest.fixture(scope="module")
def shared_store():
    with TemporaryDirectory() as home, stored(home, TABLES) as store:
        yield store


ASSET = st.sampled_from(ASSETS)
PAIRS = st.sets(st.sampled_from(["xx", "xy", "yx", "yy"]), min_size=1, max_size=2).map(sorted)


@settings(max_examples=60)
@given(
    st.lists(st.tuples(ASSET, ASSET, PAIRS, st.sampled_from(["sql:etl", "dbt:shop"])), max_size=12)
)
def test_the_two_walks_are_each_others_inverse_and_agree_with_a_naive_closure(shared_store, jobs):
    store, cache = shared_store, LineageCache()
    edges = [e for a, b, pairs, source in jobs for e in job(a, b, *pairs, source=source)]
    put(store, *edges)
    steps = {(e.start, e.end) for e in edges}
    starts = {end for step in steps for end in step}
    reached = {}
    for walk, way in ((upstream, steps), (downstream, {step[::-1] for step in steps})):
        reached[walk] = set()
        for start in starts:
            found, expected = walk(store, start, cache=cache), distances(start, way)
            others = {end for end in expected if end.whole != start.whole}
            told = {row.address for row in found}
            if start.column:
                told = {replace(row.address, column=c) for row in found for c in row.columns}
            assert told == others
            assert not any(row.possible or row.unknown for row in found)
            assert all(found.path(row)[0].hops[0].address == start.whole for row in found)
            assert walk(store, start, rows=slice(1, 3)) == found[1:3]
            reached[walk] |= {(start, end) for end in told}
            if not start.column:
                assert all(row.depth == expected[row.address] for row in found)
                fed = {
                    e for s in starts if s.column and s.whole == start for e in distances(s, way)
                }
                assert {replace(r.address, column=c) for r in found for c in r.columns} == {
                    end for end in fed if end.whole != start
                }
                near = walk(store, start, depth=1, cache=cache)
                assert [r.address for r in near] == [r.address for r in found if r.depth == 1]
                assert near.cut or near == found
    assert reached[upstream] == {pair[::-1] for pair in reached[downstream]}


@pytest.fixture
def store(home, either_store):
    with stored(home, TABLES) as store:
        yield store


def told(found):
    return [(row.name, row.kind, row.columns, row.possible) for row in found]


def test_a_column_is_possible_beyond_a_job_that_is_not_traced(store):
    python = JobTrace("it is a Python model", source="sql:etl", job=f"make {B}")
    edges = *job(A, TOPIC, "xx"), *job(B, A), *job(BOARD, B, "xy", confidence=0.7, reason="alike")
    put(store, *edges, facts=[(B, python), (BOARD, External("dashboard", source="sql:etl"))])
    lake = Lakehouse()
    found = lake.impact("events", column="X")
    assert told(found) == [
        ("s.a", "table", ("x",), False),
        ("s.b", "table", (), True),
        ("board", "dashboard", (), True),
    ]
    assert found[1].unknown == "it is a Python model"
    assert "GUESS: alike (confidence 0.70)" in next(found[2].rows(""))[2]
    assert told(lake.lineage("board", column="x")) == [
        ("s.b", "table", ("y",), False),
        ("s.a", "table", (), True),
        (TOPIC.table, "external", (), True),
    ]
    assert not any(row.possible for row in lake.impact(TOPIC.table))
    assert "No job names a column z" in lake.impact("events", column="z").notes[1]

    near = lake.lineage("board", depth=2)
    assert (len(near), near.cut) == (2, True) and "Cut at depth 2" in near.notes[-1]
    assert not lake.lineage("board", depth=3).cut
    with pytest.raises(InputError, match="depth"):
        lake.lineage("board", depth=-1)


def test_a_hidden_catalog_is_neither_shown_nor_crossed(store):
    lost = JobTrace(missing=(replace(SECRET, column="z"),), source="sql:etl", job=f"make {B}")
    edges = *job(SECRET, A, "xx"), *job(B, SECRET, "xx"), *job(BOARD, SECRET), *job(B, TOPIC, "yy")
    put(store, *edges, *job(B, ASSETS[2], "yx"), facts=[(B, lost)])
    assert [row.name for row in Lakehouse().impact("lake:s.a")] == ["s.secret", "board", "s.b"]

    lake = Lakehouse(catalogs=["lake"])
    assert not lake.impact("s.a")
    feeding = lake.lineage("s.b", depth=1)
    assert [row.name for row in feeding] == [TOPIC.table, "s.c"]
    assert not (feeding.cut or feeding.notes)
    assert "secret" not in str([lake.impact("s.c"), lake.show("s.b").reads])
    assert [row.name for row in lake.impact(TOPIC.table)] == ["s.b"]
    for name in ("board", "vault:s.secret"):
        with pytest.raises(UnknownNameError, match="There is no table"):
            lake.lineage(name)


def run(tmp_path, sql):
    (tmp_path / "etl.sql").write_text(sql)
    return import_sql(tmp_path / "etl.sql", dialect="spark", source="etl")


def test_a_dropped_table_has_dependents_and_feeds_nothing(forge, tmp_path):
    columns = [("id", "long"), ("amt", "double")]
    for name in ("raw.orders", "raw.rates", "gold.revenue"):
        forge.put(name, forged.table(columns))
    forge.put("bi.rates", forged.view("SELECT r.id FROM raw.rates r, gold.revenue", columns[:1]))
    remember(forge)
    run(tmp_path, "INSERT INTO gold.revenue SELECT r.id, o.amt FROM raw.orders o, raw.rates r")
    lake = Lakehouse()
    answer = CliRunner().invoke(main, ["lineage", "gold.revenue", "--column", "amt", "--json"])
    [row] = json.loads(answer.stdout)
    assert (row["name"], row["columns"], row["source"]) == ("raw.orders", ["amt"], "sql:etl")

    forge.put(
        "raw.orders",
        forged.evolve(forge.get("raw.orders"), forged.fields([columns[0], ("total", "double")])),
    )
    forge.drop("raw.rates")
    remember(forge)
    assert [(r.name, r.broken) for r in lake.impact("raw.rates", column="id")] == [
        ("bi.rates", True),
        ("gold.revenue", True),
    ]
    for column in ("amt", "total"):
        gone, renamed = lake.impact("raw.orders", column=column)[0].faults
        assert "raw.rates, which is gone" in gone and "by its former name amt" in renamed
    feeding = lake.lineage("bi.rates")
    assert [row.name for row in feeding] == ["gold.revenue", "raw.orders"]
    assert "is gone" in feeding.notes[0] and "raw.rates" not in str([*feeding, *feeding.notes])
    with pytest.raises(UnknownNameError, match="was dropped"):
        lake.lineage("raw.rates")

    asyncio.run(forget_source("etl"))
    assert not lake.lineage("gold.revenue")


def test_jobs_are_followed_with_no_catalog_and_by_the_ending_of_a_name(tmp_path):
    run(
        tmp_path,
        """CREATE TABLE db.stage.orders AS SELECT amount AS net FROM db.raw.orders;
        CREATE TABLE db.marts.revenue AS SELECT sum(net) AS total FROM db.stage.orders""",
    )
    lake = Lakehouse()
    assert told(lake.lineage("revenue", column="total")) == [
        ("db.stage.orders", "external", ("net",), False),
        ("db.raw.orders", "external", ("amount",), False),
    ]
    assert [row.via for row in lake.impact("Raw.Orders")] == [
        ("db.raw.orders",),
        ("db.stage.orders",),
    ]
    with pytest.raises(UnknownNameError, match="could be any of"):
        lake.impact("orders")
    with pytest.raises(UnknownNameError, match=r"Did you mean db\.marts\.revenue"):
        lake.impact("revenu")
