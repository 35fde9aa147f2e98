"""A job's datasets as the SQL tracer sees them."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from msgspec.structs import replace

from cognee_iceberg.lineage.relation import ANY_COLUMN, Datum, Relation, of_table
from cognee_iceberg.model import Change, Endpoint, Table, split
from cognee_iceberg.model.edges import outside_column
from cognee_iceberg.words import vocabulary, words

_NUMBERS = ("int", "long", "float", "double", "decimal", "boolean")
_PICKS = vocabulary("min max first last latest earliest lowest highest any median")
_TOTALS = vocabulary("count cnt n num sum total avg mean")


def of_our_table(table: Table, changes: Sequence[Change]) -> Relation:
    """Each column also answers to its former names, since a job is not edited at a rename."""
    former: dict[str, tuple[str, ...]] = {}
    for change in changes:
        if change.kind == "column_renamed" and change.old and change.new:
            former[change.new] = (*former.pop(change.old, ()), split(change.old)[-1])
        elif change.kind == "column_dropped":
            former.pop(change.column or "", None)
    return _with_former_names(of_table(table), former) if former else of_table(table)


@lru_cache(maxsize=4096)
def of_outside(dataset: Endpoint, columns: tuple[str, ...] | None) -> Relation:
    """With no list of its columns, it has any that a job asks of it."""
    if columns is None:
        anything = Endpoint(dataset.catalog, dataset.table, ANY_COLUMN)
        return Relation((Datum(origins=frozenset((anything,)), gap=True),))
    ends = {name: outside_column(dataset, name) for name in columns}
    return Relation(tuple(Datum(name, frozenset((end,)), end) for name, end in ends.items()))


def column_at(relation: Relation, path: str) -> Datum | None:
    """The column of that name, or else the field that the dots lead to."""
    if found := relation.get(path) or relation.get(path.strip('`"')):
        return found
    holder: Relation | None = relation
    for part in path.split("."):
        found = holder.get(part.strip('`"')) if holder else None
        holder = found.members if found else None
    return found


def is_total(column: Datum | None, name: str) -> bool:
    """Whether an aggregate gave a count or a sum, going by the type and name of its column."""
    named = set(words(name))
    if column and column.shape:
        return column.shape.startswith(_NUMBERS) and _PICKS.isdisjoint(named)
    return not _TOTALS.isdisjoint(named)


def _with_former_names(relation: Relation, former: Mapping[str, tuple[str, ...]]) -> Relation:
    columns = (
        replace(
            column,
            former_names=former.get(column.verbatim.column, ()) if column.verbatim else (),
            members=column.members and _with_former_names(column.members, former),
        )
        for column in relation.columns
    )
    return Relation(tuple(columns), relation.tables)
