"""Tables and views written in one line each."""

from itertools import count
from types import SimpleNamespace

from msgspec.structs import asdict

from cognee_iceberg.lineage import Locator, update_lineage
from cognee_iceberg.lineage.locate import Namesakes
from cognee_iceberg.model import Column, Query, Table, View, quote, split
from cognee_iceberg.model.surroundings import Surroundings


def table(name, columns, *, key="", docs=None, **fields):
    """`columns` is `"id:long email"` (a string unless typed) or a dict, whose values may nest."""
    ids = count(1)

    def flatten(spec, prefix="", parent=None, slot=False):
        if isinstance(spec, str):
            spec = dict([*item.split(":"), "string"][:2] for item in spec.split())
        for label, kind in spec.items():
            path, number = prefix + quote(label), next(ids)
            yield Column(
                number,
                path,
                _spell(kind),
                doc=(docs or {}).get(path),
                identifier=path in key.split(),
                parent=parent,
                slot=slot,
            )
            if isinstance(kind, dict):
                yield from flatten(kind, f"{path}.", number)
            elif isinstance(kind, list):
                slots = ["element"] if len(kind) == 1 else ["key", "value"]
                yield from flatten(dict(zip(slots, kind, strict=True)), f"{path}.", number, True)

    return Table("lake", split(name), tuple(flatten(columns)), **fields)


def _spell(kind):
    if isinstance(kind, list):
        return f"{'list' if len(kind) == 1 else 'map'}<{', '.join(map(_spell, kind))}>"
    return "struct" if isinstance(kind, dict) else kind


def view(name, columns, sql, *, dialect="spark", catalog=None, namespace=(), **fields):
    return table(name, columns, view=View(1, (Query(dialect, sql),), catalog, namespace), **fields)


def traced(tables, namespaces=(), known=None, changed=()):
    """The traces and the edges of the views among the tables, by view."""
    named = {entry.name: entry for entry in tables}
    views = [name for name in named if named[name].view]

    def namesakes(folded):
        return Namesakes([name for name in named if name.casefold() == folded], {})

    locator = Locator(namesakes, [*namespaces, *(t.namespace for t in tables)], Surroundings())
    catalog = named[views[0]].catalog if views else ""
    return update_lineage(catalog, known or {}, changed, views, lambda t: named[t.table], locator)


def lineages(*tables, namespaces=()):
    """By view, its trace with the origins of its `columns` and the columns that it `uses`."""
    traces, edges = traced(tables, namespaces)
    found = {}
    for name, trace in traces.items():
        found[name] = SimpleNamespace(**asdict(trace), broken=trace.broken, columns={}, uses=[])
        for edge in edges[name]:
            if edge.kind == "derived_from":
                found[name].columns.setdefault(edge.start.column, []).append(edge.end)
            elif edge.kind == "filters_on":
                found[name].uses.append(edge.end)
    return found


CUSTOMERS = table(
    "sales.customers",
    {
        "customer_id": "long",
        "name": "string",
        "address": {"street": "string", "city": "string"},
        "phones": [{"kind": "string", "num": "string"}],
        "attrs": ["string", "string"],
    },
    key="customer_id",
)
ORDERS = table("sales.orders", "order_id:long customer_id:long amount:double status")
