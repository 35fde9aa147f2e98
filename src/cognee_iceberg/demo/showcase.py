"""The demo's lakehouse with its broken pipeline, in a store, for the web view."""

from pathlib import Path

from cognee_iceberg.demo import incident, sample_lake
from cognee_iceberg.lakehouse import Lakehouse
from cognee_iceberg.pipeline.import_sql import import_sql
from cognee_iceberg.pipeline.sync import sync


async def build(folder: Path, home: Path) -> None:
    catalog = sample_lake.build(folder)
    jobs = incident.run(catalog, folder)
    await sync(catalog, cognee=False, stats=True, home=home)
    catalog.close()
    import_sql(jobs, home=home)
    note = "Amounts are gross. Subtract finance.refunds for what was kept."
    Lakehouse(home).annotate("finance.transactions", column="amount", note=note, author="demo")
