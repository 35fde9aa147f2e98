"""Traces again the views that a change can reach."""

from collections.abc import Collection, Iterable
from functools import cache, lru_cache

from cognee_iceberg import lineage
from cognee_iceberg.lineage.locate import SURROUNDINGS, Locator, Namesakes, namespace_term
from cognee_iceberg.model import Endpoint, SqlTrace
from cognee_iceberg.model.jobs import KnownTable
from cognee_iceberg.model.provenance import VIEW_SQL
from cognee_iceberg.store import Store, jobs, linked, name_index, sources, view_inputs


def namespace_keys(store: Store, catalog: str) -> frozenset[int]:
    names = view_inputs.namespace_names(store, catalog)
    return frozenset(name_index.key_of(namespace_term(name)) for name in names)


def keys_of_changes(before: linked.LinkState, now: linked.LinkState) -> set[int]:
    """What a view may have looked up, besides tables, that has another answer now."""
    keys = set(before.namespaces ^ now.namespaces)
    if before.surroundings != now.surroundings:
        keys.add(name_index.key_of(SURROUNDINGS))
    return keys


class ViewUpdate:
    """Making one does the work, so that the transaction around `save` is short."""

    def __init__(
        self,
        store: Store,
        catalog: str,
        names: Collection[str],
        changed: Collection[int],
        suspects: Collection[int],
        skipped: Collection[int] | None,
    ) -> None:
        """`names` and `changed` are those of the changed tables, and `suspects` may read them."""
        self._store, self._catalog, self._changed = store, catalog, changed
        self._finder = name_index.TableFinder(store.db)
        self._foreign: dict[Endpoint, KnownTable] = {}
        reached = view_inputs.with_views_downstream(store, catalog, {*changed, *suspects})
        self._ids = {name: id for name, (id, _) in reached.items()}
        self._known = known = sources.table_facts(store, catalog, SqlTrace, reached)
        views = [name for name, (_, kind) in reached.items() if kind == "view"]
        inputs = {n: t.mentions for n, t in known.items() if t.materialized and n not in names}
        inputs |= view_inputs.refresh_inputs(store, catalog, names)

        locator = Locator(
            self._namesakes,
            [namespace.identifier for namespace in store.namespaces(catalog) if views],
            store.surroundings(catalog),
            stale=lambda: view_inputs.stale_tables(store, catalog, skipped),
        )
        load = lru_cache(maxsize=1024)(lambda t: next(store.tables(t.catalog, [t.table])))
        self._traces, self._edges = lineage.update_lineage(
            catalog, known, names, views, load, locator, cache(self._is_broken)
        )
        self._sought: dict[str, Iterable[str]] = {
            view.name: locator.sought_by(view, self._traces[view.name])
            for view in store.tables(catalog, views)
        }
        for name, used in inputs.items():
            trace = self._traces[name] = lineage.trace_materialized(used, locator)
            self._edges[name] = trace.edges(Endpoint(catalog, name), {}, ())
            self._sought[name] = used
        self.provisional = [name for name, trace in self._traces.items() if trace.provisional]

    def save(self) -> bool:
        """False, with nothing written, if another catalog's tables have changed since."""
        store, traces, ids = self._store, self._traces, self._ids
        read = (self._foreign[table] for trace in traces.values() for table in trace.elsewhere)
        if not jobs.are_current(store.db, read):
            return False
        no_longer_views = self._known.keys() - traces.keys()
        facts = ((Endpoint(self._catalog, view), trace) for view, trace in traces.items())
        sources.put_facts(store, VIEW_SQL, self._tables(*traces, *no_longer_views), facts)
        edges = (edge for found in self._edges.values() for edge in found)
        sources.put_edges(store, VIEW_SQL, self._tables(*self._edges, *no_longer_views), edges)
        sought = {ids[name]: self._sought.get(name, ()) for name in (*traces, *no_longer_views)}
        name_index.put_sought_by_views(store.db, sought)

        equated = {id: set[str]() for id in self._changed}
        for name, trace in traces.items():
            if ids[name] in equated or trace.equalities != self._known[name].equalities:
                equated[ids[name]] = {end.table for pair in trace.equalities for end in pair}
        linked.put_equated(store.db, self._catalog, equated)
        return True

    def _tables(self, *names: str) -> list[Endpoint]:
        return [Endpoint(self._catalog, name) for name in sorted(names)]

    def _namesakes(self, folded: str) -> Namesakes:
        found = Namesakes([], {})
        for table in self._finder([folded])[folded]:
            is_named = table.name.casefold() == folded
            if table.catalog != self._catalog:
                if is_named and not table.dropped:
                    self._foreign[end := Endpoint(table.catalog, table.name)] = table
                    held = found.elsewhere.get(table.catalog.casefold(), end)
                    found.elsewhere[table.catalog.casefold()] = max(held, end)
            elif is_named and not table.dropped:
                found.names.append(table.name)
            elif is_named or folded in map(str.casefold, table.former_names):
                found.is_former = True
        return found

    def _is_broken(self, name: str) -> bool:
        if name in self._ids:  # It may have been a broken view, but it is a table now.
            return False
        trace = sources.table_facts(self._store, self._catalog, SqlTrace, [name]).get(name)
        return bool(trace and trace.broken)
