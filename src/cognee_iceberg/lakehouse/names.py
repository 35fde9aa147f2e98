"""Finds the catalog, namespace, table or column that a user means, or says what comes close."""

from collections.abc import Callable, Collection, Iterable

from cognee_iceberg.errors import UnknownNameError
from cognee_iceberg.model import Endpoint, dotted, split
from cognee_iceberg.render import phrases
from cognee_iceberg.store import Store, past
from cognee_iceberg.text import suggest


def catalogs(store: Store, only: str | None = None) -> list[str]:
    names = [state.name for state in store.catalogs()]
    return names if only is None else [choose("catalog", only, names)]


def choose(noun: str, wanted: str, names: Collection[str]) -> str:
    """The name as given, or the only one that differs from it just in letter case."""
    if wanted in names:
        return wanted
    alike = [name for name in names if name.casefold() == wanted.strip().casefold()]
    if len(alike) == 1:
        return alike[0]
    raise UnknownNameError(f"There is no {noun} {wanted!r}.{suggest(wanted, names)}")


def find_table(
    store: Store, text: str, catalog: str | None = None, *, dropped: bool = False
) -> Endpoint:
    """Resolve `name` or `catalog:name`. With `dropped`, a table that is gone will do."""
    readings = _readings(catalogs(store, catalog), text)

    def held(catalog: str, name: str) -> Iterable[str]:
        return store.ids(catalog, [name])

    def once_held(catalog: str, name: str) -> Iterable[str]:
        return {name} & past.drops(store, catalog).keys()

    def alike(catalog: str, name: str) -> Iterable[str]:
        return (other for other in store.names(catalog) if other.casefold() == name.casefold())

    for look_up in (held, once_held, alike):
        if address := _only(text, readings, look_up):
            if look_up is once_held and not dropped:
                at = phrases.time(past.drops(store, address.catalog)[address.table], exact=False)
                raise UnknownNameError(f"Table {address.table} was dropped, {at}.")
            return address
    raise _unknown(store, text, readings)


def scope(
    store: Store, catalog: str | None, table: str | None, *, dropped: bool = False
) -> tuple[list[str], str | None]:
    """The catalogs to look in, and the one table to look at if there is one."""
    if table is None:
        return catalogs(store, catalog), None
    address = find_table(store, table, catalog, dropped=dropped)
    return [address.catalog], address.table


def find_column(store: Store, table: Endpoint, column: str) -> str:
    """A column that the table has or once had."""
    for record in store.records(table.catalog, [table.table]):
        former = (c.old if c.kind == "column_renamed" else c.column for c in record.changes)
        known = {*(c.name for c in record.table.columns), *filter(None, former)}
        return choose(f"column in {table} named", column, known)
    return column


def in_namespace(store: Store, among: list[str], namespace: str | None) -> Callable[[str], bool]:
    """A test of whether a table's name lies in a namespace, at any depth."""
    if namespace is None:
        return lambda name: True
    known = {found.name for catalog in among for found in store.namespaces(catalog)}
    prefix = choose("namespace", _canonical(namespace), known) + "."
    return lambda name: name.startswith(prefix)


def _readings(names: list[str], text: str) -> list[Endpoint]:
    """A colon is part of the name, unless a catalog's name stands before it."""
    if not names:
        raise UnknownNameError(f"There is no table {text!r}: no catalog has been synced yet.")
    prefixed = [
        Endpoint(catalog, _canonical(text[len(catalog) + 1 :]))
        for catalog in names
        if text.casefold().startswith(catalog.casefold() + ":")
    ]
    exact = [address for address in prefixed if text.startswith(address.catalog + ":")]
    return exact or prefixed or [Endpoint(catalog, _canonical(text)) for catalog in names]


def _canonical(name: str) -> str:
    return dotted(split(name.strip().replace("\0", "\ufffd").encode(errors="replace").decode()))


def _only(
    text: str, readings: list[Endpoint], look_up: Callable[[str, str], Iterable[str]]
) -> Endpoint | None:
    found = [Endpoint(r.catalog, name) for r in readings for name in look_up(r.catalog, r.table)]
    if len(found) > 1:
        options = ", ".join(f"{each.catalog}:{each}" for each in found)
        raise UnknownNameError(f"{text!r} could be any of {options}. Pick one.")
    return found[0] if found else None


def _unknown(store: Store, text: str, readings: list[Endpoint]) -> UnknownNameError:
    for reading in readings:
        for event in sorted(past.events(store, reading.catalog, breaking=True), reverse=True):
            change = event.change()
            if change.kind == "table_renamed" and change.old == reading.table:
                return UnknownNameError(f"Table {reading} was renamed, and is now {change.table}.")
    names = {name for reading in readings for name in store.names(reading.catalog)}
    return UnknownNameError(f"There is no table {text!r}.{suggest(readings[0].table, names)}")
