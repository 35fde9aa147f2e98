import pytest

from cognee_iceberg import Lakehouse
from cognee_iceberg.errors import CatalogMovedError, InputError, UnknownNameError
from tests.support.forge import Forge, append, evolve, fields, table
from tests.support.stories import counts, everything, names, remember, story

pytestmark = pytest.mark.usefixtures("either_store")

COLUMNS = [("id", "long")]


@pytest.fixture
def lake(forge):
    forge.put("sales.customers", table([("customer_id", "long")], keys=["customer_id"], commits=1))
    forge.put("sales.orders", table([("order_id", "long"), ("customer_id", "long")], commits=1))
    forge.put("hr.payroll", table(COLUMNS))
    assert counts(remember(forge)) == (3, 0, 0, 0)
    return forge


def test_a_second_sync_finds_nothing_to_do(lake):
    report = remember(lake)
    assert (counts(report), report.embedded, report.complete) == ((0, 0, 3, 0), 0, True)


def test_a_commit_updates_a_table_and_embeds_nothing(lake):
    lake.put("sales.orders", append(lake.get("sales.orders")))
    report = remember(lake)
    assert (counts(report), report.embedded) == ((0, 1, 2, 0), 0)
    assert Lakehouse().show("sales.orders").row_count == 2000


def test_a_dropped_table_leaves_one_line_and_takes_its_namespace_and_joins(lake):
    assert len(Lakehouse().joins()) == 1
    lake.drop("hr.payroll")
    lake.drop("sales.customers")
    assert counts(remember(lake)) == (0, 0, 1, 2)
    assert (names(), Lakehouse().joins(), Lakehouse().status()[0].namespaces) == (
        ["sales.orders"],
        [],
        1,
    )
    assert story("hr.payroll") == [("table_dropped", None, None, None)]
    assert "hr.payroll" not in [hit.name for hit in Lakehouse().find("payroll")]
    with pytest.raises(UnknownNameError, match="was dropped"):
        Lakehouse().show("hr.payroll")


def test_history_and_joins_follow_a_rename(lake):
    lake.put(
        "sales.orders",
        evolve(lake.get("sales.orders"), fields([("id", "long"), ("customer_id", "long")])),
    )
    remember(lake)
    lake.rename("sales.orders", "sales.purchases")
    report = remember(lake)
    assert (counts(report), report.renamed) == ((0, 1, 2, 0), {"sales.orders": "sales.purchases"})
    assert [kind for kind, *_ in story("sales.purchases")] == [
        "table_created",
        "column_renamed",
        "table_renamed",
    ]
    assert [join.source for join in Lakehouse().joins()] == ["sales.purchases.customer_id"]


def test_tables_may_share_a_uuid_or_have_none(forge):
    twin = table(COLUMNS)
    anonymous = {key: value for key, value in twin.items() if key != "table-uuid"} | {
        "format-version": 1
    }
    forge.put_all([("a.one", twin), ("a.old", anonymous)])
    remember(forge)
    forge.put("a.two", twin)
    forge.put("a.old", anonymous)
    assert counts(remember(forge)) == (1, 0, 2, 0)


def test_an_unreadable_table_keeps_its_last_state_and_says_so_in_every_answer(lake):
    lake.put("sales.orders", append(lake.get("sales.orders")))
    good = lake.path("sales.orders").read_bytes()
    lake.path("sales.orders").write_bytes(good[:50])
    assert [(f.name, f.cause) for f in remember(lake).failed] == [("sales.orders", "unreadable")]
    memory, name = Lakehouse(), "sales.orders"
    assert memory.show(name).row_count == 1000
    answers = [
        memory.show(name),
        *memory.tables(column="order_id"),
        *memory.find("orders", limit=1),
        *(memory.changes(name) + memory.commits(name) + memory.joins(name) + memory.audit(name)),
    ]
    assert len(answers) == 7 and all("truncated" in answer.unverified for answer in answers)
    lake.path("sales.orders").write_bytes(good)
    assert remember(lake).complete
    assert (memory.show(name).row_count, memory.status()[0].unverified) == (2000, {})


def test_removing_most_of_a_catalog_needs_consent(forge):
    forge.put_all((f"a.t{number}", table(COLUMNS)) for number in range(20))
    remember(forge)
    for number in range(11):
        forge.drop(f"a.t{number}")
    report = remember(forge)
    assert (report.removed, report.missing, report.complete, len(names())) == (0, 11, False, 20)
    assert "--allow-mass-removal" in Lakehouse().show("a.t0").unverified
    assert counts(remember(forge, allow_mass_removal=True)) == (0, 0, 9, 11)


def test_a_name_is_bound_to_its_catalog_until_a_move_is_confirmed(lake, tmp_path):
    elsewhere = Forge(tmp_path / "elsewhere")
    elsewhere.put("a.t", table(COLUMNS))
    with pytest.raises(CatalogMovedError, match="--allow-move"):
        remember(elsewhere)
    assert len(names()) == 3
    assert counts(remember(elsewhere, allow_move=True)) == (1, 0, 0, 3)


def test_a_warehouse_may_be_left_out_but_not_changed(lake):
    for settings in ({"warehouse": "file:///one/"}, {}, {"warehouse": "/one"}):
        lake.properties = {"uri": lake.uri, **settings}
        assert counts(remember(lake)) == (0, 0, 3, 0)
    lake.properties["warehouse"] = "/two"
    with pytest.raises(CatalogMovedError, match="from /one, and now points at /two"):
        remember(lake)


def test_filters_never_forget(lake):
    lake.drop("hr.payroll")
    for filters in ({"include": "sales"}, {"exclude": ["hr.*"]}):
        report = remember(lake, **filters)
        assert (counts(report), report.outside_filters) == ((0, 0, 2, 0), 1)
    assert Lakehouse().show("hr.payroll").unverified is None


def test_a_filter_that_misses_is_pointed_out(lake):
    assert remember(lake, include=["sales", "slaes"], exclude="tmp*").unmatched == ["slaes"]
    with pytest.raises(InputError, match=r"'HR\.\*' matches nothing, but hr\.payroll"):
        remember(lake, exclude="HR.*")


def test_a_dry_run_reports_and_writes_nothing(lake):
    before = everything(Lakehouse())
    lake.drop("hr.payroll")
    lake.put("a.new", table(COLUMNS))
    lake.rename("sales.orders", "sales.purchases")
    assert counts(remember(lake, dry_run=True)) == (1, 1, 1, 1)
    assert everything(Lakehouse()) == before


def test_two_catalogs_keep_apart(lake, tmp_path):
    other = Forge(tmp_path / "other", "other")
    other.put("sales.orders", table(COLUMNS))
    remember(other)
    with pytest.raises(UnknownNameError, match=r"lake:sales\.orders, other:sales\.orders"):
        Lakehouse().show("sales.orders")
    assert [c.name for c in Lakehouse().show("other:sales.orders").columns] == ["id"]
    assert len(names(catalog="lake")) == 3


def test_odd_characters_survive_the_store(forge):
    text = "nul \0, percent %s, mark ?, quote ' and 한글"
    forge.put(
        ("a", "x.y%?'"), table([(text, "long", text)], properties={"owner": text, "comment": text})
    )
    remember(forge)
    shown = Lakehouse().show("a.`x.y%?'`")
    assert (shown.owner, shown.columns[0].name) == (text, text)
    assert names(column="*한글") == [shown.name]
