"""The commands that import lineage from jobs. They import the pipeline only when they run."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cognee_iceberg.cli import options
from cognee_iceberg.cli.options import DONE_IN_PART, examples, key_values
from cognee_iceberg.render.terminal import print_json

if TYPE_CHECKING:
    from cognee_iceberg.pipeline.imports import ImportReport

_paths = click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path))


def _catalogs(context: object, option: object, given: tuple[str, ...]) -> dict[str, str]:
    pairs = (each.rpartition("=") for each in given)
    return {theirs.strip(): ours.strip() for theirs, _, ours in pairs}


def _shared_options(command: Callable[..., None]) -> Callable[..., None]:
    source = click.option("--source", metavar="NAME", help="A name for what is imported.")
    catalog = click.option(
        "--catalog",
        multiple=True,
        metavar="[THEIRS=]OURS",
        callback=_catalogs,
        help="The synced catalog that the jobs mean. THEIRS= alone marks another system.",
    )
    return source(catalog(options.as_json(click.pass_obj(command))))


def _show(report: "ImportReport", as_json: bool) -> None:
    if as_json:
        print_json(report)
    else:
        click.echo("\n".join(report.lines()))
    if not report.complete:
        sys.exit(DONE_IN_PART)


@click.group(
    "import",
    epilog=examples("import dbt target/", "import openlineage events/", "import sql jobs/"),
)
def imports() -> None:
    """Import lineage from the jobs that write tables.

    An import reads no catalog, and can come before or after a sync.
    """


@imports.command(epilog=examples("import dbt target/", "import dbt shop/ --catalog iceberg=prod"))
@click.argument("path", type=click.Path(path_type=Path))
@_shared_options
def dbt(home: Path | None, /, path: Path, as_json: bool, **arguments: Any) -> None:
    """Import a dbt project: its lineage, documentation, keys and failures.

    PATH is manifest.json, the target folder or the project's folder. catalog.json and
    run_results.json are read too, if they lie beside the manifest.
    """
    from cognee_iceberg.pipeline.import_dbt import import_dbt

    _show(import_dbt(path, home=home, **arguments), as_json)


@imports.command(
    epilog=examples(
        "import sql jobs/ --dialect spark",
        "import sql load.sql --dialect trino --catalog iceberg=prod --var env=prod",
    )
)
@_paths
@click.option("--dialect", default="spark", show_default=True, help="The engine that runs them.")
@click.option(
    "--var",
    "variables",
    multiple=True,
    metavar="NAME=VALUE",
    callback=key_values,
    help="A value for ${NAME} and {{ NAME }}.",
)
@_shared_options
def sql(home: Path | None, /, paths: tuple[Path, ...], as_json: bool, **arguments: Any) -> None:
    """Trace SQL scripts, or folders of them. Nothing is executed."""
    from cognee_iceberg.pipeline.import_sql import import_sql

    _show(import_sql(*paths, home=home, **arguments), as_json)


@imports.command(
    epilog=examples(
        "import openlineage events/",
        "import openlineage trino.jsonl --catalog iceberg=prod",
    )
)
@_paths
@_shared_options
def openlineage(
    home: Path | None, /, paths: tuple[Path, ...], as_json: bool, **arguments: Any
) -> None:
    """Add OpenLineage events, from JSON or JSON Lines files or folders of them."""
    from cognee_iceberg.pipeline.import_openlineage import import_openlineage

    _show(import_openlineage(*paths, home=home, **arguments), as_json)
