"""The keys that a node's constraints and tests declare."""

import re
from collections.abc import Iterable, Iterator

from cognee_iceberg.jobs.dbt.artifacts import Constraint, DbtNode
from cognee_iceberg.jobs.dbt.project import DbtProject, name_parts, tested_column
from cognee_iceberg.model import dotted
from cognee_iceberg.model.jobs import ForeignKey
from cognee_iceberg.model.names import fold_case

Columns = tuple[str, ...]

_UNIQUE = ("unique", "expect_column_values_to_be_unique")
_NOT_NULL = ("not_null", "expect_column_values_to_not_be_null")
_UNIQUE_TOGETHER = {
    "unique_combination_of_columns": "combination_of_columns",
    "expect_compound_columns_to_be_unique": "column_list",
}
"""Tests of dbt_utils and dbt_expectations, with the argument that lists their columns."""
_RELATIONSHIPS = ("relationships", "relationships_where")
_REFERENCES = re.compile(r"(?P<table>[^()]+)\((?P<columns>[^()]+)\)\s*")


def unique_keys(project: DbtProject, id: str) -> list[Columns]:
    """The primary key first. A column that may be null is a key only if there is no other."""
    node = project.nodes[id]
    primary, unique, required = list[Columns](), list[Columns](), set[Columns]()
    for constraint, columns in _constraints(node):
        if constraint.type == "primary_key":
            primary.append(columns)
        elif constraint.type == "unique":
            unique.append(columns)
        elif constraint.type == "not_null":
            required.add(fold_case(columns))
    is_tested = False
    for _, test in project.tests(id):
        if not (generic := test.test_metadata):
            continue
        is_tested |= generic.name in _UNIQUE or generic.name in _UNIQUE_TOGETHER
        if test.config.where or generic.kwargs.get("row_condition"):
            continue
        if generic.name in _UNIQUE:
            unique.append((tested_column(test),))
        elif generic.name in _NOT_NULL:
            required.add(fold_case([tested_column(test)]))
        elif generic.name in _UNIQUE_TOGETHER:
            unique.append(_names(generic.kwargs.get(_UNIQUE_TOGETHER[generic.name])))
    keys = primary + [key for key in unique if len(key) > 1 or fold_case(key) in required]
    # dbt's own `primary_key` runs separate keys together, and counts tests of only some rows.
    # It is still the one trace of a test that was disabled to save its cost.
    inferred = [] if is_tested else [_names(sorted(node.primary_key or ()))]
    return _distinct(keys) or _distinct(unique) or _distinct(inferred)


def foreign_keys(project: DbtProject, id: str) -> Iterator[ForeignKey]:
    seen = set()
    for user, columns, to, to_columns, reason in _references(project, id):
        target = project.table_named(to, user)
        if target and len(columns) == len(to_columns) and all((*columns, *to_columns)):
            for column, to_column in zip(columns, to_columns, strict=True):
                if (link := fold_case((column, target.label, to_column))) not in seen:
                    seen.add(link)
                    yield ForeignKey(project.tables[id], column, target, to_column, reason)


def _references(
    project: DbtProject, id: str
) -> Iterator[tuple[DbtNode, Columns, str, Columns, str]]:
    node = project.nodes[id]
    for constraint, columns in _constraints(node):
        if constraint.type == "foreign_key":
            to, to_columns = constraint.to or "", _names(constraint.to_columns)
            # Before dbt 1.9 the target was free text: `shop.customers (id)`.
            if not to and (written := _REFERENCES.fullmatch(constraint.expression or "")):
                to, to_columns = written["table"], _names(written["columns"].split(","))
            yield node, columns, to, to_columns, "declared by a foreign key constraint in dbt"
    for _, test in project.tests(id):
        if (generic := test.test_metadata) and generic.name in _RELATIONSHIPS:
            to, field = str(generic.kwargs.get("to")), _names([generic.kwargs.get("field")])
            yield test, (tested_column(test),), to, field, "declared by a relationships test in dbt"


def _constraints(node: DbtNode) -> Iterator[tuple[Constraint, Columns]]:
    for constraint in node.constraints or ():
        yield constraint, _names(constraint.columns)
    for name, column in (node.columns or {}).items():
        for constraint in column.constraints or ():
            yield constraint, (name.strip('"`'),)


def _names(listed: object) -> Columns:
    items = listed if isinstance(listed, list | tuple) else ()
    return tuple(dotted(name_parts(item)) for item in items)


def _distinct(keys: Iterable[Columns]) -> list[Columns]:
    """Without repeats, and without keys over expressions."""
    found: dict[frozenset[str], Columns] = {}
    for key in keys:
        if key and all(key):
            found.setdefault(frozenset(fold_case(key)), key)
    return list(found.values())
