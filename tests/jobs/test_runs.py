"""What a job's events amount to, in whatever order they come."""

import random

import pytest

from cognee_iceberg.jobs.openlineage import wire
from cognee_iceberg.jobs.openlineage.merge import merge
from cognee_iceberg.jobs.openlineage.naming import lasting_name
from cognee_iceberg.model.findings import Signal
from tests.support.events import columns, dataset, event, lifecycle, spark

STREAM = {"jobType": {"processingType": "STREAMING"}}


def merged(*imports):
    held = {}

    def load(names):
        return {name: held[name] for name in (held if names is None else names) if name in held}

    for events in imports:
        held |= {job.name: job for job in merge(wire.read_payloads(events), load)}
    return held


def reads(*events):
    writes = (write for job in merged(events).values() for write in job.writes)
    return sorted({f"{w.output.label} < {each.label}" for w in writes for each in w.inputs})


def signals(*events):
    """For each: its table, the minute that it began, and the one that it was cleared."""
    return sorted(
        (claim.about.label, fact.at.minute, fact.cleared_at and fact.cleared_at.minute)
        for job in merged(events).values()
        for claim in job.claims
        if isinstance(fact := claim.fact, Signal)
    )


def renamed(old, new):
    previous = {"namespace": dataset(old)["namespace"], "name": old}
    return dataset(new, lifecycleStateChange=lifecycle("RENAME", previous))


def dropped(name):
    return dataset(name, lifecycleStateChange=lifecycle("DROP"))


def some_run(rng, number, spacing):
    names = [f"db.t{n}" for n in range(4)]
    source, target = (
        dataset(f"wh/{name}", "s3://b", [("hive://h", name, "TABLE")])
        for name in rng.sample(names, 2)
    )
    output = rng.choice(
        [target] * 3
        + [dataset(target["name"], "s3://b", columnLineage=columns(source, a="b"))] * 3
        + [dataset(target["name"], "s3://b", lifecycleStateChange=lifecycle("OVERWRITE"))]
        + [dropped(rng.choice(names)), renamed(*rng.sample(names, 2)), rng.choice(names)]
    )
    sql = {"sql": {"query": f"SELECT {number} FROM db.t0"}}
    job, more = rng.choice(
        [
            ("plain", {"of_job": sql}),
            (f"daily_2026-03-{rng.randint(10, 13)}", {}),
            ("app", spark(f"app-{number // 4}")),
            ("stream", {"of_job": STREAM}),
        ]
    )
    ending = rng.choice([["COMPLETE"]] * 4 + [["FAIL"], ["ABORT"], []])
    for step, kind in enumerate(["START", "RUNNING", *ending]):
        given = [[each] if rng.random() < 0.7 else [] for each in (source, output)]
        yield event(number * spacing + step, *given, kind=kind, run=f"r{number}", job=job, **more)


def in_order_and_shuffled(seed, runs, sizes):
    rng = random.Random(seed)
    events = [each for number in range(runs) for each in some_run(rng, number, seed % 4)]
    shuffled = events + rng.sample(events, len(events) // 3)
    rng.shuffle(shuffled)
    size = rng.choice(sizes)
    imports = [shuffled[at : at + size] for at in range(0, len(shuffled), size)]
    return merged(events), merged(*imports)


@pytest.mark.parametrize("seed", range(40))
def test_neither_order_nor_repeats_nor_batching_matter(seed):
    in_order, shuffled = in_order_and_shuffled(seed, 25, [1, 7])
    assert in_order == shuffled


@pytest.mark.parametrize("seed", [3, 14, 23, 90])
def test_order_changes_no_edge_among_more_runs_than_are_kept(seed, monkeypatch):
    for module in ("runs", "merge", "summary"):
        monkeypatch.setattr(f"cognee_iceberg.jobs.openlineage.{module}.RUNS_KEPT", 8)
    in_order, shuffled = (
        {name: job.writes for name, job in jobs.items()}
        for jobs in in_order_and_shuffled(seed, 80, [40])
    )
    assert in_order == shuffled


def test_what_is_kept_is_bounded_and_the_last_success_outlives_any_failures():
    def job(count):
        failed = (event(n, ["a.x"], kind="FAIL", run=f"{n:05}") for n in range(1, count))
        return merged([event(0, ["a.in"], ["a.out"]), *failed])["etl/load"]

    assert len(job(900).state) == len(job(200).state)
    assert job(900).writes == job(2).writes != ()


@pytest.mark.parametrize("order", [1, -1])
def test_the_events_of_an_old_run_join_across_any_number_of_newer_runs(order):
    first, last = [event(0, ["a.in"], kind="START", run="r"), event(1, [], ["a.out"], run="r")][
        ::order
    ]
    failed = [event(n, kind="FAIL") for n in range(2, 250)]
    late = merged([first], failed, [last])["etl/load"]
    assert late == merged([first, last, *failed])["etl/load"]
    assert [each.label for each in late.writes[0].inputs] == ["a.in"]


def test_a_late_run_stays_replaced_by_one_that_is_itself_old():
    newer = [event(n, ["a.in"], ["a.out"], job=f"load_{1772323200 + n}") for n in range(1, 250)]
    retired = event(0, ["a.in"], ["a.retired"], job="load_1772323201")
    assert [w.output.label for w in merged(newer, [retired])["etl/load_*"].writes] == ["a.out"]


def test_a_replaced_run_does_not_count_again_when_its_successor_grows_old():
    assert reads(
        event(1, ["a.in"], ["a.retired"], job="load_20260301"),
        event(2, ["a.in"], ["a.retired"], job="load_20260302"),
        *(event(n, ["a.in"], ["a.out"], job="load_20260302") for n in range(3, 250)),
    ) == ["a.out < a.in"]


def test_a_replaced_runs_sql_is_not_kept():
    runs = (event(n, [], ["a.out"], of_job={"sql": {"query": f"SELECT 'v{n}'"}}) for n in (1, 2))
    state = merged(runs)["etl/load"].state
    assert (b"'v1'" in state, b"'v2'" in state) == (False, True)


def test_only_a_successful_run_gives_edges():
    later = [event(2, ["a.new"], ["a.out"], kind=kind, run=kind) for kind in ("START", "FAIL")]
    assert reads(event(1, ["a.in"], ["a.out"]), *later) == ["a.out < a.in"]


def test_a_run_that_is_both_complete_and_failed_has_failed():
    events = [event(1, ["a.in"], ["a.out"]), event(2, ["a.new"], ["a.out"])]
    job = merged(events, [event(2, kind="FAIL")])["etl/load"]
    assert [each.label for each in job.writes[0].inputs] == ["a.in"]


def test_a_stream_gives_edges_as_it_starts_and_a_restart_clears_its_failure():
    old = event(1, ["a.in"], ["a.out"], kind="START", run="old", of_job=STREAM)
    failed = event(2, kind="FAIL", run="old")
    new = event(3, ["a.new"], ["a.out"], kind="START", of_job=STREAM)
    assert reads(old) == reads(old, failed) == ["a.out < a.in"]
    assert reads(old, failed, new) == ["a.out < a.new"]
    assert signals(old, failed, new) == [("a.out", 2, 3)]


def test_failures_in_a_row_are_one_signal():
    failed = [event(n, kind="FAIL") for n in (2, 3, 5)]
    good = [event(n, ["a.in"], ["a.out"]) for n in (1, 4)]
    assert signals(*good, *failed, event(6, kind="ABORT")) == [("a.out", 2, 4), ("a.out", 5, None)]


@pytest.mark.parametrize(
    ("name", "lasting"),
    [
        ("load_2026-03-01.append", "load_*.append"),
        ("scheduled__2026-03-01T04:00:00+00:00", "scheduled__*"),
        ("app_20260301_040000", "app_*"),
        ("application_1729156674719_0042", "application_*"),
        ("job-01a2d64b-47e8-72a0-96fa-470ea4101202", "job-*"),
        ("load_2025_v2.top_100", "load_2025_v2.top_100"),
    ],
)
def test_a_name_loses_its_per_run_part(name, lasting):
    assert lasting_name(name) == lasting


def test_names_with_a_per_run_part_replace_only_each_others_outputs():
    assert reads(
        event(1, ["a.old"], ["a.out"], job="load_20260301"),
        event(2, ["a.in"], ["a.other"], job="load_20260302"),
        event(3, ["a.new"], ["a.out"], job="load_20260303"),
    ) == ["a.other < a.in", "a.out < a.new"]


def test_trinos_queries_of_one_table_are_one_job():
    def query(minute, *datasets, **more):
        return event(minute, *datasets, job=f"20260301_000000_0000{minute}_vv4zz", **more)

    sql = {"sql": {"query": "INSERT INTO a.out SELECT 1 / 0"}}
    events = [
        query(1, ["c.a.old"], ["c.a.out"]),
        query(2, ["c.a.new"], ["c.a.out"]),
        query(3, ["c.a.out"], ["c.a.out"]),  # A DELETE.
        query(4, ["c.a.in"], ["c.a.other"]),
        query(5, kind="FAIL", of_job=sql),
    ]
    assert reads(*events) == ["c.a.other < c.a.in", "c.a.out < c.a.new", "c.a.out < c.a.out"]
    assert signals(*events) == [("c.a.out", 5, None)]


def test_a_parents_failure_reaches_the_tables_of_the_children_that_it_cut_short():
    def under(job, run):
        return {"parent": {"job": {"namespace": "etl", "name": job}, "run": {"runId": run}}}

    events = [
        event(1, ["a.in"], ["a.retired"], job="old", **under("task", "task-0")),
        event(10, job="dag", run="dag-1", kind="START"),
        event(11, job="task", run="task-1", kind="START", **under("dag", "dag-1")),
        event(12, ["a.in"], ["a.first"], job="first", **under("task", "task-1")),
        event(13, ["a.first"], ["a.second"], job="second", **under("task", "task-1")),
        event(14, job="task", run="task-1"),
        event(15, job="dag", run="dag-1"),
        event(20, job="dag", run="dag-2", kind="START"),
        event(22, ["a.in"], ["a.first"], job="first", **under("task", "task-2")),
        event(23, job="task", run="task-2", kind="FAIL", **under("dag", "dag-2")),
        event(24, job="dag", run="dag-2", kind="FAIL"),
    ]
    assert signals(*events) == [("a.second", 23, None)]
    events.append(event(33, ["a.first"], ["a.second"], job="second", **under("task", "task-3")))
    assert signals(*events) == [("a.second", 23, 33)]
    for seed in range(30):
        shuffled = random.Random(seed).sample(events, len(events))
        assert merged(*([each] for each in shuffled)) == merged(events)


def test_the_runs_of_one_spark_application_add_up():
    first = [event(n, [f"a.in{n}"], ["a.out"], **spark("first")) for n in (1, 2)]
    assert reads(*first) == ["a.out < a.in1", "a.out < a.in2"]
    overwritten = dataset("a.out", lifecycleStateChange=lifecycle("OVERWRITE"))
    for last in (
        event(3, ["a.new"], ["a.out"], **spark("second")),
        event(3, ["a.new"], [overwritten], **spark("first")),
        event(24 * 60, ["a.new"], ["a.out"], **spark("first")),
    ):
        assert reads(*first, last) == ["a.out < a.new"]


def test_edges_follow_a_rename():
    events = [event(1, ["a.in"], ["a.t"]), event(1, ["a.t"], ["a.out"], job="reader")]
    rename = event(2, [], [renamed("a.t", "a.u")], job="rename")
    assert reads(*events, rename) == ["a.out < a.u", "a.u < a.in"]


def test_a_table_that_is_swapped_in_takes_the_place_of_the_old():
    assert reads(
        event(1, ["a.old"], ["a.t"], job="retired"),
        event(2, ["a.t"], ["a.out"], job="reader"),
        event(3, ["a.new"], ["a.tmp"]),
        event(4, [], [renamed("a.t", "a.backup")], job="swap"),
        event(5, [], [renamed("a.tmp", "a.t")], job="swap"),
        event(6, [], [dropped("a.backup")], job="swap"),
    ) == ["a.out < a.t", "a.t < a.new"]


def trino(minute, *datasets, sql=""):
    job = f"20260301_000000_{minute:05}_vv4zz"
    return event(minute, *datasets, job=job, of_job={"sql": {"query": sql}})


@pytest.mark.parametrize(("old", "new"), [("c.a.", "c.a."), ('"c"."A".', ""), ("a.", "a.")])
def test_a_swap_in_trino_is_read_from_its_sql(old, new):
    events = [
        trino(1, ["c.a.old"], ["c.a.t"]),
        trino(2, ["c.a.t"], ["c.a.out"]),
        trino(3, ["c.a.new"], ["c.a.tmp"]),
        trino(4, ["c.a.in"], ["c.b.tmp"]),
        trino(5, sql=f"/* swap */ ALTER TABLE IF EXISTS {old}t RENAME TO {new}backup"),
        trino(6, sql=f"alter table {old}tmp rename to {new}t"),
        trino(7, sql=f"DROP TABLE {old}backup"),
    ]
    expected = ["c.a.out < c.a.t", "c.a.t < c.a.new", "c.b.tmp < c.a.in"]
    assert reads(*events) == reads(*reversed(events)) == expected


def test_trinos_readers_follow_a_rename_and_other_statements_move_nothing():
    events = [trino(1, ["c.a.t"], ["c.a.out"]), trino(2, sql="ALTER TABLE c.a.t RENAME TO u")]
    events += [
        trino(3, sql="DROP TABLE c.a.out") | {"eventType": "FAIL"},
        trino(4, sql="DROP TABLE other.a.out"),
        trino(5, sql="DROP TABLE out"),
        trino(6, sql="ALTER TABLE c.a.out RENAME COLUMN x TO y"),
    ]
    assert reads(*events) == ["c.a.out < c.a.u"]


def test_transformations_become_derivations():
    steps = {
        "copy": {"type": "DIRECT", "subtype": "IDENTITY"},
        "hash": {"type": "DIRECT", "subtype": "TRANSFORMATION", "masking": True},
        "aggregate": {"type": "DIRECT", "subtype": "AGGREGATION"},
        "expression": {"type": "DIRECT", "subtype": "TRANSFORMATION"},
        "join": {"type": "INDIRECT", "subtype": "JOIN"},
    }
    facet = columns(dataset("a.in"), **{name: name for name in steps})
    for name, step in steps.items():
        facet["fields"][name]["inputFields"][0]["transformations"] = [step]
    [write] = merged([event(1, [], [dataset("a.out", columnLineage=facet)])])["etl/load"].writes
    assert {link.column: link.derivation for link in write.links} == {"": "expression"} | {
        name: name for name in steps if name != "join"
    }


def at(path, catalog="hive://h"):
    return dataset(path, "s3://b", [(catalog, "db.t", "TABLE")])


def test_a_guessed_location_gives_way_to_the_real_one():
    started = event(1, ["a.in"], [at("guess")], kind="START", run="r")
    [write] = merged([started, event(2, [], [at("real")], run="r")])["etl/load"].writes
    assert write.output.location == "s3://b/real"


def test_a_copy_between_catalogs_keeps_the_two_namesakes_apart():
    [write] = merged([event(1, [at("prod")], [at("backup", "hive://b")])])["etl/load"].writes
    assert (write.inputs[0].location, write.output.location) == ("s3://b/prod", "s3://b/backup")


@pytest.mark.parametrize(
    ("message", "kept"),
    [
        ("Can't cast 'ann@x.org' to INT\n\tat a.B(B.java:1)", "Can't cast ? to INT"),
        ('For input string: "Ann"', "For input string: ?"),
        ("Key (email)=(ann@x.org) already exists", "Key (email)=? already exists"),
        ("Column 'amt' cannot be resolved", "Column 'amt' cannot be resolved"),
    ],
)
def test_an_error_keeps_names_and_loses_row_values(message, kept):
    failed = event(1, [], ["a.out"], kind="FAIL", errorMessage={"message": message})
    assert merged([failed])["etl/load"].claims[-1].fact.evidence.endswith(f"run-1: {kept}")
