"""Imports Cognee, which checks its settings as it loads."""

from importlib import import_module

from cognee_iceberg.errors import CogneeError
from cognee_iceberg.metadata.masking import mask_text


def load_cognee() -> None:
    try:
        import_module("cognee_iceberg.graph.connection")
    except Exception as error:  # Any of its libraries may object.
        # pydantic goes on to quote the settings that it was given, keys and all.
        reason = mask_text(" ".join(str(error).partition("[type=")[0].split()))
        raise CogneeError(f"Cognee cannot start with its settings: {reason}") from error
