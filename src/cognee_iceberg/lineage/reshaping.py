"""Operators that make other columns out of a relation's: PIVOT, UNPIVOT and MATCH_RECOGNIZE."""

from itertools import cycle

from sqlglot import exp

from cognee_iceberg.lineage.expressions import ExpressionReader
from cognee_iceberg.lineage.relation import Datum, Relation
from cognee_iceberg.lineage.scope import ANY_NAME, Scope


def pivot(reader: ExpressionReader, node: exp.Pivot, rows: Relation, scope: Scope) -> Relation:
    scope = scope.over(rows, ANY_NAME)
    consumed = [column.name for column in node.find_all(exp.Column)]
    kept = rows.without(consumed)
    made = _unpivoted(reader, node, scope) if node.unpivot else _pivoted(reader, node, scope)
    if not node.unpivot:  # It groups by all the columns that it does not name.
        reader.uses |= reader.blend(kept.columns).origins
    return Relation((*kept.columns, *made), rows.tables)


def _pivoted(reader: ExpressionReader, node: exp.Pivot, scope: Scope) -> list[Datum]:
    keys = [reader.value(field, scope) for field in node.fields]
    totals = [reader.chosen_by(reader.value(each, scope), keys) for each in node.expressions]
    names = [name.name for name in node.args.get("columns") or ()]
    # Engines differ on what they call the new columns, hence the gap.
    return [*map(Datum.named, cycle(totals), names), reader.blend(totals).as_gap()]


def _unpivoted(reader: ExpressionReader, node: exp.Pivot, scope: Scope) -> list[Datum]:
    def listed(item: exp.Expr) -> list[exp.Expr]:
        return item.expressions if isinstance(item, exp.Tuple) else [item]

    groups = [listed(item.unalias()) for field in node.fields for item in field.expressions]
    values = [
        reader.blend([reader.value(g[at], scope) for g in groups if at < len(g)], name.name)
        for at, name in enumerate(name for each in node.expressions for name in listed(each))
    ]
    return [*(Datum(field.this.name) for field in node.fields), *values]


def match_rows(
    reader: ExpressionReader, node: exp.MatchRecognize, rows: Relation, scope: Scope
) -> Relation:
    scope = scope.over(rows, ANY_NAME)
    keys = [reader.value(key, scope) for key in node.args.get("partition_by") or ()]
    order = node.args.get("order")
    sorted_by = [reader.value(term.this, scope) for term in order.expressions] if order else []
    tests = [reader.value(test, scope) for test in node.args.get("define") or ()]
    reader.uses |= reader.blend([*keys, *sorted_by, *tests]).origins
    measures = [
        reader.value(measure.this.unalias(), scope).named(measure.this.alias)
        for measure in node.args.get("measures") or ()
    ]
    if not node.text("rows").startswith("ALL ROWS"):
        return Relation((*keys, *measures))
    # The standard's order. Names decide wherever the view has them.
    first = (*keys, *sorted_by, *measures)
    return Relation((*first, *rows.without(c.name for c in first).columns), rows.tables)
