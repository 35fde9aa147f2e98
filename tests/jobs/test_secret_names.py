"""An access token in the place of a name is stored by no import."""

import pytest

from cognee_iceberg import import_dbt, import_sql
from cognee_iceberg.jobs.secret_names import mask_tokens
from cognee_iceberg.pipeline.import_openlineage import import_events
from tests.support.dbt_project import Project
from tests.support.events import event
from tests.support.jobs import edges, script

RANDOM = "a8Kq2LmZx9Tb4Rw7Yc1Vn5Hs3Jd6Fg0PeUiO"
READ, WRITTEN = f"ghp_{RANDOM}", f"load_ghp_{RANDOM}7"
QUERY = f"SELECT id FROM db.{READ}"


def from_sql(folder):
    return import_sql(script(folder, f"CREATE TABLE db.{WRITTEN} AS {QUERY}", f"{READ}.sql"))


def from_dbt(folder):
    project = Project(READ)
    model = project.model(f"db.{WRITTEN}", QUERY, [project.source(f"db.{READ}", "id")], "id")
    target = project.write(folder / "target")
    project.ran(target, "2026-01-01T00:00:00Z", {model: "error"})
    return import_dbt(target)


def from_events(folder):
    sql = {"sql": {"query": f"INSERT INTO db.{WRITTEN} {QUERY}"}}
    job = f"xoxb-1234567890-1234567890123-{RANDOM}"
    return import_events([event(1, [f"db.{READ}"], [f"db.{WRITTEN}"], job=job, of_job=sql)])


@pytest.mark.parametrize("imported", [from_sql, from_dbt, from_events])
def test_the_token_is_gone_and_the_lineage_stays(tmp_path, home, imported):
    report = imported(tmp_path)
    assert (report.complete, report.external) == (True, 2)
    written, read = (f"db.{mask_tokens(name)}.id" for name in (WRITTEN, READ))
    assert [e.replace("lake.", "") for e in edges("derived_from")] == [f"{written} < {read}"]
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert RANDOM.lower().encode() not in stored.lower()


def test_a_name_that_only_begins_like_a_token_is_kept(tmp_path):
    import_sql(script(tmp_path, "INSERT INTO db.ops_customerorders2024 TABLE db.a"))
    import_events([event(1, ["db.a"], ["db.hf_transactions2024q1_daily"])])
    assert edges("reads") == [
        "db.hf_transactions2024q1_daily < db.a",
        "db.ops_customerorders2024 < db.a",
    ]
