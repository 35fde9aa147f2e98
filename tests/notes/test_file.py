"""Annotations to and from YAML."""

import re
from datetime import UTC, datetime

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from cognee_iceberg import Lakehouse
from cognee_iceberg.analysis.annotations import accepted
from cognee_iceberg.cli.main import main
from cognee_iceberg.errors import InputError
from cognee_iceberg.home import find_store
from cognee_iceberg.lakehouse import notes_file
from cognee_iceberg.model.annotations import Annotation
from cognee_iceberg.store import Store
from tests.support.forge import table
from tests.support.stories import remember

GOOD = "annotations:\n- {table: hr.staff, kind: note, text: Fine}\n"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "notes.yaml"


def generation():
    with Store.reading(find_store()) as store:
        return store.generation()


@pytest.mark.usefixtures("either_store")
def test_a_file_restores_everything_also_before_the_first_sync(shop, lake, file, tmp_path):
    lake.annotate("sales.orders", column="buyer", note="One\nTwo", joins="sales.customers.code")
    lake.annotate("sales.orders", column="buyer", personal_data="name", description="no")
    lake.annotate("sales.ledger", owner="007", replaced_by="sales.orders")
    lake.annotate("hr.staff", note="null", author="agent:a@b")
    assert CliRunner().invoke(main, ["annotate", "--export", str(file)]).exit_code == 0
    before = generation()
    assert lake.import_notes(file).unchanged == 7 and generation() == before

    with pytest.MonkeyPatch.context() as elsewhere:
        elsewhere.delenv("COGNEE_ICEBERG_STORE", raising=False)
        fresh = Lakehouse(tmp_path / "fresh")
        assert (fresh.import_notes(file).waiting, fresh.notes()) == (7, [])
        assert fresh.export_notes() == file.read_text()
        remember(shop, home=tmp_path / "fresh")
    assert (fresh.notes(), fresh.joins()) == (lake.notes(), lake.joins())
    assert fresh.show("sales.orders").columns == lake.show("sales.orders").columns


def test_a_file_written_by_hand_is_imported_once(shop, lake, file):
    file.write_text(
        """annotations:
        - {table: HR.Staff, column: Badge, kind: note, text: "password=Zq8vN2xLp0Rt7YwK4mB9"}
        - {id: a, table: hr.staff, kind: owner, text: first}
        - {id: b, table: hr.staff, kind: owner, text: no, column: null}
        - {table: hr.later, kind: description, text: Not there yet, at: 2026-03-31}
        """
    )
    done = lake.import_notes(file)
    assert (done.added, done.superseded, done.waiting) == (3, 1, 1)
    assert [(n.column, n.text) for n in lake.notes()] == [("badge", "password=***"), (None, "no")]

    shop.rename("hr.staff", "hr.crew")
    shop.put("hr.later", table([("id", "long")]))
    remember(shop)
    file.write_text(file.read_text().replace("HR.Staff", "hr.staff"))
    before = generation()
    assert lake.import_notes(file, author="another").unchanged == 3 and generation() == before
    assert lake.show("hr.later").description == "Not there yet"


def test_an_edit_is_taken_and_an_old_file_undoes_nothing_newer(lake, file):
    note = lake.annotate("hr.staff", note="Old", owner="first")
    file.write_text(
        lake.export_notes().replace("Old", "New").replace("hr.staff", "sales.orders", 1)
    )
    lake.annotate("hr.staff", owner="second")

    done = lake.import_notes(file)
    assert (done.updated, done.superseded, done.misplaced) == (1, 1, [note.id])
    assert [each.text for each in lake.notes("hr.staff")] == ["New", "second"]


@pytest.mark.parametrize("typo", ["table: hr.staf, column: badge", "table: hr.staff, column: b"])
def test_an_entry_that_waits_for_a_misspelt_name_can_be_corrected(lake, file, typo):
    for place, waiting in ((typo, 1), ("table: hr.staff, column: badge", 0)):
        file.write_text(f"annotations: [{{id: a, {place}, kind: note, text: x}}]")
        assert lake.import_notes(file).waiting == waiting
    assert [(note.id, note.column, note.changed) for note in lake.notes()] == [("a", "badge", None)]


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ("- {table: a.b, kind: nope, text: x}", "line 3: Invalid enum value 'nope'"),
        ("- {table: a.b, kind: note, txt: x}", "unknown field `txt`"),
        ("- {kind: note, text: x}", "missing required field `table`"),
        ("- {table: a.b, kind: note, text: x, text: y}", "'text' is there twice"),
        ("- {table: a.b, kind: note, text: x, at: 01/02/2026}", "is not a time"),
        ("- {table: a.b, kind: owner, text: x, author: 'agent:a'}", "only notes"),
        ("- {table: a.b, column: c, kind: join}", "target needs"),
        ("- {table: a..b, kind: deprecated}", "is not a name"),
        ("- {table: a.b, id: x, kind: deprecated}\n" * 2, "line 4: An earlier entry"),
        ("- {table: &a a.b, kind: note, text: *a}", "Aliases and tags"),
        ("- !!python/object:os.stat_result {}", "Aliases and tags"),
        ("- " + "[" * 100_000, "line 3"),
        ("- {table: [a, b]}", "list of entries"),
        ("- table: 'a.b", "not valid YAML"),
        ("---\nannotations: []", "list of entries"),
        ("- table: a.b\n\tkind: note", "Indent with spaces"),
        ("- table:\xa0a.b", "no-break spaces"),
        ("- {table: a.b, kind: note, text: x, id: a b}", "An `id` has"),
        ("- {table: a.b, kind: note, text: caf\udce9}", "UTF-8"),
    ],
    ids=lambda text: text[:20].encode(errors="replace").decode(),
)
def test_a_bad_file_names_the_cause_and_changes_nothing(file, home, rest, cause):
    content = (GOOD + rest).replace("{table", "{catalog: c, table")
    file.write_bytes(content.encode(errors="surrogateescape"))
    with pytest.raises(InputError, match=re.escape(cause)):
        Lakehouse().import_notes(file)
    assert not home.exists()


def test_a_fenced_or_empty_file_says_so(file):
    for content, cause in ((f"```yaml\n{GOOD}```\n", "code fence"), ("\n", "is empty")):
        file.write_text(content)
        with pytest.raises(InputError, match=cause):
            Lakehouse().import_notes(file)


def test_keywords_are_read_as_typed_and_an_unknown_name_is_told(lake, file):
    file.write_text(
        """annotations:
        - {catalog: LAKE., table: hr.staff, column: badge, kind: Personal data, text: Device}
        - {catalog: lkae, table: hr.staff, kind: note, text: Misspelt}
        """
    )
    assert lake.import_notes(file).waiting_for == ["lkae:hr.staff"]
    assert [(note.kind, note.text) for note in lake.notes()] == [("personal_data", "device")]


def test_a_file_past_the_limit_is_refused(file, monkeypatch):
    monkeypatch.setattr(notes_file, "MAX_BYTES", 10)
    file.write_text(GOOD)
    with pytest.raises(InputError, match="the limit"):
        Lakehouse().import_notes(file)


@settings(max_examples=150)
@given(st.text(st.sampled_from("ab 01:#-'\"\\\n\t\r\0~|>&*!é😀\x85\u2028\ufeff") | st.characters()))
def test_any_text_comes_back_as_it_went(tmp_path_factory, text):
    at, path = datetime(2026, 1, 1, tzinfo=UTC), tmp_path_factory.getbasetemp() / "any.yaml"
    draft = Annotation(
        id="1e3", catalog="c", table="a.b", kind="deprecated", text=text, author="no", at=at
    )
    path.write_bytes(notes_file.dump([accepted(draft)]).encode())
    assert [entry.said for entry in notes_file.load(path, [], "x")] == [accepted(draft)]


def test_an_export_never_loses_what_only_the_file_has(lake, file, tmp_path):
    first = lake.annotate("hr.staff", note="Badges are reused")
    lake.annotate("hr.staff", owner="people")
    written = lake.export_notes(file)
    with pytest.raises(InputError, match="has 2 annotations that this store lacks"):
        Lakehouse(tmp_path / "empty").export_notes(file)
    assert file.read_text() == written

    pulled = written + "- {table: sales.orders, kind: note, text: By a teammate}\n"
    for theirs in (pulled, written.replace("reused", "unique"), "<<<<<<< HEAD\n"):
        file.write_text(theirs)
        with pytest.raises(InputError, match="Nothing was written"):
            lake.export_notes(file)
        assert file.read_text() == theirs

    file.write_text(pulled + "- {id: old, table: hr.staff, kind: owner, text: it, at: 2020-01-01}")
    lake.import_notes(file)
    lake.annotate(remove=first.id)
    lake.annotate("hr.staff", owner="payroll\u202e", note="Reversed \u202e")
    assert lake.export_notes(file) == file.read_text()
    assert "teammate" in file.read_text() and not re.search(
        "reused|people|\u202e", file.read_text()
    )
