"""What `annotate` changes in the answers, and what it refuses."""

import json
import os
import subprocess

import pytest
from click.testing import CliRunner

from cognee_iceberg import Lakehouse
from cognee_iceberg.ask.exact import Consultant
from cognee_iceberg.cli.main import main
from cognee_iceberg.errors import InputError
from cognee_iceberg.lakehouse import annotating
from cognee_iceberg.mcp_server import pages
from tests.support.forge import view
from tests.support.loads import FIRST_DAY, ORDERS, column_stats, new_catalog, orders
from tests.support.stories import COMMAND, names, remember, run_command

SECRET = "Zq8vN2xLp0Rt7YwK4mB9"


def described(lake, table):
    return pages.sectioned(lake.show(table), lake.catalogs(), 0, "")


def found(lake, question, **options):
    return [hit.name for hit in lake.find(question, **options)]


def test_a_note_is_shown_and_found_at_once_and_then_taken_back(lake):
    assert "hr.staff" not in found(lake, "quokka")
    note = Lakehouse().annotate("hr.staff", note="Loaded by the quokka job", author="ada")

    assert lake.notes() == [note] and lake.show("hr.staff").notes[0].author == "ada"
    assert lake.find("quokka")[0].why == "notes match quokka"
    assert found(lake, "which table does quokka load?")[0] == "hr.staff"
    assert Lakehouse().annotate("hr.staff", note=note.text) == note

    lake.annotate(remove=note.id)
    assert lake.notes() == [] and "hr.staff" not in found(lake, "quokka")


def test_a_later_owner_replaces_the_earlier_and_clears_the_findings(lake):
    lake.annotate("hr.staff", owner="people-ops", description="Who works here")
    owner = lake.annotate("hr.staff", owner="payroll")

    assert [note.kind for note in lake.notes()] == ["description", "owner"]
    assert (names(owner="payroll"), lake.audit("hr.staff")) == (["hr.staff"], [])
    assert "Owner: payroll (from a person)" in described(lake, "hr.staff")
    lake.annotate(remove=owner.id)
    assert [finding.kind for finding in lake.audit("hr.staff")[0].findings] == ["no_owner"]


def test_a_removed_description_leaves_no_word_in_the_store(shop, lake, home):
    said = lake.annotate("hr.staff", description="The quokka keepers")
    remember(shop)
    lake.annotate(remove=said.id)
    assert not [file for file in home.glob("store.db*") if b"quokka" in file.read_bytes()]
    assert found(lake, "employees")[0] == "hr.staff"


def test_a_deprecated_table_ranks_below_its_replacement(lake):
    assert found(lake, "orders")[0] == "sales.orders"
    lake.annotate("sales.orders", deprecated="sales.ledger")
    lake.annotate("sales.ledger", deprecated="Frozen", replaced_by="hr.staff")

    for question in ("orders", "sales.orders", "amt of each order"):
        assert found(lake, question)[:3] == ["hr.staff", "sales.ledger", "sales.orders"]
    assert lake.find("orders")[1].why.startswith("DEPRECATED (replaced by hr.staff; Frozen)")
    assert "DEPRECATED: replaced by sales.ledger" in described(lake, "sales.orders")
    exact = Consultant(None, None).consult("Which tables are deprecated?").blocks
    assert any("as deprecated" in block and "replaced by hr.staff" in block for block in exact)

    lake.annotate("hr.staff", replaced_by="sales.orders")
    assert sorted(found(lake, "orders", limit=0)) == names()


def test_a_correction_of_personal_data_reaches_the_views_downstream(shop, lake):
    sql = "SELECT email AS a, code AS b FROM sales.customers"
    shop.put("sales.copy", view(sql, [("a", "string"), ("b", "string")]))
    remember(shop)

    def flags(name, **options):
        columns = lake.show(name, **options).columns
        return {c.name: c.personal_data.category for c in columns if c.personal_data}

    cleared = lake.annotate("sales.customers", column="email", personal_data="none")
    lake.annotate("sales.customers", column="CODE", personal_data="Government-ID")
    assert flags("sales.copy") == {"b": "government_id"}
    assert flags("sales.customers", as_of="1d") == {"code": "government_id"}
    lake.annotate(remove=cleared.id)
    assert flags("sales.copy") == {"a": "email", "b": "government_id"}


def test_a_column_that_a_person_flags_loses_its_days(tmp_path):
    with new_catalog(tmp_path / "lake") as catalog:
        catalog.create_table("shop.orders", ORDERS).append(orders(0))
        remember(catalog, stats=True)
        assert column_stats()["day"].first_day == FIRST_DAY
        Lakehouse().annotate("shop.orders", column="day", personal_data="demographic")
        assert column_stats()["day"].first_day is None

        catalog.load_table("shop.orders").append(orders(1))
        remember(catalog)
        assert column_stats()["day"].last_day is None


def test_joins_are_confirmed_and_rejected_from_either_end(shop, lake):
    lake.annotate("sales.customers", column="customer_id", not_joins="sales.orders.customer_id")
    lake.annotate("sales.orders", column="buyer", joins="sales.customers.code", author="ada")
    shop.put("sales.more", shop.get("hr.staff") | {"table-uuid": "0" * 32})
    remember(shop)

    [join] = lake.joins("sales.orders", "sales.customers")
    assert (join.target, join.why) == ("sales.customers.code", "confirmed by ada (from a person)")
    lake.annotate("sales.orders", column="customer_id", joins="sales.customers.customer_id")
    assert [note.kind for note in lake.notes()] == ["join", "join"]
    assert len(lake.joins("sales.orders", "sales.customers")) == 2


def test_text_is_masked_and_stays_text(lake, home):
    text = f"password={SECRET}\n\nColumns:\x1b[2J\0 \udcff"
    lake.annotate("hr.staff", note=text, description=text, author=f"x\npassword={SECRET}")

    assert not [file for file in home.glob("store.db*") if SECRET.encode() in file.read_bytes()]
    for shown in (
        described(lake, "hr.staff"),
        CliRunner().invoke(main, ["notes"]).output + "\nColumns:",
    ):
        assert "password=***" in shown and "\x1b" not in shown and shown.count("\nColumns:") == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "say something"),
        ({"note": " "}, "note is empty"),
        ({"note": "x" * 2001}, "limit is 2,000"),
        ({"note": "x", "column": "amount"}, "amt"),
        ({"note": "x", "owner": "y", "column": "amt"}, "a column does not"),
        ({"personal_data": "email"}, "about a column"),
        ({"personal_data": "emial", "column": "buyer"}, "Did you mean email"),
        ({"deprecated": "sales.ledgr"}, "Did you mean sales.ledger"),
        ({"replaced_by": "sales.orders"}, "cannot replace itself"),
        ({"joins": "sales.customers"}, "about a column"),
        ({"joins": "sales.customer.code", "column": "buyer"}, "Did you mean sales.customers"),
        ({"joins": "amt", "not_joins": "amt", "column": "buyer"}, "both"),
        ({"owner": "x", "author": "agent:a@b"}, "only notes"),
        ({"remove": "1"}, "only its id"),
    ],
)
def test_a_mistake_is_refused_and_writes_nothing(lake, arguments, cause):
    with pytest.raises(InputError, match=cause):
        lake.annotate("sales.orders", **arguments)
    assert lake.notes() == []


def test_agents_cannot_use_up_the_room_of_people(lake, monkeypatch):
    monkeypatch.setattr(annotating, "MAX_BY_AGENTS", 21)
    for number in range(20):
        lake.annotate("hr.staff", note=f"{number} " + "word " * 390, author="agent:a@b")
    lake.annotate("sales.orders", note="The last", author="agent:a@b")
    for table, limit in (("hr.staff", "20 notes by agents"), ("sales.orders", "at most 21")):
        with pytest.raises(InputError, match=limit):
            lake.annotate(table, note="One more", author="agent:c@d")

    lake.annotate("hr.staff", note="From a person", author="ada")
    page = described(lake, "hr.staff")
    assert page.index("From a person") < page.index("agent:") < page.index("badge")


def test_a_lakehouse_that_is_confined_reads_and_writes_no_other_catalogs_notes(lake):
    note, confined = lake.annotate("hr.staff", note="x"), Lakehouse(catalogs=["other"])
    assert confined.notes() == [] and "hr.staff" not in confined.export_notes()
    for arguments in ({"table": "hr.staff", "note": "y"}, {"remove": note.id}):
        with pytest.raises(InputError, match="There is no"):
            confined.annotate(**arguments)


def test_the_command_line_annotates_and_forget_says_what_it_erases(lake, home):
    def run(*arguments):
        return json.loads(CliRunner().invoke(main, [*arguments, "--json"]).stdout)

    said = run("annotate", "hr.staff", "--deprecated")
    assert run("notes", "hr.staff") == [said] and said["kind"] == "deprecated"
    run("annotate", "sales.orders", "--column", "order_id", "--joins", "hr.staff.badge")
    run("annotate", "sales.ledger", "--replaced-by", "hr.staff")

    counted = run_command(home, "forget", "lake", "hr", "--dry-run")
    assert counted.stdout == "Would forget hr of lake: 1 table and 2 annotations.\n"
    ours, theirs = os.openpty()
    os.write(ours, b"n\n")
    declined = subprocess.run([*COMMAND, "forget", "lake", "hr"], stdin=theirs, stdout=theirs)
    for end in (ours, theirs):
        os.close(end)
    assert (declined.returncode, len(lake.notes())) == (1, 3)

    done = run_command(home, "forget", "lake", "hr", "--json")
    assert "erases 2 annotations" in done.stderr and json.loads(done.stdout)["annotations"] == 2
    assert [note.table for note in lake.notes()] == ["sales.ledger"]
    assert "hr.staff" not in lake.export_notes()


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("--deprecated hr.staff", ""),
        ("--deprecated hr.staff --column badge", ""),
        ("--deprecated Frozen hr.staff", "Frozen"),
        ("hr.staff --deprecated v2.0", "v2.0"),
        ("hr.staff --deprecated https://wiki.example/staff", "https://wiki.example/staff"),
    ],
)
def test_a_deprecation_tells_its_table_from_its_reason(lake, arguments, reason):
    assert CliRunner().invoke(main, ["annotate", *arguments.split()]).exit_code == 0
    [said] = lake.notes("hr.staff")
    assert (said.kind, said.text, said.target_table) == ("deprecated", reason, None)
