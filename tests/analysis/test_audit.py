from datetime import UTC, datetime, timedelta

import pytest

from cognee_iceberg.analysis.audit import MIB, audit
from cognee_iceberg.analysis.freshness import cadence
from cognee_iceberg.analysis.personal import flag_personal_data
from cognee_iceberg.model import Activity, Commit, PartitionField, Ref, SqlTrace, TableRecord
from tests.analysis.builders import table

MONDAY = datetime(2026, 1, 5, tzinfo=UTC)


def findings(activity=None, now=None, lineage=None, columns="id", **fields):
    entry = table("a.t", columns, **{"owner": "data", "description": "Things"} | fields)
    facts = (*flag_personal_data(entry).items(), ("", lineage))
    record = TableRecord(entry, activity or Activity(), facts, synced_at=now)
    return {finding.kind: finding.evidence for finding in audit(record)}


def holding(files, size, deletes=0):
    commit = Commit("1", MONDAY, total_files=files, total_bytes=size, total_delete_files=deletes)
    return Activity((commit,), current="1", snapshots=1)


def written(hours, compacted=()):
    commits = [Commit(str(h), MONDAY + timedelta(hours=h), "append") for h in hours]
    commits += [Commit(str(h), MONDAY + timedelta(hours=h), "replace") for h in compacted]
    return Activity(tuple(reversed(commits)))


def test_new_and_tiny_tables_raise_no_alarm():
    later = MONDAY + timedelta(days=400)
    assert findings(now=later) == findings(holding(6, 9000, deletes=2), later) == {}


def test_governance_findings_give_their_evidence():
    assert findings(columns="id email", owner=None, description=None) == {
        "no_owner": "no property names an owner",
        "no_description": "no comment on the table; columns with one: 0 of 2",
        "personal_data": "email: email",
    }


def test_a_secret_is_named_by_its_key_and_typed_stars_are_no_secret():
    properties = {
        "s3.secret-access-key": "***",
        "url": "jdbc://db.internal?password=***&sig=***",
        "hint": "log in with token *** or password ***",
        "note": "*** DEPRECATED *** and ***very*** old *****",
    }
    assert findings(properties=properties) == {
        "secret_in_properties": "whoever can load the table can read a secret in "
        "hint, s3.secret-access-key, url"
    }


def test_small_files_are_judged_against_the_tables_own_target_and_partitioning():
    small = holding(100, 200 * MIB)
    assert findings(small) == {
        "small_files": "100 data files average 2 MiB, against a target of 512 MiB"
    }
    assert findings(small, properties={"write.target-file-size-bytes": str(8 * MIB)}) == {}
    assert findings(small, partitioning=(PartitionField("d", "d", "day"),)) == {}
    assert findings(holding(100, None)) == {}


def test_delete_files_count_against_the_size_of_the_table():
    assert "30 delete files" in findings(holding(40, 40 * 512 * MIB, deletes=30))["delete_files"]
    assert findings(holding(4000, 4000 * 512 * MIB, deletes=30)) == {}


def test_snapshots_build_up_unless_tags_keep_them():
    tags = tuple(Ref(f"v{n}", "tag", str(n)) for n in range(250))
    assert "300 snapshots" in findings(Activity(snapshots=300))["snapshot_buildup"]
    assert findings(Activity(snapshots=300, refs=tags)) == {}


def test_a_broken_view_is_a_finding():
    lineage = SqlTrace(faults=("there is no table or view a.u",))
    assert findings(lineage=lineage) == {"broken_view": "there is no table or view a.u"}


def test_an_hourly_table_is_overdue_after_three_hours_though_compaction_goes_on():
    activity = written(range(10), compacted=[20])
    assert cadence(activity).due == MONDAY + timedelta(hours=12)
    assert findings(activity, MONDAY + timedelta(hours=11)) == findings(activity, None) == {}
    assert findings(activity, MONDAY + timedelta(hours=21)) == {
        "overdue": "last written 12 hours ago, on 2026-01-05; its last 10 writes were usually "
        "60 minutes apart, and at most 60 minutes"
    }


def test_a_weekday_table_is_not_overdue_on_monday_morning():
    weekdays = written([24 * day for day in range(12) if day % 7 < 5])
    assert findings(weekdays, MONDAY + timedelta(days=14, hours=6)) == {}


@pytest.mark.parametrize(
    "hours", [[0, 24, 48], [n / 100 for n in range(20)], [0, 0.01, 0.02, 50, 50.01, 50.02]]
)
def test_a_few_writes_or_bursts_are_no_cadence(hours):
    assert cadence(written(hours)) is None


@pytest.mark.parametrize(
    ("key", "value", "evidence"),
    [
        ("pii.requestor", "email", "requestor, which is no column (did you mean requester?)"),
        ("pii.notes", "true", "notes, which is no column"),
        ("pii.columns", "requester, bio", "bio, which is no column"),
        ("column.bio.classification", "pii", "bio, which is no column"),
    ],
)
def test_a_declaration_that_names_no_column_is_a_finding(key, value, evidence):
    found = findings(columns="id requester", properties={key: value})
    assert found["bad_declaration"] == f"{key} names {evidence}"


@pytest.mark.parametrize(
    "setting",
    [
        "pii=true",
        "pii.reviewed=true",
        "pii.type=email",
        "governance.pii=true",
        "pii.Requester=email",
    ],
)
def test_a_setting_about_personal_data_is_no_bad_declaration(setting):
    found = findings(columns="id requester", properties=dict([setting.split("=")]))
    assert "bad_declaration" not in found
