"""Descriptions, owners, flags and joins from several sources, and which of them prevails."""

import pytest

from cognee_iceberg import Lakehouse
from cognee_iceberg.home import find_store
from cognee_iceberg.model import Edge, Endpoint, PersonalData
from cognee_iceberg.model.facts import Described, Owned
from cognee_iceberg.model.provenance import PERSON
from cognee_iceberg.store import Store, search_entries, sources
from tests.support.forge import table
from tests.support.stories import names, remember

DBT = "dbt:shop"
ORDERS, CUSTOMERS = Endpoint("lake", "shop.eu.orders"), Endpoint("lake", "shop.customers")
FROM, TO = (Endpoint("lake", each.table, "customer_id") for each in (ORDERS, CUSTOMERS))


@pytest.fixture(autouse=True)
def store(forge, either_store):
    forge.put(ORDERS.table, table([("order_id", "long"), ("customer_id", "long")]))
    forge.put(
        CUSTOMERS.table,
        table(
            [("customer_id", "long"), ("email", "string")],
            keys=["customer_id"],
            properties={"owner": "crm", "comment": "Who buys"},
        ),
    )
    remember(forge)
    with Store.open(find_store()) as store:
        yield store


def say(store, source, *facts):
    sources.put_facts(store, source, [ORDERS, CUSTOMERS], facts)


def test_a_person_outranks_the_catalog_which_outranks_an_import(store):
    lake = Lakehouse()
    lake.find("orders")
    for source, owner, text in ((DBT, "analytics", "Invoiced baskets"), (PERSON, "ada", "Parcels")):
        facts = Owned(owner, source=source), Described(text, source=source)
        say(store, source, *((about, fact) for about in (ORDERS, CUSTOMERS) for fact in facts))
        wins = [CUSTOMERS.table, ORDERS.table] if source == PERSON else [ORDERS.table]

        shown = lake.show(ORDERS.table)
        assert (shown.owner, shown.description) == (owner, text)
        assert shown.owner_source == shown.description_source == source
        assert names(owner=owner) == wins
        assert [row.name for row in lake.tables() if row.description == text] == wins
        for question, why in ((text, "description matches"), (owner, "owner matches")):
            assert sorted(hit.name for hit in lake.find(question) if why in hit.why) == wins
        assert lake.audit(kind="no_owner") == lake.audit(kind="no_description") == []


def test_a_columns_description_is_shown_and_searched_before_and_after_a_sync(forge, store):
    say(store, DBT, (FROM, Described("The purchaser", source=DBT)))
    for _ in range(2):
        column = Lakehouse().show(ORDERS.table).columns[1]
        assert column.item().text == "The purchaser (from dbt:shop)"
        assert Lakehouse().find("purchaser")[0].columns == ("customer_id",)
        remember(forge)


def test_the_nearest_namespaces_owner_reaches_the_tables_that_have_none(forge, store):
    for namespace, owner in (("shop", "retail"), ("shop.eu", "europe"), ("shop.eu", "emea")):
        before = store.fingerprints("lake")[ORDERS.table]
        forge.describe_namespace(namespace, owner=owner)
        remember(forge)

        shown = Lakehouse().show(ORDERS.table)
        assert (shown.owner, shown.owner_source) == (owner, f"namespace:{namespace}")
        assert (names(owner=owner), names(owner="crm")) == ([ORDERS.table], [CUSTOMERS.table])
        assert store.fingerprints("lake")[ORDERS.table] != before
    say(store, DBT, (ORDERS, Owned("analytics", source=DBT)))
    assert names(owner="analytics") == [ORDERS.table]


def test_the_category_none_clears_a_flag(store):
    email = Endpoint("lake", CUSTOMERS.table, "email")
    assert CUSTOMERS.table in names(personal_data=True)
    say(store, PERSON, (email, PersonalData("none", 1, "", source=PERSON)))
    assert names(personal_data=True) == Lakehouse().audit(kind="personal_data") == []
    assert not any(column.personal_data for column in Lakehouse().show(CUSTOMERS.table).columns)


@pytest.mark.parametrize("ends", [(FROM, TO), (TO, FROM)])
def test_a_declared_join_outranks_an_inferred_one_and_a_rejected_one_is_gone(store, ends):
    lake, (start, end) = Lakehouse(), ends

    def views():
        listed = lake.joins(min_confidence=0), lake.joins(ORDERS.table, CUSTOMERS.table)
        return [[join.origin for join in each] for each in (*listed, lake.show(TO.table).joins)]

    assert views() == [["inference"]] * 3
    sources.put_edges(store, DBT, [start.whole], [Edge(start, "joins", end, DBT)])
    assert views() == [[DBT]] * 3
    sources.put_edges(store, PERSON, [end.whole], [Edge(end, "joins", start, PERSON, 0)])
    assert views() == [[]] * 3
    assert not any("joins" in hit.why for hit in lake.find("orders"))
    assert search_entries.joined(store, store.ids("lake").values(), 0) == set()
