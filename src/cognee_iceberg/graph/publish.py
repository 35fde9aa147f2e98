"""The exact route: the store, projected into Cognee with no LLM.

Cognee takes seconds to import and reads its settings as it does, so each function imports it.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

from cognee_iceberg.graph.elements import GraphScope
from cognee_iceberg.graph.publication import Publication
from cognee_iceberg.store import Store
from cognee_iceberg.store.publications import Ledger, targets

if TYPE_CHECKING:
    from cognee_iceberg.graph.dataset import Dataset


def _unobserved(done: int, total: int) -> None:
    pass


async def publish(
    store: Store, catalog: str, dataset: str, progress: Callable[[int, int], None] = _unobserved
) -> Publication:
    """Make a dataset say of a catalog what the store does. `progress` counts changed tables."""
    from cognee_iceberg.graph.connection import location, within
    from cognee_iceberg.graph.publisher import Publisher

    async def work(opened: "Dataset") -> Publication:
        publisher = Publisher(store, GraphScope(dataset, catalog), location(), opened)
        await publisher.publish(progress)
        await opened.mark_ready()
        return publisher.result()

    return await within(dataset, work, create=True)


async def withdraw(store: Store, catalog: str) -> list[Publication]:
    """Remove what the store has forgotten from each dataset of this Cognee that it went to."""
    known = targets(store, catalog)
    if not known:
        return []
    from cognee_iceberg.graph.connection import location

    here = [target.dataset for target in known if target.location == location()]
    return [await _withdraw(store, GraphScope(dataset, catalog)) for dataset in here]


async def _withdraw(store: Store, scope: GraphScope) -> Publication:
    from cognee_iceberg.graph.connection import NoDatasetError, location, within
    from cognee_iceberg.graph.publisher import Publisher

    async def work(opened: "Dataset") -> Publication:
        publisher = Publisher(store, scope, location(), opened)
        if store.catalog(scope.catalog) and await publisher.mark():
            await publisher.publish(_unobserved)
        else:
            await publisher.purge()
        return publisher.result()

    try:
        return await within(scope.dataset, work)
    except NoDatasetError:
        Ledger(store, scope.catalog, location(), scope.dataset).erase()
        return Publication(location(), scope.dataset)
