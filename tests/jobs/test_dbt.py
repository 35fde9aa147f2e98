"""`import dbt`: what a project declares, how later imports merge, and bad input."""

import json
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cognee_iceberg import Lakehouse, import_dbt
from cognee_iceberg.errors import InputError
from cognee_iceberg.jobs.dbt import artifacts
from cognee_iceberg.jobs.dbt.reader import jobs_of
from cognee_iceberg.model import PersonalData
from cognee_iceberg.model.facts import Owned, UniqueKey
from cognee_iceberg.model.findings import Signal
from cognee_iceberg.model.jobs import JobRun
from tests.support.dbt_project import Project
from tests.support.forge import table
from tests.support.jobs import edges
from tests.support.stories import remember, run_command

ORDERS_SQL = 'select id as order_id, who, cents / 100 as amount from "lake"."raw"."orders"'
START = datetime.now(UTC).replace(microsecond=0) - timedelta(days=1)


def hour(number):
    return START + timedelta(hours=number)


@pytest.fixture
def shop(tmp_path):
    project = Project()
    raw = project.source("raw.orders", "id who cents")
    people = project.source("raw.people", "ref contact city")
    orders = project.model("marts.orders", ORDERS_SQL, [raw], "order_id who amount")
    return SimpleNamespace(
        project=project, raw=raw, people=people, orders=orders, target=tmp_path / "shop/target"
    )


@pytest.fixture
def lake(forge, shop):
    for id, columns in shop.project.columns.items():
        name = "{schema}.{name}".format(**shop.project.nodes[id])
        forge.put(name, table([(column, "string") for column in columns]))
    remember(forge)
    return Lakehouse()


def imported(shop, **options):
    return import_dbt(shop.project.write(shop.target, **options))


def read(folder, earlier=()):
    found = artifacts.read_artifacts(artifacts.find_artifacts(folder))
    return {job.name: job for job in jobs_of(found, dict(earlier))}


def claims(job, kind):
    return [(claim.column, claim.fact) for claim in job.claims if claim.kind == kind.__name__]


def job_with(shop, **fields):
    shop.project.model("marts.orders", ORDERS_SQL, [shop.raw], "order_id who email city", **fields)
    return read(shop.project.write(shop.target))[shop.orders]


def failures(lake):
    found = lake.show("marts.orders").findings
    return [(f.kind, f.column, f.at) for f in found if f.kind.startswith("failed")]


def stored_bytes(home):
    return b"".join(path.read_bytes() for path in home.glob("store.db*"))


def test_the_path_is_the_manifest_its_folder_or_the_projects(shop, tmp_path):
    shop.project.write(shop.target)
    for n, path in enumerate([shop.target / "manifest.json", shop.target, shop.target.parent]):
        report = import_dbt(path, home=tmp_path / str(n))
        assert (report.source, report.matched, report.external) == ("dbt:shop", 0, 2)
        assert "lake.marts.orders.amount < lake.raw.orders.cents" in edges(
            "derived_from", home=tmp_path / str(n)
        )


def test_documentation_fills_show_find_and_joins(shop, lake):
    project = shop.project
    project.other("group", "money", owner={"name": "Finance", "email": ["f@example.com"]})
    documented = {"who": {"description": "The purchaser.", "tags": ["pii"]}}
    said = {"description": "Every refunded lemonade.", "group": "money", "documented": documented}
    project.model("marts.orders", ORDERS_SQL, [shop.raw], **said)
    project.test("unique", shop.orders, "ORDER_ID")
    project.test("relationships", shop.orders, "who", shop.people, field="ref")
    imported(shop)

    shown = lake.show("marts.orders")
    assert (shown.description, shown.owner) == ("Every refunded lemonade.", "Finance")
    assert (shown.columns[1].doc, shown.columns[1].personal_data.source) == (
        "The purchaser.",
        "dbt:shop",
    )
    assert lake.find("lemonade")[0].name == "marts.orders"
    [join] = lake.joins("marts.orders", "raw.people")
    assert (join.source, join.target, join.confidence) == ("marts.orders.who", "raw.people.ref", 1)
    text = " ".join(
        run_command(shop.target.parents[1] / "home", "show", "marts.orders").stdout.split()
    )
    assert "order_id (from dbt:shop)" in text


def test_a_models_join_and_a_tested_key_reach_inference_and_leave_with_them(shop, lake):
    sql = "select o.id from raw.orders o join raw.people p on o.who = p.ref"
    model = shop.project.model("marts.seen", sql, [shop.raw, shop.people])
    shop.project.test("unique", shop.people, "ref")
    imported(shop)
    [join] = lake.joins("raw.people")
    assert (join.source, join.target) == ("raw.orders.who", "raw.people.ref")
    assert model in join.reason

    del shop.project.nodes[model], shop.project.columns[model]
    imported(shop)
    assert list(lake.joins("raw.people")) == []


def test_an_exposure_depends_on_tables_through_metrics_and_ephemeral_models(shop, lake):
    inlined = shop.project.model("marts.x", "select 1", [shop.orders], materialized="ephemeral")
    metric = shop.project.other("metric", "sales", [inlined])
    shop.project.other("exposure", "churn", [metric], type="ml", owner={"email": "a@example.com"})
    imported(shop)
    reached = [(found.name, found.kind, found.depth) for found in lake.impact("raw.orders")]
    assert reached == [("marts.orders", "table", 1), ("churn", "ml", 2)]


@pytest.mark.parametrize(
    ("fields", "owner"),
    [
        ({"meta": {"owner": "@ada"}}, "@ada"),
        ({"config": {"meta": {"Business Owner": "Finance", "owner": "ada"}}}, "Finance"),
        (
            {"meta": {"owners": [{"name": "Ada"}, {"email": "bo@example.com"}]}},
            "Ada, bo@example.com",
        ),
        ({"source_meta": {"owner": "Ingest"}, "meta": {"owner": None}}, "Ingest"),
        ({"meta": {"owner": 7, "maturity": "high"}}, None),
    ],
)
def test_owners(shop, fields, owner):
    assert [fact.owner for _, fact in claims(job_with(shop, **fields), Owned)] == [owner] * bool(
        owner
    )


@pytest.mark.parametrize(
    ("said", "category"),
    [
        ({"meta": {"pii": True}}, "unspecified"),
        ({"meta": {"containsPii": "yes"}}, "unspecified"),
        ({"config": {"meta": {"pii_type": "phone"}}}, "phone"),
        ({"meta": {"governance": {"pii": {"category": "email"}}}}, "email"),
        ({"meta": {"data_classification": "PII"}}, "unspecified"),
        ({"meta": {"openmetadata": {"tags": ["Tier.1", "PII.Sensitive"]}}}, "unspecified"),
        ({"tags": ["nightly", "contains_pii"]}, "unspecified"),
        ({"config": {"tags": "phi"}}, "unspecified"),
        ({"policy_tags": ["pii:email"]}, "email"),
        ({"databricks_tags": {"pii": "true"}}, "unspecified"),
        ({"description": "The buyer [PII]"}, "unspecified"),
        ({"tags": ["no_pii", "pii"]}, "unspecified"),
        ({"meta": {"pii": False}}, "none"),
        ({"tags": ["pii_free"]}, "none"),
        ({"meta": {"pii": None, "pii_reviewed": True, "graphics": True}, "tags": ["philly"]}, None),
    ],
)
def test_a_columns_personal_data(shop, said, category):
    found = claims(job_with(shop, documented={"who": said}), PersonalData)
    assert [(column, flag.category) for column, flag in found] == [("who", category)] * bool(
        category
    )


@pytest.mark.parametrize(
    ("fields", "flagged"),
    [
        ({"meta": {"contains_pii": True}}, {"email", "city"}),
        ({"tags": ["pii"], "documented": {"city": {"meta": {"pii": False}}}}, {"email"}),
        ({"meta": {"pii_columns": ["WHO", "gone"]}}, {"who"}),
        ({"meta": {"contains_pii": False}}, set()),
    ],
)
def test_a_models_personal_data(shop, fields, flagged):
    found = claims(job_with(shop, **fields), PersonalData)
    assert {column for column, flag in found if flag.category != "none"} == flagged


def test_two_unique_columns_are_two_keys_and_a_test_of_some_rows_is_none(shop):
    for column in ("order_id", "email", "who", "a || b"):
        config = {"where": "is_current"} if column == "who" else {}
        shop.project.test("unique", shop.orders, column, config=config)
        shop.project.test("not_null", shop.orders, column)
    shop.project.test("unique", shop.orders, "city")
    shop.project.test(
        "unique_combination_of_columns", shop.orders, combination_of_columns=["x", "y"]
    )
    job = job_with(shop, primary_key=["order_id", "email", "who"])
    keys = {key.columns for _, key in claims(job, UniqueKey)}
    assert keys == {("order_id",), ("email",), ("x", "y")}


@pytest.mark.parametrize(
    "target",
    [
        {"to": "source('raw', 'people')", "to_columns": ["ref"]},
        {"to": '"lake"."raw"."people"', "to_columns": ["ref"]},
        {"expression": "raw.people (ref)"},
    ],
)
def test_constraints(shop, target):
    job = job_with(
        shop,
        constraints=[{"type": "primary_key", "columns": ["order_id", "city"]}],
        documented={"who": {"constraints": [{"type": "foreign_key", **target}]}},
    )
    assert [key.columns for _, key in claims(job, UniqueKey)] == [("order_id", "city")]
    assert [(k.column, k.target.label, k.target_column) for k in job.keys] == [
        ("who", "lake.raw.people", "ref")
    ]


def test_a_relationship_of_a_source_or_of_a_table_to_itself(shop):
    shop.project.test("relationships", shop.raw, "who", shop.people, field="ref")
    shop.project.test("relationships", shop.orders, "parent", shop.orders, field="order_id")
    jobs = read(shop.project.write(shop.target)).values()
    assert [(k.dataset.label, k.target.label) for job in jobs for k in job.keys] == [
        ("lake.marts.orders", "lake.marts.orders"),
        ("lake.raw.orders", "lake.raw.people"),
    ]


def test_a_failure_stands_until_the_same_node_succeeds_in_a_later_run(shop, lake):
    test = shop.project.test("not_null", shop.orders, "amount")

    def after(number, statuses, which="build"):
        shop.project.ran(shop.target, hour(number).isoformat(), statuses, which, failures=3)
        imported(shop)
        return failures(lake)

    failed = [("failed_test", "amount", hour(1))]
    assert after(1, {shop.orders: "success", test: "fail"}) == failed
    assert after(2, {shop.orders: "success"}, "run") == failed
    assert after(3, {shop.orders: "success", test: "success"}, "generate") == failed
    assert after(4, {test: "skipped"}) == failed
    assert after(5, {test: "fail"}) == failed
    assert after(0, {test: "pass"}) == failed
    (shop.target / "run_results.json").unlink()
    imported(shop)
    assert failures(lake) == failed
    assert after(6, {test: "pass"}) == []
    assert after(7, {shop.orders: "error"}) == [("failed_run", None, hour(7))]
    assert after(8, {shop.orders: "success"}) == []


def test_neither_a_run_without_rows_nor_another_target_speaks_for_a_table(shop):
    test = shop.project.test("not_null", shop.orders, "amount")
    shop.project.ran(shop.project.write(shop.target), hour(1).isoformat(), {test: "fail"})
    failed = read(shop.target)
    assert claims(failed[shop.orders], Signal)

    results = shop.target / "run_results.json"
    shop.project.ran(shop.target, hour(2).isoformat(), {test: "pass"})
    results.write_text(results.read_text().replace('"which"', '"empty": true, "which"'))
    assert read(shop.target, failed) == failed

    results.unlink()
    shop.project.nodes[shop.orders]["schema"] = "dev"
    assert claims(read(shop.project.write(shop.target), failed)[shop.orders], Signal) == []


@given(st.lists(st.booleans(), min_size=1, max_size=12), st.randoms(use_true_random=False))
def test_in_any_order_the_newest_run_decides(tmp_path_factory, successes, dice):
    project, folder, jobs = Project(), tmp_path_factory.mktemp("target"), {}
    model = project.model("a.b", "select 1")
    project.write(folder)
    for number, succeeded in dice.sample([*enumerate(successes)] * 2, 2 * len(successes)):
        project.ran(folder, hour(number).isoformat(), {model: "success" if succeeded else "error"})
        jobs = read(folder, jobs)
    assert [run.succeeded for _, run in claims(jobs[model], JobRun)] == successes[-10:]
    still_failing = [s for _, s in claims(jobs[model], Signal) if not s.cleared_at]
    assert len(still_failing) == (not successes[-1])


def test_columns_outlive_a_partial_compile_but_not_an_edit(shop):
    imported(shop)
    traced = edges("derived_from")
    (shop.target / "catalog.json").unlink()
    imported(shop, compiled=False, catalog=False)
    assert edges("derived_from") == traced != []

    shop.project.model("marts.orders", "select 1 as amount from raw.orders", [shop.raw])
    imported(shop, compiled=False, catalog=False)
    assert (edges("derived_from"), edges("reads")) == ([], ["lake.marts.orders < lake.raw.orders"])
    assert "dbt compile" in Lakehouse().lineage("lake.marts.orders")[0].unknown


def test_a_new_run_keeps_the_lineage_and_traces_no_sql_again(shop, lake, monkeypatch):
    shop.project.model("marts.odd", "select from from ((", [shop.orders])
    first, before = (
        imported(shop),
        (edges("reads", "derived_from"), list(lake.impact("raw.orders"))),
    )
    monkeypatch.delattr("cognee_iceberg.jobs.linker.trace_write")
    statuses = {shop.orders: "error", "model.shop.odd": "success"}
    shop.project.ran(shop.target, hour(1).isoformat(), statuses)
    assert imported(shop) == first
    assert (edges("reads", "derived_from"), list(lake.impact("raw.orders"))) == before
    assert failures(lake) == [("failed_run", None, hour(1))]


def test_a_column_that_is_newer_than_catalog_json_is_traced(shop):
    sql = ORDERS_SQL.replace("who,", "who, cents as fresh,")
    shop.project.model("marts.orders", sql, [shop.raw], "order_id who amount")
    shop.project.model("marts.next", "select fresh from lake.marts.orders", [shop.orders])
    shop.project.columns.pop("model.shop.next")
    imported(shop)
    assert "lake.marts.next.fresh < lake.marts.orders.fresh" in edges("derived_from")


def test_a_model_that_cannot_be_parsed_is_named_and_keeps_its_parents(shop, home):
    shop.project.model("marts.odd", "select from from ((", [shop.orders])
    shop.project.model("marts.py", "def model(): ...", [shop.orders], language="python")
    result = run_command(home, "import", "dbt", shop.project.write(shop.target), "--json")
    names = [each["name"] for each in json.loads(result.stdout)["unparsed"]]
    assert (result.returncode, names) == (3, ["model.shop.odd"])
    assert len(edges("reads")) == 3


def test_no_secret_and_no_row_value_is_stored(shop, lake, home):
    secret, value = "Zx9fQ2mK7pLw4Rt8", "ada@example.com"
    model = shop.project.model(
        "marts.orders",
        f"select aes_decrypt(who, '{secret}') as who from raw.orders -- password={secret}",
        [shop.raw],
        description=f"Loaded with password={secret}",
        meta={"owner": f"https://bot:{secret}@example.com", "note": secret, "pii": secret},
        documented={"who": {"description": f"api_key: {secret}", "meta": {"example": value}}},
        config={"post-hook": [secret]},
    )
    shop.project.other("exposure", "board", [model], url=f"https://bi.example.com/?token={secret}")
    test = shop.project.test("accepted_values", model, "who", config={"fail_calc": "max(who)"})
    shop.project.nodes[f"{test}_{value}"] = shop.project.nodes.pop(test)
    message = f"Database Error in model orders\n  [CAST_INVALID_INPUT] '{value}' at {secret}"
    statuses = {model: "error", f"{test}_{value}": "fail"}
    shop.project.ran(shop.target, hour(1).isoformat(), statuses, message=message, failures=73519)
    imported(shop)
    assert sorted(f.evidence for f in lake.show("marts.orders").findings if f.at) == [
        "the dbt model orders failed with a database error (CAST_INVALID_INPUT)",
        "the dbt test accepted_values of orders.who failed",
    ]
    stored = stored_bytes(home).lower()
    assert b"aes_decrypt" in stored
    assert [text for text in (secret, value) if text.lower().encode() in stored] == []


@pytest.mark.parametrize(
    ("name", "spoil", "cause"),
    [
        ("manifest.json", lambda text: text[:-40], "not valid JSON: Input data was truncated"),
        ("manifest.json", lambda text: "", "not valid JSON"),
        ("manifest.json", lambda text: "[]", "not a dbt manifest file"),
        ("manifest.json", lambda text: '{"metadata": {}}', "no dbt_schema_version"),
        ("manifest.json", lambda text: text.replace("manifest/v12", "catalog/v1"), "catalog file"),
        ("manifest.json", lambda text: text.replace("/v12", "/v3"), "manifest v3"),
        ("manifest.json", lambda text: text.replace('"nodes": ["', '"nodes": [1, "'), "depends_on"),
        ("catalog.json", lambda text: text[:-40], "catalog.json is not valid JSON"),
        ("run_results.json", lambda text: text[:-9], "run_results.json is not valid JSON"),
    ],
)
def test_a_wrong_file_names_the_cause_and_changes_nothing(shop, name, spoil, cause):
    imported(shop)
    before = edges("reads", "derived_from")
    shop.project.model("marts.orders", "select 1", [shop.people])
    shop.project.ran(shop.project.write(shop.target), hour(1).isoformat(), {})
    (shop.target / name).write_text(spoil((shop.target / name).read_text()))
    with pytest.raises(InputError, match=cause):
        import_dbt(shop.target)
    assert edges("reads", "derived_from") == before


def test_numbers_that_only_python_calls_json(shop):
    assert job_with(shop, meta={"low": float("nan"), "high": float("inf")}) == job_with(shop)


def test_a_missing_or_oversized_manifest(shop, tmp_path):
    with pytest.raises(InputError, match="dbt docs generate"):
        import_dbt(tmp_path)
    with (shop.project.write(shop.target) / "manifest.json").open("ab") as sparse:
        sparse.truncate(artifacts.MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit of 2,048 MiB"):
        import_dbt(shop.target)
