"""What counts as a cause, on small catalogs whose commits say only how many rows they added."""

import json
from datetime import timedelta

import pytest
import time_machine
from hypothesis import given, settings
from hypothesis import strategies as st

from cognee_iceberg import Lakehouse, import_sql
from cognee_iceberg.analysis.diagnosis.views import ROWS, altered
from cognee_iceberg.errors import InputError
from cognee_iceberg.model.times import from_millis
from tests.support.forge import HOUR_MS, START_MS, Forge, append, evolve, fields, table, view
from tests.support.stories import remember, run_command

COLUMNS = [("id", "long"), ("amount", "long"), ("note", "string")]
SOUND = [1000, 1010, 990, 1005, 995, 1000, 1010, 990, 1005, 995]
DAY_MS = 24 * HOUR_MS


def loaded(counts, hour, **options):
    """A table with one load a day, at this hour. None stands for a day without."""
    metadata = table(COLUMNS, **options)
    for day, count in enumerate(counts):
        metadata["last-updated-ms"] = START_MS + day * DAY_MS + (hour - 1) * HOUR_MS
        if count is not None:
            append(metadata, count)
            summary = metadata["snapshots"][-1]["summary"]
            summary["total-records"] = str(sum(filter(None, counts[: day + 1])))
    return metadata


def day(number):
    return from_millis(START_MS + number * DAY_MS)


def remembered(forge, jobs, days, **options):
    """Sync on the evening of the last day. `jobs` are pairs of a table and what it copies."""
    with time_machine.travel(day(days) - timedelta(hours=1)):
        remember(forge, **options)
    script = forge.folder / "jobs.sql"
    script.write_text(
        "".join(f"INSERT INTO {a} SELECT id, amount, note FROM {b};" for a, b in jobs)
    )
    if jobs:
        import_sql(script, **options)
    return Lakehouse(**options)


def chain(forge, *loads, **options):
    """The tables db.t0, db.t1 and so on, each copied from the one before, an hour after it."""
    forge.put_all((f"db.t{n}", loaded(counts, n + 1)) for n, counts in enumerate(loads))
    jobs = [(f"db.t{n}", f"db.t{n - 1}") for n in range(1, len(loads))]
    return remembered(forge, jobs, max(map(len, loads)), **options)


def causes(diagnosis):
    return [(cause.table, cause.kind) for cause in diagnosis.causes]


def redefined(metadata, sql, at):
    version = {**metadata["versions"][0], "version-id": 2, "timestamp-ms": at}
    version["representations"] = [{"type": "sql", "sql": sql, "dialect": "spark"}]
    metadata["versions"].append(version)
    metadata["version-log"].append({"timestamp-ms": at, "version-id": 2})
    return {**metadata, "current-version-id": 2}


@pytest.mark.usefixtures("either_store")
def test_a_short_load_is_one_incident_however_far_it_spreads(forge):
    forge.put("bi.report", view("SELECT id FROM db.t1", COLUMNS[:1]))
    lake = chain(forge, *[[*SOUND, 20]] * 3)
    lake.annotate("db.t0", note="The vendor's export is often late.")
    lake.annotate("db.t0", owner="ingestion")

    found = lake.diagnose("db.t2")

    [cause] = found.causes
    assert (cause.kind, cause.path) == ("volume_anomaly", ("db.t0", "db.t1", "db.t2"))
    assert cause.commit == lake.commits("db.t0")[0].id and "20 rows" in cause.evidence
    assert (cause.owner, cause.notes[0].text) == ("ingestion", "The vendor's export is often late.")
    assert [symptom.table for symptom in found.symptoms] == ["db.t2"]
    assert [each.name for each in found.affected] == ["db.t1", "bi.report"]
    assert "run sync --stats" in found.unknown[0]
    assert causes(lake.diagnose()) == [("db.t0", "volume_anomaly")]
    report = lake.diagnose("bi.report")
    assert (report.symptoms, causes(report)) == ([], [("db.t0", "volume_anomaly")])


def test_a_fault_that_came_after_the_symptom_is_not_its_cause(forge):
    lake = chain(forge, [*SOUND, 1000, 20], [*SOUND, 20])

    assert causes(lake.diagnose("db.t1")) == [("db.t1", "volume_anomaly")]
    assert len(lake.diagnose().causes) == 2


def test_an_incident_that_healed_counts_only_when_asked_for(forge):
    lake = chain(forge, *[[*SOUND, 20, *SOUND[:5]]] * 2)

    found = lake.diagnose("db.t1")

    assert causes(found) == causes(lake.diagnose()) == []
    assert "volume_anomaly in db.t0" in " ".join(found.unknown)
    [cause] = lake.diagnose("db.t1", since=day(10)).causes
    assert (cause.table, cause.ended_at.date()) == ("db.t0", day(11).date())
    assert causes(lake.diagnose("db.t1", since=day(13))) == []


def test_of_two_incidents_the_one_that_began_when_the_user_says_leads_or_else_the_lasting(forge):
    lake = chain(forge, [*SOUND, 20, *SOUND[:6]], [*SOUND, 20, *SOUND[:5], 20])

    assert [cause.table for cause in lake.diagnose("db.t1", since=day(10)).causes] == [
        "db.t0",
        "db.t1",
    ]
    assert [cause.table for cause in lake.diagnose("db.t1", since=day(0)).causes] == [
        "db.t1",
        "db.t0",
    ]


def test_a_stalled_source_is_blamed_for_the_jobs_that_wait_for_it(forge):
    lake = chain(forge, *[[*SOUND, *[None] * 5]] * 3)

    assert causes(lake.diagnose("db.t2")) == causes(lake.diagnose()) == [("db.t0", "overdue")]


@pytest.mark.parametrize("later", [[], [1000]])
def test_one_missed_load_is_blamed_for_the_job_that_found_nothing(forge, later):
    lake = chain(forge, *[[*SOUND, None, *later]] * 2, [*SOUND, 0, *later])

    assert causes(lake.diagnose("db.t2")) == causes(lake.diagnose()) == [("db.t0", "overdue")]
    assert causes(lake.diagnose("db.t1")) == []


def test_a_job_that_waits_is_not_blamed_for_being_overdue_before_its_source_is(forge):
    lake = chain(forge, [1000, None, None, *SOUND, *[None] * 3], [*[None] * 3, *SOUND, *[None] * 3])

    assert causes(lake.diagnose("db.t0")) == []
    assert causes(lake.diagnose("db.t1")) == [("db.t0", "overdue")]


def test_an_input_that_is_seldom_written_has_missed_no_load(forge):
    lake = chain(forge, [1000, None, None] * 3 + [1000], [*SOUND, 0])

    assert causes(lake.diagnose("db.t1")) == [("db.t1", "volume_anomaly")]


def test_unrelated_incidents_do_not_count_each_other_as_affected(forge):
    forge.put_all((name, loaded([*SOUND, 20], 1)) for name in ("db.a", "db.b"))

    found = remembered(forge, [], 11).diagnose()

    assert (found.total_causes, found.total_affected) == (2, 0)


def test_a_time_after_the_last_sync_is_said_to_be_unseen(forge):
    assert "Run sync." in chain(forge, SOUND).diagnose("db.t0", since=day(11)).unknown[0]


def test_a_sync_that_changes_nothing_still_reveals_a_late_table(forge):
    lake = chain(forge, SOUND)
    assert causes(lake.diagnose()) == []

    remembered(forge, [], 20)

    assert causes(lake.diagnose()) == [("db.t0", "overdue")]


def test_a_dropped_column_is_blamed_for_the_views_and_jobs_that_it_broke(forge):
    forge.put("bi.sums", view("SELECT sum(amount) AS total FROM db.t0", [("total", "long")]))
    forge.put("bi.top", view("SELECT total FROM bi.sums", [("total", "long")]))
    forge.put("bi.ids", view("SELECT id FROM db.t0", COLUMNS[:1]))
    chain(forge, SOUND, SOUND)
    source = forge.get("db.t0") | {"last-updated-ms": START_MS + 9 * DAY_MS + 5 * HOUR_MS}
    forge.put("db.t0", evolve(source, fields(COLUMNS)[::2]))
    lake = remembered(forge, [], 10)

    [cause] = lake.diagnose().causes

    assert (cause.table, cause.column, cause.kind) == ("db.t0", "amount", "column_dropped")
    assert {effect.table for effect in cause.effects} == {"bi.sums", "bi.top", "db.t1"}
    assert lake.diagnose("bi.top").causes[0].path == ("db.t0", "bi.sums", "bi.top")
    assert causes(lake.diagnose("bi.ids")) == []


def test_a_changed_view_is_blamed_for_a_reported_column_that_it_alters(forge):
    before = view("SELECT id, amount, note FROM db.t0", COLUMNS)
    sql = "SELECT id, amount * 2 AS amount, note FROM db.t0"
    forge.put("db.doubled", redefined(before, sql, START_MS + 8 * DAY_MS))
    forge.put_all([("db.t0", loaded(SOUND, 1)), ("db.t1", loaded(SOUND, 2))])
    lake = remembered(forge, [("db.t1", "db.doubled")], 10)

    def asked(**options):
        return causes(lake.diagnose("db.t1", **options))

    assert asked(column="amount", since=day(8)) == [("db.doubled", "view_sql_changed")]
    assert "computes amount differently" in lake.diagnose("db.t1", since=day(8)).causes[0].evidence
    assert asked(column="id", since=day(8)) == asked(column="amount", since=day(9)) == asked() == []


@pytest.mark.parametrize(
    ("new", "columns"),
    [
        ("select A,\n  b + ? as c from T where d > ? -- tidied", []),
        ("SELECT a, e, b + ? AS c FROM t WHERE d > ?", []),
        ("SELECT renamed AS a, b + ? AS c FROM t WHERE d > ?", []),
        ("SELECT a, b - ? AS c FROM t WHERE d > ?", ["c"]),
        ("SELECT a, b + ? AS c FROM t WHERE d > ? AND e", [ROWS]),
        ("SELECT a, b + ? AS c FROM t WHERE d > ?", [ROWS]),
        ("SELECT ((", [ROWS]),
    ],
)
def test_what_a_change_to_a_view_alters(new, columns):
    old = "SELECT a, b + ? AS c FROM t WHERE d > ?"

    assert altered(old, new, "spark", {"a": "renamed"}) == columns


@settings(max_examples=12)
@given(st.lists(st.sampled_from([None, 10, 11, 12]), min_size=2, max_size=4))
def test_the_first_cause_is_where_the_earliest_lasting_fault_began(tmp_path_factory, onsets):
    """Each table loses rows from a day of its own, or never, and passes on what it was given."""
    folder, loads, start = tmp_path_factory.mktemp("chain"), [], 13
    for onset in onsets:
        start = min(start, onset or 13)
        loads.append([*SOUND, *SOUND][:start] + [20] * (13 - start))
    lake = chain(Forge(folder), *loads, home=folder / "home")

    found = causes(lake.diagnose(f"db.t{len(onsets) - 1}"))

    assert (
        found[:1] == [(f"db.t{onsets.index(start)}", "volume_anomaly")] if start < 13 else not found
    )


def test_jobs_that_read_each_other_still_get_a_cause(forge):
    forge.put_all((name, loaded([*SOUND, *[None] * 5], 1)) for name in ("db.a", "db.b"))
    lake = remembered(forge, [("db.a", "db.b"), ("db.b", "db.a"), ("db.a", "db.a")], 15)

    assert {kind for _, kind in causes(lake.diagnose("db.a"))} == {"overdue"}


def test_a_cause_in_another_catalog_is_found_unless_that_is_hidden(forge, tmp_path):
    other = Forge(tmp_path / "other", "landing")
    other.put("raw.feed", loaded([*SOUND, 20], 1))
    forge.put("db.t1", loaded([*SOUND, 20], 2))
    remembered(other, [], 11)
    lake = remembered(forge, [("db.t1", "landing.raw.feed")], 11)

    confined = Lakehouse(catalogs=["lake"])

    assert [(each.catalog, each.table) for each in lake.diagnose().causes] == [
        ("landing", "raw.feed")
    ]
    assert causes(confined.diagnose()) == [("db.t1", "volume_anomaly")]
    assert "raw.feed" not in repr([confined.diagnose(), confined.diagnose("db.t1")])


def test_a_view_that_changes_at_noon_is_blamed_for_an_hourly_tables_fall(forge):
    noon, hours = 20 * 24 + 12, 23 * 24
    source, copy = table(COLUMNS), table(COLUMNS)
    copy["last-updated-ms"] += 60_000
    total = 0
    for hour in range(1, hours - 1):
        append(source, 1000 + hour % 7)
        append(copy, added := (1000 if hour < noon else 100) + hour % 7)
        copy["snapshots"][-1]["summary"]["total-records"] = str(total := total + added)
    before = view("SELECT id, amount, note FROM db.t0", COLUMNS)
    sql = "SELECT id, amount, note FROM db.t0 WHERE note IS NULL"
    changed = redefined(before, sql, START_MS + noon * HOUR_MS)
    forge.put_all([("db.t0", source), ("db.t1", copy), ("db.chosen", changed)])

    lake = remembered(forge, [("db.t1", "db.chosen")], 23)

    assert causes(lake.diagnose("db.t1")) == [("db.chosen", "view_sql_changed")]


def test_the_command_prints_sections_or_json(forge, home):
    chain(forge, *[[*SOUND, 20]] * 2)

    text = run_command(home, "diagnose", "db.t1", "--column", "amount").stdout
    document = json.loads(run_command(home, "diagnose", "--json", "--limit", "1").stdout)

    assert "Cause 1: volume anomaly in db.t0" in text and "db.t0 -> db.t1" in text
    assert {"table", "column", "kind", "at", "evidence", "path"} <= document["causes"][0].keys()
    assert (len(document["symptoms"]), document["total_symptoms"]) == (1, 2)


def test_an_empty_store_and_a_column_without_its_table_are_explained():
    assert Lakehouse().diagnose().unknown == ["No catalog has been synced yet. Run sync."]
    with pytest.raises(InputError, match="needs its table"):
        Lakehouse().diagnose(column="amount")
