"""Keeps every view's lineage current, tracing only the views that a change can reach."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping

from msgspec.structs import replace

from cognee_iceberg.lineage.locate import Locator
from cognee_iceberg.model import Edge, Endpoint, SqlTrace, Table
from cognee_iceberg.model.provenance import VIEW_SQL


def update_lineage(
    catalog: str,
    known: Mapping[str, SqlTrace],
    changed: Collection[str],
    views: Iterable[str],
    load: Callable[[Endpoint], Table],
    locator: Locator,
    is_broken: Callable[[str], bool] = lambda name: False,
) -> tuple[dict[str, SqlTrace], dict[str, list[Edge]]]:
    """The traces of `views`, as if nothing had been `known`, and the edges of those traced anew.

    `changed` names what was added, altered or removed since. `is_broken` tells of the other
    tables and views, none of which may read these.
    """
    traces, edges, tracer = {}, {}, None
    for name in sorted(views):
        old, view = known.get(name), load(Endpoint(catalog, name))
        if (
            old
            and not old.materialized
            and not any(table in changed for table in (name, *old.tables))
            and _still_holds(old, view, locator)
        ):
            traces[name] = old
            continue
        from cognee_iceberg.lineage.trace import Tracer  # sqlglot is slow to import.

        tracer = tracer or Tracer(load, locator)
        traces[name], edges[name] = tracer.trace(view)
        if traces[name].faults and name in changed and locator.stale().tables:
            trace, lineage = tracer.trace(view, newer=True)
            if trace.faults != traces[name].faults:
                traces[name], edges[name] = replace(trace, provisional=True), lineage
    return _spread_breakage(traces, is_broken), edges


def trace_materialized(inputs: Iterable[str], locator: Locator) -> SqlTrace:
    """The trace of a materialized view's storage table, given what its last refresh read."""
    found = {name: locator.find(name) for name in sorted(inputs)}
    return SqlTrace(
        tables=tuple(sorted({table for table in found.values() if table})),
        mentions=tuple(found),
        external=tuple(name for name, table in found.items() if not table),
        materialized=True,
        source=VIEW_SQL,
    )


def _still_holds(old: SqlTrace, view: Table, locator: Locator) -> bool:
    if old.unparsed and old.may_read != locator.named_in(view):
        return False
    now = locator.locate(view, old.mentions)
    if old.elsewhere or now.elsewhere:  # What changed in other catalogs is not known here.
        return False
    missing = tuple(ref.table for ref in old.missing if not ref.column)
    return (old.tables, missing, old.external) == (now.tables, now.missing, now.external)


def _spread_breakage(
    traces: dict[str, SqlTrace], is_broken: Callable[[str], bool]
) -> dict[str, SqlTrace]:
    """A view is broken by a broken view that it reads, and by a cycle of views."""
    others = {name for trace in traces.values() for name in trace.tables} - traces.keys()
    broken = traces.keys() | set(filter(is_broken, others))
    readers = defaultdict(list)
    waiting = {}
    for view, trace in traces.items():
        upstream = [name for name in trace.tables if name in broken]
        waiting[view] = len(upstream)
        for name in upstream:
            readers[name].append(view)
    # Soundness spreads up from the tables, so it never enters a cycle.
    sound = [view for view, count in waiting.items() if not count and not traces[view].faults]
    for name in sound:
        for view in readers[name]:
            waiting[view] -= 1
            if not waiting[view] and not traces[view].faults:
                sound.append(view)
    broken.difference_update(sound)
    return {
        view: replace(trace, broken_upstream=tuple(n for n in trace.tables if n in broken))
        for view, trace in traces.items()
    }
