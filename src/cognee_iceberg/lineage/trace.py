"""The lineage of one view."""

from collections.abc import Callable, Iterator
from functools import lru_cache

from msgspec.structs import replace

from cognee_iceberg.errors import StoreError
from cognee_iceberg.lineage.expressions import has_no_alias
from cognee_iceberg.lineage.locate import Locator
from cognee_iceberg.lineage.queries import QueryReader
from cognee_iceberg.lineage.relation import UNKNOWN, Datum, Relation, of_table
from cognee_iceberg.lineage.sql import Parsed, parse, why_untraced
from cognee_iceberg.model import Edge, Endpoint, Identifier, SqlTrace, Table, dotted
from cognee_iceberg.model.edges import Derivation
from cognee_iceberg.model.provenance import VIEW_SQL

_NO_COLUMN_LISTS = ("trino", "presto", "athena")
"""The engines in which a view's columns always have the names that its query gives them."""


class Tracer:
    def __init__(self, load: Callable[[Endpoint], Table], locator: Locator) -> None:
        self._locator = locator
        self._relation = lru_cache(maxsize=256)(lambda table: of_table(load(table)))

    def trace(self, view: Table, *, newer: bool = False) -> tuple[SqlTrace, list[Edge]]:
        """SQL that cannot be traced raises no error. The trace then says why, in `unparsed`."""
        assert view.view
        default = view.view.default_namespace or view.namespace
        trace = SqlTrace(source=VIEW_SQL)
        origins: dict[str, dict[Endpoint, Derivation]] = {}
        filters: list[Endpoint] = []
        mentions: set[str] = set()

        def spell(parts: Identifier) -> str:
            return dotted(parts if len(parts) > 1 else (*default, *parts))

        def note(parts: Identifier) -> Relation:
            mentions.add(spell(parts))
            return UNKNOWN

        def load(parts: Identifier) -> Relation:
            return relations.get(spell(parts), UNKNOWN)

        try:
            parsed = parse(view.view.queries)
            # Read twice, because what one name means depends on the others beside it.
            QueryReader(note, parsed.engine).read(parsed.tree)
            located = self._locator.locate(view, mentions, newer=newer)
            trace = replace(
                trace,
                tables=located.tables,
                mentions=tuple(sorted(mentions)),
                missing=tuple(Endpoint(view.catalog, name) for name in located.missing),
                external=located.external,
                elsewhere=located.elsewhere,
                faults=tuple(f"there is no table or view {name}" for name in located.missing),
            )
            read = {m: (Endpoint(view.catalog, n), f) for m, (n, f) in located.found.items()}
            # Another catalog is synced at other times, so what it lacks proves no fault.
            relations = {
                mention: self._relation(table)
                if facet == "rows" and table.catalog == view.catalog
                else self._relation(table).in_the_past()
                for mention, (table, facet) in (*read.items(), *located.foreign.items())
                if facet != "metadata"
            }
            trace, origins, filters = _with_columns(trace, view, parsed, load)
        except StoreError:
            raise
        # sqlglot builds trees of any shape from odd SQL, and one view must not stop a sync.
        except Exception as error:
            trace = replace(trace, unparsed=why_untraced(error))
        if trace.unparsed:
            trace = replace(trace, may_read=self._locator.named_in(view))
        return trace, trace.edges(Endpoint(view.catalog, view.name), origins, filters)


def _with_columns(
    trace: SqlTrace, view: Table, parsed: Parsed, look_up: Callable[[Identifier], Relation]
) -> tuple[SqlTrace, dict[str, dict[Endpoint, Derivation]], list[Endpoint]]:
    reader = QueryReader(look_up, parsed.engine)
    result, own = reader.read(parsed.tree), of_table(view).columns
    names = view.properties.get("spark.query-column-names", "").split(",")
    recorded = len(names) == len(own) and all(names)
    names = names if recorded else [column.name for column in own]
    sources = _match(reader, result, names, exact=recorded or parsed.engine in _NO_COLUMN_LISTS)
    columns = dict(pair for both in zip(own, sources, strict=True) for pair in field_origins(*both))
    shown = {ref for refs in columns.values() for ref in refs}
    trace = replace(
        trace,
        equalities=tuple(
            sorted(p for p in reader.equalities if p[0].catalog == p[1].catalog == view.catalog)
        ),
        missing=tuple(sorted({*trace.missing, *reader.missing})),
        unresolved=tuple(sorted(reader.unresolved - reader.missing)),
        faults=(*trace.faults, *sorted(reader.faults)),
        unparsed=reader.blind_spot,
    )
    return trace, columns, sorted(reader.filters(shown))


def _match(reader: QueryReader, result: Relation, names: list[str], *, exact: bool) -> list[Datum]:
    """The query's column behind each of the view's.

    Those were fixed when the view was made, and `*` may have grown or shrunk since. Unless their
    names are `exact`, they may come from a column list and differ from the query's.
    """
    if not (result.tables or result.gaps) and len(result.columns) < len(names):
        # Some function that we do not know gives several columns.
        result = Relation(tuple(c if c.verbatim else c.as_gap() for c in result.columns))
        return result.fitted(len(names))
    placed, found = result.fitted(len(names)), [result.get(name) for name in names]
    if not (result.tables or result.gaps) or not (any(found) or exact):
        return reader.renamed(result, names).fitted(len(names))
    if not (all(found) or exact) and len(names) == len(result.columns) - len(result.gaps):
        for name in names:
            reader.column_of(result, name, sure=False)
        return placed
    taken = set(found)
    computed = (c for c in result.columns if has_no_alias(c) and not (c.gap or c in taken))
    return [
        column or next(computed, None) or reader.column_of(result, name)
        for name, column in zip(names, found, strict=True)
    ]


def field_origins(own: Datum, source: Datum) -> Iterator[tuple[str, dict[Endpoint, Derivation]]]:
    """A column with its origins, and its nested fields where they pass through intact."""
    assert own.verbatim
    yield own.verbatim.column, {ref: source.derivation(ref) for ref in sorted(source.origins)}
    if own.members and source.members:
        for member in own.members.columns:
            if twin := source.members.get(member.name):
                yield from field_origins(member, twin)
