"""An exact, current memory of an Apache Iceberg lakehouse for AI agents, in Cognee."""

from importlib import import_module
from typing import TYPE_CHECKING

from cognee_iceberg.errors import LakehouseError
from cognee_iceberg.version import __version__

if TYPE_CHECKING:
    from cognee_iceberg.ask import attach, detach
    from cognee_iceberg.documents.source import iceberg_source
    from cognee_iceberg.lakehouse import Lakehouse
    from cognee_iceberg.pipeline.forget import forget
    from cognee_iceberg.pipeline.report import SyncReport
    from cognee_iceberg.pipeline.sync import sync

__all__ = [
    "Lakehouse",
    "LakehouseError",
    "SyncReport",
    "__version__",
    "attach",
    "detach",
    "forget",
    "iceberg_source",
    "sync",
]

# Each is imported on first use, because dlt alone takes longer to load than a query takes to run.
_MODULES = {
    "Lakehouse": "lakehouse",
    "SyncReport": "pipeline.report",
    "attach": "ask",
    "detach": "ask",
    "forget": "pipeline.forget",
    "iceberg_source": "documents.source",
    "sync": "pipeline.sync",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
