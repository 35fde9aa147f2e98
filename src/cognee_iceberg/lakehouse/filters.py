"""Which of a catalog's tables pass exact filters."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from cognee_iceberg.lakehouse.results import TableSummary
from cognee_iceberg.model import Kind
from cognee_iceberg.store import Store, listing


class Filters(NamedTuple):
    inside: Callable[[str], bool]
    kind: Kind | None
    column: str | None
    owner: str | None
    partitioned_by: str | None
    personal_data: bool

    def passing(self, store: Store, catalog: str) -> dict[str, Sequence[str]]:
        """The tables in order of name, each with the columns that `column` matched."""
        held = store.held(catalog)
        kept = {name for name in held if self.inside(name) and self.kind in (None, held[name].kind)}
        columns: Mapping[str, Sequence[str]] = {}
        if self.column is not None:
            columns = listing.with_column(store, catalog, self.column)
            kept &= columns.keys()
        if self.owner is not None:
            kept &= listing.owned_by(store, catalog, self.owner)
        if self.partitioned_by is not None:
            kept &= listing.partitioned_by(store, catalog, self.partitioned_by)
        if self.personal_data:
            kept &= listing.with_personal_data(store, catalog)
        return {name: columns.get(name, ()) for name in sorted(kept)}

    def summaries(
        self, store: Store, catalog: str, shown: Mapping[str, Sequence[str]]
    ) -> Iterator[TableSummary]:
        """Only the tables on the page are read in any detail."""
        if self.personal_data and self.column is None:
            shown = {
                each.table.name: [c.name for c in each.table.columns if c.id in each.personal_data]
                for each in store.records(catalog, shown, brief=True)
            }
        found = listing.summaries(store, catalog, shown)
        return (TableSummary(catalog, *found[name], tuple(shown[name])) for name in shown)
