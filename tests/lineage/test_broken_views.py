"""A view is broken when its table is gone, and not when that table is merely not synced."""

import asyncio

import pytest

from cognee_iceberg import Lakehouse, forget
from tests.support.forge import table, view
from tests.support.rest_server import RestServer
from tests.support.stories import remember

COLUMNS = [("id", "long")]


@pytest.fixture
def server():
    with RestServer() as server:
        server.put("hr.staff", table(COLUMNS))
        server.put("marts.heads", view("SELECT id FROM hr.staff", COLUMNS))
        yield server


def broken():
    return bool(Lakehouse().show("marts.heads").broken)


def test_a_dropped_namespace_breaks_it_until_the_table_is_back(server):
    remember(server)
    server.drop_namespace("hr")
    remember(server)
    assert "hr.staff: table dropped" in Lakehouse().show("marts.heads").broken[-1]
    server.put("hr.staff", table(COLUMNS))
    remember(server)
    assert not broken()


def test_a_filtered_table_breaks_it_only_once_dropped(server):
    remember(server, exclude="hr.staff")
    assert not broken()
    server.drop("hr.staff")
    remember(server, exclude="hr.staff")
    assert broken()


@pytest.mark.parametrize("denied", ["/hr/tables$", "/tables/staff"])
def test_a_denied_table_does_not_break_it(server, denied):
    server.fail(denied, 403)
    remember(server)
    assert not broken()


def test_a_forgotten_table_does_not_break_it(server):
    remember(server)
    asyncio.run(forget("lake", "hr.staff"))
    assert not broken()


@pytest.mark.parametrize("sql", ["SELECT pay FROM hr.staff", "SELECT id FROM hr.pay"])
@pytest.mark.parametrize("exists", [True, False])
def test_a_new_view_is_not_judged_by_tables_that_the_sync_skipped(server, sql, exists):
    remember(server)
    if exists:
        server.put("hr.staff", table([*COLUMNS, ("pay", "long")]))
        server.put("hr.pay", table(COLUMNS))
    server.put("marts.heads", view(sql, COLUMNS))
    for _ in range(2):
        remember(server, include="marts")
        assert not broken()
    remember(server)
    assert broken() != exists
    server.put("marts.other", table(COLUMNS))
    remember(server, include="marts")
    assert broken() != exists
