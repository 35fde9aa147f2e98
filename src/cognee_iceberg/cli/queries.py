"""The commands that read the store."""

from collections.abc import Sequence
from typing import Any

import click

from cognee_iceberg.cli import options
from cognee_iceberg.cli.options import examples
from cognee_iceberg.cli.output import aligned, heading, note, print_grid, print_json
from cognee_iceberg.lakehouse import Lakehouse
from cognee_iceberg.lakehouse.paging import Page
from cognee_iceberg.lakehouse.results import CatalogStatus, Description
from cognee_iceberg.present import table as present
from cognee_iceberg.present.rows import Result, cells
from cognee_iceberg.render import phrases
from cognee_iceberg.render.mermaid import impact_diagram, joins_diagram
from cognee_iceberg.text import counted, plain

_NOTHING_SYNCED = "No catalog has been synced yet. Run `cognee-iceberg sync`."


@click.command(epilog=examples("status", "status --json"))
@options.as_json
def status(as_json: bool) -> None:
    """Say how fresh each catalog's memory is."""
    catalogs = Lakehouse().status()
    if not catalogs:
        note(_NOTHING_SYNCED)
    if as_json:
        print_json(catalogs)
    elif catalogs:
        click.echo("\n\n".join("\n".join(aligned(_status(catalog))) for catalog in catalogs))


@click.command(
    epilog=examples("tables --column customer_id", "tables --namespace finance --personal-data")
)
@options.catalog
@options.namespace
@click.option("--column", help="With this column, at any depth. * is a wildcard.")
@click.option("--owner", help="With this owner.")
@click.option("--partitioned-by", help="Partitioned on this column, or with this transform.")
@click.option("--personal-data", is_flag=True, help="With a column flagged as personal data.")
@click.option("--kind", type=click.Choice(["table", "view"], case_sensitive=False))
@options.limit
@options.as_json
def tables(as_json: bool, **filters: Any) -> None:
    """List tables and views by exact filters."""
    print_results(Lakehouse().tables(**filters), as_json, "No table matches.")


@click.command(
    epilog=examples("show finance.orders", "show prod:finance.orders --as-of 2026-03-31")
)
@click.argument("table")
@click.option("--as-of", metavar="WHEN", help="As it was at a date, a duration ago or a tag.")
@options.as_json
def show(table: str, as_of: str | None, as_json: bool) -> None:
    """Describe a table or view."""
    description = Lakehouse().show(table, as_of=as_of)
    (print_json if as_json else print_description)(description)


@click.command(epilog=examples('find "customer transactions"'))
@click.argument("question", nargs=-1, required=True)
@options.catalog
@click.option("--limit", type=click.IntRange(0), default=10, show_default=True, help="0 for all.")
@options.as_json
def find(question: tuple[str, ...], as_json: bool, **filters: Any) -> None:
    """Rank the tables that a question needs."""
    print_results(Lakehouse().find(" ".join(question), **filters), as_json, "No table is related.")


@click.command(
    epilog=examples("changes --since 7d --breaking", "changes finance.orders --since v1.4")
)
@click.argument("table", required=False)
@click.option("--since", metavar="WHEN", help="A date, a duration such as 7d, or an Iceberg tag.")
@click.option("--until", metavar="WHEN", help="The same. A date includes its whole day.")
@click.option("--breaking", is_flag=True, help="Only changes that can break readers.")
@options.catalog
@options.namespace
@options.limit
@options.as_json
def changes(as_json: bool, **filters: Any) -> None:
    """List dated changes to structure, newest first."""
    print_results(Lakehouse().changes(**filters), as_json, "No changes.")


@click.command(epilog=examples("commits finance.orders --limit 5"))
@click.argument("table")
@options.limit
@options.as_json
def commits(table: str, limit: int, as_json: bool) -> None:
    """List a table's data commits, newest first."""
    print_results(Lakehouse().commits(table, limit=limit), as_json, "No commits.")


@click.command(
    epilog=examples("joins finance.orders", "joins web.events finance.refunds --mermaid")
)
@click.argument("table", required=False)
@click.argument("other", required=False)
@options.catalog
@click.option(
    "--min-confidence", type=click.FloatRange(0, 1), help="Lower it to see weaker guesses."
)
@options.limit
@options.mermaid
@options.as_json
def joins(as_json: bool, mermaid: bool, **filters: Any) -> None:
    """List likely join keys, or the path between two tables."""
    found = Lakehouse().joins(
        **{name: value for name, value in filters.items() if value is not None}
    )
    diagram = joins_diagram(key.join for key in found) if mermaid else None
    print_results(found, as_json, "No likely join.", diagram)


@click.command(epilog=examples("impact finance.orders --column amount"))
@click.argument("table")
@click.option("--column", help="Only what depends on this column.")
@options.limit
@options.mermaid
@options.as_json
def impact(table: str, column: str | None, limit: int, mermaid: bool, as_json: bool) -> None:
    """List the views that depend on a table or column."""
    found = Lakehouse().impact(table, column=column, limit=limit)
    diagram = (
        impact_diagram(found[0].via[0] if found else table, column, found) if mermaid else None
    )
    print_results(found, as_json, "No view depends on it.", diagram)


@click.command(epilog=examples("audit --namespace finance", "audit --kind personal_data"))
@click.argument("table", required=False)
@options.catalog
@options.namespace
@click.option("--kind", help="Only this kind of finding.")
@options.limit
@options.as_json
def audit(as_json: bool, **filters: Any) -> None:
    """List governance and health findings, with evidence."""
    print_results(Lakehouse().audit(**filters), as_json, "No findings.")


def print_results(
    results: Sequence[Result], as_json: bool, if_empty: str, diagram: str | None = None
) -> None:
    if as_json and diagram:
        raise click.UsageError("Choose one of --json and --mermaid.")
    catalogs = Lakehouse().catalogs()
    if as_json:
        print_json(results)
    elif diagram:
        click.echo(diagram)
    else:
        print_grid([line for row in results for line in cells(row, qualified=len(catalogs) > 1)])
    if not results:
        note(if_empty if catalogs else _NOTHING_SYNCED)
    if isinstance(results, Page):
        for text in results.notes:
            note(text)
        if len(results) < results.total:
            note(f"Showing {len(results):,} of {results.total:,}. --limit 0 shows all.")


def print_description(table: Description) -> None:
    click.echo("\n".join(aligned(present.facts(table))))
    for title, lines in (
        ("Columns", present.columns(table)),
        ("Properties", present.properties(table)),
    ):
        if lines:
            heading(title)
            click.echo("\n".join(aligned(lines, "  ")))


def _status(catalog: CatalogStatus) -> list[tuple[str, str]]:
    counts = (catalog.tables, "table"), (catalog.views, "view"), (catalog.namespaces, "namespace")
    lines = [
        ("catalog", f"{catalog.catalog} at {catalog.address}"),
        ("last sync", phrases.time(catalog.last_sync) if catalog.last_sync else "never finished"),
        ("holds", ", ".join(counted(*count) for count in counts)),
        *(
            (
                "Cognee",
                f"{'behind' if t.behind else 'current'}: dataset {t.dataset} in {t.location}",
            )
            for t in catalog.cognee
        ),
        *([] if catalog.cognee else [("Cognee", "behind: not synced to any dataset")]),
        *(("unverified", f"{name}: {why}") for name, why in catalog.unverified.items()),
    ]
    return [(label, plain(text)) for label, text in lines]


COMMANDS = (status, tables, show, find, changes, commits, joins, impact, audit)
