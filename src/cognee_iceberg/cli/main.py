"""The command group, and how an error becomes one message and an exit code."""

import errno
import sys
from io import StringIO, TextIOWrapper
from pathlib import Path
from typing import Any

import click

from cognee_iceberg.cli import agents, governance, importing, notes, queries, syncing
from cognee_iceberg.cli.options import examples
from cognee_iceberg.cli.runtime import tune_collector
from cognee_iceberg.errors import InputError, LakehouseError, UnknownNameError
from cognee_iceberg.text import plain
from cognee_iceberg.version import __version__

_FAILED, _USAGE, _INTERRUPTED = 1, 2, 130

governance.extend(queries.COMMANDS)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def main(self, *args: Any, **options: Any) -> Any:
        if sys.stdout is None:  # The caller closed it.
            sys.stdout = StringIO()
        try:
            return super().main(*args, **options)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            sys.stdout = StringIO()  # Or Python would try to flush it again at exit.
            click.secho(f"Error: cannot write: {plain(str(error))}", err=True, fg="red")
            sys.exit(_FAILED)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except LakehouseError as error:
            click.secho(f"Error: {plain(str(error))}", err=True, fg="red")
            misused = isinstance(error, InputError) and not isinstance(error, UnknownNameError)
            sys.exit(_USAGE if misused else _FAILED)
        except KeyboardInterrupt:
            click.echo("Stopped. Nothing is lost, and the next sync goes on from here.", err=True)
            sys.exit(_INTERRUPTED)


@click.group(
    "cognee-iceberg",
    cls=_Commands,
    commands=[
        syncing.sync,
        importing.imports,
        *queries.COMMANDS,
        notes.annotate,
        *agents.COMMANDS,
        syncing.forget,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=examples("demo", "sync prod", 'find "customer transactions"', "changes --since 7d"),
)
@click.option(
    "--home",
    type=click.Path(file_okay=False, path_type=Path),
    help="In place of COGNEE_ICEBERG_HOME.",
)
@click.version_option(__version__, prog_name="cognee-iceberg")
@click.pass_context
def main(context: click.Context, home: Path | None) -> None:
    """An exact, current memory of an Apache Iceberg lakehouse for AI agents, in Cognee.

    Exit codes: 0 done, 1 failed, 2 usage, 3 done in part, 4 audit --fail-on found something.
    """
    if isinstance(sys.stdout, TextIOWrapper):  # A name may not fit the locale's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    tune_collector()
    context.obj = home
