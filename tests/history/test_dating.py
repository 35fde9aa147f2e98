import json
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cognee_iceberg import Lakehouse
from cognee_iceberg.errors import UnknownNameError
from cognee_iceberg.metadata.history import trace
from cognee_iceberg.metadata.parse import parse
from cognee_iceberg.model.times import from_millis, now
from tests.support.forge import HOUR_MS, START_MS, append, evolve, fields, table, view
from tests.support.stories import counts, remember, story

ID, NOTE = fields([("id", "long"), ("note", "string")])


def hour(number):
    return from_millis(START_MS + number * HOUR_MS)


def dates(name="a.t"):
    return [
        (change.kind, change.at, change.exact) for change in reversed(Lakehouse().changes(name))
    ]


def migrated(forge):
    """Created at hour 0, a column added at hour 2 and dropped at 4, with commits in between."""
    metadata = table([("id", "long")])
    forge.put("a.t", metadata)
    for schema in ([ID, NOTE], [ID]):
        forge.put("a.t", append(metadata))
        forge.put("a.t", evolve(metadata, schema))
    forge.put("a.t", append(metadata))
    return metadata


def delete_old_files(forge):
    current = forge.path("a.t")
    for path in set(current.parent.iterdir()) - {current}:
        path.unlink()


def test_the_first_sync_dates_old_migrations_exactly(forge):
    migrated(forge)
    assert remember(forge).dated_loosely == 0
    assert dates() == [
        ("table_created", hour(0), True),
        ("column_added", hour(2), True),
        ("column_dropped", hour(4), True),
    ]


def test_without_old_files_a_migration_is_no_later_than_the_next_commit(forge):
    migrated(forge)
    delete_old_files(forge)
    assert remember(forge).dated_loosely == 1
    assert dates()[1:] == [("column_added", hour(3), False), ("column_dropped", hour(5), False)]
    assert not Lakehouse().show("a.t", as_of=hour(2)).exact


def test_history_and_commits_survive_expiry(forge):
    metadata = migrated(forge)
    remember(forge)
    before = dates()
    append(metadata)
    del metadata["snapshots"][:-1], metadata["snapshot-log"][:-1], metadata["schemas"][:-1]
    forge.put("a.t", metadata)
    delete_old_files(forge)
    remember(forge)
    assert dates() == before
    assert len(Lakehouse().commits("a.t")) == 4


@pytest.mark.usefixtures("either_store")
def test_a_past_schema_can_be_shown(forge):
    migrated(forge)
    remember(forge)

    def columns(moment):
        return [column.name for column in Lakehouse().show("a.t", as_of=moment).columns]

    assert [columns(hour(h)) for h in (1, 2, 3, 4)] == [
        ["id"],
        ["id", "note"],
        ["id", "note"],
        ["id"],
    ]
    with pytest.raises(UnknownNameError, match="was created 2026-01-01"):
        columns(hour(0) - timedelta(days=1))


def test_a_change_of_owner_before_the_first_sync_is_found(forge):
    metadata = table([("id", "long")], properties={"owner": "ops"})
    forge.put("a.t", metadata)
    forge.put("a.t", metadata | {"properties": {"owner": "risk"}, "last-updated-ms": START_MS + 1})
    remember(forge)
    assert story()[1:] == [("owner_changed", None, "ops", "risk")]


def test_a_table_that_only_had_commits_costs_no_old_file(forge):
    metadata = table([("id", "long")])
    for _ in range(4):
        forge.put("a.t", metadata)
        append(metadata)
    current, opened = forge.path("a.t"), []
    parsed = parse(current.read_bytes(), "lake", ("a", "t"))
    [created] = trace(parsed, f"file://{current}", None, opened.append, now())[1].changes
    assert (created.at, created.exact, opened) == (hour(0), True, [])


def test_a_log_never_leads_away_from_the_tables_storage():
    metadata = evolve(table([("id", "long")]), [ID, NOTE])
    metadata["metadata-log"] = [
        {"timestamp-ms": START_MS, "metadata-file": "s3://other/0.metadata.json"}
    ]
    parsed, opened = parse(json.dumps(metadata).encode(), "lake", ("a", "t")), []
    trace(parsed, "s3://lake/t/1.metadata.json", None, opened.append, now())
    assert set(opened) == {"s3://lake/t/0.metadata.json"}


def test_nessie_shows_one_snapshot_at_a_time_and_history_accumulates(forge, tmp_path):
    metadata = table([("id", "long")])

    def serve(commit):
        path = tmp_path / f"00000-{commit}.metadata.json"
        seen = {"snapshots": metadata["snapshots"][-1:], "properties": {"nessie.commit.id": commit}}
        path.write_text(json.dumps(metadata | seen))
        forge.register("a.t", path)
        return counts(remember(forge))

    for commit in "abc":
        append(metadata)
        serve(commit)
    assert serve("a commit to another table") == (0, 0, 1, 0)
    assert len(Lakehouse().commits("a.t")) == 3
    assert [(kind, exact) for kind, _, exact in dates()] == [("table_created", False)]


def test_a_view_dates_its_own_versions_and_rollbacks(forge):
    metadata = view("SELECT 1 AS id", [("id", "long")])
    first = metadata["versions"][0]
    sql = [{"type": "sql", "dialect": "spark", "sql": "SELECT 2 AS id"}]
    metadata["versions"].append(first | {"version-id": 2, "representations": sql})
    metadata["version-log"] += [
        {"timestamp-ms": START_MS + HOUR_MS, "version-id": 2},
        {"timestamp-ms": START_MS + 2 * HOUR_MS, "version-id": 1},
    ]
    forge.put("a.t", metadata)
    remember(forge)
    kinds = ["table_created", "view_sql_changed", "view_sql_changed"]
    assert dates() == [(kind, hour(number), True) for number, kind in enumerate(kinds)]


def test_commits_say_where_they_stand(forge):
    metadata = table([("id", "long")], commits=3)
    first, _, third = metadata["snapshots"]
    third["parent-snapshot-id"] = first["snapshot-id"]
    metadata["snapshot-log"][2]["snapshot-id"] = metadata["current-snapshot-id"] = first[
        "snapshot-id"
    ]
    metadata["refs"] = {
        "main": {"snapshot-id": first["snapshot-id"], "type": "branch"},
        "audit": {"snapshot-id": third["snapshot-id"], "type": "branch"},
    }
    forge.put("a.t", metadata)
    remember(forge)
    assert [(c.state, c.current, c.restored_at) for c in Lakehouse().commits("a.t")] == [
        ("branch", False, ()),
        ("rolled_back", False, ()),
        ("main", True, (hour(3),)),
    ]


def test_a_long_history_keeps_its_newest_commits_and_its_tagged_ones(forge):
    columns = [(f"c{number}", "long") for number in range(500)]
    metadata = table(columns, commits=5000)
    for number in range(1, 300):
        evolve(metadata, fields([(f"v{number}", "long"), *columns[1:]]))
    metadata["refs"]["v1"] = {"snapshot-id": metadata["snapshots"][0]["snapshot-id"], "type": "tag"}
    forge.put("a.t", metadata)
    remember(forge)
    assert len(Lakehouse().commits("a.t")) == 101
    assert len(Lakehouse().changes("a.t")) == 300


@settings(max_examples=150)
@given(st.lists(st.sampled_from(["commit", "add", "drop", "sync"]), max_size=25), st.integers(1, 6))
def test_syncing_at_any_moments_finds_every_migration_once_and_on_time(actions, log_length):
    """However short the log, since each old file lists those before it."""
    metadata, files, expected, found, known = table([("id", "long")]), {}, [], [], None

    def commit():
        location = f"s3://lake/t/{len(files):05}-x.metadata.json"
        files[location] = json.dumps(metadata).encode()
        entry = {"timestamp-ms": metadata["last-updated-ms"], "metadata-file": location}
        metadata["metadata-log"] = [*metadata["metadata-log"], entry][-log_length:]
        return location

    location = commit()
    for action in [*actions, "sync"]:
        schema = metadata["schemas"][-1]["fields"]
        if action == "sync":
            parsed = parse(files[location], "lake", ("a", "t"))
            known, history = trace(parsed, location, known, files.get, now())
            found += [(c.kind, c.at, c.exact) for c in history.changes if c.kind != "table_created"]
            continue
        if action == "commit" or (action == "drop" and len(schema) == 1):
            append(metadata)
        else:
            id = metadata["last-column-id"] + 1
            evolve(
                metadata,
                [*schema, NOTE | {"id": id, "name": f"c{id}"}] if action == "add" else schema[:-1],
            )
            kind = "column_added" if action == "add" else "column_dropped"
            expected.append((kind, from_millis(metadata["last-updated-ms"]), True))
        location = commit()
    assert found == expected
