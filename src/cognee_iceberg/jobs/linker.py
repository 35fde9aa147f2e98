"""Turns one job into edges and facts between our tables and what lies outside them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain

from msgspec.structs import replace

from cognee_iceberg.jobs.matching import Matcher
from cognee_iceberg.jobs.relations import column_at, is_total, of_outside
from cognee_iceberg.lineage.locate import names_in_text
from cognee_iceberg.lineage.relation import ANY_COLUMN, UNKNOWN, Datum, Relation
from cognee_iceberg.lineage.trace import field_origins
from cognee_iceberg.lineage.writes import trace_write
from cognee_iceberg.model import Edge, Endpoint, Identifier, dotted
from cognee_iceberg.model.edges import OUTSIDE, Derivation, EdgeKind, outside, outside_column
from cognee_iceberg.model.facts import Fact, UniqueKey
from cognee_iceberg.model.findings import Signal
from cognee_iceberg.model.jobs import (
    ColumnLink,
    Dataset,
    Holder,
    Job,
    JobTrace,
    KnownTable,
    Sql,
    Unparsed,
    Write,
)
from cognee_iceberg.model.names import fold_case, split
from cognee_iceberg.text import listed

GUESS = 0.7
"""The confidence of an edge, if the table at either end was a guess."""

_WORD = re.compile(r"\w+")


class JobLinker:
    """Call `link` once, and then read the results from its attributes."""

    def __init__(
        self,
        source: str,
        job: Job,
        matcher: Matcher,
        load: Callable[[KnownTable], Relation],
        schemas: Mapping[Endpoint, tuple[str, ...]],
    ) -> None:
        """`schemas` has the columns of the outside datasets, where they are known."""
        self._source, self._job, self._matcher = source, job, matcher
        self._load, self._schemas = load, schemas
        self._doubts: dict[Endpoint, str] = {}
        self._own_schemas = {dataset.label: columns for dataset, columns in job.schemas}
        self._relations: dict[Dataset, Relation] = {}
        self._traces: dict[Endpoint, list[JobTrace]] = defaultdict(list)
        self.edges: dict[Edge, None] = {}
        self.facts: list[tuple[Endpoint, Fact]] = []
        self.unparsed: list[Unparsed] = []
        self.mentions: dict[Dataset, None] = {}
        """What its SQL names besides its declared inputs."""
        self.suspects: dict[Dataset, None] = {}
        """Whatever could be a name in SQL that cannot be traced."""
        self.produced: dict[str, tuple[str, ...]] = {}
        """The columns that its queries give to outside datasets."""

    def link(self) -> None:
        for write in self._job.writes:
            self._write(write)
        for table, traces in self._traces.items():
            self._fact(table, _merged(traces))
        for claim in self._job.claims:
            self._claim(claim.about, claim.column, claim.fact)
        for key in self._job.keys:
            start = self._column(key.dataset, key.column)
            end = self._column(key.target, key.target_column)
            if start and end and start != end and start.catalog == end.catalog != OUTSIDE:
                self._edge(start, "joins", end, reason=key.reason)

    def _write(self, write: Write) -> None:
        if not (output := self._end(write.output)):
            return
        if write.sql and not write.links:
            trace, inputs = self._follow_sql(write, write.sql, output)
        else:
            trace, inputs = self._follow_links(write, output), []
        missing, renamed = list(trace.missing), list(trace.renamed)
        for dataset in dict.fromkeys((*write.inputs, *inputs)):
            table, _, former_name, _ = self._matcher.place(dataset)
            if end := self._end(dataset):
                renamed += [(former_name, end)] if former_name else []
            elif table:  # The edge stays out of sight, and `impact` of the dropped table finds it.
                end = Endpoint(table.catalog, table.name)
                missing.append(end)
            if end:
                self._edge(output, "reads", end)
        self._traces[output].append(replace(trace, missing=tuple(missing), renamed=tuple(renamed)))

    def _follow_links(self, write: Write, output: Endpoint) -> JobTrace:
        if write.inputs and not any(link.column for link in write.links):
            unknown = write.untraceable or "its source gives no lineage of columns"
        else:
            unknown = None
        missing, renamed = [], []
        for link in write.links:
            start = self._column(write.output, link.column) if link.column else output
            end = self._column(link.input, link.input_column)
            if start and end:
                kind: EdgeKind = "derived_from" if link.column else "filters_on"
                self._edge(start, kind, end, derivation=self._derivation(write.output, link))
                datum = column_at(self._relation(link.input), link.input_column)
                if datum and link.input_column.casefold() in fold_case(datum.former_names):
                    renamed.append((link.input_column, end))
            elif start and (table := self._end(link.input)):
                missing.append(replace(table, column=link.input_column))
        return JobTrace(unknown, False, bool(unknown), tuple(missing), tuple(renamed))

    def _derivation(self, output: Dataset, link: ColumnLink) -> Derivation:
        if link.derivation != "aggregate":
            return link.derivation
        column = column_at(self._relation(output), link.column)
        return "aggregate" if is_total(column, link.column) else "expression"

    def _follow_sql(
        self, write: Write, sql: Sql, output: Endpoint
    ) -> tuple[JobTrace, list[Dataset]]:
        inputs: dict[Dataset, Relation] = {}

        unseen = set[str]()

        def look_up(name: Identifier) -> Relation:
            if sql.excerpt and len(name) == 1 and not _declared(write, name):
                unseen.add(name[0])
                return UNKNOWN
            dataset = self._meant(write, name)
            return inputs.setdefault(dataset, self._relation(dataset))

        traced = trace_write(sql, look_up, self._relation(write.output))
        if traced.error:
            where = f"{self._job.name}:{sql.line}" if sql.line else self._job.name
            self.unparsed.append(Unparsed(where, traced.error))
            self._suspect(write, sql, output)
            return JobTrace(traced.error, unparsed=True), list(inputs)
        rows, reader = traced.rows, traced.reader
        origins = list(self._origins(write.output, rows))
        if output.catalog == OUTSIDE and reader.defines_columns and not rows.gaps:
            self.produced[output.table] = tuple(c.name for c in rows.columns if c.name)
        filters = sorted(reader.filters({origin for _, origin, _ in origins}))
        unknown = set(unseen)
        for column, origin, derivation in (*origins, *(("", each, None) for each in filters)):
            if origin.column == ANY_COLUMN:
                unknown.add(origin.table)
            elif derivation:
                start = Endpoint(output.catalog, output.table, column)
                self._edge(start, "derived_from", origin, derivation=derivation)
            else:
                self._edge(output, "filters_on", origin)
        gap = f"the columns of {listed(sorted(unknown), 3)} are unknown" if unknown else None
        return JobTrace(
            reader.blind_spot or gap,
            missing=tuple(e for e in reader.missing if e.column.casefold() not in sql.variables),
            renamed=tuple(_used_by_former_name(sql, inputs.values(), reader.named)),
            equalities=tuple(pair for pair in reader.equalities if all(e.catalog for e in pair)),
        ), list(inputs)

    def _origins(
        self, output: Dataset, rows: Relation
    ) -> Iterator[tuple[str, Endpoint, Derivation]]:
        """Each column of the output with each that it comes from."""
        target = self._relation(output)
        pairs = [(c, value) for value in rows.columns if (c := self._target(output, value))]
        if rows.rest:
            filled = {column.verbatim for column, _ in pairs}
            others = (c for c in target.columns if c.verbatim and c.verbatim not in filled)
            pairs += ((column, rows.among_unknown(column.name)) for column in others)
            unnamed = rows.rest.origins if target.gaps else ()
            yield from (("", origin, "copy") for origin in unnamed if origin.column == ANY_COLUMN)
        for pair in pairs:
            for column, origins in field_origins(*pair):
                yield from ((column, *each) for each in origins.items())

    def _target(self, output: Dataset, value: Datum) -> Datum | None:
        """The column that a value goes to."""
        target = self._relation(output)
        names = (value.name, *value.former_names) if value.name else ()
        if found := next(filter(None, map(target.get, names)), None):
            return found
        end = self._column(output, value.name) if value.name else None
        return Datum(value.name, verbatim=end) if end else None

    def _suspect(self, write: Write, sql: Sql, output: Endpoint) -> None:
        """SQL that cannot be traced may read each table that its text names."""
        texts = [sql.text, *(each.text for _, each in sql.temporary)]
        for name in sorted(names_in_text(texts, sql.namespace)):
            dataset = Dataset(dotted(name), name, holder=write.output.holder)
            self.suspects[dataset] = None
            if self._matcher.place(dataset).table:
                self.mentions[dataset] = None
                if (end := self._end(dataset)) and end != output:
                    self._edge(output, "may_read", end)

    def _meant(self, write: Write, name: Identifier) -> Dataset:
        """The declared dataset that a name in the SQL stands for, or else a new one."""
        if declared := _declared(write, name):
            return declared
        holders = {dataset.holder for dataset in (*write.inputs, write.output)}
        holder: Holder = "warehouse" if write.output.holder == "warehouse" else "engine"
        holder = "other" if write.sql and write.sql.excerpt and holders == {"other"} else holder
        dataset = Dataset(dotted(fold_case(name)), name, holder=holder)
        self.mentions[dataset] = None
        return dataset

    def _claim(self, dataset: Dataset, column: str, fact: Fact) -> None:
        about = self._column(dataset, column) if column else self._end(dataset)
        if isinstance(fact, UniqueKey):
            parts = [self._column(dataset, name) for name in fact.columns]
            about = about if all(parts) else None
            fact = replace(fact, columns=tuple(part.column for part in parts if part))
        elif isinstance(fact, Signal):  # A test may have failed because its column is gone.
            about = about or self._end(dataset)
        if about:
            self._fact(about, fact)

    def _end(self, dataset: Dataset) -> Endpoint | None:
        """None for a table that is dropped."""
        table, _, _, doubt = self._matcher.place(dataset)
        if not table:
            return outside(dataset.label)
        end = Endpoint(table.catalog, table.name)
        if doubt:
            self._doubts[end] = f"{dataset.label} is taken for {table.name}: {doubt}"
        return None if table.dropped else end

    def _relation(self, dataset: Dataset) -> Relation:
        if dataset not in self._relations:
            (table, facet, _, _), end = self._matcher.place(dataset), self._end(dataset)
            if not end or facet == "metadata":
                relation = UNKNOWN
            elif table:
                relation = self._load(table) if facet == "rows" else self._load(table).in_the_past()
            else:  # The job's own statements may have said more of it since the last call.
                own = self.produced.get(end.table) or self._own_schemas.get(end.table)
                return of_outside(end, own or self._schemas.get(end))
            self._relations[dataset] = relation
        return self._relations[dataset]

    def _column(self, dataset: Dataset, name: str) -> Endpoint | None:
        if found := column_at(self._relation(dataset), name):
            return found.verbatim
        end = self._end(dataset)
        return outside_column(end, name) if end and end.catalog == OUTSIDE else None

    def _edge(
        self,
        start: Endpoint,
        kind: EdgeKind,
        end: Endpoint,
        *,
        reason: str = "",
        derivation: Derivation = "expression",
    ) -> None:
        doubt = self._doubts and (self._doubts.get(end.whole) or self._doubts.get(start.whole))
        evidence = (GUESS if doubt else 1.0), reason or (doubt if doubt and kind == "reads" else "")
        self.edges[Edge(start, kind, end, self._source, *evidence, self._job.name, derivation)] = (
            None
        )

    def _fact(self, about: Endpoint, fact: Fact) -> None:
        self.facts.append((about, replace(fact, source=self._source, job=self._job.name)))


def _declared(write: Write, name: Identifier) -> Dataset | None:
    """Either side may leave out the first parts of a name, such as the catalog."""
    wanted = fold_case(name)
    names = [(fold_case(dataset.name), dataset) for dataset in (*write.inputs, write.output)]
    found = chain(
        (dataset for own, dataset in names if own == wanted),
        (dataset for own, dataset in names if own[-len(name) :] == wanted),
        (dataset for own, dataset in names if dataset.location and own and own == wanted[1:]),
    )
    return next(found, None)


def _used_by_former_name(
    sql: Sql, inputs: Iterable[Relation], named: set[Endpoint]
) -> Iterable[tuple[str, Endpoint]]:
    renamed = [
        (name, column.verbatim)
        for relation in inputs
        for column in relation.columns
        if column.former_names and column.verbatim in named
        for name in column.former_names
        if column.verbatim and relation.get(name) is column
    ]
    texts = (sql.text, *(each.text for _, each in sql.temporary)) if renamed else ()
    words = {word.casefold() for text in texts for word in _WORD.findall(text)}
    # SQL that has the new name has followed the rename, and keeps the old one only as an alias.
    return [
        (name, column)
        for name, column in renamed
        if name.casefold() in words and split(column.column)[-1].casefold() not in words
    ]


def _merged(traces: list[JobTrace]) -> JobTrace:
    """One trace for all the writes of a job to one table."""
    worst = max(traces, key=lambda trace: (trace.unparsed, bool(trace.unknown)))
    return replace(
        worst,
        missing=tuple(sorted({end for trace in traces for end in trace.missing})),
        renamed=tuple(sorted({pair for trace in traces for pair in trace.renamed})),
        equalities=tuple(sorted({pair for trace in traces for pair in trace.equalities})),
    )
