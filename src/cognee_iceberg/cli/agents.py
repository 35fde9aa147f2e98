"""The commands that put memory in front of a model, another Cognee client or a new user."""

import os
import re
import shlex
import sys
from contextlib import redirect_stdout, suppress
from pathlib import Path

import click

from cognee_iceberg.cli import options
from cognee_iceberg.cli.options import examples
from cognee_iceberg.cli.progress import showing_progress
from cognee_iceberg.cli.runtime import configure_cognee, run
from cognee_iceberg.home import find_home
from cognee_iceberg.lakehouse import Lakehouse
from cognee_iceberg.lakehouse.notes import login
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


@click.command(epilog=examples("mcp", "mcp --allow-notes", "mcp --http --port 8765"))
@click.option("--http", is_flag=True, help="Serve streamable HTTP, in place of stdio.")
@click.option(
    "--host",
    help="For HTTP. Any but loopback needs COGNEE_ICEBERG_MCP_TOKEN.  [default: 127.0.0.1]",
)
@click.option("--port", type=click.IntRange(0, 65_535), help="For HTTP.  [default: 8765]")
@click.option("--allow-notes", is_flag=True, help="Let agents add notes and remove their own.")
@click.option(
    "--agent-name", help="Their notes are by agent:CLIENT@NAME.  [default: your login name]"
)
@click.pass_obj
def mcp(
    home: Path | None,
    http: bool,
    host: str | None,
    port: int | None,
    allow_notes: bool,
    agent_name: str | None,
) -> None:
    """Serve the queries to agents, as MCP tools that are read-only by default."""
    from cognee_iceberg.mcp_server.server import TOKEN_VARIABLE, Server

    if agent_name is not None and not (allow_notes and re.fullmatch(r"[\w.-]{1,60}", agent_name)):
        raise click.UsageError(
            "--agent-name needs --allow-notes, and up to 60 letters, digits, dots or dashes."
        )
    server = Server(Lakehouse(home), agent_name or login() if allow_notes else None)
    with suppress(KeyboardInterrupt):
        if http or host or port is not None:
            token = os.environ.get(TOKEN_VARIABLE, "").strip()
            address = host or "127.0.0.1", 8765 if port is None else port
            server.serve_http(*address, token, lambda url: note(f"Serving MCP at {url}"))
        else:
            server.run("stdio")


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


@click.command(epilog=examples("demo"))
@options.as_json
def demo(as_json: bool) -> None:
    """Try it all on a small lakehouse in a temporary folder."""
    from cognee_iceberg.demo.tour import tour

    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        figures = run(tour(configure_cognee, showing_progress))
    if as_json:
        print_json(figures)


COMMANDS = (ask, mcp, env, demo)
