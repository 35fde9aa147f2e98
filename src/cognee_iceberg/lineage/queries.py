"""Resolves a query's output columns to the table columns that they come from.

sqlglot's own qualifier stops at the first unknown column, which we need to report, and
its lineage ends at top-level columns. So only its parser is used.
"""

from collections.abc import Callable, Iterator

from sqlglot import exp

from cognee_iceberg.lineage.expressions import ExpressionReader
from cognee_iceberg.lineage.generators import generate, is_generator
from cognee_iceberg.lineage.regex_columns import regex_columns
from cognee_iceberg.lineage.relation import UNKNOWN, Datum, Relation, side_by_side
from cognee_iceberg.lineage.reshaping import match_rows, pivot
from cognee_iceberg.lineage.scope import FromItem, Scope
from cognee_iceberg.model import Identifier
from cognee_iceberg.model.names import fold_case

_ROW_CLAUSES = ("where", "group", "having", "qualify", "distinct", "connect", "prewhere")
_ORDER_CLAUSES = ("order", "sort", "cluster", "distribute", "limit", "offset")
_IMPLICITLY_RECURSIVE = ("snowflake", "tsql", "oracle", "sqlite")
"""The engines in which a CTE can read itself without the word RECURSIVE."""
_UNNAMED = {"hive": "_c", "trino": "_col", "athena": "_col", "flink": "EXPR$", "dremio": "EXPR$"}
"""What an engine puts before the position of a column that has no name."""
_TIME_WINDOWS = ("window", "session_window")

Conditions = list[tuple[exp.Expr, Scope]]


class QueryReader(ExpressionReader):
    def __init__(self, look_up: Callable[[Identifier], Relation], engine: str = "") -> None:
        super().__init__(engine)
        self._look_up = look_up
        self._visited: set[int] = set()

    def read(self, tree: exp.Expr) -> Relation:
        """Reads a whole query, and notices a table in any place that it did not look."""
        result = self.query(tree, Scope())
        unread = (table for table in _tables(tree) if id(table) not in self._visited)
        if any(not table.find_ancestor(exp.Hint, exp.UserDefinedFunction) for table in unread):
            self.blind_spot = "it names a table in a clause that cannot be traced"
        return result

    def table(self, name: Identifier) -> Relation:
        return self._look_up(name)

    def query(self, node: exp.Expr, outer: Scope) -> Relation:
        self.spend(10)
        scope = self._with_ctes(node, outer)
        match node:
            case exp.Select():
                return self._select(node, scope)
            case exp.SetOperation():
                result = self._set_operation(node, scope)
            case exp.Subquery(this=exp.Query()):
                result = self.query(node.this, scope)
            case _:
                joins: Conditions = []
                self._add_source(
                    node.this if isinstance(node, exp.Subquery) else node, scope, joins
                )
                for condition, visible in joins:
                    self.condition(condition, visible)
                return scope.everything()
        self._order(node, result, scope.over(result))
        return result

    def _with_ctes(self, node: exp.Expr, outer: Scope) -> Scope:
        scope = Scope(outer)
        if ctes := node.args.get("with_"):
            recursive = ctes.recursive or self.engine in _IMPLICITLY_RECURSIVE
            for cte in ctes.expressions:
                if isinstance(cte, exp.CTE):  # Trino also defines functions here.
                    self._define_cte(cte, scope, recursive=recursive)
        return scope

    def _define_cte(self, cte: exp.CTE, scope: Scope, *, recursive: bool) -> None:
        name, columns, body = cte.alias.casefold(), cte.alias_column_names, cte.this.unnest()
        tables = body.find_all(exp.Table) if recursive and isinstance(body, exp.Union) else ()
        if not any(table.name.casefold() == name and not table.db for table in tables):
            scope.ctes[name] = self.renamed(self.query(cte.this, scope), columns)
            return
        # The anchor defines the columns. Each round can then hand values on to another column.
        anchor = body
        while isinstance(anchor, exp.Union):
            anchor = anchor.this
        scope.ctes[name], before = self.query(anchor, scope).renamed(columns), None
        while (now := [(c.origins, c.derivations) for c in scope.ctes[name].columns]) != before:
            scope.ctes[name], before = self.query(cte.this, scope).renamed(columns), now

    def _set_operation(self, node: exp.SetOperation, scope: Scope) -> Relation:
        # A long UNION is a left-deep tree, so a loop avoids the recursion limit.
        steps = [node]
        while isinstance(steps[-1].this, exp.SetOperation) and not steps[-1].this.args.get("with_"):
            steps.append(steps[-1].this)
        first = self.query(steps[-1].this, scope)
        merged = [[column] for column in first.columns]
        added: dict[str, list[Datum]] = {}
        for step in reversed(steps):
            other = self.query(step.expression, scope)
            self.spend(len(merged) + len(other.columns))
            if step.args.get("distinct") or not isinstance(step, exp.Union):
                self.uses |= self.blend([*first.columns, *other.columns]).origins
            if not isinstance(step, exp.Union):
                continue
            counterparts = _counterparts(first, other, by_name=bool(step.args.get("by_name")))
            for parts, paired in zip(merged, counterparts, strict=True):
                parts += filter(None, [paired])
            if first.gaps or step.args.get("by_name"):
                taken = set(counterparts)
                for column in (c for c in other.columns if c not in taken):
                    added.setdefault(column.name.casefold(), []).append(column)
        for position in first.gaps:
            merged[position] += (column for parts in added.values() for column in parts)
        at = first.gaps[0] if first.gaps else len(merged)
        merged[at:at] = added.values()
        return Relation(tuple(map(self._either, merged)), first.tables)

    def _either(self, parts: list[Datum]) -> Datum:
        """A column of a UNION. The fields of structs stay apart."""
        first = parts[0]
        if all(part is first for part in parts):
            return first
        whole = self.blend(parts, first.name, "copy")
        insides = [part.members.columns for part in parts if part.members]
        if len(insides) < len(parts) or len(set(map(len, insides))) > 1:
            return whole.as_gap() if first.gap else whole
        fields = tuple(self._either(list(column)) for column in zip(*insides, strict=True))
        return whole.holding(fields, first.shape)

    def _select(self, node: exp.Select, scope: Scope) -> Relation:
        joins: Conditions = []
        if start := node.args.get("from_"):
            self._add_source(start.this, scope, joins)
        self._join_all(node, scope, joins)
        scope.windows = {each.name.casefold(): each for each in node.args.get("windows") or ()}
        group = node.args.get("group")
        for key in group.find_all(exp.Anonymous) if group else ():
            if key.name.lower() in _TIME_WINDOWS:  # Spark makes a column of each.
                scope.aliases[key.name.lower()] = self.value(key, scope)
        items = self._select_list(node.expressions, scope)
        result = side_by_side(items)
        # Only now, because some engines let a join use the select list's aliases.
        for condition, visible in joins:
            self.condition(condition, visible)
        for clause in node.iter_expressions():
            if clause.arg_key in _ROW_CLAUSES:
                self.condition(clause, scope)
        self._by_position(group, result)
        if (distinct := node.args.get("distinct")) and not distinct.args.get("on"):
            self.uses |= self.blend(result.columns).origins
        if group and group.args.get("all") and not group.expressions:
            for item, made in zip(node.expressions, items, strict=False):
                if not item.find(exp.AggFunc):
                    self.uses |= self.blend(made.columns).origins
        # In ORDER BY, a name from the select list hides a column of the same name.
        self._order(node, result, Scope(scope, aliases=scope.aliases, windows=scope.windows))
        return result

    def _select_list(self, items: list[exp.Expr], scope: Scope) -> list[Relation]:
        # After `TRANSFORM ... AS a`, what looks like more items is the rest of its column names.
        if items and isinstance(script := items[0].unalias(), exp.QueryTransform) and items[1:]:
            return [generate(self, script, [item.alias_or_name for item in items], scope)]
        made = [self._item(item, scope) for item in items]
        if prefix := _UNNAMED.get(self.engine):
            for position, relation in enumerate(made):
                if len(relation.columns) == 1 and not (relation.gaps or relation.columns[0].name):
                    made[position] = relation.renamed([f"{prefix}{position}"])
        return made

    def _item(self, item: exp.Expr, scope: Scope) -> Relation:
        if isinstance(item, exp.Star | exp.Column | exp.Dot) and item.is_star:
            return self.star(item, scope)
        if isinstance(item, exp.Column) and (matched := regex_columns(self, item, scope)):
            return matched
        inner = item.this if isinstance(item, exp.Alias | exp.Aliases) else item
        if isinstance(item, exp.Aliases) and isinstance(inner, exp.Column) and inner.is_star:
            made = self.renamed(self.star(inner, scope), [alias.name for alias in item.aliases])
        elif isinstance(item, exp.Aliases):
            made = generate(self, inner, [alias.name for alias in item.aliases], scope)
        elif is_generator(inner):
            made = generate(self, inner, [item.alias] if item is not inner else [], scope)
        else:
            datum = self.value(inner, scope)
            made = Relation(
                (datum.named(item.output_name if item is not inner else _label(inner, datum)),)
            )
        scope.aliases.update((d.name.casefold(), d) for d in made.columns if d.name)
        return made

    def _order(self, node: exp.Expr, result: Relation, scope: Scope) -> None:
        for clause in node.iter_expressions():
            if clause.arg_key not in _ORDER_CLAUSES:
                continue
            terms = [term.this for term in clause.expressions if isinstance(term, exp.Ordered)]
            if [term.name.upper() for term in terms] == ["ALL"] and not scope.column("all"):
                self.uses |= self.blend(result.columns).origins
            else:
                self.condition(clause, scope)
                self._by_position(clause, result)

    def _by_position(self, clause: exp.Expr | None, result: Relation) -> None:
        """`GROUP BY 1` and `ORDER BY 2`."""
        for term in clause.expressions if clause else ():
            for key in term.expressions if isinstance(term, exp.Rollup | exp.Cube) else [term]:
                key = key.this if isinstance(key, exp.Ordered) else key
                if key.is_int and 0 < (position := key.to_py()) <= len(result.columns):
                    self.uses |= result.columns[position - 1].origins

    def _join_all(self, node: exp.Expr, scope: Scope, joins: Conditions) -> None:
        """Whatever follows the first item of FROM."""
        keys = ("joins", "laterals", "match", *["pivots"] * isinstance(node, exp.Select))
        items = [item for item in node.iter_expressions() if item.arg_key in keys]
        # sqlglot keeps each kind in a list of its own, so a mixture has lost its order.
        for item in sorted(items, key=_offset) if len({i.arg_key for i in items}) > 1 else items:
            match item:
                case exp.Join():
                    self._join(item, scope, joins)
                case exp.Pivot():
                    self._pivot(item, scope, 0)
                case exp.MatchRecognize():
                    matched = match_rows(self, item, scope.sources.pop().relation, scope)
                    renamed = matched.renamed(item.alias_column_names)
                    scope.sources.append(FromItem((item.alias.casefold(),), renamed))
                case _:
                    self._add_source(item, scope, joins)

    def _join(self, join: exp.Join, scope: Scope, joins: Conditions) -> None:
        before = len(scope.sources)
        left = scope.everything() if join.args.get("using") or join.method else UNKNOWN
        self._add_source(join.this, scope, joins)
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
        visible = Scope(scope.outer, scope.ctes, scope.sources[:], scope.shared, scope.aliases)
        joins += ((c, visible) for key in ("on", "match_condition") if (c := join.args.get(key)))
        if join.kind in ("SEMI", "ANTI"):
            del scope.sources[before:]
        for each in join.args.get("pivots") or ():
            self._pivot(each, scope, 0)

    def _add_source(self, node: exp.Expr, scope: Scope, joins: Conditions) -> None:
        """Brings one item of FROM into scope."""
        self._visited.add(id(node))
        before, names = len(scope.sources), node.alias_column_names
        name: Identifier = (node.alias,)
        relation: Relation | None
        match node:
            case exp.Table() if all(isinstance(part, exp.Identifier) for part in node.parts):
                parts = tuple(part.name for part in node.parts)
                relation = self.renamed(self._named(node, parts, scope, joins), names)
                name = name if node.alias else parts
            case exp.Subquery(this=exp.Table() | exp.Subquery()) if not node.alias:
                self._add_source(node.this, scope, joins)
                relation = None
            case exp.Subquery():
                # A derived table sees the CTEs, but not its neighbours in FROM. Snowflake's may.
                visible = scope if self.engine == "snowflake" else Scope(scope.outer, scope.ctes)
                relation = self.renamed(self.query(node, visible), names)
            case exp.Lateral(this=exp.Query()):
                relation = self.renamed(self.query(node.this, scope), names)
            case exp.Table():
                relation = generate(self, node.parts[-1] if node.parts else node, names, scope)
            case exp.Lateral() | exp.TableFromRows():
                call = node.this.expression if isinstance(node.this, exp.Dot) else node.this
                relation = generate(self, call, names, scope)
            case _:
                relation = generate(self, node, names, scope)
        if relation:
            self.spend(len(relation.columns) if names else 1)
            scope.sources.append(FromItem(fold_case(name), relation))
        for each in node.args.get("pivots") or ():
            self._pivot(each, scope, before)
        self._join_all(node, scope, joins)

    def _named(
        self, node: exp.Table, parts: Identifier, scope: Scope, joins: Conditions
    ) -> Relation:
        if len(parts) == 1 and (cte := scope.cte(parts[0])):
            return cte
        if [part.lower() for part in parts] == ["dual"]:
            return Relation()
        # Impala and BigQuery unnest a collection by naming it: `FROM customers c, c.phones`.
        owner = scope.source(parts[:1]) if len(parts) > 1 else None
        if owner and (held := owner.get(parts[1])) and held.members:
            whole = self.column(list(parts), scope)
            self.named |= whole.origins
            return side_by_side([whole.item().members or Relation(), Relation((whole.as_gap(),))])
        relation = self.table(parts)
        when = [clause for key in ("version", "when", "changes") if (clause := node.args.get(key))]
        if not when:
            return relation
        self.spend(len(relation.columns))
        joins += ((clause, scope.over(UNKNOWN)) for clause in when)
        return relation.in_the_past()

    def _pivot(self, node: exp.Pivot, scope: Scope, first: int) -> None:
        """Puts the outcome in the place of the sources from `first` on."""
        rows = Scope(sources=scope.sources[first:]).everything()
        name = (node.alias.casefold(),) if node.alias else scope.sources[-1].name
        del scope.sources[first:]
        made = pivot(self, node, rows, scope).renamed(node.alias_column_names)
        scope.sources.append(FromItem(name, made))


def _tables(tree: exp.Expr) -> Iterator[exp.Table]:
    """As `find_all`, without a look inside the names that make up most of a tree."""
    pending: list[object] = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, list):
            pending += node
        elif isinstance(node, exp.Expr) and not node.is_primitive:
            pending += filter(None, node.args.values())
            if isinstance(node, exp.Table):
                yield node


def _offset(node: exp.Expr) -> int:
    """Roughly where it stands in the text."""
    return next((name.meta.get("start", 0) for name in node.find_all(exp.Identifier)), 0)


def _label(item: exp.Expr, datum: Datum) -> str:
    """The name of a select item that has no alias. Most have none that SQL could know."""
    if isinstance(item, exp.Anonymous) and item.name.lower() in _TIME_WINDOWS:
        return item.name
    column = item.this if isinstance(item, exp.Cast) else None
    return column.name if isinstance(column, exp.Column) else datum.name


def _counterparts(first: Relation, other: Relation, *, by_name: bool) -> list[Datum | None]:
    """For each column of a UNION's first branch, the one of another that lands in it."""
    if not (by_name or first.gaps):
        return list(other.fitted(len(first.columns)))
    # Positions are known up to the first gap of either, and backwards from the ends.
    counterparts = [None if c.gap else other.get(c.name) or other.rest for c in first.columns]
    for step in () if by_name else (1, -1):
        pairs = zip(list(enumerate(first.columns))[::step], other.columns[::step], strict=False)
        for (position, column), paired in pairs:
            if column.gap or paired.gap:
                break
            counterparts[position] = paired
    return counterparts
