"""What readers keep between imports is masked again too, or the next import would restore it."""

from cognee_iceberg import Lakehouse, import_dbt
from cognee_iceberg.metadata.masking import text
from cognee_iceberg.pipeline.import_openlineage import import_events
from cognee_iceberg.store import migration, schema, store
from tests.support.dbt_project import Project
from tests.support.events import event
from tests.support.forge import table
from tests.support.stories import remember

LEAK = "hunter2Zq"


def test_the_state_of_jobs_is_masked_again(forge, home, monkeypatch):
    forge.put("a.made", table([("id", "long")]))
    remember(forge)
    query = {"sql": {"query": f"INSERT INTO a.made SELECT 1 AS id -- API key: {LEAK}"}}
    error = {"message": f"Refused, API key: {LEAK}"}
    with monkeypatch.context() as weaker_rules:
        weaker_rules.setattr(text, "labelled_secrets", lambda text: ())
        import_events(
            [
                event(1, outputs=["a.made"], of_job=query),
                event(2, outputs=["a.made"], kind="FAIL", errorMessage=error),
            ]
        )
    assert LEAK in str(Lakehouse().audit())

    for module in (migration, store, schema):
        monkeypatch.setattr(module, "FORMAT", schema.FORMAT + 1)
    import_events([event(0, outputs=["a.made"])])

    assert "API key: ***" in str(Lakehouse().audit())
    assert not any(LEAK.encode() in file.read_bytes() for file in home.glob("store.db*"))


def test_the_state_of_a_dbt_project_is_still_read(forge, tmp_path, monkeypatch):
    forge.put("a.made", table([("id", "long")]))
    remember(forge)
    project = Project()
    model = project.model("a.made", "select 1 as id")
    folder = project.write(tmp_path / "target")
    project.ran(folder, "2026-03-01T00:00:00Z", {model: "error"})
    import_dbt(folder)
    before = Lakehouse().audit(kind="failed_run")

    for module in (migration, store, schema):
        monkeypatch.setattr(module, "FORMAT", schema.FORMAT + 1)
    (folder / "run_results.json").unlink()
    import_dbt(folder)

    assert Lakehouse().audit(kind="failed_run") == before != []
