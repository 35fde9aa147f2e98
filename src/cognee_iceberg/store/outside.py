"""What a catalog's tables read, or are read by, outside the catalog."""

from collections.abc import Iterable

from cognee_iceberg.model import Endpoint
from cognee_iceberg.model.edges import OUTSIDE
from cognee_iceberg.model.jobs import External
from cognee_iceberg.model.provenance import VIEW_SQL
from cognee_iceberg.store import sources
from cognee_iceberg.store.store import Store

_LINKED = (
    "EXISTS (SELECT 1 FROM edges CROSS JOIN live near WHERE {far} = far.id AND near.id = {near}"
    " AND edges.kind IN ('reads', 'may_read') AND near.catalog = ? {unless})"
)
_NEIGHBOURS = "SELECT catalog, name FROM live far WHERE ({} OR {}) AND catalog IN".format(
    _LINKED.format(far="asset", near="end_asset", unless=""),
    # As `Edge.may_end_at_a_drop`.
    _LINKED.format(far="end_asset", near="asset", unless="AND (source <> ? OR far.catalog <> ?)"),
)


def neighbours(store: Store, catalog: str, others: Iterable[str]) -> dict[Endpoint, str]:
    """Those in the other catalogs, each with its kind. No edge within the catalog is read."""
    rows = sorted(store.db.rows_in(_NEIGHBOURS, others, catalog, catalog, VIEW_SQL, OUTSIDE))
    kinds = {name: f.kind for name, f in sources.table_facts(store, OUTSIDE, External).items()}
    return {
        Endpoint(other, name): "table" if other else kinds.get(name, "external")
        for other, name in rows
    }
