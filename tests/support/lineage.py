"""A store of given tables with their views traced, without a catalog to sync."""

from contextlib import contextmanager
from itertools import groupby
from operator import attrgetter

from cognee_iceberg.home import find_store
from cognee_iceberg.model import Activity, Namespace
from cognee_iceberg.model.history import Cursor, History, TableState
from cognee_iceberg.model.surroundings import Surroundings
from cognee_iceberg.model.table import ColumnIds
from cognee_iceberg.pipeline.linking import relink
from cognee_iceberg.store import Store
from cognee_iceberg.store.past import drop_line
from cognee_iceberg.store.writer import Update, Writer


@contextmanager
def stored(home, tables, dropped=()):
    with Store.open(find_store(home), write=True) as store:
        for catalog, group in groupby(tables, attrgetter("catalog")):
            held, writer = list(group), Writer(store, catalog)
            writer.begin("memory:", None, "")
            writer.put_namespaces(
                list(map(Namespace, {t.namespace for t in held})), (), Surroundings()
            )
            writer.put(list(map(_update, held)))
            for name in dropped:
                writer.add_tombstone(name, [drop_line(1)])
            writer.finish(())
            relink(store, catalog)
        yield store


def _update(table):
    ids = ColumnIds().including(column.name for column in table.columns)
    return Update(
        None, TableState(table, ids, Activity(), Cursor(0, None, (0, 0, 0))), None, History(), {}
    )
