"""Which columns an SQL expression reads."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from msgspec.structs import replace
from sqlglot import exp

from cognee_iceberg.lineage.relation import Datum, Relation, blend
from cognee_iceberg.lineage.scope import Scope
from cognee_iceberg.lineage.sql import UntraceableError
from cognee_iceberg.model import Endpoint, quote
from cognee_iceberg.words import vocabulary

MAX_STEPS = 1_000_000

_NOT_COLUMNS = vocabulary(
    """_file _pos _partition _spec_id _deleted _row_id _last_updated_sequence_number _metadata
    user session_user system_user current_role current_catalog current_schema current_path
    localtime localtimestamp sysdate rownum grouping__id
    year quarter month week day dayofweek dayofyear hour minute second millisecond microsecond"""
)
"""Hidden columns, functions without brackets and units of time, which all parse as columns."""
_KEEPS_IDENTITY = (exp.Paren, exp.Cast, exp.Lower, exp.Upper, exp.Trim)


class ExpressionReader(ABC):
    """Evaluates expressions to their origins, noting on the way what the view needs."""

    def __init__(self) -> None:
        self.named: set[Endpoint] = set()
        self.uses: set[Endpoint] = set()
        self.equalities: set[tuple[Endpoint, Endpoint]] = set()
        self.missing: set[Endpoint] = set()
        self.faults: set[str] = set()
        self._steps = 0

    @abstractmethod
    def query(self, node: exp.Expr, outer: Scope) -> Relation: ...

    def spend(self, steps: int) -> None:
        """A few lines of SQL can double their columns at each step, so work is counted."""
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise UntraceableError("its SQL is too large to trace")

    def blend(self, parts: Iterable[Datum], name: str = "") -> Datum:
        parts = list(parts)
        self.spend(sum(1 + len(part.origins) for part in parts))
        return blend(parts, name)

    def value(self, node: exp.Expr, scope: Scope) -> Datum:
        found = self._path(node, scope)
        if found:
            self.spend(len(found.origins))
            self.named |= found.origins
            return found
        # No recursion here, because a chain of a thousand ORs is a tree a thousand deep.
        parts, pending = [], list(node.iter_expressions())
        while pending:
            inner = pending.pop()
            if found := self._path(inner, scope):
                parts.append(found)
            else:
                pending += inner.iter_expressions()
        computed = self.blend(parts)
        self.named |= computed.origins
        return computed

    def condition(self, node: exp.Expr, scope: Scope) -> None:
        """Reads a clause that chooses or orders rows."""
        self.uses |= self.value(node, scope).origins
        for test in node.walk(prune=lambda inner: isinstance(inner, exp.Query)):
            if isinstance(test, exp.EQ | exp.NullSafeEQ):
                a, b = _bare(test.this), _bare(test.expression)
                if a and b:
                    left, right = self.value(a, scope), self.value(b, scope)
                    # Two columns of one table are a join only under two aliases.
                    self.equate(left, right, apart=a.text("table") != b.text("table"))

    def equate(self, left: Datum, right: Datum, *, apart: bool = False) -> None:
        a, b = left.verbatim, right.verbatim
        if a and b and a != b and (apart or a.table != b.table):
            self.equalities.add((min(a, b), max(a, b)))

    def column_of(self, relation: Relation, name: str) -> Datum:
        if found := relation.get(name) or relation.rest:
            return found.named(name)
        # The SQL was valid once. With no table to have changed, this is a name the engine made up.
        is_builtin = name.casefold() in _NOT_COLUMNS or name.startswith("$") or name.isdigit()
        if relation.tables and not is_builtin:
            self.missing |= {replace(table, column=quote(name)) for table in relation.tables}
            where = " or ".join(map(str, relation.tables[:5]))
            self.faults.add(f"there is no column {quote(name)} in {where}")
        return Datum(name)

    def member(self, datum: Datum, name: str) -> Datum:
        # Spark lets `phones.kind` stand for the `kind` of every element.
        holder = datum.item() if datum.shape == "list" else datum
        if holder.shape == "map":
            return holder.item().named(name)
        if not holder.members:
            return holder.opaque().named(name)
        if found := holder.members.get(name):
            return found.named(name)
        if holder.verbatim:
            gone = replace(holder.verbatim, column=f"{holder.verbatim.column}.{quote(name)}")
            self.missing.add(gone)
            self.faults.add(f"there is no column {gone.column} in {gone.table}")
        return Datum(name)

    def _path(self, node: exp.Expr, scope: Scope) -> Datum | None:
        """The value of a column, a part of one or a subquery; None for anything computed."""
        self.spend(1)
        match node:
            case exp.Column() if not node.is_star:
                return self._column([part.name for part in node.parts], scope)
            case exp.Column():
                return self.blend(self.star(node, scope).columns)
            case exp.Star() if not isinstance(node.parent, exp.Count):
                return self.blend(self.star(node, scope).columns)
            case exp.Dot(expression=exp.Identifier()):
                holder = self._path(node.this, scope) or self.value(node.this, scope)
                return self.member(holder, node.name)
            case exp.Bracket():
                holder = self._path(node.this, scope) or self.value(node.this, scope)
                for index in node.expressions:
                    self.uses |= self.value(index, scope).origins
                if (
                    holder.shape == "struct"
                    and (key := node.args["expressions"])
                    and key[0].is_string
                ):
                    return self.member(holder, key[0].name)
                return holder.item().named("")
            case exp.Exists(this=exp.Query()):
                self.query(node.this, scope)
                return Datum()
            case exp.Query():
                return self.blend(self.query(node, scope).columns)
        return None

    def _column(self, parts: list[str], scope: Scope) -> Datum:
        self.spend(sum(1 + len(level.sources) // 8 for level in scope.outwards()))
        # In `a.b.c`, the table may be `a` or `b`, or there may be none and `a` a struct.
        datum, inside = None, parts[1:]
        for at, alias in enumerate(parts[:-1]):
            relation = scope.source(alias)
            if relation and (relation.get(parts[at + 1]) or not scope.column(parts[0])):
                datum, inside = self.column_of(relation, parts[at + 1]), parts[at + 2 :]
                break
        datum = datum or scope.column(parts[0])
        if not datum and (row := scope.source(parts[0])):
            datum = self.blend([*row.columns, *filter(None, [row.rest])])
        if not datum:
            tables = (t for level in scope.outwards() for _, r in level.sources for t in r.tables)
            visible = Relation((), scope.rest(), tuple(dict.fromkeys(tables)))
            datum = self.column_of(visible, parts[0])
        for name in inside:
            datum = self.member(datum, name)
        return datum.named(parts[-1])

    def star(self, node: exp.Star | exp.Column, scope: Scope) -> Relation:
        """`*`, `orders.*` or `address.*`, less what EXCEPT names."""
        if isinstance(node, exp.Star):
            relation, star = scope.everything(), node
        else:
            path, star = [part.name for part in node.parts[:-1]], node.this
            if not (found := scope.source(path[-1])):
                struct = self._column(path, scope)
                found = struct.members or Relation(rest=struct.opaque())
            relation = found
        self.spend(len(scope.sources) + len(relation.columns))
        dropped = {column.name.casefold() for column in star.args.get("except_") or ()}
        kept = tuple(c for c in relation.columns if c.name.casefold() not in dropped)
        names = {alias.this.name.casefold(): alias.alias for alias in star.args.get("rename") or ()}
        kept = tuple(c.named(names.get(c.name.casefold(), c.name)) for c in kept) if names else kept
        return Relation(kept, relation.rest, relation.tables)


def _bare(node: exp.Expr) -> exp.Expr | None:
    """The column under any casts and changes of case."""
    while isinstance(node, _KEEPS_IDENTITY):
        node = node.this
    return node if isinstance(node, exp.Column) and not node.is_star else None
