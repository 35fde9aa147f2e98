"""The demo's lakehouse with its jobs, in a store, for the web view."""

from pathlib import Path

from cognee_iceberg.demo import incident, mailing, sample_lake
from cognee_iceberg.lakehouse import Lakehouse
from cognee_iceberg.pipeline.import_sql import import_sql
from cognee_iceberg.pipeline.sync import sync


async def build(folder: Path, home: Path) -> None:
    catalog = sample_lake.build(folder)
    scripts = incident.run(catalog, folder), mailing.create(catalog, folder)
    await sync(catalog, cognee=False, stats=True, home=home)
    catalog.close()
    for script in scripts:
        import_sql(script, home=home)
    note = "Amounts are gross. Subtract finance.refunds for what was kept."
    Lakehouse(home).annotate("finance.transactions", column="amount", note=note, author="demo")
