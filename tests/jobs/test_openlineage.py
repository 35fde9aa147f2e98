"""`import openlineage`, from files to the answers about a synced catalog."""

import json
import uuid
from datetime import timedelta

import pytest
from openlineage.client import OpenLineageClient
from openlineage.client import event_v2 as ol
from openlineage.client.facet_v2 import column_lineage_dataset, error_message_run
from openlineage.client.transport.file import FileConfig, FileTransport

from cognee_iceberg import Lakehouse, import_openlineage
from cognee_iceberg.errors import InputError
from cognee_iceberg.jobs.openlineage import wire
from cognee_iceberg.pipeline.import_openlineage import import_events
from cognee_iceberg.render.results import cells
from tests.support.events import START, columns, dataset, event, lifecycle, spark, write_lines
from tests.support.forge import table
from tests.support.jobs import edges, stored_edges
from tests.support.shared import DATA, needs_shared_data
from tests.support.stories import remember, run_command

COLUMNS = [("id", "long"), ("amt", "double")]
LOCATIONS = {
    "raw.src": "s3://bucket/wh/raw/src",
    "raw.fx": "file:/wh/raw/fx",
    "raw.kept": "s3://7f3a--table-s3",
    "gold.src": "s3://bucket/wh/gold/src",
    "gold.out": "s3://bucket/wh/gold/out-5f1c9a",
}
GLUE = "arn:aws:glue:us-east-1:123456789012"
TABLE_BUCKET = "arn:aws:s3tables:us-east-1:123456789012:bucket/b"


@pytest.fixture
def unsynced(forge):
    forge.put_all(
        (name, table(COLUMNS, commits=2) | {"location": at}) for name, at in LOCATIONS.items()
    )
    return forge


@pytest.fixture
def lake(unsynced):
    remember(unsynced)
    return unsynced


def located(name, *links, **facets):
    return dataset(LOCATIONS[name].removeprefix("s3://bucket/"), "s3://bucket", links, **facets)


def failures(name="gold.out"):
    return [f.evidence for f in Lakehouse().show(name).findings if f.kind == "failed_run"]


def test_every_producers_name_ends_at_the_right_table(lake):
    place = ("s3://bucket", "wh/raw/src", "TABLE")
    names = {
        "rest": located("raw.src", ("http://rest:8181", "raw.src", "TABLE")),
        "hive": located("raw.src", ("hive://hms:9083", "raw.src", "TABLE")),
        "glue": located("raw.src", (GLUE, "table/raw/src", "TABLE")),
        "old glue": dataset(
            "/wh/raw/src", "s3a://bucket", [("aws:glue:us-east-1:1", "raw.src", "TABLE")]
        ),
        "hadoop": located("raw.src", ("s3://bucket/wh", "raw.src", "TABLE")),
        "guessed location": dataset(
            "wh/raw.db/src", "s3://bucket", [(GLUE, "table/raw/src", "TABLE")]
        ),
        "flink": located("raw.src"),
        "trino": dataset("iceberg.raw.src"),
        "dbt spark": dataset("raw.src", "spark://thrift:10000"),
        "dbt duckdb": dataset("lake.raw.src", "duckdb:///tmp/shop.duckdb"),
        "dbt databricks": dataset("main.raw.src", "databricks://x.cloud.databricks.com"),
        "dbt athena": dataset("awsdatacatalog.raw.src", "awsathena://athena.eu.amazonaws.com"),
        "dbt glue": dataset("raw.src", GLUE),
        "airflow": dataset("AwsDataCatalog.raw.src", "awsathena://athena.amazonaws.com", [place]),
    }
    expected = dict.fromkeys(names, "lake:raw.src")
    names["local"], expected["local"] = dataset("/wh/raw/fx", "file"), "lake:raw.fx"
    names["s3 tables"] = dataset(
        "b.raw.kept", TABLE_BUCKET, [("s3://7f3a--table-s3", "/", "LOCATION")]
    )
    expected["s3 tables"] = "lake:raw.kept"
    for namespace in ("kafka://broker:9092", "postgres://db:5432", "snowflake://account"):
        names[namespace] = dataset("raw.src", namespace)
        expected[namespace] = f":{namespace}/raw.src"
    names["flink kafka"] = dataset("t", "kafka://b:9092", [("kafka://b:9092", "raw.src", "TABLE")])
    expected["flink kafka"] = ":kafka://b:9092/t"
    import_events(event(1, [named], ["gold.out"], job=job) for job, named in names.items())
    found = {e.job[4:]: f"{e.end.catalog}:{e.end.table}" for e in stored_edges("reads")}
    assert found == expected


@needs_shared_data
def test_every_public_file_imports(tmp_path):
    for path in sorted((DATA / "openlineage" / "emitted").iterdir()):
        report = import_openlineage(path, source=path.stem)
        assert (report.unparsed, report.jobs > 0) == ([], True), path.name
    found = edges("reads")
    assert "lake.shop.orders < lake.shop.raw_orders" in found  # Through an ephemeral model.
    assert [edge for edge in found if edge.startswith("default.t2")] == ["default.t2 < default.t1"]


@pytest.mark.parametrize("append", [True, False])
def test_the_python_clients_files_import(lake, tmp_path, append):
    (folder := tmp_path / "events").mkdir()
    config = FileConfig(str(folder / "events.jsonl"), append=append)
    client = OpenLineageClient(transport=FileTransport(config))
    origin = column_lineage_dataset.InputField("s3://bucket", "wh/raw/src", "id")
    facet = column_lineage_dataset.ColumnLineageDatasetFacet(
        {"amt": column_lineage_dataset.Fields([origin])}
    )
    read = [ol.InputDataset("s3://bucket", "wh/raw/src")]
    written = [
        ol.OutputDataset("trino://t:8080", "iceberg.gold.out", facets={"columnLineage": facet})
    ]
    job, good = ol.Job("etl", "load"), ol.Run(str(uuid.uuid4()))
    error = error_message_run.ErrorMessageRunFacet("Out of memory", "python")
    bad = ol.Run(str(uuid.uuid4()), {"errorMessage": error})
    for minute, (state, run, more) in enumerate(
        [
            (ol.RunState.START, good, {"inputs": read}),
            (ol.RunState.COMPLETE, good, {"outputs": written}),
            (ol.RunState.FAIL, bad, {}),
        ]
    ):
        at = (START + timedelta(minutes=minute)).isoformat()
        client.emit(ol.RunEvent(eventType=state, eventTime=at, run=run, job=job, **more))
    static = {"inputs": [ol.InputDataset("file", "/wh/raw/fx")], "outputs": read}
    client.emit(ol.JobEvent(eventTime=at, job=ol.Job("etl", "declared"), **static))
    client.emit(ol.DatasetEvent(eventTime=at, dataset=ol.StaticDataset("file", "/wh/raw/fx")))
    assert import_openlineage(folder).matched == 3
    assert edges("reads", "derived_from") == [
        "gold.out < raw.src",
        "gold.out.amt < raw.src.id",
        "raw.src < raw.fx",
    ]
    assert failures() == [f"job etl/load failed in run {bad.runId}: Out of memory"]


def test_an_import_may_come_before_the_sync(unsynced, tmp_path):
    source = located("raw.src", ("hive://hms:9083", "raw.src", "TABLE"))
    output = located("gold.out", columnLineage=columns(source, amt="amt"))
    events = [event(1, [source], [output]), event(2, kind="FAIL")]
    import_events(events)
    remember(unsynced)
    remember(unsynced, home=(other := tmp_path / "other"))
    import_events(events, home=other)
    kinds = "reads", "derived_from"
    assert edges(*kinds) == ["gold.out < raw.src", "gold.out.amt < raw.src.amt"]
    assert set(stored_edges(*kinds)) == set(stored_edges(*kinds, home=other))
    assert len(failures()) == 1


def test_a_source_accumulates_and_a_failure_lasts_until_a_success(lake):
    import_events([event(2, ["raw.src"], ["gold.out"]), event(2, ["raw.fx"], ["raw.src"], job="b")])
    import_events([event(3, ["gold.src"], kind="FAIL"), event(1, ["raw.kept"], ["gold.out"])])
    assert edges("reads") == ["gold.out < raw.src", "raw.src < raw.fx"]
    assert failures() == ["job etl/load failed in run run-3"]
    import_events([event(5, run="late")])
    assert (failures(), edges("reads")) == ([], ["gold.out < raw.src", "raw.src < raw.fx"])
    import_events([event(4, ["raw.fx"], ["gold.out"], kind="START", run="late")])
    assert edges("reads") == ["gold.out < raw.fx", "raw.src < raw.fx"]


def test_a_drop_reaches_the_edges_of_another_job(lake):
    import_events([event(1, ["raw.src"], ["gold.out"])])
    dropped = dataset("gold.out", lifecycleStateChange=lifecycle("DROP"))
    import_events([event(2, [], [dropped], job="drop")])
    assert edges("reads") == []
    import_events([event(3, ["raw.fx"], ["gold.out"], job="new")])
    assert edges("reads") == ["gold.out < raw.fx"]


def test_sql_gives_the_columns_where_the_event_has_none(lake):
    source = located("raw.src", ("hive://hms:9083", "raw.src", "TABLE"))
    sql = "INSERT INTO gold.out SELECT s.amt, v.x FROM prod.raw.src s JOIN temp_view v ON true"
    import_events([event(1, [source], ["gold.out"], of_job={"sql": {"query": sql}})])
    assert edges("reads", "derived_from") == ["gold.out < raw.src", "gold.out.id < raw.src.amt"]
    assert [row.possible for row in Lakehouse().impact("raw.src", column="id")] == [True]


def test_sql_that_runs_in_postgres_reads_none_of_our_tables(lake):
    sql = {"sql": {"query": "INSERT INTO public.t SELECT id FROM raw.src"}}
    report = import_events([event(1, [], [dataset("db.public.t", "postgres://db")], of_job=sql)])
    assert (report.matched, report.external) == (0, 2)


def test_sparks_outer_run_casts_no_doubt_on_the_inner_runs_columns(lake):
    source = located("raw.src")
    inner = located("gold.out", columnLineage=columns(source, amt="amt"))
    import_events(
        [
            event(1, [source], [inner], job="app.overwrite_by_expression.out", **spark("a")),
            event(2, [source], [located("gold.out")], job="app.atomic_replace.out", **spark("a")),
        ]
    )
    assert Lakehouse().impact("raw.src", column="id") == []
    [row] = Lakehouse().impact("raw.src", column="amt")
    assert (row.columns, row.possible, row.unknown) == (("amt",), False, None)


def test_a_commit_shows_the_run_that_wrote_it(unsynced):
    metadata = unsynced.get("gold.out")
    first, second = metadata["snapshots"]
    second["summary"]["trino_query_id"] = query = "20260301_000200_00007_vv4zz"
    unsynced.put("gold.out", metadata)
    remember(unsynced)
    output = located("gold.out", version={"datasetVersion": str(first["snapshot-id"])})
    import_events(
        [
            event(1, ["raw.src"], [output]),
            event(2, ["raw.src"], ["gold.out"], job=query),
            event(3, ["raw.src"], [output], kind="START"),
        ]
    )
    commits = Lakehouse().commits("gold.out")
    assert [(commit.run.job, commit.run.id) for commit in commits] == [
        ("etl/* -> gold.out", "run-2"),
        ("etl/load", "run-1"),
    ]
    assert "run run-1 of etl/load" in cells(commits[1], qualified=False)[0][1]


def test_edges_stay_with_the_name_when_another_table_is_swapped_in(lake):
    import_events([event(1, ["raw.src"], [located("gold.out", ("hive://h", "gold.out", "TABLE"))])])
    lake.rename("gold.out", "gold.backup")
    remember(lake)
    assert edges("reads") == ["gold.backup < raw.src"]
    lake.put("gold.out", table(COLUMNS) | {"location": "s3://bucket/wh/gold/out-77e0b2"})
    remember(lake)
    assert edges("reads") == ["gold.out < raw.src"]


def test_a_job_that_gives_only_a_location_follows_a_rebuild_in_a_new_folder(lake):
    import_events([event(1, [located("raw.src")], ["gold.out"])])
    lake.put("raw.src", table(COLUMNS) | {"location": f"{LOCATIONS['raw.src']}-{uuid.uuid4().hex}"})
    remember(lake)
    assert [(edge.end.table, edge.confidence) for edge in stored_edges("reads")] == [
        ("raw.src", 0.7)
    ]


def test_dbts_temporary_table_is_the_table_that_it_becomes(lake):
    report = import_events([event(1, ["iceberg.raw.src"], ["iceberg.gold.out__dbt_tmp"])])
    assert (report.external, edges("reads")) == (0, ["gold.out < raw.src"])


def test_drops_are_no_job(lake):
    gone = dataset("raw.gone", lifecycleStateChange=lifecycle("DROP"))
    assert import_events([event(1, ["raw.src"], ["gold.out", gone])]).jobs == 1
    assert [source.jobs for source in Lakehouse().status()[0].sources] == [1]


@pytest.mark.usefixtures("either_store")
def test_only_the_step_that_lacks_columns_is_called_untraced():
    traced = dataset("b.mid", columnLineage=columns(dataset("a.in"), x="y"))
    import_events([event(1, ["a.in"], [traced]), event(2, ["b.mid"], ["c.out"], job="export")])
    found = Lakehouse().lineage("c.out")
    assert [(row.name, bool(row.unknown)) for row in found] == [("b.mid", True), ("a.in", False)]


def test_imports_alone_answer_with_no_call_to_sync(home):
    import_events([event(1, ["a.in"], ["b.out"])])
    result = run_command(home, "lineage", "b.out")
    assert "a.in" in result.stdout and "Run `cognee-iceberg sync`" not in result.stderr


def test_no_credential_is_stored(lake, home):
    source = dataset("db.users", "jdbc:postgresql://ann:hunter2-a@db:5432/x?password=hunter2-b")
    sql = {"sql": {"query": "INSERT INTO gold.out SELECT 1, 2 WHERE password = 'hunter2-c'"}}
    error = {"message": "Cannot reach mysql://bob:hunter2-d@db/x"}
    started = event(3, [source], ["gold.out"], kind="START", of_job=sql)
    started["job"]["namespace"] = "http://admin:hunter2-e@airflow"
    done = event(1, [source], ["gold.out"], of_job=sql)
    import_events([done, event(2, kind="FAIL", errorMessage=error), started])
    assert "Cannot reach" in failures()[0]
    assert b"hunter2" not in b"".join(p.read_bytes() for p in home.rglob("*") if p.is_file())


GOOD = json.dumps(event(1, ["raw.src"], ["gold.out"]))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.jsonl", f"{GOOD}\n\n{GOOD[:50]}", "line 3: .*truncated"),
        ("a.jsonl", f"{GOOD[:50]}\n{GOOD}", "line 1: "),
        ("a.json", f"[\n{GOOD},\n{GOOD[:50]}", "line 3: .*truncated"),
        ("a.json", f"[\n{GOOD}\n{GOOD}\n]", "line 3: .*malformed"),
        ("a.json", '{"nodes": {}}', "line 1: .*`eventTime`"),
        ("a.json", '{"eventTime": "2026-01-01"}', "no `job`"),
        ("a.json", GOOD.replace("2026-03-01T", "soon"), "ISO 8601"),
        ("a.json", GOOD.replace("load", "\udcff"), "UTF-8"),
        ("a.json", '{"x":' + "[" * 5_000_000, "nests too deeply"),
        ("a.json", "\n", "is empty"),
    ],
    ids=range(10),
)
def test_a_bad_file_names_the_cause_and_changes_nothing(tmp_path, name, text, cause):
    import_events([event(0, ["raw.fx"], ["gold.out"])])
    (tmp_path / "good.json").write_text(GOOD)
    (tmp_path / name).write_bytes(text.encode(errors="surrogateescape"))
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        import_openlineage(tmp_path / "good.json", tmp_path / name)
    assert edges("reads") == ["gold.out < raw.fx"]


def test_a_line_has_a_limit_and_a_file_of_lines_has_none(tmp_path, monkeypatch):
    monkeypatch.setattr(wire, "MAX_BYTES", len(GOOD) + 1)
    path = write_lines(tmp_path / "a.jsonl", [json.loads(GOOD)] * 9)
    assert import_openlineage(path).jobs == 1
    with pytest.raises(InputError, match="larger than the limit"):
        import_openlineage(write_lines(path, [event(1, ["a.b"] * 9)]))


def test_a_bad_payload_is_named_by_its_place():
    with pytest.raises(InputError, match=r"Event 2: .*`eventTime`"):
        import_events([json.loads(GOOD), {}])


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_the_command_reads_an_array(lake, home, tmp_path, name):
    (path := tmp_path / name).write_text(json.dumps([json.loads(GOOD)], indent=2))
    done = run_command(home, "import", "openlineage", str(path), "--json")
    expected = {"source": "openlineage:events", "matched": 2, "external": 0, "unparsed": []}
    assert json.loads(done.stdout).items() >= expected.items()


def test_an_aggregation_passes_personal_data_on_unless_it_is_a_total(forge, tmp_path):
    forge.put("hr.staff", table([("email", "string"), ("salary", "long")]))
    made = {"a": "string", "b": "long", "c": "long", "max_d": "long"}
    forge.put("hr.teams", table(made.items()))
    remember(forge)
    facet = columns(dataset("hr.staff"), a="email", b="email", c="salary", max_d="salary")
    for field in facet["fields"].values():
        field["inputFields"][0]["transformations"] = [{"type": "DIRECT", "subtype": "AGGREGATION"}]
    run = event(1, ["hr.staff"], [dataset("hr.teams", columnLineage=facet)])
    import_openlineage(write_lines(tmp_path / "events.jsonl", [run]))
    assert [c.name for c in Lakehouse().show("hr.teams").columns if c.personal_data] == [
        "a",
        "max_d",
    ]


def test_only_an_event_that_changes_lineage_follows_personal_data(forge, tmp_path, monkeypatch):
    forge.put_all([("hr.staff", table([("email", "string")])), ("hr.b", table([("x", "string")]))])
    remember(forge)
    copy = dataset("hr.b", columnLineage=columns(dataset("hr.staff"), x="email"))
    import_openlineage(write_lines(tmp_path / "a.jsonl", [event(1, ["hr.staff"], [copy])]))
    assert Lakehouse().show("hr.b").columns[0].personal_data

    monkeypatch.setattr("cognee_iceberg.pipeline.job_linking.follow_personal_data", pytest.fail)
    import_openlineage(write_lines(tmp_path / "a.jsonl", [event(2, ["hr.staff"], [copy])]))
