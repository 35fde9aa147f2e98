"""What the command line, unlike the Python API, may do to its own process."""

import atexit
import gc
import logging
import signal
from collections.abc import Coroutine
from pathlib import Path
from typing import Any, TypeVar

from cognee_iceberg.home import find_home

T = TypeVar("T")


def run(work: Coroutine[Any, Any, T]) -> T:
    """Run to the end. SIGTERM, like Ctrl-C, cancels the work and lets it clean up."""
    import asyncio

    logging.getLogger("cognee_iceberg").disabled = True  # The report says it all.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's `&` has it ignored.
    return asyncio.run(work)


def configure_cognee(home: Path | None, *, host: bool = False) -> None:
    from cognee_iceberg.graph.settings import configure

    configure(find_home(home), host=host, create=True)


def tune_collector() -> None:
    """Cognee's modules, syntax trees and the lineage graph are many objects that live long.

    At its default pace, the garbage collector takes up to half of a command's time over them.
    """
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
