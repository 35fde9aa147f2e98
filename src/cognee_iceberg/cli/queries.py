"""The commands that read the store, made from the queries that `Lakehouse` declares."""

from pathlib import Path
from typing import Any, get_args

import click

from cognee_iceberg.cli import options
from cognee_iceberg.lakehouse import Lakehouse
from cognee_iceberg.lakehouse.api import QUERIES
from cognee_iceberg.lakehouse.queries import Parameter, QuerySpec
from cognee_iceberg.render.lineage import Walk
from cognee_iceberg.render.results import Page
from cognee_iceberg.render.sections import SectionedAnswer
from cognee_iceberg.render.terminal import note, print_json, print_results, print_sections

_LIMIT = 100


class _Choice(click.Choice[str]):
    def normalize_choice(self, choice: object, ctx: click.Context | None) -> str:
        return str(choice).casefold().replace("-", "_")


def _command(query: QuerySpec) -> click.Command:
    @click.pass_obj
    def run(home: Path | None, /, as_json: bool, mermaid: bool = False, **arguments: Any) -> None:
        if as_json and mermaid:
            raise click.UsageError("Choose one of --json and --mermaid.")
        if "question" in arguments:
            arguments["question"] = " ".join(arguments["question"])
        lake = Lakehouse(home)
        answer, catalogs = query.method(lake, **arguments), lake.catalogs()
        if as_json:
            print_json(answer)
        elif mermaid and query.diagram:
            click.echo(query.diagram(answer, **arguments))
        elif isinstance(answer, SectionedAnswer):
            print_sections(answer)
        else:
            print_results(answer, qualified=len(catalogs) > 1)
        if not catalogs and not isinstance(answer, Walk):  # Imports alone can give lineage.
            note("No catalog has been synced yet. Run `cognee-iceberg sync`.")
        elif not getattr(answer, "total", answer):
            note(query.if_empty)
        if isinstance(answer, Page):
            for text in answer.notes:
                note(text)
            if len(answer) < answer.total:
                note(f"Showing {len(answer):,} of {answer.total:,}. --limit 0 shows all.")

    name, parameters = query.method.__name__, list(map(_parameter, query.parameters))
    if query.diagram:
        parameters.append(
            click.Option(["--mermaid"], is_flag=True, help="Print a Mermaid diagram.")
        )
    epilog = options.examples(*(f"{name} {example}" for example in query.examples))
    return options.as_json(click.Command(name, None, run, parameters, query.description, epilog))


def _parameter(declared: Parameter) -> click.Parameter:
    name, kind, default, text = declared.name, declared.type, declared.default, declared.help
    if declared.positional:
        return click.Argument([name], declared.required, nargs=-1 if name == "question" else 1)
    if name == "limit":
        default, text = default or _LIMIT, f"{text} 0 gives all."
    return click.Option(
        [f"--{name.replace('_', '-')}"],
        type=_Choice(choices) if (choices := get_args(kind)) else kind,
        is_flag=kind is bool,
        default=default,
        show_default=bool(default),
        help=text,
    )


COMMANDS = list(map(_command, QUERIES))
