"""Hive and Spark can select columns by a regular expression in backticks."""

import re
from math import comb

from sqlglot import exp

from cognee_iceberg.lineage.expressions import ExpressionReader
from cognee_iceberg.lineage.relation import Relation
from cognee_iceberg.lineage.scope import Scope
from cognee_iceberg.lineage.sql import UntraceableError

_ENGINES = ("hive", "spark", "databricks")
_SIGN_OF_A_PATTERN = re.compile(r"[*+?|\[]")
_WILDCARD = re.compile(r"\.[*+]")
_QUANTIFIER = re.compile(r"[*{]|(?<!\?)\+|(?<!\()\?")
_REPEATED_GROUP = re.compile(r"\)[*+{]")


def regex_columns(reader: ExpressionReader, item: exp.Column, scope: Scope) -> Relation | None:
    """None if the item is an ordinary name, such as that of the column `count(*)`."""
    name = item.name
    if reader.engine not in _ENGINES or not _SIGN_OF_A_PATTERN.search(name):
        return None
    rows = (
        scope.source([part.name for part in item.parts[:-1]]) if item.table else scope.everything()
    )
    if not rows or rows.get(name):
        return None
    try:
        pattern = re.compile(name, re.IGNORECASE)
    except re.error:
        return None
    if _REPEATED_GROUP.search(name):
        raise UntraceableError("it selects columns by a pattern that repeats a group")
    # A match cannot be interrupted, so its worst case is charged beforehand.
    quantifiers, branches = len(_QUANTIFIER.findall(name)), (name.count("|") + 1) ** name.count("(")
    for column in rows.columns:
        reader.spend(1 + branches * comb(len(column.name) + quantifiers, quantifiers) // 1000)
    kept = tuple(c for c in rows.columns if c.gap or pattern.fullmatch(c.name))
    is_pattern = _WILDCARD.search(name) or any(not column.gap for column in kept)
    return Relation(kept, rows.tables) if is_pattern else None
