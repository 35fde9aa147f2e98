"""`import dbt`: lineage, documentation, keys and failures from a project's artifacts."""

from pathlib import Path

from cognee_iceberg.home import PathLike
from cognee_iceberg.jobs.dbt.artifacts import MAX_BYTES, find_artifacts, read_artifacts
from cognee_iceberg.jobs.files import digest_files
from cognee_iceberg.model.jobs import Job, Unparsed
from cognee_iceberg.pipeline.imports import Catalogs, ImportReport, importing


def import_dbt(
    path: PathLike,
    *,
    source: str | None = None,
    catalog: Catalogs = None,
    home: PathLike | None = None,
    store: str | None = None,
) -> ImportReport:
    """Import a dbt project from its `manifest.json`, its `target` folder or its own folder.

    `catalog.json` and `run_results.json` are read too, if they lie beside the manifest. The other
    arguments are those of `import_sql`, and `source` is by default the project's name.

    Raises:
        InputError: If a file is not dbt's, or is cut short. Nothing has changed then.
    """
    files = find_artifacts(Path(path).expanduser())
    digest = digest_files(filter(None, files), MAX_BYTES)
    with importing("dbt", source, catalog, home, store) as importer:

        def read() -> tuple[str, list[Job], list[Unparsed]]:
            # Imported late, so that unchanged files do not wait for the masking rules to load.
            from cognee_iceberg.jobs.dbt.reader import job_names, jobs_of

            artifacts = read_artifacts(files)
            manifest = artifacts.manifest
            name = manifest.project_name
            earlier = importer.load_jobs(importer.source(name), job_names(manifest))
            return name, list(jobs_of(artifacts, earlier)), []

        return importer.replace([files.manifest], digest, read)
