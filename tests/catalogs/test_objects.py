"""pyiceberg `Catalog` objects: stock ones get our readers, and any other its own methods."""

import pytest
from pyiceberg.catalog.rest import RestCatalog

from cognee_iceberg.errors import ConfigError, DeniedError
from tests.support.catalogs import counts, failures, table
from tests.support.forge import view

LOCATION = "file:///lake/t.metadata.json"


class Custom(RestCatalog):
    pass


@pytest.fixture
def custom(rest):
    rest.put("a.t", table(), LOCATION)
    rest.put("a.b.v", view("SELECT id FROM a.t", [("id", "long")]), LOCATION)
    return Custom("lake", **rest.properties)


@pytest.mark.parametrize("views", [True, False])
def test_a_rest_object_brings_what_its_server_told_it(rest, memory, views):
    rest.prefix, rest.views = "main", views
    rest.put("a.t", table("v") | {"format-version": 3})

    assert memory.sync(RestCatalog("lake", **rest.properties)).added == 1
    assert (len(rest.asked("/config")), len(rest.asked("/views"))) == (1, views)


def test_any_object_gives_nested_tables_and_views(custom, memory):
    assert counts(memory.sync(custom)) == (2, 0, 0, 0)
    assert memory["a.b.v"].table.view.queries[0].sql == "SELECT id FROM a.t"
    assert counts(memory.sync(custom)) == (0, 0, 2, 0)


def test_format_3_and_format_1_without_a_uuid_are_steady(rest, custom, memory):
    old = table() | {"format-version": 1}
    del old["table-uuid"]
    rest.put("a.old", old | {"schema": old["schemas"][0], "partition-spec": []}, LOCATION)
    rest.put("a.new", table() | {"format-version": 3, "next-row-id": 0}, LOCATION)

    assert counts(memory.sync(custom)) == (4, 0, 0, 0)
    assert counts(memory.sync(custom)) == (0, 0, 4, 0)


@pytest.mark.parametrize(
    ("status", "cause"), [(403, "denied"), (503, "unreachable"), (400, "unreadable")]
)
def test_an_objects_errors_are_sorted_by_cause_and_drop_nothing(
    rest, custom, memory, status, cause
):
    memory.sync(custom)
    rest.fail("/a/tables", status)

    assert failures(memory.sync(custom)) == [("a", cause)]
    assert memory.names() == ["a.b.v", "a.t"]


def test_an_object_that_cannot_list_at_all_fails_the_run(rest, custom, memory):
    rest.fail("/namespaces", 403)
    with pytest.raises(DeniedError, match="ForbiddenError"):
        memory.sync(custom)


def test_a_class_can_be_named_in_the_configuration(rest, memory):
    rest.put("a.t", table(), LOCATION)
    named = {"py-catalog-impl": "pyiceberg.catalog.rest.RestCatalog"}
    assert memory.sync(**rest.properties, **named).added == 1


def test_something_else_is_refused(reader):
    with pytest.raises(ConfigError, match="name or a pyiceberg Catalog"):
        reader({"uri": "sqlite:///catalog.db"})
