"""The sources that facts and edges come from, and which of them prevails."""

CATALOG, VIEW_SQL, INFERENCE = "catalog", "view", "inference"
"""The sources that a sync writes. Others are named `KIND:NAME`, such as `dbt:shop`."""

COMMITS = "commits"
"""The source of the signals that a sync works out from a table's commits."""

PERSON = "person"
"""The source of what `annotate` was told."""
NAMESPACE = "namespace"
"""`namespace:NAME` is the source of an owner that a table inherits."""
LINEAGE = "lineage"
"""The source of a personal-data flag that a column has from those that feed it."""

_PRECEDENCE = {PERSON: 0, CATALOG: 1, VIEW_SQL: 1, LINEAGE: 3, INFERENCE: 4, NAMESPACE: 5}
_IMPORTED = 2


def precedence(source: str) -> int:
    """Lower wins: a person, the catalog, imports, inference, and last a table's namespace."""
    return _PRECEDENCE.get(source.partition(":")[0], _IMPORTED)
