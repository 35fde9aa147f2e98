"""Resolves a query's output columns to the table columns that they come from.

sqlglot's own qualifier stops at the first unknown column, which we need to report, and
its lineage ends at top-level columns. So only its parser is used.
"""

from collections.abc import Callable

from sqlglot import exp

from cognee_iceberg.lineage.expressions import ExpressionReader
from cognee_iceberg.lineage.relation import UNKNOWN, Datum, Relation
from cognee_iceberg.lineage.scope import Scope
from cognee_iceberg.model import Identifier

_ROW_CLAUSES = ("where", "group", "having", "qualify", "windows", "distinct", "connect")
_ORDER_CLAUSES = ("order", "sort", "cluster", "distribute")


class QueryReader(ExpressionReader):
    def __init__(self, look_up: Callable[[Identifier], Relation]) -> None:
        super().__init__()
        self._look_up = look_up

    def query(self, node: exp.Expr, outer: Scope) -> Relation:
        self.spend(10)
        scope = Scope(outer)
        if ctes := node.args.get("with_"):
            for cte in ctes.expressions:
                self._define_cte(cte, scope, recursive=ctes.recursive)
        match node:
            case exp.Select():
                return self._select(node, scope)
            case exp.SetOperation():
                result = self._set_operation(node, scope)
            case exp.Subquery(this=exp.Query()):
                result = self.query(node.this, scope)
            case _:
                self._add_source(node.this if isinstance(node, exp.Subquery) else node, scope)
                return scope.everything()
        self._clauses(node, _ORDER_CLAUSES, Scope(scope, sources=[("", result)]))
        return result

    def _define_cte(self, cte: exp.CTE, scope: Scope, *, recursive: bool) -> None:
        name, columns = cte.alias.casefold(), cte.alias_column_names
        if recursive and isinstance(cte.this, exp.SetOperation):
            # The anchor branch defines the columns that the recursive branch reads.
            scope.ctes[name] = UNKNOWN
            scope.ctes[name] = self.query(cte.this.this, scope).renamed(columns)
        scope.ctes[name] = self.query(cte.this, scope).renamed(columns)

    def _set_operation(self, node: exp.SetOperation, scope: Scope) -> Relation:
        # A long UNION is a left-deep tree, so a loop avoids the recursion limit.
        steps = [node]
        while isinstance(steps[-1].this, exp.SetOperation) and not steps[-1].this.args.get("with_"):
            steps.append(steps[-1].this)
        first = self.query(steps[-1].this, scope)
        merged, rests = [[column] for column in first.columns], [first.rest]
        for step in reversed(steps):
            other = self.query(step.expression, scope)
            if not isinstance(step, exp.Union):
                self.uses |= self.blend([*first.columns, *other.columns]).origins
                continue
            # Columns cannot be matched by position if some are unknown.
            by_name = step.args.get("by_name") or first.rest or other.rest
            self.spend(len(merged))
            for position, parts in enumerate(merged):
                if by_name:
                    parts += filter(None, [other.get(parts[0].name) or other.rest])
                else:
                    parts += other.columns[position : position + 1]
            if by_name:
                rests.append(self.blend(c for c in other.columns if not first.get(c.name)))
        columns = (p[0] if len(p) == 1 else self.blend(p, p[0].name) for p in merged)
        rest = self.blend(filter(None, rests)) if any(rests) else None
        return Relation(tuple(columns), rest, first.tables)

    def _select(self, node: exp.Select, scope: Scope) -> Relation:
        if start := node.args.get("from_"):
            self._add_source(start.this, scope)
        self._join_all(node, scope)
        columns: list[Datum] = []
        stars: list[Relation] = []
        for item in node.expressions:
            if isinstance(item, exp.Star | exp.Column) and item.is_star:
                stars.append(self.star(item, scope))
                columns += stars[-1].columns
            elif isinstance(item, exp.Explode | exp.Inline):
                stars.append(self._unnest(item, [], scope))
                columns += stars[-1].columns
            else:
                columns += self._item(item, scope)
        for clause in (node.args.get("group"), node.args.get("order")):
            for term in clause.expressions if clause else ():
                term = term.this if isinstance(term, exp.Ordered) else term
                if term.is_int and 0 < (position := term.to_py()) <= len(columns):
                    self.uses |= columns[position - 1].origins
        self._clauses(node, _ROW_CLAUSES, scope)
        # In ORDER BY, a name from the select list hides a column of the same name.
        self._clauses(node, _ORDER_CLAUSES, Scope(scope, aliases=scope.aliases))
        unknown = [star.rest for star in stars if star.rest]
        tables = tuple(dict.fromkeys(name for star in stars for name in star.tables))
        return Relation(tuple(columns), self.blend(unknown) if unknown else None, tables)

    def _item(self, item: exp.Expr, scope: Scope) -> list[Datum]:
        if isinstance(item, exp.Aliases):
            names = [alias.name for alias in item.aliases]
            outputs = list(self._unnest(item.this, names, scope).columns)
        elif isinstance(inner := item.unalias(), exp.Explode):
            outputs = list(self._unnest(inner, [item.alias], scope).columns)
        else:
            datum = self.value(inner, scope)
            outputs = [datum.named(item.alias or datum.name or item.output_name)]
        scope.aliases.update((datum.name.casefold(), datum) for datum in outputs)
        return outputs

    def _clauses(self, node: exp.Expr, keys: tuple[str, ...], scope: Scope) -> None:
        for clause in node.iter_expressions():
            if clause.arg_key in keys:
                self.condition(clause, scope)

    def _join_all(self, node: exp.Expr, scope: Scope) -> None:
        for join in node.args.get("joins") or ():
            self._join(join, scope)
        for lateral in node.args.get("laterals") or ():
            self._add_source(lateral, scope)

    def _join(self, join: exp.Join, scope: Scope) -> None:
        before = len(scope.sources)
        left = scope.everything() if join.args.get("using") or join.method else UNKNOWN
        self._add_source(join.this, scope)
        right = Scope(sources=scope.sources[before:]).everything()
        self.spend(before + len(left.columns) + len(right.columns))
        names = [name.name for name in join.args.get("using") or ()]
        if join.method == "NATURAL":
            names = [column.name for column in left.columns if right.get(column.name)]
        for name in names:
            a, b = self.column_of(left, name), self.column_of(right, name)
            self.equate(a, b)
            self.uses |= a.origins | b.origins
            merged = {"RIGHT": b, "FULL": self.blend([a, b], name)}.get(join.side, a)
            scope.shared[name.casefold()] = merged
        self._clauses(join, ("on", "match_condition"), scope)
        if join.kind in ("SEMI", "ANTI"):
            del scope.sources[before:]

    def _add_source(self, node: exp.Expr, scope: Scope) -> None:
        """Brings one item of FROM into scope."""
        alias, names = node.alias, node.alias_column_names
        match node:
            case exp.Table(this=exp.Identifier() | exp.Dot()):
                parts = tuple(part.name for part in node.parts)
                cte = scope.cte(parts[0]) if len(parts) == 1 else None
                relation, alias = (cte or self._look_up(parts)).renamed(names), alias or parts[-1]
            case exp.Subquery(this=exp.Table() | exp.Subquery()) if not alias:
                self._add_source(node.this, scope)
                self._join_all(node, scope)
                return
            case exp.Subquery():
                # A derived table sees the CTEs, but not its neighbours in FROM.
                relation = self.query(node, Scope(scope.outer, scope.ctes)).renamed(names)
            case exp.MatchRecognize():
                matched = Scope(scope)
                self._add_source(node.this, matched)
                relation = Relation(matched.everything().columns, rest=Datum())
            case exp.Lateral(this=exp.Query()):
                relation = self.query(node.this, scope).renamed(
                    names or node.this.alias_column_names
                )
                alias = alias or node.this.alias
            case _:
                call = node.this if isinstance(node, exp.Table | exp.Lateral) else node
                relation = self._unnest(call, names, scope) if call else UNKNOWN
        self.spend(len(relation.columns) if names else 1)
        for pivot in node.args.get("pivots") or ():
            pivoted = self.value(pivot, Scope(sources=[(alias.casefold(), relation)]))
            relation = Relation(relation.columns, pivoted, relation.tables)
            alias = pivot.alias or alias
        scope.sources.append((alias.casefold(), relation))
        self._join_all(node, scope)

    def _unnest(self, call: exp.Expr, names: list[str], scope: Scope) -> Relation:
        """The rows of `explode`, `UNNEST`, `VALUES` or any other table function."""
        ordinal = call.args.get("offset") if isinstance(call, exp.Unnest) else None
        extra = (Datum(ordinal.name),) if isinstance(ordinal, exp.Identifier) else ()
        arguments = [call.this] if isinstance(call, exp.Explode) else call.expressions
        if isinstance(call, exp.Explode | exp.Unnest) and len(arguments) == 1:
            whole = self.value(arguments[0], scope)
            item = whole.item()
            lead = (Datum(),) if isinstance(call, exp.Posexplode) else ()
            inside = whole.members if whole.shape == "map" else item.members
            for columns in ((item,), inside.columns if inside else ()):
                if names and len(lead + columns) == len(names):
                    return Relation(Relation(lead + columns).renamed(names).columns + extra)
            if not names:
                return Relation((*(inside.columns if inside else ()), *extra), item.opaque())
        else:
            whole = self.value(call, scope)
        opaque = whole.opaque()
        return Relation((*map(opaque.named, names), *extra), None if names else opaque)
