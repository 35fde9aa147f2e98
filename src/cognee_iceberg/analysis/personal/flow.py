"""Follows personal data along column lineage.

A declaration outranks lineage, and lineage outranks a name. But a name is only overruled towards
less protection (`count(email) AS email`) when all that feeds the column is known.
Dropping a table or column does not empty its copies, so those keep the flags that they had.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from heapq import heapify, heappop, heappush
from typing import NamedTuple

from msgspec.structs import replace

from cognee_iceberg.analysis.personal.inference import infer
from cognee_iceberg.analysis.personal.nesting import Feed, feeds
from cognee_iceberg.lineage.components import strong_components
from cognee_iceberg.model import Column, Edge, Endpoint, PersonalData, SqlTrace, Table
from cognee_iceberg.model.edges import OUTSIDE, REVEALS, Derivation, weaker
from cognee_iceberg.model.facts import NOT_PERSONAL, UNSPECIFIED, Fact, prevailing
from cognee_iceberg.model.jobs import JobTrace
from cognee_iceberg.model.provenance import INFERENCE, LINEAGE

_VERBS = {"copy": "copied", "expression": "computed", "hash": "pseudonymised"}
_GRAVE = ("credentials", "government_id", "health", "biometric", "financial")
_FEW_VALUES = ("demographic", "health")
"""The categories that the literals of a CASE can spell out again."""
_TOTALS = ("long", "double", "decimal")


class Carried(NamedTuple):
    """The personal data in one column."""

    origin: Endpoint
    category: str
    confidence: float
    derivation: Derivation

    def rank(self) -> tuple[object, ...]:
        """Of all that reaches a column, the lowest describes it."""
        vague, mild = self.category == UNSPECIFIED, self.category not in _GRAVE
        hashed = self.derivation == "hash"
        return hashed, vague, -self.confidence, mild, -REVEALS[self.derivation], self


def follow(
    edges: Collection[Edge],
    tables: Collection[Table],
    facts: Mapping[Endpoint, Collection[tuple[str, Fact]]],
) -> dict[Endpoint, PersonalData]:
    """What `derived_from` edges add to each table's own `facts`, by column."""
    return _Flow(edges, tables, facts).run()


class _Flow:
    def __init__(
        self,
        edges: Collection[Edge],
        tables: Collection[Table],
        facts: Mapping[Endpoint, Collection[tuple[str, Fact]]],
    ) -> None:
        self._tables = {Endpoint(table.catalog, table.name): table for table in tables}
        self._inputs = defaultdict[Endpoint, list[Feed]](list)
        self._outputs = defaultdict[Endpoint, list[Feed]](list)
        for feed in feeds(edges, tables):
            if feed.source != feed.target:
                self._inputs[feed.target].append(feed)
                self._outputs[feed.source].append(feed)
        self._own: dict[Endpoint, PersonalData] = {}
        self._denied: set[Endpoint] = set()
        self._partly_traced: set[Endpoint] = set()
        columns = defaultdict(list)
        for column in self._inputs.keys() | self._outputs.keys():
            columns[column.whole].append(column.column)
        for table, names in columns.items():
            self._read(table, sorted(names), facts.get(table, ()))
        self._cleared = set(self._denied)
        self._carried: dict[Endpoint, Carried] = {}
        self._found: dict[Endpoint, PersonalData] = {}
        self._lacking = {t for t, said in facts.items() if any(_lacks_input(f) for _, f in said)}
        for table, said in facts.items() if self._lacking else ():
            self._keep_orphans(table, said)

    def _keep_orphans(self, table: Endpoint, facts: Collection[tuple[str, Fact]]) -> None:
        flags = [(name, fact) for name, fact in facts if isinstance(fact, PersonalData)]
        standing = {} if self._is_view(table) else prevailing(flags)
        for name, flag in flags:
            column = replace(table, column=name)
            is_traced = flag.source == LINEAGE and (flag.origin or flag.origin_hidden)
            if is_traced and name in standing and self._is_cut_off(column):
                self._found[column] = flag.orphaned()
                self._own[column] = standing[name]

    def _is_cut_off(self, column: Endpoint) -> bool:
        """Whether it has lost an input, itself or in the views that it reads."""
        pending, seen = [column], {column}
        for each in pending:
            inputs = {feed.source for feed in self._inputs.get(each, ())}
            if not inputs and each.whole in self._lacking:
                return True
            pending += (other for other in inputs - seen if self._is_view(other.whole))
            seen |= inputs
        return False

    def _is_view(self, table: Endpoint) -> bool:
        return table in self._tables and self._tables[table].kind == "view"

    def _read(self, table: Endpoint, names: list[str], facts: Collection[tuple[str, Fact]]) -> None:
        if any(_leaves_gaps(fact) for _, fact in facts):
            self._partly_traced.add(table)
        said = [(c, f) for c, f in facts if isinstance(f, PersonalData) and f.source != LINEAGE]
        if table.catalog == OUTSIDE:
            said += _guesses(table.table, names)
        own = prevailing(said)
        self._own |= {replace(table, column=name): own[name] for name in names if name in own}
        if any(flag.category == NOT_PERSONAL for _, flag in said):
            trial = PersonalData(UNSPECIFIED, 1, "", source=LINEAGE)
            admitted = prevailing([*said, *((name, trial) for name in names)])
            self._denied.update(replace(table, column=n) for n in names if n not in admitted)

    def run(self) -> dict[Endpoint, PersonalData]:
        def onward(column: Endpoint) -> list[Endpoint]:
            return [feed.target for feed in self._outputs.get(column, ())]

        for loop in strong_components(self._own, onward):
            members = set(loop) - self._denied
            self._spread(members, (feed for c in members for feed in self._inputs.get(c, ())))
            # What nothing upstream accounts for is an origin. In a loop, the surest goes first.
            for column in sorted(members & self._own.keys(), key=self._surest_first):
                if column not in self._carried and not self._dismiss(column):
                    self._settle(column, None, members)
                    self._spread(members, self._outputs.get(column, ()))
        return self._found

    def _surest_first(self, column: Endpoint) -> tuple[float, Endpoint]:
        return -self._own[column].confidence, column

    def _spread(self, members: set[Endpoint], arriving: Iterable[Feed]) -> None:
        """Settles the members that these feeds reach, the most exposed first, each only once."""

        def offers(some: Iterable[Feed]) -> list[tuple[tuple[object, ...], Endpoint, Carried]]:
            inside = (feed for feed in some if feed.target in members)
            return [(c.rank(), feed.target, c) for feed in inside if (c := self._through(feed))]

        heapify(pending := offers(arriving))
        while pending:
            _, column, carried = heappop(pending)
            if column not in self._carried and column not in self._cleared:
                self._settle(column, carried, members)
                for offer in offers(self._outputs.get(column, ())) if len(members) > 1 else ():
                    heappush(pending, offer)

    def _through(self, feed: Feed) -> Carried | None:
        held, edge = self._carried.get(feed.source), feed.edge
        if not held or edge.derivation == "aggregate":
            return None
        if feed.of_holder and edge.end in self._denied:
            return None
        confidence = min(held.confidence, edge.confidence)
        step = weaker(held.derivation, edge.derivation)
        return Carried(held.origin, held.category, confidence, step)

    def _settle(self, column: Endpoint, arrived: Carried | None, loop: set[Endpoint]) -> None:
        own = self._own.get(column)
        if own and arrived and arrived.derivation == "hash" and not self._only_hashes(column, loop):
            arrived = None
        if arrived:
            arrived = _with_own_flag(arrived, own) if own else arrived
            self._found[column] = _flag(column, arrived)
            if not own or own.source == INFERENCE:
                self._carried[column] = arrived
            elif own.category in (arrived.category, UNSPECIFIED):
                self._carried[column] = arrived._replace(
                    confidence=max(own.confidence, arrived.confidence)
                )
            else:
                step: Derivation = "hash" if arrived.derivation == "hash" else "copy"
                self._carried[column] = Carried(column, own.category, own.confidence, step)
            return
        assert own
        hashed = any(f.edge.derivation == "hash" for f in self._inputs.get(column, ()))
        hashed = hashed and self._only_hashes(column, set())
        if hashed and column not in self._found:  # An orphan is there already.
            reason = f"{own.reason}, and its values are hashed"
            self._found[column] = PersonalData(
                own.category, own.confidence, reason, pseudonymised=True, source=LINEAGE
            )
        step = "hash" if hashed or own.pseudonymised else "copy"
        self._carried[column] = Carried(column, own.category, own.confidence, step)

    def _all_inputs(self, column: Endpoint) -> list[Feed]:
        """Nothing, unless they are all known."""
        known = () if column.whole in self._partly_traced else self._inputs.get(column, ())
        return [feed for feed in known if not feed.of_holder]

    def _only_hashes(self, column: Endpoint, loop: set[Endpoint]) -> bool:
        def conceals(feed: Feed) -> bool:
            if feed.edge.derivation in ("hash", "aggregate") or feed.source in self._cleared:
                return True
            held = self._carried.get(feed.source)
            return held.derivation == "hash" if held else feed.source in loop

        return bool(inputs := self._all_inputs(column)) and all(map(conceals, inputs))

    def _dismiss(self, column: Endpoint) -> bool:
        """Clears a guess that rests on a name taken from what was counted, or is not personal."""
        own, inputs = self._own[column], self._all_inputs(column)
        counted = [feed.source for feed in inputs if feed.edge.derivation == "aggregate"]
        others = [feed.source for feed in inputs if feed.edge.derivation != "aggregate"]
        if own.source != INFERENCE or not self._cleared.issuperset(others):
            return False
        if any(_last_name(other) == _last_name(column) for other in others):
            reason = "it has the name and the values of a column that is not personal"
        elif any(
            other in self._carried and self._carried[other].category == own.category
            for other in counted
        ) and (own.category not in _FEW_VALUES or self._is_total(column)):
            reason = "it counts or tests personal data, and holds none"
        else:
            return False
        self._cleared.add(column)
        self._found[column] = PersonalData(NOT_PERSONAL, 1.0, reason, source=LINEAGE)
        return True

    def _is_total(self, column: Endpoint) -> bool:
        table = self._tables.get(column.whole)
        columns = table.columns if table else ()
        return any(c.name == column.column and c.type.startswith(_TOTALS) for c in columns)


def _with_own_flag(arrived: Carried, own: PersonalData) -> Carried:
    """A name confirms a category, supplies a missing one, or says what an expression has made."""
    if own.source != INFERENCE:
        return arrived
    made = arrived.derivation != "copy" and own.confidence > arrived.confidence
    if own.category == arrived.category:
        return arrived._replace(confidence=max(own.confidence, arrived.confidence))
    if made or arrived.category == UNSPECIFIED:
        return arrived._replace(category=own.category, confidence=own.confidence)
    return arrived


def _flag(column: Endpoint, held: Carried) -> PersonalData:
    return PersonalData(
        held.category,
        held.confidence,
        f"{_VERBS[held.derivation]} from {held.origin.seen_from(column.catalog)}",
        pseudonymised=held.derivation == "hash",
        origin=held.origin,
        source=LINEAGE,
    )


def _leaves_gaps(fact: Fact) -> bool:
    if isinstance(fact, SqlTrace):
        return bool(fact.unparsed or fact.external or fact.unresolved or fact.missing)
    return isinstance(fact, JobTrace) and bool(fact.unknown)


def _lacks_input(fact: Fact) -> bool:
    if isinstance(fact, SqlTrace):  # Another catalog's table is external once it is dropped.
        return bool(fact.missing or fact.external or fact.elsewhere)
    return isinstance(fact, JobTrace) and bool(fact.missing)


def _guesses(dataset: str, names: list[str]) -> list[tuple[str, PersonalData]]:
    """Of a dataset outside the catalogs, only names are known."""
    columns = tuple(Column(at, name, "string") for at, name in enumerate(names))
    found = infer(Table(OUTSIDE, (dataset,), columns), declared_personal=False)
    return [(names[at], flag) for at, flag in found.items()]


def _last_name(column: Endpoint) -> str:
    return column.column.rpartition(".")[2].casefold()
