"""Functions that give rows or several columns: `explode`, `UNNEST`, `TUMBLE` and their like."""

import re

from sqlglot import exp

from cognee_iceberg.lineage.expressions import ExpressionReader
from cognee_iceberg.lineage.relation import UNKNOWN, Datum, Relation, side_by_side
from cognee_iceberg.lineage.scope import Scope
from cognee_iceberg.lineage.simplify import COMPUTED, LOOSE_CALL
from cognee_iceberg.model import Identifier
from cognee_iceberg.words import vocabulary

_IN_SELECT = vocabulary("inline_outer json_tuple parse_url_tuple")
_TIME_WINDOWS = vocabulary("tumble hop cumulate session")
_OF_METADATA = vocabulary(
    "table_files table_history table_manifests table_partitions table_snapshot"
)
_FROM_NOTHING = vocabulary(
    """range sequence generator generate_series split_to_table strtok_split_to_table json_tuple
    inline_outer parse_url_tuple sql_keywords collations"""
) | {COMPUTED}
_FLATTENED = ("seq", "key", "path", "index", "value", "this")
_NAME_PART = re.compile(r'"([^"]*)"|`([^`]*)`|([^.\s]+)')


def is_generator(item: exp.Expr) -> bool:
    """Whether an item of the select list can be more than one column."""
    known = exp.Explode | exp.Inline | exp.Stack | exp.QueryTransform
    return isinstance(item, known) or _name(item) in _IN_SELECT


def generate(reader: ExpressionReader, call: exp.Expr, names: list[str], scope: Scope) -> Relation:
    """The columns of a call, under the `names` of its alias if it has any."""
    name = _name(call)
    match call:
        case exp.Values():
            rows = [
                row.expressions if isinstance(row, exp.Tuple) else [row] for row in call.expressions
            ]
            return _stacked(reader, rows, scope, "col", 1).renamed(names)
        case exp.Stack() if call.this.is_int and (count := call.this.to_py()) > 0:
            cells = call.expressions
            width = -(-len(cells) // count) or 1
            rows = [cells[start : start + width] for start in range(0, len(cells), width)]
            return _stacked(reader, rows, scope, "col", 0).renamed(names)
        case exp.Unnest():
            return _unnest(reader, call, names, scope)
        case exp.Explode() if reader.engine == "snowflake":
            whole = reader.value(call, scope)
            return Relation(tuple(map(whole.named, names or _FLATTENED)))
        case exp.Explode():
            return _explode(reader, call, scope).renamed(names)
        case exp.QueryTransform():
            declared = call.args.get("schema")
            names = (
                [column.name for column in declared.expressions] if declared else ["key", "value"]
            )
        case _ if isinstance(call, exp.Inline) or name == "inline_outer":
            whole = reader.value(call.expressions[0] if name else call.this, scope)
            return (whole.item().members or Relation((whole.as_gap(),))).renamed(names)
        case _ if name in _IN_SELECT:
            names = names or [f"c{number}" for number in range(len(call.expressions) - 1)]
        case _ if found := _over_tables(reader, call, scope):
            return found.renamed(names)
    return Relation((reader.value(call, scope).as_gap(),)).renamed(names)


def _name(call: exp.Expr) -> str:
    return call.name.lower() if isinstance(call, exp.Anonymous) else ""


def _stacked(
    reader: ExpressionReader, rows: list[list[exp.Expr]], scope: Scope, prefix: str, first: int
) -> Relation:
    columns = (
        reader.blend(
            [reader.value(row[at], scope) for row in rows if at < len(row)], f"{prefix}{at + first}"
        )
        for at in range(max(map(len, rows), default=0))
    )
    return Relation(tuple(columns))


def _explode(reader: ExpressionReader, call: exp.Explode, scope: Scope) -> Relation:
    whole = reader.value(call.this, scope)
    position = (Datum("pos"),) if isinstance(call, exp.Posexplode) else ()
    if whole.members and whole.shape == "map":
        return Relation((*position, *whole.members.columns))
    return Relation((*position, whole.item().named("col") if whole.members else whole.as_gap()))


def _unnest(reader: ExpressionReader, call: exp.Unnest, names: list[str], scope: Scope) -> Relation:
    wholes = [reader.value(argument, scope) for argument in call.expressions]
    columns: list[Datum] = []
    for whole in wholes:
        item = whole.item()
        if len(names) == len(wholes):
            columns.append(item)
        elif whole.members and whole.shape == "map":
            columns += whole.members.columns
        elif item.members and item.shape == "struct":
            columns += item.members.columns
        else:
            columns.append(item.as_gap())
    ordinal = call.args.get("offset")
    last = [Datum(ordinal.name if isinstance(ordinal, exp.Identifier) else "ordinality")]
    return Relation((*Relation(tuple(columns)).renamed(names).columns, *(last if ordinal else ())))


def _over_tables(reader: ExpressionReader, call: exp.Expr, scope: Scope) -> Relation | None:
    """The rows of a function that is given tables, or their names. None for any other."""
    name, given = _name(call), list(call.iter_expressions())
    keywords = {a.name.lower(): a.expression for a in given if isinstance(a, exp.Kwarg)}
    arguments = [(a.expression if isinstance(a, exp.Kwarg) else a).unalias() for a in given]
    arguments = [a for a in arguments if not isinstance(a, exp.Identifier)]
    first = arguments[0] if arguments else exp.Null()
    if name == "table_changes" and {"schema_name", "table_name"} <= keywords.keys():
        table = reader.table((keywords["schema_name"].name, keywords["table_name"].name))
        return table.in_the_past()
    if first.is_string and (parts := _parts(first.name)):
        if name == "identifier" or isinstance(call, exp.DynamicIdentifier):
            return reader.table(parts)
        if name == "table_changes":
            return reader.table(parts).in_the_past()
        if name in _OF_METADATA:
            reader.table(parts)
            return UNKNOWN
    queries = [argument for argument in arguments if isinstance(argument, exp.Query)]
    if not queries:
        builds_name = name == "identifier" or isinstance(call, exp.DynamicIdentifier)
        on_its_own = name and name not in _FROM_NOTHING and not call.find(exp.Column)
        if (
            builds_name
            or name == LOOSE_CALL
            or (on_its_own and not call.find_ancestor(exp.Lateral))
        ):
            reader.blind_spot = "it calls a table function, which may read any table"
        return None
    rows = side_by_side([reader.query(query, scope) for query in queries])
    others = [argument for argument in arguments if not isinstance(argument, exp.Query)]
    described = reader.blend([reader.value(other, scope.over(rows)) for other in others])
    if name == "exclude_columns":
        return rows.without(c.name for other in others for c in other.find_all(exp.Column))
    reader.uses |= described.origins
    if name in _TIME_WINDOWS:
        bounds = map(described.named, ("window_start", "window_end", "window_time"))
        return side_by_side([rows, Relation(tuple(bounds))])
    return Relation((reader.blend(rows.columns).as_gap(),))


def _parts(name: str) -> Identifier:
    return tuple("".join(found) for found in _NAME_PART.findall(name))
