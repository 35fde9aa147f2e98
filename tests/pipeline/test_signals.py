"""A bad load by pyiceberg, as the sync report, `audit`, `show` and `commits` then give it."""

from datetime import timedelta

import pyarrow as pa
import pytest
from pyiceberg.catalog.sql import SqlCatalog

from cognee_iceberg import Lakehouse
from cognee_iceberg.render import markdown, phrases
from cognee_iceberg.render.description import sections
from cognee_iceberg.render.sections import Budget
from tests.support.forge import table
from tests.support.stories import remember
from tests.support.writers import TableWriter


def lines(name):
    return {i.label: i.text for section in sections(Lakehouse().show(name)) for i in section.items}


@pytest.mark.filterwarnings("ignore:Delete operation did not match")
@pytest.mark.parametrize("write", ["append", "overwrite"])
def test_a_fall_after_a_handful_of_loads(tmp_path, write):
    uri = f"sqlite:///{tmp_path}/catalog.db"
    catalog = SqlCatalog("lake", uri=uri, warehouse=tmp_path.as_uri())
    catalog.create_namespace("a")
    orders = catalog.create_table("a.orders", pa.schema([("id", pa.int64())]))
    for rows in (2000, 1950, 2040, 2010):
        getattr(orders, write)(pa.table({"id": range(rows)}))
    assert remember(catalog).signals == []

    getattr(orders, write)(pa.table({"id": range(40)}))
    report, lake = remember(catalog), Lakehouse()
    [signal] = report.signals
    assert signal.commit == str(orders.current_snapshot().snapshot_id)
    assert "a fall of 98%" in signal.evidence
    said = f"{phrases.time(signal.at)}: {signal.evidence}"
    assert f"  signal      a.orders: volume_anomaly, {said}" in report.lines()
    assert report.embedded == 0
    [audit] = lake.audit(kind="volume_anomaly")
    assert list(audit.rows("")) == [("a.orders", "volume_anomaly", said)]
    assert lines("a.orders")["volume anomaly"] == said
    newest, *older = lake.commits("a.orders")
    assert newest.flags == ["volume_anomaly"]
    assert not any(commit.flags for commit in older)

    catalog.rename_table("a.orders", "a.sales")
    assert remember(catalog).signals == []
    assert [audit.name for audit in lake.audit(kind="volume_anomaly")] == ["a.sales"]
    catalog.close()


def test_a_signal_is_a_finding_for_a_week_and_a_flag_for_longer(forge, either_store):
    writer, findings = TableWriter(), []
    for days in ([2000] * 9 + [40] + [2000] * 6, [2000]):
        for rows in days:
            writer.wait(days=1).append(rows)
        forge.put("a.t", writer.metadata)
        remember(forge)
        findings.append(len(Lakehouse().audit(kind="volume_anomaly")))
        [bad] = (commit for commit in Lakehouse().commits("a.t") if commit.flags)
    assert findings == [1, 0]
    assert writer.now - bad.at == timedelta(days=7)


def test_a_table_that_is_dropped_and_made_again_with_few_rows_has_collapsed(forge):
    writer = TableWriter()
    for rows in (2000, 2100, 40):
        writer = TableWriter(writer.now).wait(days=1)
        writer.append(rows)
        forge.put("a.t", writer.metadata)
        report = remember(forge)
    [signal] = report.signals
    assert "from 2,100 rows to 40" in signal.evidence


def test_the_document_route_tells_signals_with_the_commits():
    writer = TableWriter()
    writer.append(2000)
    writer.wait(days=1).overwrite(40)
    page = markdown.render(writer.parsed().table, writer.activity(), Budget(2000))
    assert any("2,000 rows to 40" in line.text for part in page.activity for line in part)


def test_show_gives_the_size_the_last_write_and_the_filters_that_prune(forge):
    columns = [("id", "long"), ("at", "timestamp"), ("code", "string"), ("old", "int")]
    layout = [("at", "day"), ("id", "bucket[16]"), ("code", "truncate[2]"), ("old", "void")]
    forge.put("a.t", table(columns, partition=layout, commits=12))
    remember(forge)
    shown = lines("a.t")
    assert shown["Size"] == "12,000 rows, 12 data files, 1.5 GiB"
    assert shown["Last write of data"] == "2026-01-01 12:00:00 UTC"
    assert shown["Filters that prune"].split("; ") == [
        "=, IN or a range on at itself reads only the days it covers",
        "= or IN on id reads one of 16 buckets for each value, and a range reads all",
        "=, IN or a range on code, or a prefix (LIKE 'ab%') if it is text",
    ]
