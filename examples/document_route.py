"""Give a catalog to your Cognee as documents, for its LLM to build a graph from.

LLM_API_KEY=... python examples/document_route.py
"""

import asyncio
from tempfile import TemporaryDirectory

import cognee
from shop import shop

from cognee_iceberg import iceberg_source

DATASET = "shop_documents"


async def main(folder: str) -> None:
    source = iceberg_source(shop(folder), namespaces=["finance"])

    # Repeat these two on a schedule. Only what has changed reaches the LLM again.
    await cognee.add(source, dataset_name=DATASET)
    await cognee.cognify(datasets=[DATASET])

    answer = await cognee.search(
        "How is finance.orders partitioned?",
        query_type=cognee.SearchType.GRAPH_COMPLETION,
        datasets=[DATASET],
    )
    print("Cognee answers:", answer)
    await cognee.forget(dataset=DATASET)


if __name__ == "__main__":  # Cognee's database workers import this file again.
    with TemporaryDirectory() as folder:
        asyncio.run(main(folder))
