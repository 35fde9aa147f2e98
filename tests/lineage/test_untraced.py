"""What could not be traced is visible in every interface, through real syncs."""

import json

import pytest
from click.testing import CliRunner

from cognee_iceberg import Lakehouse
from cognee_iceberg.cli.main import main
from cognee_iceberg.lakehouse.api import QUERIES
from cognee_iceberg.lineage.queries import QueryReader
from cognee_iceberg.mcp_server.tools import tool
from tests.support.forge import append, evolve, fields, table, view
from tests.support.stories import remember

ID, ORDER = [("id", "long")], [("id", "long"), ("amt", "double")]
UNREADABLE = 'SELECT amt FROM prod."s"."o" JOIN c WITH MAGIC ((( \'open'


@pytest.fixture
def lake(forge):
    for name in ("s.o", "s.c", "s.other"):
        forge.put(name, table(ORDER))
    forge.put("m.odd", view(UNREADABLE, ID, dialect="trino", namespace=["s"]))
    forge.put("m.top", view("SELECT id FROM m.odd", ID))
    forge.put("m.plain", view("SELECT id FROM s.o", ID))
    remember(forge)
    return Lakehouse()


def reach(name, **options):
    return [(each.name, each.possible) for each in Lakehouse().impact(name, **options)]


def command(line):
    return CliRunner().invoke(main, line.split(), catch_exceptions=False)


def test_unreadable_sql_is_a_finding_and_no_fault(lake):
    [row] = lake.audit(kind="unparsed_sql")
    assert row.name == "m.odd"
    assert row.findings[0].evidence == "its SQL cannot be parsed as trino; its text names s.c, s.o"
    assert not lake.audit(kind="broken_view")


def test_it_may_depend_on_each_table_that_it_names_and_so_may_its_readers(lake):
    assert reach("s.o") == [("m.plain", False), ("m.odd", True), ("m.top", True)]
    assert reach("s.o", column="amt") == reach("s.c") == [("m.odd", True), ("m.top", True)]
    assert reach("m.odd") == [("m.top", False)]
    assert (lake.show("m.odd").reads, lake.show("m.odd").may_read) == ((), ("s.c", "s.o"))
    assert lake.show("s.o").may_be_read_by == ("m.odd",)


def test_the_command_line_the_diagram_and_the_tool_say_so(lake):
    trace_impact = tool(next(q for q in QUERIES if q.tool == "trace_impact"), lake)
    for text in (command("impact s.c").output, trace_impact(table="s.c")):
        assert "POSSIBLE: its SQL cannot be parsed" in text
    assert "t0 -.-> t1" in command("impact s.c --mermaid").stdout
    first, _ = json.loads(command("impact s.c --json").stdout)
    assert (first["view"], first["kind"], first["possible"]) == ("m.odd", "view", True)
    assert "Possibly read by" in command("show s.c").stdout

    assert not lake.impact("s.other")
    for text in (
        *lake.impact("s.other").notes,
        command("impact s.other").output,
        command("impact s.other --mermaid").stdout,
        trace_impact(table="s.other"),
    ):
        assert "could not be traced" in text and "m.odd" in text


def test_it_follows_tables_that_come_and_go_and_ends_when_the_sql_is_mended(lake, forge):
    forge.put("m.early", view("SELECT ((( FROM s.late", ID))
    forge.drop("s.c")
    remember(forge)
    assert reach("s.c") == [("m.odd", True), ("m.top", True)]
    assert not lake.audit(kind="broken_view")

    forge.put("s.late", table(ID))
    forge.put("m.odd", view("SELECT id FROM s.other", ID))
    remember(forge)
    assert (reach("s.late"), reach("s.c")) == ([("m.early", True)], [])


def test_an_untraced_view_on_a_dependent_view_is_reached(lake, forge):
    forge.put("m.over", view("SELECT ((( FROM m.plain", ID))
    remember(forge)
    assert ("m.over", True) in reach("s.o", column="id")
    assert ("m.over", True) not in reach("s.o", column="amt")


@pytest.mark.parametrize(
    "source",
    ["TABLE(system.query(query => 'SELECT id FROM s.c'))", "IDENTIFIER(lower('S.C'))"],
)
def test_a_table_function_leaves_the_rest_of_the_view_traced(lake, forge, source):
    forge.put("m.odd", view(f"SELECT o.id FROM s.o, {source}", ID, dialect="trino"))
    remember(forge)
    assert reach("s.c")[0] == ("m.odd", True)
    assert lake.impact("s.o", column="id")[0].columns == ("id",)
    assert "table function" in lake.audit(kind="unparsed_sql")[0].findings[0].evidence


def test_a_fault_in_the_tracer_does_not_stop_the_sync(lake, forge, monkeypatch):
    monkeypatch.setattr(QueryReader, "query", lambda *_: 1 / 0)
    forge.put("m.new", view("SELECT id FROM s.other", ID))
    assert remember(forge).added == 1
    assert reach("s.other") == [("m.new", True)]


@pytest.mark.usefixtures("either_store")
def test_any_name_can_be_stored(forge):
    long = "".join(chr(0x4E00 + n * 7919 % 20_000) for n in range(3000))
    forge.put("m.v", view(f"SELECT 1 FROM `a\0b`.t, `{long}`.t, ``.``", ID))
    remember(forge)
    assert not Lakehouse().show("m.v").broken


def test_a_column_that_only_an_old_snapshot_has_leaves_the_view_sound(forge):
    forge.put("s.o", evolve(table([*ID, ("legacy", "long")]), fields(ID)))
    forge.put("m.old", view("SELECT legacy FROM s.o FOR VERSION AS OF 1", ID))
    remember(forge)
    assert not Lakehouse().show("m.old").broken
    assert reach("s.o", column="legacy") == [("m.old", True)]


def test_a_name_in_an_unknown_catalog_is_broken_only_if_we_saw_its_table_go(forge):
    forge.put("s.o", table(ID))
    forge.put("s.kept", table(ID))
    forge.put("m.ours", view("SELECT id FROM prod.s.o", ID))
    forge.put("m.theirs", view("SELECT id FROM postgres.s.refunds", ID))
    forge.put("s.mirror", view("SELECT id FROM postgres.s.mirror", ID))
    remember(forge)
    forge.drop("s.o")
    remember(forge)
    assert [row.name for row in Lakehouse().audit(kind="broken_view")] == ["m.ours"]


def test_a_reader_of_the_same_name_in_another_catalog_is_mentioned(forge):
    forge.put("s.o", table(ID))
    forge.put("m.v", view("SELECT id FROM lake.s.o JOIN postgres.s.o USING (id)", ID))
    forge.put("m.w", view("SELECT id FROM m.v JOIN postgres.s.c USING (id), lake.s.o", ID))
    forge.put("s.c", table(ID))
    remember(forge)
    found = Lakehouse().impact("s.c")
    assert not found and found.notes[0].endswith("which may be this one: m.w.")


def commit(metadata, **summary):
    append(metadata)["snapshots"][-1]["summary"] |= summary
    return metadata


def test_a_materialized_views_storage_table_reads_what_its_last_refresh_did(forge, monkeypatch):
    forge.put("s.o", table(ORDER))
    forge.put("s.c", table(ID))
    storage = commit(table(ID), dependsOnTables="s.o=1,s.empty=,UNKNOWN")
    forge.put("m.st", commit(storage, operation="replace"))
    forge.put("m.v", view("SELECT id FROM m.st", ID))
    remember(forge)
    lake = Lakehouse()
    assert lake.show("m.st").reads == ("s.o",)
    assert [(d.name, d.kind, d.view, d.possible) for d in lake.impact("s.o")] == [
        ("m.st", "table", None, False),
        ("m.v", "view", "m.v", False),
    ]
    assert reach("s.o", column="amt") == [("m.st", True), ("m.v", True)]

    with monkeypatch.context() as patch:
        patch.delattr("cognee_iceberg.lineage.update_lineage")  # These commits must not relink.
        forge.put("m.st", commit(storage, dependsOnTables="s.empty=5,s.o=2"))
        remember(forge)
        del commit(storage, operation="replace")["snapshots"][:-1]
        forge.put("m.st", storage)
        remember(forge)
    forge.put("s.empty", table(ID))
    remember(forge)
    assert lake.show("m.st").reads == ("s.empty", "s.o")

    forge.put("m.st", commit(storage, dependsOnTables="s.c=3"))
    remember(forge)
    assert (lake.show("m.st").reads, reach("s.o")) == (("s.c",), [])
    forge.drop("s.c")
    remember(forge)
    assert reach("s.c") == [("m.st", False), ("m.v", False)]
    assert not lake.audit(kind="broken_view")

    forge.put("m.st", table(ID, commits=1))
    remember(forge)
    assert reach("s.c") == []


def test_impact_names_the_roles_of_a_column(forge):
    columns = [("order_id", "long"), ("customer_id", "long"), ("ts", "timestamp"), ("n", "int")]
    orders = table(columns, keys=["order_id"], partition=[("ts", "day"), ("n", "void")])
    key = {"source-id": 3, "transform": "identity", "direction": "desc", "null-order": "nulls-last"}
    orders |= {"default-sort-order-id": 1, "sort-orders": [{"order-id": 1, "fields": [key]}]}
    forge.put("s.orders", orders)
    forge.put("s.customers", table([("customer_id", "long")], keys=["customer_id"]))
    remember(forge)

    def notes(column, name="s.orders"):
        return Lakehouse().impact(name, column=column).notes

    assert notes("ts") == [
        "ts is a partition source: s.orders is partitioned by day(ts).",
        "ts is a sort key: s.orders is sorted by ts desc nulls-last.",
    ]
    assert "identifier" in notes("order_id")[0]
    assert "join key, with s.customers.customer_id" in notes("customer_id")[0]
    assert "join key, with s.orders.customer_id" in notes("customer_id", "s.customers")[1]
    assert notes("n") == []
    answer = command("impact s.orders --column ts --json")
    assert json.loads(answer.stdout) == [] and "partition source" in answer.stderr
