"""One result of a listing as the cells of one line."""

from collections.abc import Iterable

from cognee_iceberg.lakehouse.results import (
    Affected,
    Audit,
    DatedChange,
    JoinKey,
    Match,
    TableCommit,
    TableSummary,
)
from cognee_iceberg.render import phrases
from cognee_iceberg.text import clipped, listed, plain

Cells = tuple[str, ...]
Result = TableSummary | Match | DatedChange | TableCommit | JoinKey | Affected | Audit


def cells(result: Result, *, qualified: bool) -> list[Cells]:
    """The lines of a result. `qualified` puts the catalog before each name."""
    prefix = f"{result.catalog}:" if qualified and not isinstance(result, TableCommit) else ""
    doubt = (f"UNVERIFIED ({clipped(result.unverified, 120)})",) if result.unverified else ()
    return [tuple(map(plain, (*line, *doubt))) for line in _lines(result, prefix)]


def _lines(result: Result, prefix: str) -> Iterable[Cells]:
    match result:
        case TableSummary():
            matched = (listed(result.columns, 30),) if result.columns else ()
            about = clipped(result.description or "", 100)
            yield prefix + result.name, result.kind, result.owner or "-", *matched, about
        case Match():
            name = prefix + result.name + (" (view)" if result.kind == "view" else "")
            facts = [clipped(result.description, 100)] if result.description else []
            facts += [phrases.partitioning(result.partitioning)] if result.partitioning else []
            yield name, f"{result.score:.2f}", "; ".join(facts) or "-", result.why
        case DatedChange():
            what = phrases.what_changed(result) + (" (breaking)" if result.breaking else "")
            yield phrases.time(result.at, exact=result.exact), prefix + result.table, what
        case TableCommit():
            marks = [f"{ref.kind} {ref.name}" for ref in result.refs]
            marks += [f"rolled back to at {phrases.time(at)}" for at in result.restored_at]
            yield result.id, phrases.commit(result), listed(marks)
        case JoinKey():
            yield (
                f"{prefix}{result.source} -> {result.target}",
                f"{result.confidence:.2f}",
                result.reason,
            )
        case Affected():
            yield prefix + result.view, f"via {listed(result.via)}", _effect(result)
        case Audit():
            yield from ((prefix + result.name, f.kind, f.evidence) for f in result.findings)


def _effect(view: Affected) -> str:
    effects = [f"feeds {listed(view.columns)}"] if view.columns else []
    if view.filters:
        effects.append("decides its rows")
    if view.broken:
        effects.append(f"BROKEN: {listed(view.faults)}")
    return "; ".join(effects)
