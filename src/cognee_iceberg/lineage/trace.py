"""The lineage of one view."""

from collections.abc import Callable, Iterator
from functools import lru_cache

from msgspec.structs import replace
from sqlglot import exp

from cognee_iceberg.lineage.locate import Locator
from cognee_iceberg.lineage.queries import QueryReader
from cognee_iceberg.lineage.relation import UNKNOWN, Datum, Relation, of_table
from cognee_iceberg.lineage.scope import Scope
from cognee_iceberg.lineage.sql import UntraceableError, parse
from cognee_iceberg.model import Edge, Endpoint, Identifier, SqlTrace, Table, dotted
from cognee_iceberg.model.facts import VIEW_SQL
from cognee_iceberg.model.names import ancestors


class Tracer:
    def __init__(self, load: Callable[[str], Table], locator: Locator) -> None:
        self._locator = locator
        self._relation = lru_cache(maxsize=256)(lambda name: of_table(load(name)))

    def trace(self, view: Table) -> tuple[SqlTrace, list[Edge]]:
        assert view.view
        default = view.view.default_namespace or view.namespace
        trace = SqlTrace(source=VIEW_SQL)
        mentions: set[str] = set()

        def spell(parts: Identifier) -> str:
            return dotted(parts if len(parts) > 1 else (*default, *parts))

        def note(parts: Identifier) -> Relation:
            mentions.add(spell(parts))
            return UNKNOWN

        def load(parts: Identifier) -> Relation:
            name = located.found.get(spell(parts))
            return self._relation(name) if name else UNKNOWN

        try:
            tree = parse(view.view.queries)
            # Read twice, because what one name means depends on the others beside it.
            _read(tree, note)
            located = self._locator.locate(view, mentions)
            trace = replace(
                trace,
                tables=located.tables,
                mentions=tuple(sorted(mentions)),
                missing=tuple(Endpoint(view.catalog, name) for name in located.missing),
                external=located.external,
                faults=tuple(f"there is no table or view {name}" for name in located.missing),
            )
            return _with_columns(trace, view, tree, load)
        except UntraceableError as error:
            edges = trace.edges(Endpoint(view.catalog, view.name), {}, ())
            return replace(trace, unparsed=str(error)), edges


def _read(
    tree: exp.Expr, look_up: Callable[[Identifier], Relation]
) -> tuple[QueryReader, Relation]:
    reader = QueryReader(look_up)
    try:
        return reader, reader.query(tree, Scope())
    except RecursionError:
        raise UntraceableError("its SQL is nested too deeply") from None


def _with_columns(
    trace: SqlTrace, view: Table, tree: exp.Expr, look_up: Callable[[Identifier], Relation]
) -> tuple[SqlTrace, list[Edge]]:
    reader, result = _read(tree, look_up)
    own = of_table(view).columns
    names = view.properties.get("spark.query-column-names", "").split(",")
    if len(names) != len(own) or not all(names):
        names = [column.name for column in own]
    # A view's columns were fixed when it was made, and `*` may have grown or shrunk since.
    by_name = result.rest or (result.tables and any(map(result.get, names)))
    if by_name:
        sources = [reader.column_of(result, name) for name in names]
    else:
        sources = [*result.columns, *(Datum() for _ in own)][: len(own)]
    columns = dict(pair for both in zip(own, sources, strict=True) for pair in _origins(*both))
    shown = {ref for refs in columns.values() for ref in refs}
    holders = {replace(ref, column=path) for ref in shown for path in ancestors(ref.column)}
    filters = sorted(reader.uses | (reader.named - shown - holders))
    trace = replace(
        trace,
        equalities=tuple(sorted(reader.equalities)),
        missing=tuple(sorted({*trace.missing, *reader.missing})),
        faults=(*trace.faults, *sorted(reader.faults)),
    )
    return trace, trace.edges(Endpoint(view.catalog, view.name), columns, filters)


def _origins(own: Datum, source: Datum) -> Iterator[tuple[str, tuple[Endpoint, ...]]]:
    """A view's column with its origins, and its nested fields where they pass through intact."""
    assert own.verbatim
    yield own.verbatim.column, tuple(sorted(source.origins))
    if own.members and source.members:
        for member in own.members.columns:
            if twin := source.members.get(member.name):
                yield from _origins(member, twin)
