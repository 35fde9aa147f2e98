"""Options that several commands share."""

import click

DONE_IN_PART = 3
"""An exit code."""

as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
dataset = click.option("--dataset", default="lakehouse", show_default=True, help="Cognee dataset.")
host_cognee = click.option(
    "--host-cognee", is_flag=True, help="Use Cognee's own configuration, not the home's Cognee."
)


def key_values(context: object, option: object, pairs: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("write each as KEY=VALUE")  # Not quoted, as it may be a secret.
    return {key.strip(): value for key, _, value in (pair.partition("=") for pair in pairs)}


def examples(*commands: str) -> str:
    """An epilog that click leaves unwrapped."""
    return "\b\nExamples:\n" + "\n".join(f"  cognee-iceberg {command}" for command in commands)
