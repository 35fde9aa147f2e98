"""What real writers put in their metadata, as `show` and `audit` then give it."""

from datetime import timedelta

import pytest

from cognee_iceberg import Lakehouse
from cognee_iceberg.metadata.properties import parse_namespace
from cognee_iceberg.model.times import now, to_millis
from cognee_iceberg.render.cards import namespace_card
from cognee_iceberg.render.description import sections
from cognee_iceberg.render.phrases import commit
from tests.support.forge import HOUR_MS, append, table
from tests.support.stories import remember, story

MINUTE_MS = 60_000
FLINK = {"flink.job-id": "5f1c", "engine-name": "flink"}


def started(**ago):
    return table([("id", "long")]) | {"last-updated-ms": to_millis(now() - timedelta(**ago))}


def commits(metadata, count, gap_ms, records=10, **summary):
    for _ in range(count):
        before = metadata["snapshots"][-1]["summary"] if metadata["snapshots"] else {}
        metadata["last-updated-ms"] += gap_ms - HOUR_MS
        made = append(metadata, records)["snapshots"][-1]["summary"]
        made["total-records"] = str(int(before.get("total-records", 0)) + records)
        if not records:
            del made["added-records"], made["added-data-files"]
        made |= summary
    return metadata


def shown(forge, metadata):
    forge.put("a.t", metadata)
    assert not remember(forge).failed
    return Lakehouse().show("a.t")


def finding(description, kind):
    return next((found.evidence for found in description.findings if found.kind == kind), None)


@pytest.mark.parametrize(
    ("expired", "evidence"),
    [(0, "last written 3 days ago"), (60, "not written for at least 3 days")],
)
def test_a_stream_that_commits_nothing_for_days_is_overdue(forge, expired, evidence):
    metadata = commits(started(hours=73), 60, MINUTE_MS, **FLINK)
    commits(metadata, 432, 10 * MINUTE_MS, records=0, **FLINK)
    del metadata["snapshots"][:expired], metadata["snapshot-log"][:expired]

    overdue = finding(shown(forge, metadata), "overdue")
    assert overdue.startswith(evidence)
    assert "the commits since then are empty" in overdue


def test_a_stream_may_be_quiet_for_a_night(forge):
    metadata = commits(started(hours=11), 60, MINUTE_MS, **FLINK)
    commits(metadata, 60, 10 * MINUTE_MS, records=0, **FLINK)
    assert finding(shown(forge, metadata), "overdue") is None


@pytest.mark.parametrize(
    ("count", "summary", "hours_ago", "overdue"),
    [
        (20, FLINK, 3, True),
        (20, {"spark.sql.streaming.queryId": "q1"}, 3, True),
        (20, FLINK, 0.5, False),
        (150, {}, 72, True),
        (150, {}, 20, False),  # It may be a daily job that commits each partition.
        (20, {}, 72, False),  # One load.
    ],
)
def test_commits_that_span_only_minutes(forge, count, summary, hours_ago, overdue):
    metadata = commits(started(hours=hours_ago), count, 10_000, **summary)
    assert bool(finding(shown(forge, metadata), "overdue")) == overdue


def test_compactions_do_not_hide_the_last_write(forge):
    metadata = commits(started(days=10), 10, HOUR_MS)
    last_write = str(metadata["current-snapshot-id"])
    description = shown(forge, commits(metadata, 120, HOUR_MS, records=0, operation="replace"))

    assert (description.latest_commit.operation, description.last_write.id) == (
        "replace",
        last_write,
    )
    lines = {item.label: item.text for section in sections(description) for item in section.items}
    assert lines["Last write of data"] == commit(description.last_write)
    assert lines["overdue"].startswith("last written 10 days ago")


@pytest.mark.parametrize("later", [0, 3, 150])
def test_totals_that_start_again_from_zero_give_no_row_count(forge, later):
    metadata = commits(started(days=9), 1, HOUR_MS, records=500_000)
    commits(metadata, 1, HOUR_MS, records=2, **{"total-records": "2"})
    assert shown(forge, commits(metadata, later, HOUR_MS)).row_count is None

    del metadata["snapshots"][:-1], metadata["snapshot-log"][:-1]
    assert shown(forge, commits(metadata, 1, HOUR_MS)).row_count is None

    everything = {"operation": "overwrite", "deleted-records": "500012", "total-records": "10"}
    assert shown(forge, commits(metadata, 1, HOUR_MS, **everything)).row_count == 10


def test_times_in_microseconds_are_understood(forge):
    metadata = table([("id", "long")], commits=2)
    forge.put("a.t", metadata)
    expected = append(metadata)["last-updated-ms"]
    metadata["last-updated-ms"] *= 1000
    for entry in (*metadata["metadata-log"], metadata["snapshots"][-1]):
        entry["timestamp-ms"] *= 1000
    assert to_millis(shown(forge, metadata).latest_commit.at) == expected


@pytest.mark.parametrize(
    ("properties", "owner"),
    [
        ({"owner": "root", "data_owner": "crm-team"}, "crm-team"),
        ({"owner": "jdoe", "Data-Owner": "crm-team"}, "crm-team"),
        ({"trino.run-as-owner": "jdoe"}, "jdoe"),
        ({"owner": "spark", "hive.metastore.table.owner": "jdoe"}, "jdoe"),
        ({"owner": "spark-platform"}, "spark-platform"),
        ({"owner": "root"}, None),
        ({"owner": "hive/node1@CORP.EXAMPLE"}, None),
    ],
)
def test_the_owner_is_someone_whom_one_can_ask(forge, properties, owner):
    description = shown(forge, table([("id", "long")], properties=properties))
    assert description.owner == owner
    assert finding(description, "no_owner") == (
        None if owner else f"only a process's account is named: owner={properties['owner']}"
    )


def test_a_property_with_the_owners_value_is_still_shown(forge):
    properties = {"owner": "payments", "cost-center": "payments"}
    description = shown(forge, table([("id", "long")], properties=properties))
    labels = [i.label for s in sections(description) for i in s.items if i.text == "payments"]
    assert labels == ["Owner", "cost-center"]
    card = namespace_card("lake", parse_namespace(("a",), properties), [])
    assert "Owner: payments\nProperties:\ncost-center = payments" in card.text


def test_a_new_owner_is_one_change(forge):
    metadata = table([("id", "long")], properties={"owner": "root"})
    shown(forge, metadata)
    metadata["properties"]["data_owner"] = "crm-team"
    shown(forge, metadata)
    assert story("a.t")[1:] == [("owner_changed", None, None, "crm-team")]
