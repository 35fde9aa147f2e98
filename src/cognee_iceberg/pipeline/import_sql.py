"""`import sql`: lineage from scripts."""

from collections.abc import Mapping, Sequence
from os.path import commonpath
from pathlib import Path

from cognee_iceberg.errors import InputError
from cognee_iceberg.home import PathLike
from cognee_iceberg.jobs.files import digest_files, find_files, reading
from cognee_iceberg.model import Job, fingerprint
from cognee_iceberg.model.jobs import Unparsed
from cognee_iceberg.pipeline.imports import Catalogs, ImportReport, importing
from cognee_iceberg.text import plain

MAX_BYTES = 64 << 20


def import_sql(
    *paths: PathLike,
    dialect: str = "spark",
    variables: Mapping[str, str] | None = None,
    source: str | None = None,
    catalog: Catalogs = None,
    home: PathLike | None = None,
    store: str | None = None,
) -> ImportReport:
    """Trace the statements that write tables. Nothing is executed.

    Args:
        paths: Scripts, or folders that hold `.sql` and `.hql` files.
        dialect: The engine that runs them.
        variables: Values for `${name}` and `{{ name }}`.
        source: A name for what is imported. By default, that of the script or the folder.
        catalog: The synced catalog that the tables are in, or our name for each of the engine's.
        home: The folder that holds the store.
        store: A PostgreSQL URL, to hold the store in place of that folder.

    Raises:
        InputError: If a file is no SQL script or is cut short. Nothing has changed then.
    """
    files, values = find_files(paths, ".sql", ".hql"), dict(variables or {})
    root = Path(commonpath([Path(path).expanduser().absolute() for path in paths]))

    def read() -> tuple[str, Sequence[Job], Sequence[Unparsed]]:
        from cognee_iceberg.jobs.scripts import read_script  # sqlglot is slow to import.
        from cognee_iceberg.lineage.dialects import checked_engine

        engine, jobs, unparsed = checked_engine(dialect), [], []
        for file in files:
            with reading(file, MAX_BYTES):
                script = file.read_text("utf-8-sig")
            name = file.absolute().relative_to(root if root.is_dir() else root.parent).as_posix()
            job, failures = read_script(plain(name), script, engine, values)
            jobs += [job] if job.writes else []
            unparsed += failures
        if not jobs and not unparsed:
            raise InputError(f"No statement in {root} writes a table from others.")
        return root.resolve().name if root.is_dir() else root.stem, jobs, unparsed

    digest = fingerprint(digest_files(files, MAX_BYTES), dialect, values)
    with importing("sql", source, catalog, home, store) as importer:
        return importer.replace(paths, digest, read)
