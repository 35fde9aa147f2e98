from datetime import timedelta
from unicodedata import normalize

import pytest
import time_machine

from cognee_iceberg import Lakehouse
from cognee_iceberg.errors import InputError, UnknownNameError
from cognee_iceberg.model.times import now
from tests.support.forge import append, evolve, fields, table, view
from tests.support.stories import names, remember, story

ORDERS = [("order_id", "long"), ("customer_id", "long"), ("placed_at", "timestamp")]


@pytest.fixture(autouse=True)
def lake(forge, either_store):
    """Release v1 is tagged on two tables, at hours 1 and 3. Migrations ran at hours 2, 2 and 5."""
    customers = [("customer_id", "long"), ("contact", [("Email", "string")])]
    tables = {
        "sales.orders": table(
            ORDERS, partition=[("placed_at", "day")], properties={"owner": "Ops"}, commits=1
        ),
        "sales.customers": table(customers, keys=["customer_id"], commits=3),
        "sales.eu.returns": table(ORDERS[:1], partition=[("order_id", "bucket[8]")], commits=1),
        "salesforce.leads": table(ORDERS[:1], commits=4),
    }
    for name in ("sales.orders", "sales.customers"):
        tables[name]["refs"]["v1"] = {
            "snapshot-id": tables[name]["current-snapshot-id"],
            "type": "tag",
        }
    forge.put_all(tables.items())
    forge.put("sales.orders", evolve(tables["sales.orders"], fields([*ORDERS, ("note", "string")])))
    forge.put("sales.eu.returns", evolve(tables["sales.eu.returns"], fields([("id", "long")])))
    forge.put("salesforce.leads", evolve(tables["salesforce.leads"], fields([("lead_id", "long")])))
    forge.put("marts.daily", view("SELECT order_id FROM salesforce.leads", ORDERS[:1]))
    remember(forge)


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"namespace": "sales"}, ["sales.customers", "sales.eu.returns", "sales.orders"]),
        ({"namespace": "SALES.eu"}, ["sales.eu.returns"]),
        ({"column": "Customer_ID"}, ["sales.customers", "sales.orders"]),
        ({"column": "email"}, ["sales.customers"]),
        ({"column": "contact.email"}, ["sales.customers"]),
        ({"column": "id"}, ["sales.eu.returns"]),
        ({"column": "*ce*_at"}, ["sales.orders"]),
        ({"owner": "ops"}, ["sales.orders"]),
        ({"partitioned_by": "placed_at"}, ["sales.orders"]),
        ({"partitioned_by": "bucket"}, ["sales.eu.returns"]),
        ({"personal_data": True}, ["sales.customers"]),
        ({"kind": "view"}, ["marts.daily"]),
        ({"column": "customer_id", "owner": "nobody"}, []),
    ],
)
def test_tables_are_listed_by_exact_filters(filters, expected):
    assert names(**filters) == expected


def test_a_page_knows_the_total():
    page = Lakehouse().tables(limit=2, offset=1)
    assert ([t.name for t in page], page.total) == (names()[1:3], 5)


@pytest.mark.parametrize(
    "name",
    [
        "Sales.Orders",
        " sales.orders ",
        "lake:sales.orders",
        "`sales`.`orders`",
        "lake.sales.orders",
        "`lake`.`sales`.`orders`",
        "LAKE.Sales.Orders",
    ],
)
def test_a_name_may_be_typed_loosely(name):
    assert Lakehouse().show(name).name == "sales.orders"


@pytest.mark.parametrize("name", ["sales.order", "orders", "ordres", "prod.sales.orders"])
def test_an_unknown_name_gets_near_matches(name):
    with pytest.raises(UnknownNameError, match=r"Did you mean sales\.orders"):
        Lakehouse().show(name)


def test_a_tag_stands_for_its_own_time_on_each_table_and_the_latest_on_others():
    since = Lakehouse().changes(since="v1")
    assert [(c.table, c.kind) for c in since] == [
        ("salesforce.leads", "column_renamed"),
        ("sales.orders", "column_added"),
    ]
    assert "2026-01-01 03:00:00 UTC" in since.notes[0]
    assert len(since) + len(Lakehouse().changes(until="V1")) == len(Lakehouse().changes())
    assert len(Lakehouse().show("sales.orders", as_of="v1").columns) == 3


def test_a_date_is_a_whole_day():
    assert story(since="2026-01-01", until="2026-01-01") == story()
    assert story(until="2025-12-31") == story(since="1d") == []


def test_a_mistaken_period_is_refused():
    with pytest.raises(InputError, match="ends before it starts"):
        story(since="2026-02-01", until="2026-01-01")
    with pytest.raises(InputError, match=r"not a date .* or a tag.* v1"):
        story(since="v2")


def test_a_broken_view_is_explained_from_either_end():
    lake = Lakehouse()
    fault, cause = lake.show("marts.daily").broken
    assert "order_id" in fault and "salesforce.leads: column order_id renamed to lead_id" in cause
    [view] = lake.impact("salesforce.leads", column="order_id")
    assert (view.view, view.broken) == ("marts.daily", True)
    assert story("salesforce.leads", breaking=True) == [
        ("column_renamed", "lead_id", "order_id", "lead_id")
    ]
    with pytest.raises(UnknownNameError, match="Did you mean lead_id"):
        lake.impact("salesforce.leads", column="leed_id")


def test_an_audit_can_ask_for_one_kind():
    [found] = Lakehouse().audit(kind="personal-data")
    assert (found.name, "contact.Email" in found.findings[0].evidence) == ("sales.customers", True)


def test_one_lakehouse_sees_each_new_sync(forge):
    lake = Lakehouse()
    assert "ops.invoices" not in [hit.name for hit in lake.find("invoices")]
    forge.put("ops.invoices", append(table(ORDERS)))
    remember(forge)
    assert lake.find("invoices")[0].name == "ops.invoices"


def test_a_namespace_named_like_the_catalog_comes_first(forge):
    forge.put("lake.sales.orders", table(ORDERS))
    remember(forge)
    assert Lakehouse().show("lake.sales.orders").name == "lake.sales.orders"


@pytest.mark.parametrize(("stored", "typed"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_a_name_is_found_in_either_unicode_form(forge, stored, typed):
    namespace, name, column = normalize(stored, "판매 café été").split()
    forge.put((namespace, name), table([(column, "long")]))
    remember(forge)
    found = Lakehouse().show(normalize(typed, "판매.café")).name
    assert names(namespace=normalize(typed, "판매"), column=normalize(typed, "été")) == [found]


def test_a_table_has_no_structure_between_its_drop_and_its_return(forge):
    lake = Lakehouse()
    forge.drop("sales.customers")
    remember(forge)
    forge.put("sales.customers", table([("id", "long")]))
    with time_machine.travel(now() + timedelta(days=2)):
        remember(forge)
    with pytest.raises(UnknownNameError, match=r"was dropped, .* and created again"):
        lake.show("sales.customers", as_of=now() + timedelta(days=1))
    for days, first in ((-1, "customer_id"), (3, "id")):
        assert lake.show("sales.customers", as_of=now() + timedelta(days)).columns[0].name == first
