"""The two tools that write, which a server offers only with `--allow-notes`."""

import re
from collections.abc import Callable
from typing import Annotated

from mcp.server.mcpserver import Context
from pydantic import Field

from cognee_iceberg.analysis.annotations import MAX_TEXT
from cognee_iceberg.lakehouse import Lakehouse
from cognee_iceberg.mcp_server.tools import explained
from cognee_iceberg.model.annotations import AGENT
from cognee_iceberg.text import plain


def note_tools(lake: Lakehouse, server_name: str) -> tuple[Callable[..., str], ...]:
    """No argument sets the author, which is `agent:CLIENT@SERVER_NAME`.

    Whoever starts the server fixes the first and last parts. The client's program states the
    middle one, which therefore keeps honest clients apart and is no proof of who they are.
    """

    def author(context: Context) -> str:
        hello = context.session.client_params
        client = re.sub(r"[^A-Za-z0-9_.-]+", "-", hello.client_info.name[:40]) if hello else ""
        return f"{AGENT}{client or 'client'}@{server_name}"

    def add_note(
        table: Annotated[str, Field(description="namespace.table")],
        note: Annotated[str, Field(description=f"At most {MAX_TEXT:,} characters.")],
        context: Context,
        column: Annotated[str | None, Field(description="If it is about one column.")] = None,
    ) -> str:
        """Leave a note on a table or column, for the people and agents who use it next.

        Write what you have verified and the metadata does not say. Never include row values.
        """
        with explained():
            saved = lake.annotate(table, column=column or None, note=note, author=author(context))
        return plain(f"Saved note {saved.id} on {saved.table}, by {saved.author}: {saved.text}")

    def remove_note(
        id: Annotated[str, Field(description="As add_note or list_notes gave it.")],
        context: Context,
    ) -> str:
        """Remove a note that you wrote. Those of others cannot be removed."""
        with explained():
            return f"Removed note {lake.annotate(remove=id, author=author(context)).id}."

    return add_note, remove_note
