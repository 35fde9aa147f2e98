"""Options that several commands share."""

import click

as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
dataset = click.option("--dataset", default="lakehouse", show_default=True, help="Cognee dataset.")
host_cognee = click.option(
    "--host-cognee", is_flag=True, help="Use Cognee's own configuration, not the home's Cognee."
)


def examples(*commands: str) -> str:
    """An epilog that click leaves unwrapped."""
    return "\b\nExamples:\n" + "\n".join(f"  cognee-iceberg {command}" for command in commands)
