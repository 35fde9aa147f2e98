"""Which columns an SQL expression reads."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from fnmatch import fnmatchcase

from msgspec.structs import replace
from sqlglot import exp

from cognee_iceberg.lineage.derivations import passed_on
from cognee_iceberg.lineage.relation import Datum, Relation, blend
from cognee_iceberg.lineage.scope import Scope
from cognee_iceberg.lineage.simplify import LOOSE_CALL
from cognee_iceberg.lineage.sql import UntraceableError
from cognee_iceberg.model import Endpoint, Identifier, quote
from cognee_iceberg.model.edges import Derivation, weaker
from cognee_iceberg.model.names import ancestors
from cognee_iceberg.words import vocabulary

MAX_STEPS = 1_000_000

_HIDDEN_COLUMN = re.compile(
    r"""_(?:file|pos|partition|spec_id|deleted|row_id|last_updated_sequence_number|metadata)
      | (?:metadata)?\$.* | (?:input|block|row|partition|file|grouping|snapshot)__\w+ | dir\d+""",
    re.VERBOSE | re.IGNORECASE,
)
_GENERATED_NAME = re.compile(r"(?:_?col|_c|expr\$|column)?\d+|.*[()].*", re.IGNORECASE | re.DOTALL)
"""What engines call a column that has no alias: `_col0`, `EXPR$1`, `sum(amount)`."""
_BARE_FUNCTIONS = vocabulary(
    """user session_user system_user current_role current_catalog current_database current_schema
    current_path current_time current_user localtime localtimestamp sysdate systimestamp rownum
    pi unknown map multiset connect_by_isleaf connect_by_iscycle"""
)
_KEYWORD_ARGUMENT = re.compile(
    r"""(?:sql_tsi_)?(?:year|quarter|month|week|day|hour|minute|(?:milli|micro|nano|frac_)?second)s?
      | dayof\w+ | (?:iso)?do[wy] | epoch\w* | yy|yyyy|qq|mm|wk|dd|hh|mi|ss|ms | nfk?[cd]""",
    re.VERBOSE | re.IGNORECASE,
)
_NEARBY = 40
"""How far up the tree a name's context is sought. A long chain of ORs is as deep as it is long."""
_TAKE_OTHER_NAMES = (LOOSE_CALL, "descriptor", "classifier")
_CONSTANTS = frozenset((exp.Literal, exp.Null, exp.Boolean, exp.Identifier))
_KEEPS_IDENTITY = (exp.Paren, exp.Cast, exp.Lower, exp.Upper, exp.Trim)


class ExpressionReader(ABC):
    """Evaluates expressions to their origins, noting on the way what the view needs."""

    def __init__(self, engine: str) -> None:
        self.engine = engine
        self.named: set[Endpoint] = set()
        self.uses: set[Endpoint] = set()
        self.equalities: set[tuple[Endpoint, Endpoint]] = set()
        self.missing: set[Endpoint] = set()
        self.unresolved: set[Endpoint] = set()
        self.faults: set[str] = set()
        self.blind_spot: str | None = None
        """Why the SQL may read more than was found."""
        self._steps = 0

    @abstractmethod
    def query(self, node: exp.Expr, outer: Scope) -> Relation: ...

    @abstractmethod
    def table(self, name: Identifier) -> Relation: ...

    def spend(self, steps: int) -> None:
        """A few lines of SQL can double their columns at each step, so work is counted."""
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise UntraceableError("its SQL is too large to trace")

    def blend(
        self, parts: Iterable[Datum], name: str = "", how: Derivation = "expression"
    ) -> Datum:
        parts = list(parts)
        self.spend(sum(1 + len(part.origins) for part in parts))
        return blend(parts, name, how)

    def chosen_by(self, value: Datum, keys: Iterable[Datum]) -> Datum:
        """A value that others pick out, and that holds nothing of them."""
        return self.blend([value, self.blend(keys, how="aggregate")])

    def value(self, node: exp.Expr, scope: Scope) -> Datum:
        found = self._path(node, scope)
        if found:
            self.spend(len(found.origins))
            self.named |= found.origins
            return found
        # No recursion here, because a chain of a thousand ORs is a tree a thousand deep.
        parts: dict[Derivation, list[Datum]] = {}
        pending = _operands(node, scope, "expression")
        while pending:
            inner, how = pending.pop()
            if found := self._path(inner, scope):
                parts.setdefault(how, []).append(found)
            else:
                pending += _operands(inner, scope, how)
        groups = [self.blend(group, how=how) for how, group in parts.items()]
        computed = groups[0] if len(groups) == 1 else blend(groups)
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

    def filters(self, shown: Collection[Endpoint]) -> set[Endpoint]:
        """The columns that choose or order rows, or that are named and reach no output."""
        holders = {replace(ref, column=path) for ref in shown for path in ancestors(ref.column)}
        return self.uses | (self.named.difference(shown) - holders)

    def equate(self, left: Datum, right: Datum, *, apart: bool = False) -> None:
        a, b = left.verbatim, right.verbatim
        if a and b and a != b and (apart or a.table != b.table):
            self.equalities.add((min(a, b), max(a, b)))

    def column_of(self, relation: Relation, name: str, *, sure: bool = True) -> Datum:
        """Unless `sure`, the name may be no column at all, and its absence proves nothing."""
        if found := relation.get(name):
            return found.named(name)
        self.spend(len(relation.columns) // 8)
        if _HIDDEN_COLUMN.fullmatch(name):
            return Datum(name)
        absent = {replace(table, column=quote(name)) for table in relation.tables}
        computed = _GENERATED_NAME.fullmatch(name) and list(filter(has_no_alias, relation.columns))
        if computed or relation.rest or not sure:
            self.unresolved |= absent
            self.spend(len(relation.rest.origins) if relation.rest else 0)
            return self.blend(computed, name) if computed else relation.among_unknown(name)
        # The SQL was valid once. With no table to have changed, this is a name the engine made up.
        if absent:
            self.missing |= absent
            where = " or ".join(map(str, relation.tables[:5]))
            self.faults.add(f"there is no column {quote(name)} in {where}")
        return Datum(name)

    def renamed(self, relation: Relation, names: Sequence[str]) -> Relation:
        """After a list of names, as in `t(a, b)`. It relies on the place of each table column."""
        if not names or not relation.tables or relation.gaps:
            return relation.renamed(names)
        self.named.update(c.verbatim for c in relation.columns[: len(names)] if c.verbatim)
        if len(names) <= len(relation.columns) or not all(c.verbatim for c in relation.columns):
            return relation.renamed(names)
        # A column was dropped, and nothing says from which place.
        where = " and ".join(map(str, relation.tables[:5]))
        self.blind_spot = (
            f"it gives {len(names)} names to {len(relation.columns)} columns of {where}"
        )
        self.faults.add(self.blind_spot)
        return Relation(tuple(map(Datum, names)))

    def member(self, datum: Datum, name: str) -> Datum:
        # Spark lets `phones.kind` stand for the `kind` of every element.
        holder = datum
        while holder.shape == "list":
            holder = holder.item()
        if holder.shape == "map":
            return holder.item().named(name)
        if holder.members and (found := holder.members.get(name)):
            return found.named(name)
        if not (holder.members and holder.verbatim):
            return holder.opaque().named(name)
        gone = replace(holder.verbatim, column=f"{holder.verbatim.column}.{quote(name)}")
        if holder.members.rest:
            self.unresolved.add(gone)
        else:
            self.missing.add(gone)
            self.faults.add(f"there is no column {gone.column} in {gone.table}")
        return Datum(name)

    def _path(self, node: exp.Expr, scope: Scope) -> Datum | None:
        """The value of a column, a part of one or a subquery; None for anything computed."""
        self.spend(1)
        match node:
            case exp.Column(this=exp.Parameter()):
                source = scope.source([node.table])
                return _at_position(source, node.this) if source else Datum()
            case exp.Parameter():
                return _at_position(scope.everything(), node)
            case exp.Column() if not node.is_star:
                return self.column([part.name for part in node.parts], scope, node)
            case exp.Column() | exp.Star() if isinstance(node.parent, exp.Count):
                return Datum()
            case exp.Column() | exp.Star():
                return self.blend(self.star(node, scope).columns)
            case exp.Paren(this=exp.Column() | exp.Dot() | exp.Bracket()):
                return self._path(node.this, scope)
            case exp.Dot(expression=exp.Identifier()):
                holder = self._path(node.this, scope) or self.value(node.this, scope)
                return self.member(holder, node.name)
            case exp.Bracket():
                holder = self._path(node.this, scope) or self.value(node.this, scope)
                keys = [self.value(index, scope) for index in node.expressions]
                if holder.shape == "struct" and keys and node.expressions[0].is_string:
                    return self.member(holder, node.expressions[0].name)
                item = holder.item().named("")
                # A key has a say in the value, but an item's own fields must stay apart.
                return (
                    item
                    if item.members or not any(k.origins for k in keys)
                    else self.chosen_by(item, keys)
                )
            case exp.PropertyEQ(this=exp.Identifier()) if self.engine == "snowflake":
                # sqlglot takes a column that gives OBJECT_CONSTRUCT a key for the key itself.
                key = scope.column(node.name) or Datum()
                return self.blend([key, self.value(node.expression, scope)])
            case exp.Struct() if self.engine == "snowflake":
                return None
            case exp.Struct() if all(isinstance(e, exp.PropertyEQ) for e in node.expressions):
                fields = [self.value(e.expression, scope).named(e.name) for e in node.expressions]
                return self.blend(fields).holding(fields, "struct")
            case exp.Anonymous(expressions=[exp.Literal() as name]) if (
                node.name.lower() == "identifier"
            ):
                return self.column(name.name.split("."), scope)
            case exp.Exists(this=exp.Query()):
                around, self.uses = self.uses, set()
                self.query(node.this, scope)
                tested, self.uses = self.uses, around
                return blend([Datum(origins=frozenset(tested))], how="aggregate")
            case exp.Query():
                columns = self.query(node, scope).columns
                return self.blend(columns, how="expression" if columns[1:] else "copy")
        return None

    def column(self, parts: list[str], scope: Scope, node: exp.Expr | None = None) -> Datum:
        self.spend(sum(1 + len(level.sources) // 8 for level in scope.outwards()))
        # In `a.b.c`, the table may be `a` or `a.b`, or there may be none and `a` a struct.
        datum, inside = None, parts[1:]
        for at in range(1, len(parts)):
            relation = scope.source(parts[:at])
            if relation and (relation.get(parts[at]) or not scope.column(parts[0])):
                datum, inside = self._look_in(relation, parts[at], node), parts[at + 1 :]
                break
        datum = datum or scope.column(parts[0])
        if not datum and (row := scope.row(parts[0])):
            datum = self.blend(row.columns)
        datum = datum or self._look_in(scope.visible(), parts[0], node)
        for name in inside:
            datum = self.member(datum, name)
        return datum.named(parts[-1])

    def _look_in(self, relation: Relation, name: str, node: exp.Expr | None) -> Datum:
        settled = not relation.tables or relation.get(name)
        return self.column_of(relation, name, sure=bool(settled) or _is_column(node))

    def star(self, node: exp.Expr, scope: Scope) -> Relation:
        """`*`, `orders.*` or `address.*`, after any EXCEPT, REPLACE and RENAME."""
        if isinstance(node, exp.Star):
            relation, star = scope.everything(), node
        elif isinstance(node, exp.Dot):
            relation, star = _fields(self.value(node.this, scope)), node.expression
        else:
            assert isinstance(node, exp.Column)
            path, star = [part.name for part in node.parts[:-1]], node.this
            relation = scope.source(path) or _fields(self.column(path, scope))
        self.spend(len(scope.sources) + len(relation.columns))
        if dropped := star.args.get("except_"):
            gone = {self.value(column, scope).verbatim for column in dropped}
            whole = {c.name for c in relation.columns if c.verbatim and c.verbatim in gone}
            relation = relation.without({*whole, *(c.name for c in dropped if not c.text("table"))})
        if like := star.args.get("ilike"):
            glob = like.name.casefold().translate({ord("%"): "*", ord("_"): "?"})
            names = (column.name.casefold() for column in relation.columns if column.name)
            relation = relation.without(name for name in names if not fnmatchcase(name, glob))
        swaps = {
            alias.alias.casefold(): self.value(alias.this, scope).named(alias.alias)
            for alias in star.args.get("replace") or ()
        } | {
            alias.this.name.casefold(): self.value(alias.this, scope).named(alias.alias)
            for alias in star.args.get("rename") or ()
        }
        if not swaps:
            return relation
        columns = (swaps.get(column.name.casefold(), column) for column in relation.columns)
        return Relation(tuple(columns), relation.tables)


def _operands(node: exp.Expr, scope: Scope, how: Derivation) -> list[tuple[exp.Expr, Derivation]]:
    """Each with how the whole expression comes from it, given `how` that comes from `node`."""
    operands = [each for each in node.iter_expressions() if type(each) not in _CONSTANTS]
    if isinstance(node, exp.Window) and (defined := scope.windows.get(node.alias.casefold())):
        operands.append(defined)
    return [
        (operand, how if how == "aggregate" else weaker(how, passed_on(node, operand)))
        for operand in operands
    ]


def has_no_alias(column: Datum) -> bool:
    return not column.verbatim and bool(not column.name or _GENERATED_NAME.fullmatch(column.name))


def _fields(struct: Datum) -> Relation:
    return struct.members or Relation((struct.as_gap(),))


def _at_position(relation: Relation, parameter: exp.Parameter) -> Datum:
    """Snowflake's `$2` is the second column."""
    position = int(parameter.name) if re.fullmatch(r"[1-9]\d{0,3}", parameter.name) else 0
    return (
        relation.fitted(max(position, len(relation.columns)))[position - 1] if position else Datum()
    )


def _is_column(node: exp.Expr | None) -> bool:
    """Whether a name must be a column. Keywords and functions without brackets parse as one too."""
    if not isinstance(node, exp.Column):
        return True
    name, outer = node.parts[0].name.casefold(), node.parent
    for _ in range(_NEARBY):
        match outer:
            case exp.Anonymous() if outer.name.lower() in _TAKE_OTHER_NAMES:
                return False
            # sqlglot misses a parameter that is spelled in another case.
            case exp.Lambda() if name in (each.name.casefold() for each in outer.expressions):
                return False
            case exp.Select() if name == "level" and outer.args.get("connect"):
                return False
            case exp.Select() | None:
                break
        outer = outer.parent
    if node.table or node.this.args.get("quoted"):
        return True
    is_argument = isinstance(node.parent, exp.Func | exp.Kwarg) and not isinstance(
        node.parent, exp.AggFunc | exp.Cast | exp.Connector
    )
    return not (name in _BARE_FUNCTIONS or (is_argument and _KEYWORD_ARGUMENT.fullmatch(name)))


def _bare(node: exp.Expr) -> exp.Expr | None:
    """The column under any casts and changes of case."""
    while isinstance(node, _KEEPS_IDENTITY):
        node = node.this
    return node if isinstance(node, exp.Column) and not node.is_star else None
