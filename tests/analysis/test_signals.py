"""Signals from commits, for the ways in which tables are really written."""

from datetime import timedelta
from random import Random

import pytest

from cognee_iceberg.analysis.freshness import cadence
from cognee_iceberg.analysis.signals import commit_signals
from cognee_iceberg.metadata.tallies import DAYS_BY_HOUR, DAYS_KEPT
from cognee_iceberg.store.database import pack
from tests.support import volumes
from tests.support.shared import needs_shared_data
from tests.support.writers import MONDAY, TableWriter

append, overwrite, rebuild = TableWriter.append, TableWriter.overwrite, TableWriter.rebuild


def merge(writer, rows):
    return writer.merge(rows, writer.rows // Random(rows).choice([2, 5, 40]))


def reload_window(writer, rows):
    """Overwrites the partitions that a table of steady size loads again each time."""
    if not writer.rows:
        writer.append(100_000)
        writer.wait(seconds=1)
    return writer.overwrite(rows, replacing=2000)


def signals(writer):
    return commit_signals(writer.activity())


def flagged(writer, kind="volume_anomaly"):
    found = signals(writer)
    assert {signal.kind for signal in found} <= {kind}
    return [signal.commit for signal in found]


def loaded(write=append, count=20, rows=lambda now: 2000, writer=None, **gap):
    """Loads that vary by 7%, and none where `rows` gives none. It is then time for the next."""
    writer, random = writer or TableWriter(), Random(count)
    for _ in range(count):
        if usual := rows(writer.now):
            write(writer, round(usual * random.uniform(0.93, 1.07)))
        writer.wait(**gap or {"days": 1})
    return writer


def on_workdays(weekend):
    return lambda now: 2000 if now.weekday() < 5 else weekend


@pytest.mark.parametrize("write", [append, overwrite, rebuild, merge])
@pytest.mark.parametrize(
    ("count", "gap"),
    [
        (5, {"seconds": 1}),
        (150, {"seconds": 1}),
        (4, {"days": 1}),
        (5, {"days": 1}),
        (30, {"days": 1}),
        (8, {"days": 7}),
        (14, {"hours": 6}),
        (250, {"hours": 1}),
    ],
)
def test_a_fall_is_raised_at_once_and_stays_after_the_next_load(write, count, gap):
    writer = loaded(write, count, **gap)
    assert flagged(writer) == []
    bad = write(writer, 40)
    assert flagged(writer) == [bad]
    write(writer.wait(**gap), 2000)
    assert flagged(writer) == [bad]


@pytest.mark.parametrize("write", [append, overwrite, rebuild, merge])
@pytest.mark.parametrize("rows", [0, 20_000])
def test_an_empty_load_and_a_spike_are_raised(write, rows):
    writer = loaded(write)
    bad = write(writer, rows)
    assert flagged(writer) == [bad]
    write(writer.wait(days=1), 2000)
    assert flagged(writer) == [bad]


def test_the_baseline_knows_weekdays():
    writer = loaded(count=26, rows=on_workdays(200))
    writer.append(200)
    assert flagged(writer) == []
    bad = writer.wait(days=1).append(2000)
    worse = writer.wait(days=1).append(200)
    assert flagged(writer) == [bad, worse]
    assert signals(writer)[1].evidence.startswith("the load added 200 rows, where about 2,0")
    assert "on a Sunday (a spike to " in signals(writer)[0].evidence


@pytest.mark.parametrize("first", range(7))
@pytest.mark.parametrize(("write", "per_day"), [(append, 1), (overwrite, 1), (append, 4)])
def test_a_new_table_with_quiet_weekends_raises_nothing_after_three_loads(write, per_day, first):
    writer = loaded(write, 3, on_workdays(500), TableWriter().wait(days=first), days=1 / per_day)
    for _ in range(13):
        loaded(write, per_day, on_workdays(500), writer, days=1 / per_day)
        assert flagged(writer) == []


def test_a_past_incident_does_not_hide_the_next():
    writer = loaded(count=8)
    first = writer.append(90_000)
    second = loaded(count=4, writer=writer.wait(days=1)).append(600)
    assert flagged(writer) == [first, second]


@pytest.mark.parametrize("first", range(7))
def test_an_incident_is_not_expected_again_a_week_later(first):
    writer = loaded(count=5, writer=TableWriter().wait(days=first))
    bad = [writer.append(40), writer.wait(days=1).append(40)]
    assert flagged(loaded(count=10, writer=writer.wait(days=1))) == bad


@pytest.mark.parametrize("write", [append, overwrite])
@pytest.mark.parametrize("level", [100, 9000])
def test_a_lasting_level_becomes_the_baseline_and_a_recovery_is_no_incident(write, level):
    writer = loaded(write, 12, lambda now: level, loaded(write, 21))
    assert [(signal.at - MONDAY).days for signal in signals(writer)] == [21, 22, 23]
    assert all(signal.cleared_at for signal in signals(writer))
    if write is append or level < 2000:
        assert len(flagged(loaded(write, 3, writer=writer))) == 3


@pytest.mark.parametrize("write", [append, rebuild])
@pytest.mark.parametrize("growth", [lambda day: 500 * 1.15**day, lambda day: 2000 * (day + 1)])
def test_steady_growth_is_no_incident(write, growth):
    writer = TableWriter()
    for _ in range(30):
        loaded(write, 1, lambda now: growth((now - MONDAY).days), writer)
        assert flagged(writer) == []


HARMLESS = {
    "a backfill in one commit": lambda w: w.append(60_000),
    "a backfill in many": lambda w: loaded(count=30, writer=w, minutes=1),
    "a compaction": lambda w: w.compact(),
    "a compaction by overwrite": lambda w: w.overwrite(w.rows),
    "a full refresh": lambda w: w.rebuild(w.rows + 7),
    "a partition loaded again": lambda w: w.overwrite(1990, replacing=1985),
    "a fix of three rows": lambda w: w.append(3),
    "a copy-on-write delete": lambda w: w.commit("overwrite", 29_990, 30_000),
    "a purge of old days": lambda w: w.commit("delete", deleted=12_000),
    "a commit without counts": lambda w: w.append(9, added_records=None, total_records=None),
}


@pytest.mark.parametrize("event", HARMLESS)
def test_upkeep_is_no_incident(event):
    writer = loaded()
    writer.append(2011)
    HARMLESS[event](writer.wait(hours=5))
    assert flagged(writer) == []
    assert flagged(loaded(count=3, writer=writer.wait(hours=19))) == []


def test_a_load_that_catches_up_or_spans_many_partitions_is_a_backfill():
    writer = loaded()
    writer.wait(days=3).append(8000)
    assert flagged(writer) == []
    writer = loaded(lambda w, rows: w.append(rows, changed_partition_count=1))
    writer.append(60_000, changed_partition_count=30)
    assert flagged(writer) == []


def test_a_large_first_load_is_no_baseline():
    writer = TableWriter()
    writer.append(5_000_000)
    assert flagged(loaded(count=10, writer=writer.wait(days=1))) == []


def test_tiny_counts_raise_nothing():
    writer = loaded(rows=lambda now: 4)
    writer.append(45)
    writer.wait(days=1).append(0)
    assert flagged(writer) == []


@pytest.mark.parametrize("write", [append, overwrite])
def test_a_small_table_may_lose_some_rows_but_not_nearly_all(write):
    writer = loaded(write, rows=lambda now: 24)
    write(writer, 12)
    bad = write(writer.wait(days=1), 1)
    assert flagged(writer) == [bad]


@pytest.mark.parametrize("gap", [{"seconds": 1}, {"hours": 1}])
@pytest.mark.parametrize("rows", [1000, 4000])
def test_half_or_double_is_raised_in_a_young_table_with_steady_loads(gap, rows):
    writer = TableWriter()
    for usual in (2000, 2050, 1960, 2010, 1970):
        writer.append(usual)
        writer.wait(**gap)
    bad = writer.append(rows)
    assert flagged(writer) == [bad]


def test_a_young_table_may_be_twice_as_busy_by_day():
    writer = loaded(count=20, rows=lambda now: 4000 if now.hour >= 12 else 2000, hours=1)
    assert flagged(writer) == []


def test_commits_off_main_do_not_count():
    writer = loaded()
    main = writer.metadata["current-snapshot-id"]
    staged = writer.append(40, **{"wap.id": "7"})
    published = dict(writer.metadata["refs"]["main"])
    writer.metadata["refs"]["main"]["snapshot-id"] = main
    del writer.metadata["snapshot-log"][-1]
    assert flagged(writer) == []
    known, writer.metadata["refs"]["main"] = writer.activity(), published
    assert [signal.commit for signal in commit_signals(writer.activity(known))] == [staged]


@pytest.mark.parametrize(
    ("lose", "said"),
    [
        (lambda w: w.commit("delete", deleted=w.rows - 40), "a delete"),
        (lambda w: w.commit("delete", added_position_deletes=w.rows - 40), "a delete"),
        (lambda w: w.commit("overwrite", 40, w.rows), "an overwrite or rebuild"),
        (lambda w: w.overwrite(40), "an overwrite or rebuild"),
        (lambda w: w.rebuild(40), "an overwrite or rebuild"),
    ],
)
def test_a_collapse_needs_no_history(lose, said):
    writer = TableWriter()
    writer.append(2000)
    bad = lose(writer.wait(hours=2))
    [signal] = signals(writer)
    assert signal.commit == bad
    assert signal.evidence == f"{said} took the table from 2,000 rows to 40 (a fall of 98%)"


def test_a_spike_at_each_months_end_is_routine_from_the_third_but_one_between_is_not():
    def rows(now):
        return 20_000 if (now + timedelta(days=1)).day == 1 else 2000

    assert len(flagged(loaded(count=45, rows=rows))) == 1
    writer = loaded(count=100, rows=rows)
    assert flagged(writer) == []
    spike = writer.append(20_000)
    assert flagged(writer) == [spike]


def test_a_table_that_is_emptied_and_filled_in_parts_or_is_a_queue_has_not_collapsed():
    def in_parts(writer, rows):
        writer.commit("delete", deleted=writer.rows)
        for _ in range(5):
            writer.wait(minutes=4).append(rows)

    def drained(writer, rows):
        writer.append(rows)
        writer.wait(hours=3).commit("delete", deleted=rows)

    assert flagged(loaded(in_parts, hours=23, minutes=40)) == []
    assert flagged(loaded(drained, hours=21)) == []


def test_partitions_overwritten_with_too_little():
    writer = loaded(reload_window)
    assert flagged(writer) == []
    reload_window(writer, 40)
    assert len(flagged(writer)) == 1

    writer = loaded()
    writer.append(2000)
    writer.wait(hours=4).overwrite(40, replacing=2000)
    [signal] = signals(writer)
    assert signal.evidence == "an overwrite replaced 2,000 rows with 40 (a fall of 98%)"


def test_updates_that_rewrite_fewer_files_lose_nothing():
    writer = TableWriter()
    writer.append(1_000_000)
    loaded(lambda w, rows: w.merge(0, rows * 100), writer=writer.wait(days=1)).merge(0, 900)
    assert flagged(writer) == []


def test_a_rollback_is_a_signal_and_clears_what_it_undid():
    writer = loaded()
    good = str(writer.metadata["current-snapshot-id"])
    bad = writer.append(40)
    writer.wait(hours=2).roll_back(good)
    fall, rollback = signals(writer)
    assert (fall.commit, fall.cleared_at) == (bad, writer.now)
    assert (rollback.kind, rollback.commit, rollback.cleared_at) == ("rollback", good, None)
    assert rollback.evidence.endswith("26 hours old, undoing 1 commit that had added 40 rows")


def test_a_load_is_a_duplicate_only_out_of_rhythm():
    writer = loaded()
    writer.append(2077)
    writer.wait(days=1).append(2077)
    assert flagged(writer) == []
    again = writer.wait(minutes=20).append(2077)
    assert flagged(writer, "duplicate_load") == [again]

    writer, random = TableWriter(), Random(1)
    for _ in range(30):
        writer.wait(seconds=random.uniform(0.01, 1)).append(2000)
    assert flagged(writer) == []


def test_a_stream_is_judged_by_the_hour_and_its_history_is_bounded():
    writer, known = TableWriter(), None
    for _ in range(12):
        known = loaded(count=144, writer=writer, minutes=10).activity(known)
        assert commit_signals(known) == []
        writer.expire(keep=1)
    began = writer.now
    known = loaded(count=130, rows=lambda now: 40, writer=writer, minutes=10).activity(known)
    assert commit_signals(known)[0].at == began
    assert commit_signals(known)[0].evidence.startswith("the hour's 6 loads added 2")

    writer.expire(keep=1)
    known = loaded(count=24 * 130, writer=writer, hours=1).activity(known)
    assert len(known.tallies) <= 24 * DAYS_BY_HOUR + DAYS_KEPT - DAYS_BY_HOUR
    assert len(pack(known.tallies)) < 70_000


def test_commits_that_expired_unseen_make_no_fall():
    writer = loaded(count=24 * 10, hours=1)
    known = writer.activity()
    loaded(count=24 * 3 - 8, writer=writer, hours=1).expire(keep=3)
    known = writer.activity(known)
    assert commit_signals(loaded(count=30, writer=writer, hours=1).activity(known)) == []


@pytest.mark.parametrize("seed", range(12))
def test_the_result_does_not_depend_on_how_often_syncs_ran(seed):
    random, writer, known, ids = Random(seed), TableWriter(), None, []
    usual, gap = random.choice([append, overwrite, merge, rebuild]), random.choice([0.003, 1, 14])
    for _ in range(260):
        rows = (
            random.choice([0, 40, 30_000]) if random.random() < 0.03 else random.randint(900, 1100)
        )
        writer.wait(hours=gap * random.choice([0, 1, 1, 1, 1, 2]))
        match random.randrange(40):
            case 0:
                writer.compact()
            case 1:
                writer.commit("delete", deleted=writer.rows * 2 // 3)
            case 2 if ids:
                writer.wait(seconds=1).roll_back(ids[-1])
            case _:
                ids.append(usual(writer.wait(seconds=1), rows))
        if random.random() < 0.05:
            known = writer.activity(known)
    often, once = writer.activity(known), writer.activity()
    assert once.tallies
    assert (often.tallies, commit_signals(often)) == (once.tallies, commit_signals(once))


@pytest.mark.parametrize(
    ("hours", "days", "due"),
    [
        (24, 26, timedelta(days=5)),  # On Friday: two more loads may be missed after Monday's.
        (24, 23, timedelta(days=3)),
        (1, 25.875, timedelta(days=2, hours=13)),  # On Friday night: Monday noon.
        (1, 25.5, timedelta(hours=3)),
        (1, 22, timedelta(hours=3)),
    ],
)
def test_a_workday_job_may_pause_for_weekends_only(hours, days, due):
    writer = loaded(count=round(days * 24 / hours), rows=on_workdays(0), hours=hours)
    pace = cadence(writer.activity())
    assert pace.due - pace.last == due


def test_a_busy_table_may_pause_for_nights_that_its_kept_commits_do_not_reach():
    office = loaded(count=2770, rows=lambda now: 2000 * (9 <= now.hour < 17), minutes=4)
    pace = cadence(office.activity())
    assert pace.last + timedelta(hours=17) < pace.due < pace.last + timedelta(hours=30)


def test_healthy_tables_rarely_raise_a_signal():
    firm, some, deviating = volumes.false_alarms("Lognormal, 20%", range(200, 204))
    assert firm <= 0.01
    assert some < deviating / 3


@needs_shared_data
def test_public_series_are_judged_better_than_by_three_deviations():
    *_, f1 = volumes.score(volumes.synced(daily=False))
    assert f1 >= 0.65
    assert f1 > volumes.score(volumes.three_deviations())[3]
