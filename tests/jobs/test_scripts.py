"""`import sql`: what each kind of statement writes, and from where."""

import json

import pytest

from cognee_iceberg import Lakehouse, import_sql
from cognee_iceberg.errors import InputError
from tests.support.forge import table
from tests.support.jobs import edges, script
from tests.support.stories import remember, run_command

COLUMNS = [("id", "long"), ("amt", "double"), ("day", "date")]
COPIED = ["gold.out.amt < raw.src.amt", "gold.out.day < raw.src.day", "gold.out.id < raw.src.id"]


@pytest.fixture(autouse=True)
def lake(forge):
    forge.put("raw.src", table(COLUMNS))
    forge.put("raw.fx", table([("day", "date"), ("rate", "double")]))
    forge.put("gold.out", table(COLUMNS))
    remember(forge)


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("spark", "INSERT INTO gold.out SELECT id AS a, amt b, day c FROM raw.src"),
        ("spark", "insert overwrite table Lake.Gold.Out partition (day) select * from RAW.SRC"),
        ("spark", "INSERT INTO gold.out (day, id, amt) (SELECT day, id, amt FROM raw.src)"),
        ("spark", "INSERT INTO gold.out BY NAME SELECT day, amt, id FROM raw.src"),
        ("spark", "INSERT INTO gold.out TABLE raw.src"),
        ("spark", "INSERT INTO gold.out.branch_audit SELECT * FROM raw.src"),
        ("spark", "INSERT INTO gold.out REPLACE WHERE (id > 1) SELECT * FROM raw.src"),
        ("spark", "WITH c AS (SELECT * FROM raw.src) INSERT INTO gold.out SELECT * FROM c"),
        ("spark", "INSERT INTO gold.out WITH c AS (SELECT * FROM raw.src) SELECT * FROM c"),
        ("spark", "REPLACE TABLE gold.out USING iceberg AS SELECT day, id, amt FROM raw.src"),
        (
            "spark",
            "CREATE OR REPLACE TABLE `gold`.`out` USING iceberg PARTITIONED BY (days(day))"
            " TBLPROPERTIES ('a' = 'b;c') AS SELECT * FROM raw.src -- done; really",
        ),
        (
            "trino",
            'CREATE TABLE IF NOT EXISTS "gold"."out" (id, amt, day) WITH (format = \'ORC\')'
            " AS SELECT id a, amt b, day c FROM raw.src WITH DATA",
        ),
        (
            "spark",
            "MERGE INTO gold.out t USING raw.src s ON t.id = s.id"
            " WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
        ),
        (
            "trino",
            "MERGE INTO gold.out USING (SELECT * FROM raw.src) s ON out.id = s.id"
            " WHEN MATCHED AND s.amt < 0 THEN DELETE WHEN MATCHED THEN UPDATE SET amt = s.amt"
            " WHEN NOT MATCHED THEN INSERT (day, id) VALUES (day, id)",
        ),
        ("duckdb", "UPDATE gold.out t SET id = s.id, (amt, day) = (s.amt, s.day) FROM raw.src s"),
        ("duckdb", "INSERT INTO gold.out BY NAME FROM raw.src"),
        ("hive", "INSERT INTO gold.out SELECT `(rate)?+.+` FROM raw.src"),
        ("spark", "CREATE VIEW gold.out WITH SCHEMA EVOLUTION AS SELECT * FROM raw.src"),
        ("spark", "BEGIN INSERT INTO gold.out SELECT * FROM raw.src; END"),
        ("trino", "EXPLAIN ANALYZE INSERT INTO gold.out SELECT * FROM raw.src"),
        ("spark", "USE raw\n-- COMMAND ----------\nINSERT INTO gold.out SELECT * FROM src"),
        (
            "spark",
            "CALL lake.system.create_changelog_view(table => 'raw.src', changelog_view => 'c');"
            "INSERT INTO gold.out SELECT id, amt, day FROM c WHERE _change_type = 'INSERT'",
        ),
        (
            "spark",
            "CALL system.create_changelog_view('raw.src');"
            "INSERT INTO gold.out SELECT id, amt, day FROM src_changes",
        ),
        (
            "flink",
            "CREATE TABLE src (id INT) WITH ('connector'='iceberg', 'catalog-database'='raw');"
            "CREATE TABLE sink (id INT) WITH ('connector' = 'iceberg',"
            " 'catalog-database' = 'gold', 'catalog-table' = 'out');"
            "INSERT INTO sink SELECT * FROM src",
        ),
        ("spark", "USE lake.gold; INSERT INTO out SELECT * FROM raw.src"),
        ("spark", "USE raw; CACHE TABLE v AS SELECT * FROM src; USE gold; INSERT INTO out TABLE v"),
        (
            "spark",
            "CREATE TEMP VIEW a AS SELECT id, amt x, day FROM raw.src;"
            "CREATE GLOBAL TEMPORARY VIEW b (i, j, k) AS SELECT * FROM a;"
            "CREATE OR REPLACE TEMP VIEW a AS SELECT 1;"
            "INSERT INTO gold.out SELECT i, j, k FROM global_temp.b",
        ),
        (
            "hive",
            "CREATE TEMPORARY TABLE t (a int, b int, c int); INSERT INTO t SELECT * FROM raw.src;"
            "INSERT INTO gold.out SELECT a, b, c FROM t",
        ),
        (
            "spark",
            "SET hivevar:layer=raw; SET from=${layer}.src; SET spark.sql.ansi.enabled=true;"
            "INSERT INTO gold.out SELECT * FROM ${from} LIMIT ${rows}",
        ),
        (
            "flink",
            "SET 'a.b' = 'c'; USE CATALOG lake; USE gold; EXECUTE STATEMENT SET BEGIN"
            " INSERT INTO `out` /*+ OPTIONS('upsert'='true') */ SELECT * FROM raw.src; END;",
        ),
        (
            "spark",
            "CREATE TABLE gold.new AS SELECT * FROM raw.src; DROP TABLE gold.out;"
            "ALTER TABLE gold.new RENAME TO out; CALL ${c}.system.rewrite_data_files('gold.out')",
        ),
    ],
)
def test_each_way_to_copy_a_table(tmp_path, dialect, sql):
    report = import_sql(script(tmp_path, sql), dialect=dialect)
    assert (report.matched, report.external, report.unparsed) == (2, 0, [])
    assert edges("reads") == ["gold.out < raw.src"]
    assert edges("derived_from") == COPIED


def test_a_constant_partition_is_no_position(tmp_path):
    sql = "INSERT OVERWRITE gold.out PARTITION (id = 1) SELECT id, day FROM raw.src"
    import_sql(script(tmp_path, sql))
    assert edges("derived_from") == ["gold.out.amt < raw.src.id", "gold.out.day < raw.src.day"]


def test_one_from_feeds_several_inserts(tmp_path):
    sql = """FROM raw.src s INSERT INTO gold.out SELECT * WHERE id > 0
             INSERT OVERWRITE TABLE raw.fx SELECT day, sum(amt) GROUP BY day"""
    import_sql(script(tmp_path, sql), dialect="hive")
    fx = ["raw.fx.day < raw.src.day", "raw.fx.rate < raw.src.amt"]
    assert edges("derived_from") == [*COPIED, *fx]


def test_updates_and_deletes_read_their_subqueries(tmp_path):
    sql = """UPDATE gold.out o SET amt = amt * (SELECT max(rate) FROM raw.fx f WHERE f.day = o.day);
             DELETE FROM gold.out WHERE id IN (SELECT id FROM raw.src)"""
    import_sql(script(tmp_path, sql))
    assert edges("derived_from") == ["gold.out.amt < gold.out.amt", "gold.out.amt < raw.fx.rate"]
    assert "gold.out < raw.src.id" in edges("filters_on")


def test_columns_pass_through_datasets_that_are_not_ours(tmp_path):
    script(tmp_path, "INSERT INTO gold.out SELECT * FROM scratch.step", "a.sql")
    script(tmp_path, "CREATE TABLE scratch.step AS SELECT n, x + y z, 1 d FROM pg.shop.t", "b.sql")
    report = import_sql(tmp_path / "jobs")
    assert (report.source, report.jobs, report.matched, report.external) == ("sql:jobs", 2, 1, 2)
    assert {"gold.out.amt < scratch.step.z", "scratch.step.z < pg.shop.t.y"} <= {
        *edges("derived_from")
    }


def test_a_table_with_another_connector_is_not_ours(tmp_path):
    sql = """CREATE TABLE raw.src (id INT) WITH ('connector' = 'kafka');
             INSERT INTO gold.out SELECT id, 1, 2 FROM raw.src"""
    report = import_sql(script(tmp_path, sql), dialect="flink")
    assert (report.matched, report.external) == (1, 1)


def test_a_connectors_table_is_its_topic_whatever_each_script_calls_it(tmp_path):
    for topic, columns, target in (("a", "x, y, z", "gold.out"), ("b", "z, r", "raw.fx")):
        sql = f"""CREATE TABLE source ({columns.replace(",", " INT,")} INT, WATERMARK FOR z AS z)
                  WITH ('connector' = 'kafka', 'topic' = '{topic}',
                        'properties.bootstrap.servers' = 'k1:9092,k2:9092');
                  INSERT INTO {target} SELECT * FROM source"""
        script(tmp_path, sql, f"{topic}.sql")
    import_sql(tmp_path / "jobs", dialect="flink")
    assert edges("reads") == ["gold.out < kafka://k1:9092/a", "raw.fx < kafka://k1:9092/b"]
    assert "raw.fx.rate < kafka://k1:9092/b.r" in edges("derived_from")


def test_a_declared_variable_is_no_missing_column(tmp_path):
    sql = """DECLARE VARIABLE cutoff DATE; CREATE TEMP VIEW v AS
             SELECT * FROM raw.src WHERE day > cutoff;
             INSERT INTO gold.out SELECT * FROM v"""
    import_sql(script(tmp_path, sql))
    assert [(row.name, row.faults) for row in Lakehouse().impact("raw.src")] == [("gold.out", ())]


def test_an_export_depends_on_its_columns(tmp_path):
    sql = "INSERT OVERWRITE DIRECTORY 's3://exports/day' USING csv SELECT amt FROM raw.src"
    import_sql(script(tmp_path, sql))
    assert [row.name for row in Lakehouse().impact("raw.src", column="amt")] == ["s3://exports/day"]


@pytest.mark.parametrize("end", ["DROP TABLE tmp.step", "ALTER TABLE tmp.step RENAME TO kept"])
def test_columns_pass_through_a_scripts_own_staging_table(tmp_path, end):
    sql = "CREATE TABLE tmp.step AS TABLE raw.src; INSERT INTO gold.out SELECT * FROM tmp.step;"
    import_sql(script(tmp_path, sql + end))
    found = Lakehouse().lineage("gold.out", column="amt")
    assert [(row.name, row.columns) for row in found][-1] == ("raw.src", ("amt",))


@pytest.mark.parametrize(
    "sql",
    [
        "USE raw INSERT INTO fx SELECT day, amt FROM src",
        "CREATE TEMP VIEW v AS SELECT * FROM raw.src INSERT INTO raw.fx TABLE v",
        "SET VAR top = (SELECT max(amt) FROM raw.src)",
        "INSERT INTO ${db}.fx SELECT day, amt FROM raw.src",
    ],
)
def test_no_column_is_safe_from_a_statement_that_was_left_out(tmp_path, sql):
    assert not import_sql(script(tmp_path, sql)).complete
    assert Lakehouse().impact("raw.src", column="amt").notes == [
        "1 statement of sql:load could not be imported, and may read raw.src: load.sql:1."
    ]


@pytest.mark.parametrize(
    "sql",
    [
        "CREATE TEMP VIEW v AS SELEC day, amt FROM raw.src; INSERT INTO gold.out TABLE v",
        "CREATE TEMP VIEW v AS (SELCT * FROM raw.src); INSERT INTO gold.out TABLE v",
        "CREATE TABLE gold.out STORED AS orc AS SELEC day, amt, id FROM raw.src",
        "INSERT INTO gold.out PARTITION (day) SELEC amt, id, max(day) FROM raw.src",
        "FROM raw.src s INSERT INTO gold.out SELEC amt, id, day",
    ],
)
def test_a_misspelt_select_is_reported_and_is_no_star(tmp_path, sql):
    [unparsed] = import_sql(script(tmp_path, sql)).unparsed
    assert (unparsed.name, edges("derived_from")) == ("load.sql:1", [])
    assert edges("may_read") == ["gold.out < raw.src"]


def test_a_bad_statement_is_named_and_the_rest_imported(tmp_path, home):
    sql = """INSERT INTO gold.out SELECT * FROM raw.src;
             INSERT INTO raw.fx SELECT ((( FROM raw.src;
             INSRT INTO gold.out SELECT 1;
             INSERT INTO ${db}.out SELECT * FROM raw.fx"""
    result = run_command(home, "import", "sql", script(tmp_path, sql), "--json")
    assert result.returncode == 3
    unparsed = {each["name"]: each["error"] for each in json.loads(result.stdout)["unparsed"]}
    assert sorted(unparsed) == ["load.sql:2", "load.sql:3", "load.sql:4"]
    assert "--var db=VALUE" in unparsed["load.sql:4"]
    assert edges("derived_from") == COPIED
    assert edges("may_read") == ["raw.fx < raw.src"]
    assert len(import_sql(tmp_path / "jobs/load.sql", variables={"DB": "gold"}).unparsed) == 2


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"INSERT INTO gold.out SELECT 1;\nINSERT INTO raw.fx SELECT 'cut", "opens on line 2"),
        (b'{"nodes": {}}', "holds no SQL"),
        (b"", "No statement"),
        (b"\x89PNG\xff\xfe", "not UTF-8"),
    ],
)
def test_a_wrong_file_changes_nothing(tmp_path, content, cause):
    path = script(tmp_path, "INSERT INTO gold.out SELECT * FROM raw.src")
    import_sql(path)
    path.write_bytes(content)
    with pytest.raises(InputError, match=cause):
        import_sql(path)
    assert edges("derived_from") == COPIED


def test_variables_cannot_grow_without_end(tmp_path):
    doubling = "".join(f"SET v{n + 1}=${{v{n}}}${{v{n}}};" for n in range(60))
    sql = f"SET v0=x;{doubling}INSERT INTO gold.out SELECT * FROM raw.src"
    assert import_sql(script(tmp_path, sql)).complete


def test_no_secret_and_no_inserted_row_is_stored(tmp_path, home):
    sql = """SET api_token=tok9Zq81LmW; INSERT INTO raw.src VALUES (1, 2, 'ada@shop.example');
             INSERT INTO gold.out SELECT id, aes_decrypt(amt, 'k3yK3yK3y9'), '${api_token}'
             FROM raw.src -- password: hunter2x9"""
    assert import_sql(script(tmp_path, sql)).complete
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert b"aes_decrypt" in stored
    assert not [s for s in (b"tok9Zq81", b"ada@shop", b"k3yK3y", b"hunter2") if s in stored]
