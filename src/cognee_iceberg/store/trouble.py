"""Which tables a diagnosis must look at, found without reading any of them."""

from cognee_iceberg.model import Endpoint, Value
from cognee_iceberg.model.edges import OUTSIDE
from cognee_iceberg.store.database import unpack
from cognee_iceberg.store.store import Store

# SQLite takes CROSS JOIN as the order to join in, and so starts from the index of kinds.
_FACTS = "FROM facts f CROSS JOIN live WHERE id = f.asset AND f.kind"


def troubled(store: Store) -> set[Endpoint]:
    """Those with a signal, a late write, or SQL that names something which is gone."""
    rows = store.db.rows(f"SELECT DISTINCT catalog, name {_FACTS} = 'Signal'")
    rows += store.overdue()
    traces = store.db.rows(f"SELECT catalog, name, body {_FACTS} IN ('SqlTrace', 'JobTrace')")
    rows += (row[:2] for row in traces if unpack(row[2], _Faults) != _SOUND)
    # What lies outside belongs to no catalog, so whoever may see only some is not told of it.
    return {Endpoint(*row) for row in rows if row[0] != OUTSIDE or not store.confined}


def migrated(store: Store) -> set[Endpoint]:
    """The tables that have had a breaking change, and the views that have had any."""
    sql = (
        "SELECT DISTINCT catalog, name FROM changes CROSS JOIN live"
        " WHERE id = asset AND (breaking = 1 OR (number > 0 AND kind = 'view'))"
    )
    return {Endpoint(*row) for row in store.db.rows(sql)}


class _Faults(Value, frozen=True):
    """Some fields of a `SqlTrace` or a `JobTrace`, to be read without building the rest."""

    missing: tuple[object, ...] = ()
    renamed: tuple[object, ...] = ()
    faults: tuple[object, ...] = ()
    broken_upstream: tuple[object, ...] = ()


_SOUND = _Faults()
