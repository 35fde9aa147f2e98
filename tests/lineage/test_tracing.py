import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.analysis.builders import CUSTOMERS, ORDERS, lineages, table, traced, view


def trace(sql, columns="x", **options):
    return lineages(CUSTOMERS, ORDERS, view("marts.v", columns, sql, **options))["marts.v"]


def short(refs):
    return " ".join(sorted(str(ref).removeprefix("sales.") for ref in refs))


@pytest.mark.parametrize(
    ("dialect", "sql", "origins"),
    [
        ("spark", "SELECT amount * 2 FROM sales.orders", "orders.amount"),
        ("spark", "SELECT AMOUNT FROM Sales.ORDERS", "orders.amount"),
        ("spark", "SELECT sales.orders.amount FROM sales.orders;", "orders.amount"),
        ("spark", "SELECT count(*) FROM sales.orders", ""),
        ("spark", "SELECT c.address.city FROM sales.customers c", "customers.address.city"),
        ("spark", "SELECT address['city'] FROM sales.customers", "customers.address.city"),
        ("spark", "SELECT phones[0].num FROM sales.customers", "customers.phones.element.num"),
        ("spark", "SELECT phones.num FROM sales.customers", "customers.phones.element.num"),
        ("spark", "SELECT attrs['tier'] FROM sales.customers", "customers.attrs.value"),
        ("spark", "SELECT address.* FROM sales.customers", "customers.address.street"),
        ("spark", "SELECT * EXCEPT (order_id) FROM sales.orders", "orders.customer_id"),
        ("spark", "SELECT transform(phones, p -> p.num) FROM sales.customers", "customers.phones"),
        (
            "spark",
            "SELECT p.num FROM sales.customers LATERAL VIEW explode(phones) e AS p",
            "customers.phones.element.num",
        ),
        (
            "spark",
            "SELECT v FROM (SELECT explode(attrs) AS (k, v) FROM sales.customers)",
            "customers.attrs.value",
        ),
        (
            "trino",
            'SELECT n FROM "sales"."customers" CROSS JOIN UNNEST(phones) AS p(k, n)',
            "customers.phones.element.num",
        ),
        (
            "spark",
            "WITH a(b) AS (SELECT address FROM sales.customers) SELECT b.city FROM a",
            "customers.address.city",
        ),
        (
            "spark",
            "SELECT status FROM sales.orders UNION ALL SELECT name FROM sales.customers",
            "customers.name orders.status",
        ),
        (
            "trino",
            "SELECT status FROM sales.orders EXCEPT SELECT name FROM sales.customers",
            "orders.status",
        ),
        (
            "trino",
            "WITH RECURSIVE r(n) AS (SELECT order_id FROM sales.orders "
            "UNION ALL SELECT n + 1 FROM r) SELECT n FROM r",
            "orders.order_id",
        ),
        (
            "spark",
            "SELECT (SELECT max(amount) FROM sales.orders o WHERE o.customer_id = c.customer_id) "
            "FROM sales.customers c",
            "orders.amount",
        ),
        (
            "spark",
            "SELECT b FROM (SELECT amount AS a, a + 1 AS b FROM sales.orders)",
            "orders.amount",
        ),
        (
            "spark",
            "SELECT sum(amount) OVER (PARTITION BY status) FROM sales.orders",
            "orders.amount orders.status",
        ),
        (
            "spark",
            "SELECT paid FROM sales.orders PIVOT (sum(amount) FOR status IN ('paid' AS paid))",
            "orders.amount orders.status",
        ),
        (
            "trino",
            "SELECT name FROM (sales.orders JOIN sales.customers USING (customer_id))",
            "customers.name",
        ),
        ("trino", "SELECT _col0 FROM (SELECT sum(amount) FROM sales.orders)", "orders.amount"),
        (
            "spark",
            "SELECT key FROM (SELECT explode(attrs) FROM sales.customers)",
            "customers.attrs.key",
        ),
        (
            "snowflake",
            "SELECT x FROM (SELECT * RENAME (amount AS x) FROM sales.orders)",
            "orders.amount",
        ),
        (
            "trino",
            "SELECT status FROM sales.orders MATCH_RECOGNIZE (PARTITION BY status "
            "MEASURES last(a.amount) AS m PATTERN (a+) DEFINE a AS amount > 1)",
            "orders.status",
        ),
        ("trino", "SELECT a FROM (VALUES (1, 2)) t(a, b)", ""),
        ("spark", "SELECT id FROM range(3)", ""),
        ("spark", "SELECT concat(_file, current_user) FROM sales.orders", ""),
        ("snowflake", "SELECT dateadd(day, 1, status::date) FROM sales.orders", "orders.status"),
        ("flink", "SELECT `amount` FROM `sales`.`orders`", "orders.amount"),
        ("spark", "SELECT amount FROM sales.orders WHERE status = ***", "orders.amount"),
    ],
)
def test_a_column_is_traced_to_its_origins(dialect, sql, origins):
    lineage = trace(sql, dialect=dialect)
    assert (lineage.unparsed, lineage.faults) == (None, ())
    assert short(lineage.columns.get("x", ())) == origins


def test_filters_joins_and_unselected_columns_are_needed_too():
    lineage = trace(
        "SELECT name FROM (SELECT c.name, c.address.city, o.amount FROM sales.customers c "
        "JOIN sales.orders o ON c.customer_id = CAST(o.customer_id AS bigint) "
        "WHERE status = 'paid') ORDER BY amount"
    )
    assert short(lineage.uses) == (
        "customers.address.city customers.customer_id "
        "orders.amount orders.customer_id orders.status"
    )
    assert [short(pair) for pair in lineage.equalities] == [
        "customers.customer_id orders.customer_id"
    ]


def test_a_cte_hides_a_table_of_its_name():
    lineage = trace("WITH orders AS (SELECT 1 AS n) SELECT n FROM orders", namespace=("sales",))
    assert (lineage.tables, lineage.faults) == ((), ())


def test_a_star_keeps_the_columns_that_the_view_was_made_with():
    lineage = trace("SELECT * FROM sales.orders", "status order_id")
    assert {name: short(refs) for name, refs in lineage.columns.items()} == {
        "status": "orders.status",
        "order_id": "orders.order_id",
    }


@pytest.mark.parametrize(
    ("sql", "columns", "fault"),
    [
        ("SELECT 1 FROM sales.refunds", "x", "there is no table or view sales.refunds"),
        ("SELECT 1 FROM lake.sales.refunds", "x", "there is no table or view sales.refunds"),
        ("SELECT 1 FROM sales.refunds.snapshots", "x", "there is no table or view sales.refunds"),
        ("SELECT 1 FROM sales.`refunds$files`", "x", "there is no table or view sales.refunds"),
        (
            "SELECT 1 FROM prod.sales.refunds, prod.sales.orders",
            "x",
            "there is no table or view sales.refunds",
        ),
        ("SELECT max(day) FROM sales.orders", "x", "there is no column day in sales.orders"),
        ("SELECT tax FROM sales.orders", "x", "there is no column tax in sales.orders"),
        ("SELECT * FROM sales.orders", "status tax", "there is no column tax in sales.orders"),
        (
            "SELECT address.zip FROM sales.customers",
            "x",
            "there is no column address.zip in sales.customers",
        ),
    ],
)
def test_a_broken_view_says_why(sql, columns, fault):
    assert trace(sql, columns).faults == (fault,)


@pytest.mark.parametrize(
    ("sql", "columns"),
    [
        ("SELECT b FROM s.t AS t (a, b, c)", "x"),
        ("WITH w (a, b, c) AS (SELECT * FROM s.t) SELECT b FROM w", "x"),
        ("SELECT b FROM (SELECT * FROM s.t) AS t (a, b, c)", "x"),
        ("SELECT * FROM s.t", "a b c"),
    ],
)
def test_a_drop_under_a_list_of_names_breaks_the_view_and_shifts_no_column(sql, columns):
    before, after = (
        lineages(table("s.t", held), view("m.v", columns, sql))["m.v"]
        for held in ("id email city", "email city")
    )
    needed = {*before.uses, *(ref for refs in before.columns.values() for ref in refs)}
    assert (before.faults, short(needed)) == ((), "s.t.city s.t.email s.t.id")
    assert after.faults == ("it gives 3 names to 2 columns of s.t",)
    assert (after.columns, short(after.may_read)) == ({}, "s.t")


def test_breakage_spreads_through_views_and_a_cycle_is_broken():
    found = lineages(
        ORDERS,
        view("sales.a", "x", "SELECT tax FROM orders"),
        view("sales.b", "x", "SELECT x FROM a"),
        view("sales.c", "x", "SELECT x FROM d"),
        view("sales.d", "x", "SELECT x FROM c"),
        view("sales.e", "x", "SELECT amount FROM orders"),
    )
    assert [name for name, lineage in found.items() if not lineage.broken] == ["sales.e"]
    assert found["sales.b"].broken_upstream == ("sales.a",)


@pytest.mark.parametrize(
    ("name", "options", "ours"),
    [
        ("lake.sales.orders", {}, True),
        ("prod.sales.orders", {}, True),
        ("prod.sales.orders", {"catalog": "spark_catalog"}, True),
        ("spark_catalog.sales.orders", {"catalog": "spark_catalog"}, False),
        ("iceberg.sales.orders", {"catalog": "iceberg", "dialect": "trino"}, True),
        ("postgres.sales.orders", {"catalog": "iceberg", "dialect": "trino"}, False),
        ("postgres.sales.orders", {"catalog": "lake"}, False),
        ("hr.people", {}, False),
    ],
)
def test_what_lies_outside_the_catalog_is_external_and_not_broken(name, options, ours):
    lineage = trace(f"SELECT amount FROM {name}", **options)
    assert (lineage.tables, lineage.external) == (
        (("sales.orders",), ()) if ours else ((), (name,))
    )
    assert not lineage.broken


def test_the_last_table_of_a_namespace_is_missed_when_dropped():
    reader = view("marts.v", "x", "SELECT 1 FROM hr.people")
    assert lineages(reader, namespaces=[("hr",)])["marts.v"].broken


def test_exact_case_wins_and_nested_namespaces_are_found():
    found = lineages(
        table("a.b.T", "x"),
        table("a.b.t", "x"),
        view("m.upper", "x", "SELECT x FROM a.b.T"),
        view("m.quoted", "x", 'SELECT x FROM "a.b".t', dialect="trino"),
    )
    assert (found["m.upper"].tables, found["m.quoted"].tables) == (("a.b.T",), ("a.b.t",))


DOUBLING = ", ".join(f"t{n + 1} AS (SELECT * FROM t{n} a, t{n} b)" for n in range(40))


@pytest.mark.parametrize(
    ("sql", "why"),
    [
        ("", "not a single query"),
        ("DROP TABLE sales.orders", "not a single query"),
        ("SELECT 1; SELECT 2", "not a single query"),
        ("SELECT 'open", "cannot be parsed"),
        ("SELECT " + "(" * 5000 + "1" + ")" * 5000, "cannot be parsed"),
        ("SELECT " + "struct(" * 24 + "1" + ")" * 24, "too complex"),
        ("SELECT 1" + " " * 1_000_000, "longer than"),
        (f"WITH t0 AS (SELECT * FROM sales.orders), {DOUBLING} SELECT * FROM t40", "too large"),
        ("SELECT `(.*)*x` FROM sales.orders", "repeats a group"),
        (f"SELECT `{'.*' * 40}x` FROM sales.orders", "too large"),
    ],
    ids=range(10),
)
def test_sql_that_cannot_be_traced_is_unknown_and_not_broken(sql, why):
    lineage = trace(sql)
    assert why in lineage.unparsed
    assert not lineage.broken


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [("athena", "SELECT {}"), ("trino", "SELECT {}"), ("spark", "SELECT /*+ h({}) */ 1")],
)
def test_backtracking_is_bounded_in_nested_parsers_too(dialect, sql):
    brackets = "array[" * 24 + "1" + "]" * 24
    assert "too complex" in trace(sql.format(brackets), dialect=dialect).unparsed


def test_long_unions_and_conditions_are_traced():
    union = " UNION ALL ".join(["SELECT amount FROM sales.orders"] * 1200)
    condition = " OR ".join(["status = 'a'"] * 1200)
    assert short(trace(f"{union} WHERE {condition}").columns["x"]) == "orders.amount"


def test_sql_never_reaches_the_log(caplog):
    trace("SELECT json_extract(status, '\x1b[2J$$') FROM sales.orders", dialect="trino")
    assert not caplog.records


def test_sqlglot_is_not_imported_until_a_view_needs_tracing():
    modules = ("lineage", "lineage.walk", "analysis.audit", "analysis.joins")
    imports = "".join(f"import cognee_iceberg.{module};" for module in modules)
    code = f"{imports}import sys;sys.exit('sqlglot' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


TOKENS = """SELECT FROM WHERE JOIN ON USING ( ) , * . AS a c amount address city phones
    [ ] 0 = UNION WITH LATERAL VIEW explode UNNEST sales.orders sales.customers VALUES
    GROUP BY ORDER 1 1e9 EXISTS NATURAL PIVOT FOR IN 'x' *** EXCEPT TABLE"""


@settings(max_examples=300)
@given(st.lists(st.sampled_from(TOKENS.split()), max_size=9), st.sampled_from(["spark", "trino"]))
def test_any_sql_gives_a_lineage_of_real_columns(tokens, dialect):
    real = {f"{t.name}.{column.name}" for t in (CUSTOMERS, ORDERS) for column in t.columns}
    for sql in ("SELECT {} FROM sales.customers c", "SELECT * FROM sales.customers c {}"):
        lineage = trace(sql.format(" ".join(tokens)), dialect=dialect)
        assert {str(ref) for ref in (*lineage.uses, *lineage.columns.get("x", ()))} <= real


NAMES = st.sampled_from(["a.t", "a.T", "a.u", "b.t", "a.b.t", "b.v"])
WRITTEN = NAMES | st.sampled_from(["t", "U", "lake.a.t", "prod.a.u", "pg.b.t", "c.t"])
DEFINITIONS = st.none() | st.tuples(
    st.sampled_from(["x", "y", "x y"]),
    st.none() | st.tuples(st.sampled_from(["*", "x", "l.y"]), WRITTEN, WRITTEN),
)


@settings(max_examples=150)
@given(st.lists(st.tuples(st.dictionaries(NAMES, DEFINITIONS, max_size=3), st.booleans())))
def test_an_incremental_update_equals_a_fresh_one(steps):
    tables, known, edges = {}, {}, {}
    for edits, has_empty_namespace in steps:
        for name, definition in edits.items():
            tables.pop(name, None)
            if definition:
                columns, query = definition
                sql = query and "SELECT {} FROM {} l JOIN {} r USING (x)".format(*query)
                tables[name] = view(name, columns, sql) if sql else table(name, columns)
        namespaces = [("c",)] if has_empty_namespace else []
        known, retraced = traced(tables.values(), namespaces, known, edits)
        edges = {name: (edges | retraced)[name] for name in known}
        assert (known, edges) == traced(tables.values(), namespaces)
