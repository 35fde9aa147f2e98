"""The commands that change memory. They import the pipeline only when they run."""

import sys
from collections.abc import Awaitable, Callable
from contextlib import redirect_stdout, suppress
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cognee_iceberg.cli import options
from cognee_iceberg.cli.options import DONE_IN_PART, examples, key_values
from cognee_iceberg.cli.progress import showing_progress
from cognee_iceberg.cli.runtime import configure_cognee, run
from cognee_iceberg.errors import CatalogError, StoreError
from cognee_iceberg.lakehouse.dates import parse_duration
from cognee_iceberg.render.terminal import note, print_json, warn
from cognee_iceberg.text import counted, plain

if TYPE_CHECKING:
    from cognee_iceberg.pipeline.report import SyncReport


def _interval(context: object, option: object, text: str | None) -> timedelta | None:
    interval = parse_duration(text) if text is not None else None
    if text is not None and not interval:
        raise click.BadParameter(f"{text!r} is not a duration such as 30s, 5m or 1h")
    return interval


@click.command(
    epilog=examples(
        "sync prod",
        "sync prod --uri https://catalog.example.com --warehouse lake",
        "sync lake --uri ./warehouse",
        "sync local --uri sqlite:///catalog.db --include finance --dry-run",
        "sync prod --stats",
        "sync prod --watch 5m",
    )
)
@click.argument("catalog", required=False)
@click.option("--uri", help="The catalog's URI, or a warehouse's folder or a metadata.json.")
@click.option("--warehouse", help="The catalog's warehouse.")
@click.option(
    "-p",
    "--property",
    "properties",
    multiple=True,
    metavar="KEY=VALUE",
    callback=key_values,
    help="Any other pyiceberg setting.",
)
@click.option(
    "--include", multiple=True, metavar="PATTERN", help="Read only these tables or namespaces."
)
@click.option("--exclude", multiple=True, metavar="PATTERN", help="Leave these as they are.")
@options.dataset
@click.option(
    "--stats/--no-stats",
    default=None,
    help="Read manifests too, for nulls and repeated loads; or erase what was read. Remembered.",
)
@click.option("--dry-run", is_flag=True, help="Read and compare everything, and write nothing.")
@click.option("--allow-mass-removal", is_flag=True, help="Forget tables even if most are gone.")
@click.option("--allow-move", is_flag=True, help="Accept a new URI or warehouse for this name.")
@click.option(
    "--watch",
    metavar="INTERVAL",
    callback=_interval,
    help="Sync again after each pause, such as 5m.",
)
@click.option("--no-cognee", is_flag=True, help="Update only the store and the search index.")
@options.host_cognee
@options.as_json
@click.pass_obj
def sync(
    home: Path | None,
    /,
    uri: str | None,
    warehouse: str | None,
    properties: dict[str, str],
    watch: timedelta | None,
    no_cognee: bool,
    host_cognee: bool,
    as_json: bool,
    **arguments: Any,
) -> None:
    """Read a catalog, and make memory match it.

    CATALOG is a name in pyiceberg's configuration, or any name if --uri says where it is.
    """
    from cognee_iceberg.pipeline.sync import sync

    given = {"uri": uri, "warehouse": warehouse}
    properties |= {key: value for key, value in given.items() if value is not None}
    cognee = False if no_cognee else partial(configure_cognee, home, host=host_cognee)

    async def once() -> "SyncReport":
        with redirect_stdout(sys.stderr), showing_progress() as progress:
            report = await sync(
                properties=properties, cognee=cognee, progress=progress, home=home, **arguments
            )
        if as_json:
            print_json(report, indent=0 if watch else 2)
        else:
            click.echo("\n".join(report.lines()))
        return report

    if watch:
        with suppress(KeyboardInterrupt):
            run(_watch(once, watch))
        note("Stopped.")
    elif not run(once()).complete:
        sys.exit(DONE_IN_PART)


async def _watch(once: Callable[[], Awaitable[object]], pause: timedelta) -> None:
    """An outage passes, so it is waited out. A wrong setting does not, and ends the watch."""
    import asyncio

    while True:
        try:
            await once()
        except (CatalogError, StoreError) as error:
            warn(f"{error} Trying again in {pause.total_seconds():g} s.")
        await asyncio.sleep(pause.total_seconds())


@click.command(
    epilog=examples(
        "forget prod finance.orders",
        "forget prod scratch",
        "forget prod",
        "forget --source dbt:shop",
    )
)
@click.argument("catalog", required=False)
@click.argument("table", required=False)
@click.option("--source", metavar="NAME", help="Undo this import instead.")
@click.option("--dry-run", is_flag=True, help="Count the tables and annotations, and erase none.")
@click.option("--yes", is_flag=True, help="At a terminal, erase annotations without asking.")
@options.host_cognee
@options.as_json
@click.pass_obj
def forget(
    home: Path | None,
    catalog: str | None,
    table: str | None,
    source: str | None,
    dry_run: bool,
    yes: bool,
    host_cognee: bool,
    as_json: bool,
) -> None:
    """Erase a catalog, namespace or table from memory.

    Its history and annotations go too. The catalog itself is never touched.
    """
    from cognee_iceberg.pipeline.forget import ForgetReport, ForgottenSource, forget, forget_source

    prepare = partial(configure_cognee, home, host=host_cognee)
    report: ForgetReport | ForgottenSource
    asks = not (yes or as_json) and sys.stdout.isatty() and bool(sys.stdin and sys.stdin.isatty())
    with redirect_stdout(sys.stderr):
        if catalog and not source:
            report = run(forget(catalog, table, dry_run=True, home=home))
            if not dry_run:
                _warn_of_annotations(report.annotations, asks)
                report = run(forget(catalog, table, prepare_cognee=prepare, home=home))
            forgotten = f"{table or 'all'} of {catalog}: {counted(report.removed, 'table')}"
            if report.annotations:
                forgotten += f" and {counted(report.annotations, 'annotation')}"
        elif dry_run:
            raise click.UsageError("--dry-run needs a catalog, and no --source.")
        elif source and not catalog:
            report = run(forget_source(source, prepare_cognee=prepare, home=home))
            forgotten = report.source
        else:
            raise click.UsageError("Give either a catalog or --source.")
    if as_json:
        print_json(report)
    else:
        click.echo(plain(f"{'Would forget' if dry_run else 'Forgot'} {forgotten}."))
    for reason in report.behind:
        warn(reason)
    if report.behind:
        sys.exit(DONE_IN_PART)


def _warn_of_annotations(count: int, asks: bool) -> None:
    if count:
        warn(
            f"This erases {counted(count, 'annotation')}, which no sync brings back. "
            "`annotate --export FILE` makes a copy."
        )
        if asks:
            click.confirm("Go on?", abort=True, err=True)
