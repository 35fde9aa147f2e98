"""A catalog's lock. A sync fails at once if another sync has it, but waits for an agent."""

import asyncio
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from time import monotonic, sleep

from cognee_iceberg.errors import StoreError, SyncRunningError
from cognee_iceberg.store.store import Store

_LONGEST_WAIT = 300.0
"""Seconds."""


@contextmanager
def lock_for_agent(store: Store, catalog: str) -> Iterator[None]:
    with store.db.lock(_gate(catalog)), store.db.lock(catalog):
        yield


async def lock_for_sync(store: Store, catalog: str) -> ExitStack:
    """Takes the lock. Leaving what is returned releases it."""
    held, deadline = ExitStack(), monotonic() + _LONGEST_WAIT
    with ExitStack() as gate:
        while monotonic() < deadline:
            with suppress(SyncRunningError):
                gate.enter_context(store.db.lock(_gate(catalog)))
                break
            await asyncio.sleep(0.1)
        held.enter_context(store.db.lock(catalog))
    return held


def lock_for_jobs(store: Store) -> ExitStack:
    """Takes the one lock under which jobs are imported and linked, waiting for it if need be."""
    held, deadline = ExitStack(), monotonic() + _LONGEST_WAIT
    while monotonic() < deadline:
        with suppress(SyncRunningError):
            held.enter_context(store.db.lock("\0jobs"))
            return held
        sleep(0.02)
    raise StoreError("Another import or sync is still tracing jobs. Try again when that ends.")


def _gate(catalog: str) -> str:
    """A second lock, which an agent holds throughout and a sync only while it takes the first."""
    return f"{catalog}\0gate"
