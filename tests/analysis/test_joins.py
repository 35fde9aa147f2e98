import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cognee_iceberg.analysis.join_paths import JoinHop, shortest_path
from cognee_iceberg.analysis.joins import (
    DEFAULT_CONFIDENCE,
    JoinInference,
    directory,
    infer,
    neighbourhood,
)
from cognee_iceberg.analysis.joins.evidence import evidence_of, with_evidence
from cognee_iceberg.analysis.joins.index import JoinIndex
from cognee_iceberg.analysis.joins.profile import profile
from cognee_iceberg.model import Endpoint
from cognee_iceberg.model.jobs import JobTrace
from tests.analysis.builders import CUSTOMERS, ORDERS, table, traced, view


def inference(index, tables, keys=()):
    """`tables` are by id. `keys` are imported for each of them."""

    def load(ids):
        return {id: profile(id, tables[id], keys) for id in ids if id in tables}

    return JoinInference("lake", index, load)


def infer_joins(tables, traces, jobs=(), keys=()):
    by_id = dict(enumerate(tables))
    fresh = inference(JoinIndex.empty(), by_id, keys)
    profiles = fresh.profiles(fresh.update(by_id, first=True)).values()
    found = with_evidence(fresh.joins(profiles), evidence_of("lake", traces, jobs), profiles)
    return sorted(found, key=lambda join: (join.start, join.end))


def joins(*tables):
    found = infer_joins(tables, traced(tables)[0])
    return {str(j.start): str(j.end) for j in found if j.confidence >= DEFAULT_CONFIDENCE}


@pytest.mark.parametrize(
    ("column", "name", "columns", "target"),
    [
        ("customer_id", "customers", "id name", "id"),
        ("CustomerID", "Customer", "CustomerID name", "CustomerID"),
        ("customerid", "customers", "id name", "id"),
        ("id_customer", "customers", "id name", "id"),
        ("billing_address_id", "addresses", "id city", "id"),
        ("customer_key", "dim_customer", "customer_key customer_id name", "customer_key"),
        ("customer_id", "dim_customer", "customer_key customer_id name", "customer_id"),
        ("category_id_2", "categories", "id name", "id"),
        ("dept_id", "departments", "id name", "id"),
        ("person_id", "people", "id name", "id"),
        ("device_uuid", "devices", "id uuid", "uuid"),
        ("country", "countries", "code name", "code"),
        ("origin_airport", "airports", "code name", "code"),
        ("method_id", "payment_methods", "id name", "id"),
        ("owner_id", "users", "id name", "id"),
        ("status_id", "statuses", "id label", "id"),
    ],
)
def test_a_reference_is_found_without_declared_keys(column, name, columns, target):
    found = joins(table("a.sales", f"id {column}"), table(f"a.{name}", columns))
    assert found == {f"a.sales.{column}": f"a.{name}.{target}"}


def test_columns_that_merely_share_a_name_are_not_joined():
    columns = "id:long name code status created_at:timestamp amount:double external_user_id"
    names = ("users", "invoices", "names", "amounts")
    assert joins(*(table(f"a.{name}", columns, key="id") for name in names)) == {}


def test_tables_keyed_by_tenant_and_id_are_not_joined_on_that():
    tables = [table(f"a.{name}", "tenant_id id", key="tenant_id id") for name in ("cars", "pets")]
    assert joins(*tables, table("a.logs", "id tenant_id")) == {}


def test_nested_fields_and_lists_refer_too():
    events = table(
        "sales.events", {"id": "long", "customer": {"id": "long"}, "order_ids": ["long"]}
    )
    assert joins(CUSTOMERS, ORDERS, events) == {
        "sales.events.customer.id": "sales.customers.customer_id",
        "sales.events.order_ids": "sales.orders.order_id",
        "sales.orders.customer_id": "sales.customers.customer_id",
    }


def test_a_table_refers_to_itself_only_as_a_hierarchy():
    staff = table("hr.employees", "id manager_id parent_id payroll_employee_id")
    assert joins(staff) == {
        "hr.employees.manager_id": "hr.employees.id",
        "hr.employees.parent_id": "hr.employees.id",
    }


def test_a_composite_key_is_joined_whole():
    assert joins(
        table("a.stores", "store_id year:int size", key="store_id year"),
        table("a.visits", "id store_id year:int"),
    ) == {"a.visits.store_id": "a.stores.store_id", "a.visits.year": "a.stores.year"}


@pytest.mark.parametrize(
    "doc",
    [
        "References sales.customers.customer_id",
        "Who paid. FK to `customers`",
        "Foreign key to Customers(customer_id).",
    ],
)
def test_a_comment_names_the_target(doc):
    paid = table("finance.payments", "id payer:long", docs={"payer": doc})
    assert joins(CUSTOMERS, paid) == {"finance.payments.payer": "sales.customers.customer_id"}


def test_a_view_proves_a_join_that_no_name_suggests():
    sql = "SELECT 1 FROM sales.customers c JOIN web.hits h ON h.who = c.customer_id"
    tables = CUSTOMERS, table("web.hits", "who:long"), view("marts.v", "x", sql)
    [join] = infer_joins(tables, traced(tables)[0])
    assert (str(join.start), str(join.end)) == ("web.hits.who", "sales.customers.customer_id")
    assert "marts.v" in join.reason


def test_a_job_proves_a_join_as_a_view_does_but_only_within_the_catalog():
    who, key = Endpoint("lake", "web.hits", "who"), Endpoint("lake", CUSTOMERS.name, "customer_id")
    pairs = (key, who), (who, Endpoint("other", CUSTOMERS.name, "name"))
    job = JobTrace(equalities=pairs, source="dbt:shop", job="model.shop.visits")
    [join] = infer_joins([CUSTOMERS, table("web.hits", "who:long")], {}, [job])
    assert (join.start, join.end) == (who, key)
    assert join.reason == "the job model.shop.visits of dbt:shop joins on them"


@pytest.mark.parametrize("keys", [[("ref_no",)], [("name", "city"), ("REF_NO",)]])
def test_an_imported_key_counts_as_an_identifier_field_does(keys):
    sales = table("a.sales", "id ref_no", key="id")
    plain, declared = (table("a.parties", "name city ref_no", key=key) for key in ("", "ref_no"))
    expected = infer_joins([sales, declared], {})
    assert expected != infer_joins([sales, plain], {})
    assert expected == infer_joins([sales, plain], {}, keys=keys)


def test_a_reference_crosses_namespaces_to_the_curated_table():
    found = joins(
        CUSTOMERS,
        table("raw.customers", "customer_id:long name"),
        table("finance.invoices", "id customer_id:long"),
    )
    assert found == {"finance.invoices.customer_id": "sales.customers.customer_id"}


def test_a_lone_reference_crosses_namespaces_in_a_large_catalog():
    others = [table(f"team{n}.things{n}", "id") for n in range(50)]
    found = joins(CUSTOMERS, ORDERS, table("finance.invoices", "id customer_id:long"), *others)
    assert found["finance.invoices.customer_id"] == "sales.customers.customer_id"


@pytest.mark.parametrize(("referring", "joined"), [(1, False), (3, True)])
def test_among_self_contained_systems_one_shared_name_is_chance(referring, joined):
    tables = [CUSTOMERS]
    for n in range(20):
        extra = "customer_id:long" if n < referring else ""
        tables += [table(f"s{n}.parts", "id"), table(f"s{n}.uses", f"id part_id {extra}")]
    assert ("s0.uses.customer_id" in joins(*tables)) is joined


@pytest.mark.parametrize("copies", [2, 300])
@pytest.mark.parametrize(
    ("orders", "customers"),
    [
        ("t{}.orders", "t{}.customers"),
        ("t{}.finance.orders", "t{}.crm.customers"),
        ("t{}_finance.orders", "t{}_crm.customers"),
        ("shared.t{}_orders", "shared.t{}_customers"),
    ],
)
def test_each_tenant_joins_within_itself(copies, orders, customers):
    tables = [table(orders.format(n), "id customer_id") for n in range(copies)]
    tables += [table(customers.format(n), "id name") for n in range(copies)]
    assert joins(*tables) == {
        f"{orders.format(n)}.customer_id": f"{customers.format(n)}.id" for n in range(copies)
    }


def test_a_tenant_does_not_borrow_the_table_that_it_lacks():
    orders = [table(f"{tenant}.orders", "id customer_id") for tenant in ("acme", "zenith")]
    assert list(joins(*orders, table("acme.customers", "id"))) == ["acme.orders.customer_id"]


NAMES = st.lists(
    st.sampled_from(["user", "order", "Item", "id", "ID", "s", "_", "2", "by", "parent", "é", "-"]),
    min_size=1,
    max_size=4,
).map("".join)
CATALOGS = st.dictionaries(
    st.builds("{}.{}".format, st.sampled_from("ab"), NAMES),
    st.tuples(st.lists(NAMES, min_size=1, max_size=4, unique=True), st.integers(0, 2)),
    max_size=8,
)


@given(CATALOGS, st.randoms())
def test_joins_link_real_columns_once_each_whatever_the_order(catalog, chance):
    tables = [
        table(name, " ".join(columns), key=" ".join(columns[:keys]))
        for name, (columns, keys) in catalog.items()
    ]
    found = infer_joins(tables, {})
    chance.shuffle(tables)
    assert infer_joins(tables, {}) == found
    real = {Endpoint("lake", t.name, column.name) for t in tables for column in t.columns}
    assert all(j.start != j.end and {j.start, j.end} <= real for j in found)
    assert len({join.start for join in found}) == len(found)


THINGS = ["user", "order", "order_line", "order_header", "department", "country", "user_backup"]
COLUMNS = """id user_id order_id line_id order_line_id dept_id country country_code billing_user_id
    parent_id created_by year name _dlt_id _dlt_parent_id""".split()  # noqa: SIM905


def any_table(chance, namespaces):
    name = chance.choice(["", "", "dim_"]) + chance.choice(THINGS) + chance.choice(["", "s", "__x"])
    columns = chance.sample(COLUMNS, chance.randint(1, 4))
    docs = {columns[-1]: f"references {chance.choice(['', 'dev_1.'])}{chance.choice(THINGS)}"}
    return table(
        f"{chance.choice(['dev', 'sales', 'web'])}_{chance.randrange(namespaces)}.{name}",
        " ".join(columns),
        key=" ".join(columns[: chance.randint(0, 2)]),
        docs=docs if chance.random() < 0.2 else None,
    )


@pytest.mark.parametrize("seed", range(12))
def test_after_any_changes_the_joins_are_those_of_a_fresh_start(seed, monkeypatch):
    """The limits are lowered, so that few tables cross each of them in both directions."""
    for module in (directory, infer, neighbourhood):
        monkeypatch.setattr(module, "MAX_MATCHES", 2)
    monkeypatch.setattr(directory, "SMALL_NAMESPACE", (0, 4, 9)[seed % 3])
    monkeypatch.setattr(infer, "_MANY_NAMESPACES", 3)
    monkeypatch.setattr(infer, "_ISOLATED_SHARE", (0.5, 3)[seed // 6])
    monkeypatch.setattr(infer, "_CORROBORATED", 2)
    chance, index, tables, held = random.Random(seed), JoinIndex.empty(), {}, {}
    for _ in range(100):
        changed = chance.sample(range(40), chance.choice([1, 1, 1, 5]))
        for id in changed:
            tables.pop(id, None)
            new = any_table(chance, 1 + seed % 2)
            if chance.random() < 0.8 and all(new.name != other.name for other in tables.values()):
                tables[id] = new
        step = inference(index, tables)
        affected = step.update(changed)
        held |= {id: [] for id in affected}
        held |= {id: list(step.joins([each])) for id, each in step.profiles(affected).items()}
        found = sorted((join for some in held.values() for join in some), key=lambda j: j.start)
        assert found == infer_joins(tables.values(), {})

    inference(index, {}).update(range(40))
    assert not any(any(part.values()) for part in (index.holders, index.readers, index.tallies))


def path(hops, a, b):
    return shortest_path(lambda table: [hop for hop in hops if table in hop[:2]], a, b)


def test_a_path_runs_through_a_link_table_rather_than_a_shared_dimension():
    through = [JoinHop("items", "orders", 0.9), JoinHop("items", "products", 0.9)]
    shared = [JoinHop("orders", "currencies", 0.9), JoinHop("products", "currencies", 0.9)]
    assert path(shared + through, "orders", "products") == through
    assert path(shared + through, "products", "orders") == through[::-1]
    assert path(shared + through, "orders", "elsewhere") == []


def test_dlts_child_tables_join_their_parents():
    assert joins(
        table("a._dlt_loads", "load_id status:long"),
        table("a.users", "id:long name _dlt_load_id _dlt_id"),
        table("a.users__pets", "name _dlt_parent_id _dlt_list_idx:long _dlt_id"),
        table("a.users__pets__vet__visits", "day _dlt_root_id _dlt_parent_id _dlt_id"),
    ) == {
        "a.users._dlt_load_id": "a._dlt_loads.load_id",
        "a.users__pets._dlt_parent_id": "a.users._dlt_id",
        "a.users__pets__vet__visits._dlt_parent_id": "a.users__pets._dlt_id",
        "a.users__pets__vet__visits._dlt_root_id": "a.users._dlt_id",
    }
