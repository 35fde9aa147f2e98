"""Resolves the columns that a statement writes to the table columns that they come from."""

from collections.abc import Callable, Container, Iterator, Sequence
from typing import NamedTuple

from sqlglot import exp

from cognee_iceberg.errors import StoreError
from cognee_iceberg.lineage.queries import Conditions, QueryReader
from cognee_iceberg.lineage.relation import UNKNOWN, Datum, Relation
from cognee_iceberg.lineage.scope import FromItem, Scope
from cognee_iceberg.lineage.sql import parse, why_untraced
from cognee_iceberg.lineage.statements import Statement, read_statement
from cognee_iceberg.model import Identifier, Query
from cognee_iceberg.model.jobs import Sql

LookUp = Callable[[Identifier], Relation]


class TracedWrite(NamedTuple):
    rows: Relation
    """Each value under the name of the column that it goes to. A name may come twice."""
    reader: "WriteReader"
    """Has what else the SQL needs."""
    error: str | None = None
    """Why it could not be traced."""


def trace_write(sql: Sql, look_up: LookUp, target: Relation) -> TracedWrite:
    """Follows a statement through its temporary views. Bad SQL raises no error."""
    temporary: dict[str, Relation] = {}
    running = sql

    def relation(name: Identifier) -> Relation:
        if is_temporary(name, temporary):
            return temporary[name[-1].casefold()]
        return look_up(completed(name, running.namespace))

    reader = WriteReader(relation)
    try:
        for name, running in sql.temporary:
            temporary[name] = reader.stage(running, temporary.get(name, UNKNOWN))
        running = sql
        return TracedWrite(reader.write(read_statement(sql.text, sql.dialect), sql, target), reader)
    except StoreError:
        raise
    # sqlglot builds trees of any shape from odd SQL, and one statement must not stop an import.
    except Exception as error:
        where = "" if running is sql else f"in the statement on line {running.line}, "
        return TracedWrite(UNKNOWN, reader, where + why_untraced(error))


def completed(name: Identifier, namespace: Identifier) -> Identifier:
    """A name as the engine reads it after `USE namespace`."""
    return (*{1: namespace, 2: namespace[:-1][:1]}.get(len(name), ()), *name)


def is_temporary(name: Identifier, known: Container[str]) -> bool:
    is_local = [part.casefold() for part in name[:-1]] in ([], ["global_temp"], ["temp"])
    return bool(name) and is_local and name[-1].casefold() in known


class WriteReader(QueryReader):
    defines_columns = False
    """Whether the last statement gave all the columns of its target, as an INSERT need not."""
    _target = UNKNOWN

    def stage(self, sql: Sql, before: Relation) -> Relation:
        """A temporary view or table after one more statement."""
        statement = read_statement(sql.text, sql.dialect)
        if not statement.body:
            return Relation(tuple(map(Datum, statement.columns))) if statement.columns else UNKNOWN
        rows = self.write(statement, sql, before)
        if statement.verb == "create":
            return rows
        named: dict[str, list[Datum]] = {}
        for column in (*before.columns, *rows.columns):
            named.setdefault(column.name.casefold(), []).append(column)
        return Relation(tuple(map(self._either, named.values())))

    def write(self, statement: Statement, sql: Sql, target: Relation) -> Relation:
        tree, self.engine = parse([Query(sql.dialect, statement.body)], writes=True)
        self._target, self.defines_columns = target, statement.verb in ("", "create")
        self._visited.clear()  # A new tree may have the ids of one that is gone.
        rows = self.read(tree)
        if statement.columns or not statement.by_position:
            return self.renamed(rows, statement.columns)
        constants = {name.casefold() for name in statement.constants}
        return self._in_order(rows, target.without(constants))

    def _in_order(self, rows: Relation, target: Relation) -> Relation:
        if target.gaps or not target.columns:
            return rows
        if not rows.gaps and len(rows.columns) != len(target.columns):
            # Either side has changed since, so positions mean nothing.
            self.blind_spot = (
                f"it inserts {len(rows.columns):,} values into {len(target.columns):,} columns"
            )
            return rows
        return rows.renamed([column.name for column in target.columns])

    def query(self, node: exp.Expr, outer: Scope) -> Relation:
        if not isinstance(node, exp.Merge | exp.Update | exp.Delete):
            return super().query(node, outer)
        scope = self._with_ctes(node, outer)
        target, using = node.this, node.args.get("using") or []
        self._visited.add(id(target))
        name = (target.alias,) if target.alias else tuple(part.name for part in target.parts)
        scope.sources.append(FromItem(tuple(map(str.casefold, name)), self._target))
        joins: Conditions = []
        self._join_all(target, scope, joins)
        sources = using if isinstance(using, list) else [using]
        for source in (*sources, *(start.this for start in filter(None, [node.args.get("from_")]))):
            self._add_source(source, scope, joins)
        tests = filter(None, (node.args.get("on"), node.args.get("where")))
        for condition, visible in (*joins, *((test, scope) for test in tests)):
            self.condition(condition, visible)
        values = list(self._assigned(node.expressions, scope))
        for when in node.args["whens"].expressions if isinstance(node, exp.Merge) else ():
            values += self._when(when, scope)
        return Relation(tuple(values))

    def _when(self, when: exp.When, scope: Scope) -> Sequence[Datum]:
        action = when.args["then"]
        if isinstance(action, exp.Insert):  # There is no row of the target to read.
            scope = Scope(scope.outer, scope.ctes, scope.sources[1:])
        if condition := when.args.get("condition"):
            self.condition(condition, scope)
        if not isinstance(action, exp.Insert):
            return list(self._assigned(action.expressions or [], scope))
        if not action.expression:
            return scope.everything().columns
        rows = Relation(tuple(self.value(item, scope) for item in action.expression.expressions))
        names = [column.name for column in action.this.expressions] if action.this else []
        return (rows.renamed(names) if names else self._in_order(rows, self._target)).columns

    def _assigned(self, assignments: Sequence[exp.Expr], scope: Scope) -> Iterator[Datum]:
        for assignment in assignments:
            if isinstance(assignment, exp.Star):
                yield from Scope(sources=scope.sources[1:]).everything().columns
                continue
            left, right = assignment.this, assignment.expression
            pairs = [(column, right) for column in left.expressions or [left]]
            if isinstance(left, exp.Tuple) and isinstance(right, exp.Tuple):
                pairs = list(zip(left.expressions, right.expressions, strict=False))
            for column, value in pairs:
                path = [part.name for part in column.parts]
                # `t.address.city` sets a field of the column `address`.
                name = next((part for part in path if self._target.get(part)), path[-1])
                datum = self.value(value, scope)
                yield (datum if name == path[-1] else datum.opaque()).named(name)
