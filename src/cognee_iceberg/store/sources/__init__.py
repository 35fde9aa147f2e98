"""Facts and edges. They are kept by stable id, and read and written by name.

So they follow renames and rebuilds, and are out of sight while either end is dropped.
"""

from cognee_iceberg.store.sources.reading import (
    edge_rows,
    edges_of,
    every_fact,
    facts_of,
    links,
    outside_kinds,
    said_by,
    table_facts,
)
from cognee_iceberg.store.sources.writing import (
    OUTDATED,
    TOUCH,
    outdate,
    put_edges,
    put_facts,
    put_job_links,
    remove_unused_outside,
    touch_across,
)

__all__ = [
    "OUTDATED",
    "TOUCH",
    "edge_rows",
    "edges_of",
    "every_fact",
    "facts_of",
    "links",
    "outdate",
    "outside_kinds",
    "put_edges",
    "put_facts",
    "put_job_links",
    "remove_unused_outside",
    "said_by",
    "table_facts",
    "touch_across",
]
