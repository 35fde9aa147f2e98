"""What the command line, unlike the Python API, may do to its own process."""

import gc
import logging
import signal
from collections.abc import Coroutine
from typing import Any, TypeVar

from cognee_iceberg.home import find_home

T = TypeVar("T")


def run(work: Coroutine[Any, Any, T]) -> T:
    """Run to the end. SIGTERM, like Ctrl-C, cancels the work and lets it clean up."""
    import asyncio

    # A full collection walks all of Cognee's modules, and a sync leaves few cycles to find.
    gc.set_threshold(200_000, 50, 1000)
    logging.getLogger("cognee_iceberg").disabled = True  # The report says it all.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's `&` has it ignored.
    return asyncio.run(work)


def configure_cognee(*, host: bool, create: bool = False) -> None:
    from cognee_iceberg.memory.settings import configure

    configure(find_home(), host=host, create=create)
