"""Text that is scrubbed from the catalog is gone from memory, whenever the syncs ran."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cognee_iceberg import Lakehouse, sync
from cognee_iceberg.model import Change, Query, Table, View
from cognee_iceberg.model.history import History
from cognee_iceberg.model.redaction import NOT_KEPT, redact
from cognee_iceberg.model.times import now
from tests.support.cognee_env import dataset  # noqa: F401
from tests.support.forge import HOUR_MS, evolve, fields, table, view
from tests.support.stock_reader import look
from tests.support.stories import everything, remember

SECRET = "swordfish"


def release(forge, number, said):
    """The next version of a table and a view, with this text wherever people can write one."""
    columns = [("id", "long", f"Ask for {said}"), ("kept", "long", "Stays as it is")]
    properties = {"comment": f"Use {said}", "hint": said, "write.format.default": f"v{number}"}
    orders = evolve(forge.get("a.t"), fields(columns)) if number else table(columns)
    forge.put("a.t", orders | {"properties": properties})
    latest = view(f"SELECT id FROM a.t WHERE '{said}' <> 'x' -- {said}", columns[:1])
    [version] = latest["versions"]
    version |= {
        "version-id": number + 1,
        "timestamp-ms": version["timestamp-ms"] + number * HOUR_MS,
    }
    if number:
        latest = forge.get("a.v") | {"current-version-id": number + 1, "schemas": latest["schemas"]}
        latest["versions"].append(version)
        latest["version-log"].append({key: version[key] for key in ("version-id", "timestamp-ms")})
    forge.put("a.v", latest)


@pytest.mark.parametrize("synced_between", [True, False])
def test_a_scrubbed_secret_is_in_no_answer_and_no_file(forge, home, synced_between):
    for number, said in enumerate(["nothing", SECRET, "the vault"]):
        release(forge, number, said)
        if synced_between or number == 2:
            remember(forge)

    lake = Lakehouse()
    past = [lake.show(name, as_of="2026-01-01T01:30") for name in ("a.t", "a.v")]
    assert SECRET not in str([everything(lake), past, lake.find(SECRET)]).replace(f"{SECRET} (", "")
    assert not [file for file in home.iterdir() if SECRET.encode() in file.read_bytes()]
    assert [column.doc for column in past[0].columns] == [NOT_KEPT, "Stays as it is"]
    assert past[1].view.queries[0].sql == "SELECT id FROM a.t WHERE ? <> 'x' ?"
    assert {
        (c.kind, c.key, c.old, c.new) for c in lake.changes("a.t", since="2026-01-01T02:00")
    } == {
        ("doc_changed", None, NOT_KEPT, "Ask for the vault"),
        ("description_changed", None, NOT_KEPT, "Use the vault"),
        ("property_changed", "hint", NOT_KEPT, "the vault"),
        ("property_changed", "write.format.default", "v1", "v2"),
    }


@pytest.mark.cognee
async def test_a_scrubbed_secret_leaves_cognee(forge, dataset):  # noqa: F811
    for number, said in enumerate(["nothing", SECRET, "the vault"]):
        release(forge, number, said)
        await sync("lake", properties=forge.properties, dataset=dataset)
        assert (await look(dataset)).mentions(SECRET) == (said == SECRET)


@given(
    st.lists(st.sampled_from([" AND ", "x", "`it's`", "'a''b'", '"q"', "7", "/* ' */", "-- '\n"])),
    st.sampled_from(["", r"'ends in \' ", r"'it\'s' "]),
    st.sampled_from(["'{}'", '"{}"', "$$ {} $$", "/* {} */", "-- {}", "'a\n{}"]),
)
def test_no_literal_of_past_sql_survives_however_its_quotes_are_escaped(before, tricky, literal):
    sql = f"SELECT {tricky}{' '.join(before)} {literal.format(SECRET)}"
    current = Table("lake", ("a", "v"), (), view=View(2, (Query("spark", "SELECT y"),)))
    history = History([Change("a.v", "view_sql_changed", now(), True, None, sql, "SELECT y")])

    [change] = redact(history, current).changes

    assert SECRET not in change.old
    assert redact(History([change]), current).changes == [change]
