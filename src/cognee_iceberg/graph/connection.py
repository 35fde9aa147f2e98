"""Opening a dataset of the Cognee that this process is configured for, and letting go of it."""

import asyncio
import logging
import sqlite3
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, redirect_stdout, suppress
from io import StringIO
from pathlib import Path
from time import monotonic
from typing import Any, TypeVar
from uuid import UUID

import cognee
from filelock import AsyncFileLock, Timeout

from cognee_iceberg import cognee_internals as internals
from cognee_iceberg.errors import CogneeError, LakehouseError
from cognee_iceberg.graph import graph_file, leftovers
from cognee_iceberg.graph.dataset import CogneeDataset
from cognee_iceberg.graph.receipt import DatasetFiles
from cognee_iceberg.metadata.masking import mask_error

T = TypeVar("T")

log = logging.getLogger("cognee_iceberg")

_SYNC_WAIT = 20.0
_CLIENT_WAIT = 1.0
"""Seconds to wait for the graph. Another sync soon lets go, but a client keeps it ten minutes."""

_FILE_GRAPHS = ("ladybug", "kuzu")
_NOT_REWRITTEN = "Cognee's files keep the bytes of what was deleted, until a later sync: %s"


class NoDatasetError(CogneeError):
    """Cognee has no dataset of this name."""


def location() -> str:
    """Which Cognee this is: the database that lists its datasets."""
    config = internals.get_relational_config()
    if config.db_provider == "postgres":
        return f"postgresql://{config.db_host}:{config.db_port}/{config.db_name}"
    return str(internals.get_base_config().system_root_directory)


async def within(
    name: str,
    work: Callable[[CogneeDataset], Awaitable[T]],
    *,
    create: bool = False,
    write: bool = False,
) -> T:
    """Do some work in a dataset. Afterwards its graph is open only if it was before.

    Work that is to `write` gets the dataset even if its graph is locked by another process.
    """
    if internals.is_remote_mode():
        raise CogneeError(
            "This process is connected to a remote Cognee by cognee.serve(), which takes no typed "
            "nodes. Call cognee.disconnect() and configure the server's databases here, "
            "or send iceberg_source() to cognee.add()."
        )

    async def run() -> T:
        async with _open(name, create, write) as dataset:
            if dataset.locked and not (write and dataset.takes_vectors):
                raise CogneeError(
                    f"Another process holds the graph of dataset {name!r} at {location()}. Cognee "
                    "lets go of it ten minutes after that process's last search, or when it ends."
                )
            return await work(dataset)

    try:
        # A task of its own, since Cognee leaves the dataset bound in the context that opened it.
        return await asyncio.create_task(run())
    except LakehouseError:
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {mask_error(error)}"
        raise CogneeError(f"Cognee at {location()} failed on dataset {name!r}: {cause}") from error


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
async def _open(name: str, create: bool, write: bool) -> AsyncIterator[CogneeDataset]:
    row = await _find(name, create)
    async with (
        internals.dataset_lock(row.id),
        AsyncExitStack() as afterwards,
        internals.set_database_global_context_variables(row.id, row.owner_id),
    ):
        config, available = internals.get_graph_context_config(), True
        file = _graph_file(config)
        was_open = bool(file and internals.graph_engine_cache.is_cached(**config))
        if file and not was_open:
            with suppress(Timeout):
                turn = AsyncFileLock(f"{file}.sync", timeout=_SYNC_WAIT)
                await afterwards.enter_async_context(turn)
            afterwards.push_async_callback(_release, row.id, config, vacuum=write)
            available = await _becomes_free(config)
        graph = await _graph() if available else None
        vectors = await internals.get_vector_engine_async()
        files = _files(row.id, file)
        yield CogneeDataset(row.id, graph, vectors, files)
        if write and file and files:
            await asyncio.to_thread(_rewrite_others, files, in_use=was_open or graph is None)
            # Without access control, we cannot tell whether a search is using the shared graph.
            if was_open and str(row.id) in file.name and leftovers.is_due(file, "graph"):
                afterwards.push_async_callback(_release, row.id, config, vacuum=True)


def _rewrite_others(files: DatasetFiles, *, in_use: bool) -> None:
    if leftovers.is_due(Path(files.graph), "others"):
        try:
            with leftovers.rewriting(Path(files.graph), "others"):
                leftovers.rewrite_vectors(Path(files.vectors), in_use=in_use)
                leftovers.rewrite_answers(Path(files.database))
        except (OSError, ValueError, sqlite3.Error) as error:
            log.warning(_NOT_REWRITTEN, mask_error(error))


def _graph_file(config: dict[str, Any]) -> Path | None:
    path = config["graph_file_path"]
    local = config["graph_database_provider"] in _FILE_GRAPHS and "://" not in path
    return Path(path) if local else None


def _files(dataset: UUID, graph: Path | None) -> DatasetFiles | None:
    tables, vectors = internals.get_relational_config(), internals.get_vectordb_context_config()
    database = Path(tables.db_path, tables.db_name)
    in_files = tables.db_provider == "sqlite" and vectors["vector_db_provider"] == "lancedb"
    if not (graph and in_files and database.is_file()):
        return None
    return DatasetFiles(dataset, str(database), str(graph), vectors["vector_db_url"])


async def _becomes_free(config: dict[str, Any]) -> bool:
    """Cognee would start a worker to find out, and let it try for four seconds."""
    await _closed(config)
    deadline = monotonic() + _CLIENT_WAIT
    while not internals.graph_engine_cache.is_cached(**config):
        if not graph_file.is_locked(Path(config["graph_file_path"])):
            break
        if monotonic() > deadline:
            return False
        await asyncio.sleep(0.1)
    return True


async def _graph() -> Any:
    try:
        return await internals.get_graph_engine()
    except Exception as error:
        # Ladybug has one error class for everything. Cognee tells this one by its text too.
        if "could not set lock on file" in str(error).lower():
            return None
        raise


async def _release(dataset: UUID, config: dict[str, Any], *, vacuum: bool) -> None:
    """Close the graph's file, which Cognee would keep locked, unless a search is using it."""
    if str(dataset) in internals.dataset_queue().active_dataset_ids():
        return
    internals.graph_engine_cache.evict(force_close=True, **config)
    await _closed(config)
    if vacuum and not internals.graph_engine_cache.is_cached(**config):
        try:
            # It blocks the loop, so that no other task opens the file meanwhile.
            graph_file.vacuum_if_needed(Path(config["graph_file_path"]))
        except (OSError, RuntimeError) as error:
            log.warning(_NOT_REWRITTEN, mask_error(error))


async def _closed(config: dict[str, Any]) -> None:
    await internals.graph_engine_cache._factory.cache_await_closed(
        graph_file_path=config["graph_file_path"]
    )
