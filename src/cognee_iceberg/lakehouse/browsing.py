"""The queries that only someone who looks and clicks needs. They are no commands or MCP tools."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from cognee_iceberg.analysis.audit import audit
from cognee_iceberg.lakehouse import names
from cognee_iceberg.lakehouse.base import BaseQueries, span
from cognee_iceberg.lakehouse.lineage_map import lineage_map
from cognee_iceberg.model import TableRecord
from cognee_iceberg.model.findings import Signal
from cognee_iceberg.model.names import ancestors
from cognee_iceberg.render import phrases
from cognee_iceberg.render.browsing import NamespaceSummary, TimelineEntry
from cognee_iceberg.render.lineage_map import LineageMap
from cognee_iceberg.render.results import Page
from cognee_iceberg.store import Store, past


class BrowsingQueries(BaseQueries):
    def namespaces(
        self,
        parent: str | None = None,
        *,
        catalog: str | None = None,
        limit: int = 0,
        offset: int = 0,
    ) -> Page[NamespaceSummary]:
        """List the namespaces directly below one, or the outermost."""
        with self._store() as store:
            among = names.catalogs(store, catalog)
            inside = names.in_namespace(store, among, parent)
            rows = []
            for each in among:
                below = {n.name: n for n in store.namespaces(each) if inside(n.name)}
                sizes = self._cache.get(store, ("sizes", each), partial(_sizes, store, each))
                rows += [
                    NamespaceSummary(each, name, found.description, found.owner, sizes[name])
                    for name, found in below.items()
                    if below.keys().isdisjoint(ancestors(name))
                ]
        return Page(rows[span(limit, offset)], len(rows))

    def timeline(self, table: str, *, limit: int = 0, offset: int = 0) -> Page[TimelineEntry]:
        """List a table's migrations, commits and dated findings together, newest first."""
        with self._store() as store:
            address = names.find_table(store, table)
            [record] = store.records(address.catalog, [address.table], brief=True)
            events = sorted(past.events(store, address.catalog, address.table), reverse=True)
        rows = span(limit, offset)
        entries = list(_activity(record))
        total = len(entries) + len(events)
        for change in (event.change() for event in events[: rows.stop]):
            said = phrases.what_changed(change).removesuffix(" (breaking)")
            flags = ("breaking",) if change.breaking else ()
            entries.append(TimelineEntry(change.at, "migration", said, flags, change.exact))
        return Page(sorted(entries, key=lambda entry: entry.at, reverse=True)[rows], total)

    def lineage_map(
        self,
        table: str,
        *,
        column: str | None = None,
        depth: int = 2,
        upstream: Sequence[str] = (),
        downstream: Sequence[str] = (),
    ) -> LineageMap:
        """Give as much lineage around a table or column as fits in a drawing.

        Each mention of an asset's `key` in `upstream` or `downstream` adds a few more of its
        neighbours on that side.
        """
        with self._store() as store:
            start = names.find_asset(store, table, column)
            return lineage_map(store, start, depth, upstream, downstream, self._lineage)


def _sizes(store: Store, catalog: str) -> Counter[str]:
    # Cutting at the last dot is far quicker than parsing, and right unless a part is quoted.
    own = Counter(
        ".".join(ancestors(name)[-1:]) if name.endswith("`") else name.rpartition(".")[0]
        for name in store.kinds(catalog)
    )
    sizes = own.copy()
    for namespace in filter(None, own):
        sizes.update(dict.fromkeys(ancestors(namespace), own[namespace]))
    return sizes


def _about(column: str | None, evidence: str) -> str:
    return f"column {column}: {evidence}" if column and column not in evidence else evidence


def _activity(record: TableRecord) -> Iterator[TimelineEntry]:
    """A finding comes before the commit that it is about, which has the same time."""
    for found in audit(record):
        if found.at:
            said = _about(found.column, found.evidence)
            yield TimelineEntry(found.at, "finding", said, (found.kind,))
    for column, signal in record.every(Signal):
        if signal.cleared_at:
            said = f"{_about(column, signal.evidence)} (cleared {phrases.time(signal.cleared_at)})"
            yield TimelineEntry(signal.at, "finding", said, (signal.kind,))
    for commit in record.activity.commits:
        said = phrases.commit(commit).removeprefix(f"{phrases.time(commit.at)}: ")
        yield TimelineEntry(commit.at, "commit", said, commit=commit.id)
