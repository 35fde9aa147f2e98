"""Opening a dataset of the Cognee that this process is configured for, and letting go of it."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, redirect_stdout
from io import StringIO
from typing import Any, TypeVar

import cognee
from tenacity import AsyncRetrying, retry_if_exception, stop_after_delay, wait_fixed

from cognee_iceberg import cognee_internals as internals
from cognee_iceberg.errors import CogneeError, LakehouseError
from cognee_iceberg.graph.dataset import Dataset
from cognee_iceberg.metadata.masking import mask_error

T = TypeVar("T")

LOCK_TIMEOUT = 20.0
"""Seconds to wait for another process to let go of the graph."""

_FILE_GRAPHS = ("ladybug", "kuzu")


class NoDatasetError(CogneeError):
    """Cognee has no dataset of this name."""


def location() -> str:
    """Which Cognee this is: the database that lists its datasets."""
    config = internals.get_relational_config()
    if config.db_provider == "postgres":
        return f"postgresql://{config.db_host}:{config.db_port}/{config.db_name}"
    return str(internals.get_base_config().system_root_directory)


async def within(name: str, work: Callable[[Dataset], Awaitable[T]], *, create: bool = False) -> T:
    """Do some work in a dataset. Afterwards no lock on it is held, whatever happened."""
    if internals.is_remote_mode():
        raise CogneeError(
            "This process is connected to a remote Cognee by cognee.serve(), which takes no typed "
            "nodes. Call cognee.disconnect() and configure the server's databases here, "
            "or send iceberg_source() to cognee.add()."
        )

    async def run() -> T:
        async with _open(name, create) as dataset:
            return await work(dataset)

    try:
        # A task of its own, since Cognee leaves the dataset bound in the context that opened it.
        return await asyncio.create_task(run())
    except LakehouseError:
        raise
    except Exception as error:
        raise CogneeError(_explain(name, error)) from error


async def _find(name: str, create: bool) -> Any:
    """The dataset's row. Two first syncs at once would otherwise both set Cognee up."""
    with redirect_stdout(StringIO()):  # Cognee's migrations print.
        await internals.run_migrations_and_block(name, None)
        async with internals.migration_lock():
            await internals.setup()
            user = await internals.get_default_user()
            if create:
                _, rows = await internals.resolve_authorized_user_datasets(name, user)
            else:
                readable = await cognee.datasets.list_datasets(user)
                rows = [row for row in readable if (row.name, row.owner_id) == (name, user.id)]
    if not rows:
        raise NoDatasetError(f"Cognee at {location()} has no dataset {name!r}. Run a sync first.")
    return rows[0]


@asynccontextmanager
async def _open(name: str, create: bool) -> AsyncIterator[Dataset]:
    row, config = await _find(name, create), None
    try:
        async with (
            internals.dataset_lock(row.id),
            internals.set_database_global_context_variables(row.id, row.owner_id),
        ):
            config = internals.get_graph_context_config()
            retrying = AsyncRetrying(
                retry=retry_if_exception(_is_locked),
                stop=stop_after_delay(LOCK_TIMEOUT),
                wait=wait_fixed(0.5),
                reraise=True,
            )
            graph: Any = await retrying(internals.get_graph_engine)
            yield Dataset(row.id, graph, await internals.get_vector_engine_async())
    finally:
        if config and str(row.id) not in internals.dataset_queue().active_dataset_ids():
            await _release(config)


async def _release(config: dict[str, Any]) -> None:
    """Close a graph that is a file: Cognee would keep it open, and so locked."""
    if config["graph_database_provider"] in _FILE_GRAPHS:
        internals.graph_engine_cache.evict(force_close=True, **config)
        await internals.graph_engine_cache._factory.cache_await_closed(
            graph_file_path=config["graph_file_path"]
        )


def _is_locked(error: BaseException) -> bool:
    # Ladybug has one error class for everything. Cognee tells this one by its text too.
    return "could not set lock on file" in str(error).lower()


def _explain(name: str, error: Exception) -> str:
    if _is_locked(error):
        return (
            f"Another process has held the graph of dataset {name!r} at {location()} for "
            f"{LOCK_TIMEOUT:.0f} s. Stop it, or start it with SUBPROCESS_IDLE_TTL_SECONDS=0 so "
            "that it lets go between queries. Then run this again."
        )
    reason = mask_error(error)
    return f"Cognee at {location()} failed on dataset {name!r}: {type(error).__name__}: {reason}"
