"""The commands that run a server, and the demo, which can end in one."""

import re
import signal
import sys
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from cognee_iceberg.cli import options
from cognee_iceberg.cli.options import examples
from cognee_iceberg.cli.progress import showing_progress
from cognee_iceberg.cli.runtime import configure_cognee, run
from cognee_iceberg.lakehouse import Lakehouse
from cognee_iceberg.lakehouse.notes import login
from cognee_iceberg.render.terminal import note, print_json

_HOST, _PORT = "127.0.0.1", 8765

_host = click.option(
    "--host", help=f"For HTTP. Any but loopback needs COGNEE_ICEBERG_TOKEN.  [default: {_HOST}]"
)
_port = click.option(
    "--port", type=click.IntRange(0, 65_535), help=f"For HTTP.  [default: {_PORT}]"
)


def _note_options(command: Callable[..., None]) -> Callable[..., None]:
    allow = click.option(
        "--allow-notes", is_flag=True, help="Let agents add notes and remove their own."
    )
    name = click.option(
        "--agent-name", help="Their notes are by agent:CLIENT@NAME.  [default: your login name]"
    )
    return allow(name(command))


def _notes_as(allow_notes: bool, agent_name: str | None) -> str | None:
    if agent_name is not None and not (allow_notes and re.fullmatch(r"[\w.-]{1,60}", agent_name)):
        raise click.UsageError(
            "--agent-name needs --allow-notes, and up to 60 letters, digits, dots or dashes."
        )
    return agent_name or login() if allow_notes else None


def _serve_http(
    home: Path | None, host: str | None, port: int | None, banner: str, **parts: Any
) -> None:
    from cognee_iceberg.web.access import configured_token
    from cognee_iceberg.web.server import create_app, listen

    host, port = host or _HOST, _PORT if port is None else port
    app = create_app(Lakehouse(home), host, configured_token(), **parts)
    with suppress(KeyboardInterrupt):
        listen(app, host, port, lambda url: note(banner.format(url)))


@click.command(epilog=examples("mcp", "mcp --allow-notes", "mcp --http --port 8765"))
@click.option("--http", is_flag=True, help="Serve streamable HTTP, in place of stdio.")
@_host
@_port
@_note_options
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
    from cognee_iceberg.mcp_server.server import Server

    notes_as = _notes_as(allow_notes, agent_name)
    if http or host or port is not None:
        _serve_http(home, host, port, "Serving MCP at {}/mcp", pages=False, notes_as=notes_as)
    else:
        with suppress(KeyboardInterrupt):
            Server(Lakehouse(home), notes_as).run("stdio")


@click.command(epilog=examples("serve", "serve --port 8080 --accept-lineage --allow-notes"))
@_host
@_port
@click.option("--accept-lineage", is_flag=True, help="Store OpenLineage events that jobs post.")
@_note_options
@click.pass_obj
def serve(
    home: Path | None,
    host: str | None,
    port: int | None,
    accept_lineage: bool,
    allow_notes: bool,
    agent_name: str | None,
) -> None:
    """Serve the web view, with MCP at /mcp and OpenLineage at /api/v1/lineage."""
    notes_as, store = _notes_as(allow_notes, agent_name), None
    if accept_lineage:
        from cognee_iceberg.pipeline.import_openlineage import import_events

        store = partial(import_events, home=home)
    _serve_http(home, host, port, "Serving at {}", notes_as=notes_as, import_events=store)


@click.command(epilog=examples("demo", "demo --serve"))
@click.option("--serve", "served", is_flag=True, help="Open it in the web view, with no tour.")
@_port
@options.as_json
def demo(served: bool, port: int | None, as_json: bool) -> None:
    """Try it all on a small lakehouse in a temporary folder."""
    from cognee_iceberg.demo import showcase, tour

    if (served and as_json) or (port is not None and not served):
        raise click.UsageError("--port needs --serve, which cannot be given with --json.")
    if served:
        with TemporaryDirectory(prefix="cognee-iceberg-demo-") as folder:
            home = tour.private_home(Path(folder))
            run(showcase.build(Path(folder), home))
            signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the folder goes.
            _serve_http(home, None, port, "Stop it with Ctrl-C. The demo's lakehouse is at {}")
        return
    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        figures = run(tour.tour(configure_cognee, showing_progress))
    if as_json:
        print_json(figures)
