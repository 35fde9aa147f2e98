"""Options that several commands share."""

import click

as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
catalog = click.option("--catalog", help="Only this catalog.")
namespace = click.option("--namespace", help="Only this namespace and those below it.")
mermaid = click.option("--mermaid", is_flag=True, help="Print a Mermaid diagram.")
dataset = click.option("--dataset", default="lakehouse", show_default=True, help="Cognee dataset.")
host_cognee = click.option(
    "--host-cognee", is_flag=True, help="Use Cognee's own configuration, not the home's Cognee."
)
limit = click.option(
    "--limit",
    type=click.IntRange(0),
    default=100,
    show_default=True,
    help="Most results; 0 for all.",
)


def examples(*commands: str) -> str:
    """An epilog that click leaves unwrapped."""
    return "\b\nExamples:\n" + "\n".join(f"  cognee-iceberg {command}" for command in commands)
