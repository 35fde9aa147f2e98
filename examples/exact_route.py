"""Sync a catalog into your Cognee with no LLM, then query it both ways.

python examples/exact_route.py
"""

import asyncio
from tempfile import TemporaryDirectory

import cognee
from shop import shop

from cognee_iceberg import Lakehouse, sync

DATASET = "shop_exact"


async def main(folder: str) -> None:
    catalog = shop(folder)
    report = await sync(catalog, dataset=DATASET, home=folder)
    print("Added:", report.added)
    print("Best match:", Lakehouse(folder).find("customer purchases", limit=1)[0].name)

    catalog.drop_table("finance.scratch")
    report = await sync(catalog, dataset=DATASET, home=folder)
    print("Removed:", report.removed)

    context = await cognee.search(
        "How is finance.orders partitioned?",
        query_type=cognee.SearchType.GRAPH_COMPLETION,
        datasets=[DATASET],
        only_context=True,
    )
    print("Cognee retrieves:", context)
    await cognee.forget(dataset=DATASET)


if __name__ == "__main__":  # Cognee's database workers import this file again.
    with TemporaryDirectory() as folder:
        asyncio.run(main(folder))
