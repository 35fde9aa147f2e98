"""Which of a view's results a change to its SQL can have altered."""

from collections.abc import Mapping

from sqlglot import exp

from cognee_iceberg.lineage.sql import UntraceableError, parse
from cognee_iceberg.model import Query

ROWS = ""


def altered(old: str, new: str, dialect: str, renames: Mapping[str, str]) -> list[str]:
    """The columns that are computed differently, or just `ROWS` if any row may differ.

    A new column, a new layout, and following one of the `renames` upstream alter nothing.
    """
    before, after = (_parsed(Query(dialect, sql), renames) for sql in (old, new))
    # History does not keep literals, so equal texts differed in one.
    if old == new or not (before and after):
        return [ROWS]
    was, now = _take_columns(before), _take_columns(after)
    if before != after or was.get("*") != now.get("*"):
        return [ROWS]
    return [name for name in now if name in was and was[name] != now[name]]


def _parsed(query: Query, renames: Mapping[str, str]) -> exp.Expr | None:
    try:
        tree = parse([query]).tree
    except (UntraceableError, RecursionError):
        return None
    for name in list(tree.find_all(exp.Identifier)):
        name.replace(exp.Identifier(this=renames.get(name.name.lower(), name.name).lower()))
    return tree


def _take_columns(tree: exp.Expr) -> dict[str, list[exp.Expr]]:
    """Empties the select list, unless it also decides the rows."""
    if not isinstance(tree, exp.Select) or tree.args.get("distinct"):
        return {}
    found: dict[str, list[exp.Expr]] = {}
    for column in tree.expressions:
        found.setdefault(column.alias_or_name or "*", []).append(column.unalias())
    tree.set("expressions", [])
    return found
