"""Facts and edges from any source hang on stable ids."""

import pytest

from cognee_iceberg import Lakehouse
from cognee_iceberg.home import find_store
from cognee_iceberg.model import Edge, Endpoint, PersonalData
from cognee_iceberg.model.edges import OUTSIDE
from cognee_iceberg.store import Store, sources
from tests.support.forge import evolve, fields, table
from tests.support.stories import remember

COLUMNS = [("id", "long"), ("note", "string"), ("email", "string")]
PEOPLE, NOTE = Endpoint("lake", "a.people"), Endpoint("lake", "a.people", "note")
TOPIC = Endpoint(OUTSIDE, "kafka://broker/signups", "text")


@pytest.fixture(autouse=True)
def store(forge, either_store):
    forge.put("a.people", table(COLUMNS))
    remember(forge)
    with Store.open(find_store()) as store:
        flag = PersonalData("health", 1, "said so", source="dbt:shop")
        sources.put_facts(store, "dbt:shop", [PEOPLE], [(NOTE, flag)])
        sources.put_edges(store, "job:x", [PEOPLE], [Edge(NOTE, "derived_from", TOPIC, "job:x")])
        yield store


def flags(name="a.people"):
    shown = Lakehouse().show(name).columns
    return {c.name: c.personal_data.source for c in shown if c.personal_data}


def fed(store):
    edges = sources.edges_of(store.db, store.ids(OUTSIDE).values(), ["derived_from"])
    return [(str(edge.start), edge.end) for edge in edges]


def test_they_follow_renames_and_rebuilds(forge, store):
    forge.put("a.people", table(COLUMNS[::-1]))
    remember(forge)
    renamed = fields([COLUMNS[2], ("remark", "string"), COLUMNS[0]])
    forge.put("a.people", evolve(forge.get("a.people"), renamed))
    forge.rename("a.people", "b.users")
    remember(forge)
    forge.register("c.users", f"file://{forge.path('b.users')}")
    remember(forge)
    forge.drop("b.users")
    remember(forge)

    assert flags("c.users") == {"email": "inference", "remark": "dbt:shop"}
    assert fed(store) == [("c.users.remark", TOPIC)]


def test_they_are_out_of_sight_while_their_table_or_column_is_gone(forge, store):
    for leave in (
        lambda: forge.drop("a.people"),
        lambda: forge.put("a.people", table(COLUMNS[:1])),
    ):
        leave()
        remember(forge)
        assert fed(store) == []
        forge.put("a.people", table(COLUMNS))
        remember(forge)
        assert (fed(store), "note" in flags()) == ([("a.people.note", TOPIC)], True)


def test_a_column_that_is_dropped_and_added_is_another_column(forge):
    note = fields(COLUMNS)[1]
    for schema in (fields(COLUMNS[:1]), [*fields(COLUMNS[:1]), note | {"id": 9}]):
        forge.put("a.people", evolve(forge.get("a.people"), schema))
    remember(forge)
    assert flags() == {}


def test_a_source_replaces_only_its_own_and_the_higher_one_is_shown(store):
    email = Endpoint("lake", "a.people", "email")
    for source in ("person:ada", "dbt:shop"):
        flag = PersonalData("email", 1, "", source=source)
        sources.put_facts(store, source, [PEOPLE], [(email, flag)])
    assert flags() == {"email": "person:ada"}
    for source, left in (("person:ada", "dbt:shop"), ("dbt:shop", "inference")):
        sources.put_facts(store, source, [PEOPLE], [])
        assert flags() == {"email": left}

    sources.put_edges(store, "job:x", [PEOPLE], [])
    assert store.names(OUTSIDE) == []
