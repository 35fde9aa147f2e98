"""The demo. Every figure that it prints is read back from the store or from Cognee."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from cognee_iceberg.demo import incident, mailing, sample_lake
from cognee_iceberg.errors import CogneeError
from cognee_iceberg.graph.settings import load_cognee
from cognee_iceberg.lakehouse import Lakehouse
from cognee_iceberg.pipeline.import_sql import import_sql
from cognee_iceberg.pipeline.report import Progress, SyncReport
from cognee_iceberg.pipeline.sync import sync
from cognee_iceberg.render.results import Result, cells
from cognee_iceberg.render.terminal import fitted, heading, print_sections
from cognee_iceberg.text import plain

QUESTION = (
    "Which tables hold customer transactions, how are they partitioned, "
    "and what schema migrations happened in the last release?"
)
_DATASET = "lakehouse"
_USERS_SETTINGS = re.compile(r"(SYSTEM|DATA|CACHE)_ROOT_|(COGNEE|DB|EMBEDDING|GRAPH|LLM|VECTOR)_")
_CARD = re.compile(r"__node_content_start__\n(.*?)\n__node_content_end__", re.DOTALL)


async def tour(
    configure_cognee: Callable[[Path], None],
    showing_progress: Callable[[], AbstractContextManager[Progress]],
) -> dict[str, object]:
    async def synced() -> SyncReport:
        with showing_progress() as progress:
            report = await sync(catalog, dataset=_DATASET, home=home, progress=progress)
        if report.behind:
            raise CogneeError(report.behind[0])
        click.echo("\n".join(report.lines()))
        return report

    with TemporaryDirectory(prefix="cognee-iceberg-demo-") as temporary:
        folder = Path(temporary)
        home = private_home(folder)
        heading("1. Build a lakehouse with pyiceberg, and sync it")
        catalog, lake = sample_lake.build(folder), Lakehouse(home)
        configure_cognee(home)
        load_cognee()
        from cognee_iceberg.graph.retrieve import count, retrieve

        first = await synced()
        graph = await count(_DATASET)
        click.echo(
            f"Cognee holds {graph.nodes} nodes, {graph.edges} edges and {graph.vectors} cards."
        )

        heading(f"2. {QUESTION}")
        _answer(lake)

        heading("3. What Cognee's GRAPH_COMPLETION retrieves for the same question, with no LLM")
        context = await retrieve(QUESTION, _DATASET)
        for card in [text for text in _CARD.findall(context) if "\n" in text][:3]:
            click.echo("\n".join(f"  | {plain(line)}" for line in card.splitlines()) + "\n")

        heading(f"4. Drop {sample_lake.TEMPORARY}, and sync again")
        before = await count(_DATASET, sample_lake.TEMPORARY)
        catalog.drop_table(sample_lake.TEMPORARY)
        second = await synced()
        after = await count(_DATASET, sample_lake.TEMPORARY)
        for when, found in (("Before", before), ("After", after)):
            click.echo(
                f"{when}: {found.nodes} nodes, {found.edges} edges "
                f"and {found.vectors} cards mention it."
            )
        _print(lake.changes(sample_lake.TEMPORARY))

        heading(f"5. Run a pipeline until it breaks. Why has {incident.TABLE} gone null?")
        jobs = incident.run(catalog, folder)
        click.echo("$ cognee-iceberg sync demo --stats --no-cognee")
        await sync(catalog, cognee=False, stats=True, home=home)
        click.echo(f"$ cognee-iceberg import sql {jobs.name}")
        import_sql(jobs, home=home)
        click.echo(f"$ cognee-iceberg diagnose {incident.TABLE} --column {incident.COLUMN}")
        print_sections(diagnosis := lake.diagnose(incident.TABLE, column=incident.COLUMN))

        heading("6. Add a mailing job. Where does personal data flow, and who owns it?")
        job = mailing.create(catalog, folder)
        await sync(catalog, cognee=False, home=home)
        click.echo(f"$ cognee-iceberg import sql {job.name}")
        import_sql(job, home=home)
        click.echo("$ cognee-iceberg audit --kind personal_data")
        _print(audit := lake.audit(kind="personal_data"))

    heading("Next: cognee-iceberg sync NAME --uri URI")
    return {
        "syncs": [first, second],
        "graph": graph,
        "context": context,
        "before": before,
        "after": after,
        "diagnosis": diagnosis,
        "audit": audit,
    }


def private_home(folder: Path) -> Path:
    """Keep the demo out of the user's own store and Cognee, whatever the environment names."""
    for name in list(filter(_USERS_SETTINGS.match, os.environ)):
        del os.environ[name]
    os.environ["COGNEE_ENV_FILE"] = str(folder / ".env")
    (folder / ".env").touch()
    return folder / "home"


def _answer(lake: Lakehouse) -> None:
    click.echo('$ cognee-iceberg find "customer transactions" --limit 2')
    _print(lake.find("customer transactions", limit=2))
    click.echo(f"$ cognee-iceberg changes --since {sample_lake.RELEASE}")
    _print(lake.changes(since=sample_lake.RELEASE))
    click.echo("$ cognee-iceberg joins finance.refunds analytics.customers")
    _print(lake.joins("finance.refunds", "analytics.customers"))
    stored = lake.show("finance.transactions").properties[sample_lake.SECRET_KEY]
    click.echo(f"The secret in its properties is stored as: {sample_lake.SECRET_KEY} = {stored}")


def _print(results: Sequence[Result]) -> None:
    lines = [line for result in results for line in cells(result, qualified=False)]
    click.echo("\n".join(fitted(lines, "  ")))
