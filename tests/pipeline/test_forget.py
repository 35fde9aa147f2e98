import asyncio

import pytest

from cognee_iceberg import Lakehouse, forget
from cognee_iceberg.errors import UnknownNameError
from tests.support.forge import table
from tests.support.stories import names, remember, story

pytestmark = pytest.mark.usefixtures("either_store")


@pytest.fixture(autouse=True)
def lake(forge, either_store):
    forge.put_all((name, table([("id", "long")])) for name in ("a.one", "a.b.two", "ab.three"))
    remember(forge)


def forgotten(*names):
    return asyncio.run(forget(*names)).removed


def test_a_table_is_forgotten_without_a_trace_and_returns_with_the_next_sync(forge):
    assert forgotten("lake", "a.one") == 1
    assert "a.one" not in {*names(), *(change.table for change in Lakehouse().changes())}
    assert remember(forge).added == 1


def test_forgetting_a_dropped_table_erases_its_line(forge):
    forge.drop("a.one")
    remember(forge)
    forgotten("lake", "a.one")
    assert "table_dropped" not in [kind for kind, *_ in story()]


def test_a_namespace_takes_all_beneath_it():
    assert forgotten("lake", "a") == 2
    assert (names(), Lakehouse().status()[0].namespaces) == (["ab.three"], 1)


def test_a_catalog_takes_everything():
    assert forgotten("lake") == 3
    assert Lakehouse().status() == names() == story() == Lakehouse().find("one") == []


@pytest.mark.parametrize("mistyped", [["lak"], ["lake", "A.One"]])
def test_a_name_must_be_exact(mistyped):
    with pytest.raises(UnknownNameError, match="Did you mean"):
        forgotten(*mistyped)
    assert len(names()) == 3
