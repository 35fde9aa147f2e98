"""What a catalog may hand us, so that one absurd table or branch cannot sink a run."""

from cognee_iceberg.errors import UnreadableError
from cognee_iceberg.metadata.wire import MAX_BYTES

MAX_DEPTH = 64
"""Levels of namespaces."""

MAX_PAGES = 100_000
"""Of one listing."""


def check_size(size: int) -> None:
    """Refuse early, unread, what the parser would refuse anyway."""
    if size > MAX_BYTES:
        raise UnreadableError(f"The metadata is larger than the limit of {MAX_BYTES >> 20} MiB.")
