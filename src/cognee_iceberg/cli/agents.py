"""The commands that put memory in front of a model or another Cognee client."""

import shlex
import sys
from contextlib import redirect_stdout
from pathlib import Path

import click

from cognee_iceberg.cli import options
from cognee_iceberg.cli.options import examples
from cognee_iceberg.cli.runtime import configure_cognee, run
from cognee_iceberg.cli.serving import demo, mcp, serve
from cognee_iceberg.home import find_home
from cognee_iceberg.render.terminal import heading, note, print_json
from cognee_iceberg.text import plain


@click.command(epilog=examples('ask "What changed in finance since Monday?"'))
@click.argument("question", nargs=-1, required=True)
@options.dataset
@options.host_cognee
@options.as_json
@click.pass_obj
def ask(
    home: Path | None, question: tuple[str, ...], dataset: str, host_cognee: bool, as_json: bool
) -> None:
    """Answer with your LLM, or show the facts if you have none."""
    from cognee_iceberg.ask import ask

    with redirect_stdout(sys.stderr):
        configure_cognee(home, host=host_cognee)
        answer = run(ask(" ".join(question), dataset=dataset, home=home))
    if as_json:
        print_json(answer)
    else:
        click.echo(answer.answer or answer.facts)
        if answer.tables:
            heading("Rests on")
            click.echo("\n".join(plain(f"  {t.catalog}:{t.name}") for t in answer.tables))
    for text in filter(None, (*answer.notes, answer.hint)):
        note(text)


@click.command(epilog=examples("env > .env", "env --json"))
@options.host_cognee
@options.as_json
@click.pass_obj
def env(home: Path | None, host_cognee: bool, as_json: bool) -> None:
    """Print the settings that open this memory from any Cognee client."""
    from cognee_iceberg.graph.settings import environment

    settings = environment(find_home(home), host=host_cognee)
    if as_json:
        print_json(settings)
    else:
        for name, value in settings.items():
            click.echo(f"{name}={shlex.quote(value)}")


COMMANDS = (ask, mcp, serve, env, demo)
