"""Keeps every view's lineage current, tracing only the views that a change can reach."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from msgspec.structs import replace

from cognee_iceberg.lineage.locate import WHOLE_TABLE, Located, Locator
from cognee_iceberg.model import Identifier, Lineage, Table
from cognee_iceberg.model.surroundings import Surroundings


def update_lineage(
    known: Mapping[str, Lineage],
    changed: Collection[str],
    tables: Mapping[str, Table],
    views: Collection[str],
    namespaces: Iterable[Identifier],
    surroundings: Surroundings,
) -> dict[str, Lineage]:
    """The lineage of every view, the same as if nothing had been `known`.

    `changed` names what was added, altered or removed since. `namespaces` adds those that hold
    no table, in which a table that a view names is missing rather than external.
    """
    if not views:
        return {}
    changed = set(changed)
    locator = Locator(list(tables), namespaces, surroundings)
    lineages, stale = {}, []
    for name in sorted(views):
        old = known.get(name)
        if (
            old
            and name not in changed
            and changed.isdisjoint(old.tables)
            and _still_holds(old, locator.locate(tables[name], old.mentions))
        ):
            lineages[name] = old
        else:
            stale.append(name)
    if stale:
        from cognee_iceberg.lineage.trace import Tracer  # sqlglot is slow to import.

        tracer = Tracer(tables, locator)
        lineages |= {name: tracer.trace(tables[name]) for name in stale}
    return _spread_breakage(dict(sorted(lineages.items())))


def _still_holds(old: Lineage, now: Located) -> bool:
    missing = tuple(ref.table for ref in old.missing if ref.column == WHOLE_TABLE)
    return (old.tables, missing, old.external) == (now.tables, now.missing, now.external)


def _spread_breakage(lineages: dict[str, Lineage]) -> dict[str, Lineage]:
    """A view is broken by a broken view that it reads, and by a cycle of views."""
    readers = defaultdict(list)
    waiting = {}
    for view, lineage in lineages.items():
        upstream = [name for name in lineage.tables if name in lineages]
        waiting[view] = len(upstream)
        for name in upstream:
            readers[name].append(view)
    # Soundness spreads up from the tables, so it never enters a cycle.
    sound = [view for view, count in waiting.items() if not count and not lineages[view].faults]
    for name in sound:
        for view in readers[name]:
            waiting[view] -= 1
            if not waiting[view] and not lineages[view].faults:
                sound.append(view)
    broken = lineages.keys() - sound
    return {
        view: replace(lineage, broken_upstream=tuple(n for n in lineage.tables if n in broken))
        for view, lineage in lineages.items()
    }
