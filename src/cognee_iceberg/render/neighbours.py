"""What a table is built from and what reads it, as its description tells them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from cognee_iceberg.model import Endpoint, TableRecord, Value
from cognee_iceberg.model.provenance import VIEW_SQL
from cognee_iceberg.render.sections import Item, Section
from cognee_iceberg.text import listed

BUILT_FROM, READ_BY = "Built from (its upstream lineage)", "Read by (its downstream lineage)"

_MOST = 20


class Neighbour(Value, frozen=True):
    """What lies one step of lineage away, by one view or job."""

    name: str
    """`catalog:name` if it is in another catalog."""
    outside: str | None
    """If it is in no catalog, its kind: `external`, `dashboard` and so on."""
    source: str
    job: str | None
    possible: bool
    """True if only SQL that could not be traced names it."""
    confidence: float

    @property
    def traits(self) -> tuple[str, ...]:
        guess = self.confidence < 1 and "matched by a guess"
        return tuple(trait for trait in (self.outside, guess) if trait)

    @property
    def maker(self) -> str:
        return f"job {self.job} of {self.source}" if self.job else self.source


def of(record: TableRecord, *, upstream: bool) -> tuple[Neighbour, ...]:
    own = Endpoint(record.table.catalog, record.table.name)
    found = []
    for edge in record.edges:
        near, far = (edge.start, edge.end) if upstream else (edge.end, edge.start)
        if edge.kind == "joins" or near != own or far == own or edge.may_end_at_a_drop:
            continue
        outside = record.outside_kinds.get(far.table, "external") if not far.catalog else None
        origin = edge.source, edge.job or None
        name = far.seen_from(own.catalog)
        found.append(Neighbour(name, outside, *origin, edge.kind == "may_read", edge.confidence))
    return tuple(dict.fromkeys(found))


def names(found: Sequence[Neighbour], *, possible: bool = False) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each.name for each in found if each.possible == possible))


def sections(upstream: Sequence[Neighbour], downstream: Sequence[Neighbour]) -> Iterator[Section]:
    for title, items in (
        (BUILT_FROM, _inputs([each for each in upstream if not each.possible])),
        (READ_BY, _readers([each for each in downstream if not each.possible])),
        (
            "Possibly reads (its SQL could not be traced)",
            _inputs([each for each in upstream if each.possible]),
        ),
        (
            "Possibly read by (their SQL could not be traced)",
            _readers([each for each in downstream if each.possible]),
        ),
    ):
        yield Section(title, items[:_MOST], len(items))


def _inputs(found: Sequence[Neighbour]) -> list[Item]:
    """A line for each that its own SQL reads, and one for all that a job does."""
    by_job = defaultdict(list)
    for each in found:
        if each.source != VIEW_SQL:
            traits = f" ({', '.join(each.traits)})" if each.traits else ""
            by_job[each.maker].append(each.name + traits)
    return [
        *(Item(each.name) for each in found if each.source == VIEW_SQL),
        *(Item(f"By {maker}", listed(inputs, _MOST)) for maker, inputs in by_job.items()),
    ]


def _readers(found: Sequence[Neighbour]) -> list[Item]:
    """Dashboards come first, since people ask about them and a card has little room."""
    return [
        Item(each.name, "" if each.source == VIEW_SQL else f"by {each.maker}", each.traits)
        for each in sorted(found, key=lambda each: each.outside in (None, "external"))
    ]
