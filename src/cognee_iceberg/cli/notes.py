"""`annotate`, the command that tells memory what no catalog says."""

from pathlib import Path
from typing import Any

import click

from cognee_iceberg.cli import options
from cognee_iceberg.cli.options import examples
from cognee_iceberg.lakehouse import Lakehouse
from cognee_iceberg.render.terminal import note, print_json, print_results, warn
from cognee_iceberg.text import counted, listed


@click.command(
    epilog=examples(
        'annotate finance.orders --column amount --note "In cents, not dollars."',
        "annotate finance.orders_v1 --deprecated --replaced-by finance.orders",
        "annotate crm.servers --column address --personal-data none",
        "annotate finance.orders --column buyer --joins crm.customers.id",
        "annotate --export notes.yaml",
    )
)
@click.argument("table", required=False)
@click.option("--column", help="Say it of this column.")
@click.option("--note", help="Anything that the next reader should know.")
@click.option("--owner", help="The owner, over any other.")
@click.option("--description", help="The description, over any other.")
@click.option(
    "--deprecated",
    is_flag=False,
    flag_value="",
    metavar="[REASON]",
    help="It should no longer be used.",
)
@click.option("--replaced-by", metavar="NAME", help="What to use instead. Implies --deprecated.")
@click.option("--personal-data", metavar="CATEGORY", help="Flag the column. none clears its flag.")
@click.option("--joins", metavar="TABLE.COLUMN", help="Confirm the column's join to this one.")
@click.option("--not-joins", metavar="TABLE.COLUMN", help="Reject that join.")
@click.option("--author", help="Who says so.  [default: your login name]")
@click.option("--remove", metavar="ID", help="Delete an annotation. `notes` lists the ids.")
@click.option("--export", metavar="FILE", help="Write all annotations as YAML. - is stdout.")
@click.option("--import", "import_", metavar="FILE", help="Add the annotations of such a file.")
@options.as_json
@click.pass_obj
def annotate(
    home: Path | None,
    /,
    export: str | None,
    import_: str | None,
    author: str | None,
    as_json: bool,
    **arguments: Any,
) -> None:
    """Leave a note on a table or column, or correct what is known of it."""
    lake, given = Lakehouse(home), {k: v for k, v in arguments.items() if v is not None}
    if "table" not in given and given.get("deprecated"):  # The option took the table for a reason.
        given["table"], given["deprecated"] = given["deprecated"], ""
    if (export is not None) + (import_ is not None) + bool(given) > 1:
        raise click.UsageError("--export and --import take only a file.")
    if export is not None:
        _export(lake, export, as_json)
    elif import_ is not None:
        _import(lake, import_, author, as_json)
    elif as_json:
        print_json(lake.annotate(**given, author=author))
    else:
        print_results([lake.annotate(**given, author=author)])
        kinds = {"deprecated" if k == "replaced_by" else k for k in given} - {"table", "column"}
        more = f", with {len(kinds) - 1} more that `notes` lists" if len(kinds) > 1 else ""
        done = "Removed" if "remove" in given else f"Saved{more}"
        note(f"{done}. Cognee follows with the next sync.")


def _export(lake: Lakehouse, path: str, as_json: bool) -> None:
    content = lake.export_notes(None if path == "-" else path)
    if path == "-":
        click.echo(content.encode(), nl=False)
    count = content.count("\n- ")
    if as_json and path != "-":
        print_json({"file": path, "exported": count})
    else:
        note(f"Exported {counted(count, 'annotation')}.")


def _import(lake: Lakehouse, path: str, author: str | None, as_json: bool) -> None:
    done = lake.import_notes(path, author=author)
    if as_json:
        print_json(done)
    else:
        click.echo(
            f"{done.added:,} added, {done.updated:,} updated, {done.unchanged:,} unchanged, "
            f"{done.superseded:,} superseded by newer ones."
        )
    if done.waiting:
        warn(
            f"Kept until their table or column is synced: {counted(done.waiting, 'annotation')}, "
            f"on {listed(done.waiting_for)}."
        )
    if done.misplaced:
        warn(
            f"The file has these on another table or column, and they did not move: "
            f"{listed(done.misplaced)}. After a rename, export again. To move one, remove it first."
        )
