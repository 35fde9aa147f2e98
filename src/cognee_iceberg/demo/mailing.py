"""A job that copies e-mail addresses into a table with no owner, under a name that hides them."""

from pathlib import Path

import pyarrow as pa
from pyiceberg.catalog import Catalog

_JOB = """\
INSERT INTO marketing.audience
SELECT customer_id, lower(email) AS recipient FROM analytics.customers;
"""


def create(catalog: Catalog, folder: Path) -> Path:
    """Create the job's table, and return the script that holds its SQL."""
    catalog.create_namespace("marketing")
    schema = pa.schema([("customer_id", pa.int64()), ("recipient", pa.string())])
    catalog.create_table("marketing.audience", schema)
    script = folder / "mailing.sql"
    script.write_text(_JOB)
    return script
