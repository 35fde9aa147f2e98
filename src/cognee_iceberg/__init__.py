"""An exact, current memory of an Apache Iceberg lakehouse for AI agents, in Cognee."""

from importlib import import_module
from typing import TYPE_CHECKING

from cognee_iceberg.errors import LakehouseError
from cognee_iceberg.version import __version__

if TYPE_CHECKING:
    from cognee_iceberg.ask import attach, detach
    from cognee_iceberg.documents.source import iceberg_source
    from cognee_iceberg.lakehouse import Lakehouse
    from cognee_iceberg.pipeline.forget import forget, forget_source
    from cognee_iceberg.pipeline.import_dbt import import_dbt
    from cognee_iceberg.pipeline.import_openlineage import import_openlineage
    from cognee_iceberg.pipeline.import_sql import import_sql
    from cognee_iceberg.pipeline.imports import ImportReport
    from cognee_iceberg.pipeline.report import SyncReport
    from cognee_iceberg.pipeline.sync import sync

__all__ = [
    "ImportReport",
    "Lakehouse",
    "LakehouseError",
    "SyncReport",
    "__version__",
    "attach",
    "detach",
    "forget",
    "forget_source",
    "iceberg_source",
    "import_dbt",
    "import_openlineage",
    "import_sql",
    "sync",
]

# Each is imported on first use, because dlt alone takes longer to load than a query takes to run.
_MODULES = {
    "ImportReport": "pipeline.imports",
    "Lakehouse": "lakehouse",
    "SyncReport": "pipeline.report",
    "attach": "ask",
    "detach": "ask",
    "forget": "pipeline.forget",
    "forget_source": "pipeline.forget",
    "iceberg_source": "documents.source",
    "import_dbt": "pipeline.import_dbt",
    "import_openlineage": "pipeline.import_openlineage",
    "import_sql": "pipeline.import_sql",
    "sync": "pipeline.sync",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
