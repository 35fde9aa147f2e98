"""Finds the catalog, namespace, table or column that a user means, or says what comes close."""

import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from itertools import product

from msgspec.structs import replace

from cognee_iceberg.errors import UnknownNameError
from cognee_iceberg.model import Endpoint, dotted, split
from cognee_iceberg.model.edges import OUTSIDE
from cognee_iceberg.model.names import is_name
from cognee_iceberg.render import phrases
from cognee_iceberg.store import Store, past
from cognee_iceberg.store.lineage import outside_columns
from cognee_iceberg.text import folded, listed, nearest, suggest


def catalogs(store: Store, only: str | None = None) -> list[str]:
    names = [state.name for state in store.catalogs()]
    return names if only is None else [choose("catalog", only, names)]


def choose(noun: str, wanted: str, names: Collection[str]) -> str:
    """The name as given, or the only one that differs just in letter case or Unicode form."""
    if wanted in names:
        return wanted
    alike = [name for name in names if folded(name) == folded(wanted.strip())]
    if len(alike) == 1:
        return alike[0]
    raise UnknownNameError(f"There is no {noun} {wanted!r}.{suggest(wanted, names)}")


def find_table(
    store: Store, text: str, catalog: str | None = None, *, dropped: bool = False
) -> Endpoint:
    """Resolve `name`, `catalog:name` or `catalog.name`. With `dropped`, it may be gone."""
    among = catalogs(store, catalog)
    if address := _look_up(store, among, text, dropped):
        return address
    raise _renamed(store, among, text) or _unknown(store, among, text)


def find_asset(
    store: Store, text: str, column: str | None = None, *, dropped: bool = False
) -> Endpoint:
    """A table or else an outside asset, or a column of either. With `dropped`, it may be gone."""
    among = catalogs(store)
    could_be_table = bool(among) and is_name(text.strip())
    address = _look_up(store, among, text, dropped) if could_be_table else None
    if not address and (others := store.outside_names()):
        if could_be_table and (error := _renamed(store, among, text)):
            raise error
        address = _outside(store, among, others, text)
    address = address or find_table(store, text, dropped=dropped)
    if column is None:
        return address
    return replace(address, column=find_column(store, address, column, former=dropped))


def _outside(store: Store, among: list[str], others: list[str], text: str) -> Endpoint | None:
    """By its whole name, or by an ending that nothing else has."""
    wanted = folded(text.strip())
    endings = tuple(separator + wanted for separator in "./:")
    found = (
        [name for name in others if name == text]
        or [name for name in others if folded(name) == wanted]
        or [name for name in others if folded(name).endswith(endings)]
    )
    if not found and not among:
        raise UnknownNameError(f"There is no dataset {text!r}.{suggest(text, others)}")
    options = list(found)
    if found and folded(found[0]) != wanted:
        options += (n for each in among for n in store.names(each) if folded(n).endswith(endings))
    if len(options) > 1:
        raise UnknownNameError(f"{text!r} could be any of {listed(options)}. Pick one.")
    return Endpoint(OUTSIDE, found[0]) if found else None


def _look_up(store: Store, among: list[str], text: str, dropped: bool) -> Endpoint | None:
    readings = _readings(among, text)

    def held(catalog: str, name: str) -> Iterable[str]:
        return store.ids(catalog, [name])

    def once_held(catalog: str, name: str) -> Iterable[str]:
        return {name} & past.drops(store, catalog).keys()

    def alike(catalog: str, name: str) -> Iterable[str]:
        wanted = folded(name)
        return (other for other in store.names(catalog) if folded(other) == wanted)

    # Engines write `catalog.namespace.table`. A namespace of the catalog's name comes first.
    as_engines_do = _prefixed(among, text, ".")
    for tried, look_up in product((readings, as_engines_do), (held, once_held, alike)):
        if address := _only(text, tried, look_up):
            if look_up is once_held and not dropped:
                at = phrases.time(past.drops(store, address.catalog)[address.table], exact=False)
                raise UnknownNameError(f"Table {address.table} was dropped, {at}.")
            return address
    return None


def scope(
    store: Store, catalog: str | None, table: str | None, *, dropped: bool = False
) -> tuple[list[str], str | None]:
    """The catalogs to look in, and the one table to look at if there is one."""
    if table is None:
        return catalogs(store, catalog), None
    address = find_table(store, table, catalog, dropped=dropped)
    return [address.catalog], address.table


def find_column(store: Store, table: Endpoint, column: str, *, former: bool = True) -> str:
    """A column that the table has or, with `former`, once had."""
    if not column.strip():
        raise UnknownNameError("The column's name is empty.")
    if table.catalog == OUTSIDE:  # It may have columns that no job names.
        with suppress(UnknownNameError):
            return choose("column", column, outside_columns(store, table.table))
    for held in store.tables(table.catalog, [table.table]):
        known = {each.name for each in held.columns}
        if former and column not in known:
            changes = (event.change() for event in past.events(store, table.catalog, table.table))
            names = (c.old if c.kind == "column_renamed" else c.column for c in changes)
            known.update(filter(None, names))
        return choose(f"column in {table} named", column, known)
    return column


def in_namespace(store: Store, among: list[str], namespace: str | None) -> Callable[[str], bool]:
    """A test of whether a table's name lies in a namespace, at any depth."""
    prefix = namespace_prefix(store, among, namespace)
    return lambda name: name.startswith(prefix)


def namespace_prefix(store: Store, among: list[str], namespace: str | None) -> str:
    """What the names of its tables start with."""
    if namespace is None:
        return ""
    known = {found.name for catalog in among for found in store.namespaces(catalog)}
    return choose("namespace", _canonical(namespace), known) + "."


def _readings(names: list[str], text: str) -> list[Endpoint]:
    """A colon is part of the name, unless a catalog's name stands before it."""
    if not names:
        raise UnknownNameError(f"There is no table {text!r}: no catalog has been synced yet.")
    return _prefixed(names, text, ":") or [Endpoint(catalog, _canonical(text)) for catalog in names]


def _prefixed(names: list[str], text: str, separator: str) -> list[Endpoint]:
    text = re.sub(r"^[`\"]([^`\"]+)[`\"]", r"\1", text.strip())
    found = [
        Endpoint(catalog, _canonical(text[len(catalog) + 1 :]))
        for catalog in names
        if text.casefold().startswith(catalog.casefold() + separator)
    ]
    return [address for address in found if text.startswith(address.catalog)] or found


def _canonical(name: str) -> str:
    return dotted(split(name.strip().replace("\0", "\ufffd").encode(errors="replace").decode()))


def _only(
    text: str, readings: list[Endpoint], look_up: Callable[[str, str], Iterable[str]]
) -> Endpoint | None:
    found = [Endpoint(r.catalog, name) for r in readings for name in look_up(r.catalog, r.table)]
    if len(found) > 1:
        options = ", ".join(f"{each.catalog}:{each}" for each in found)
        tables = [(each.catalog, each.table) for each in found]
        raise UnknownNameError(f"{text!r} could be any of {options}. Pick one.", tables)
    return found[0] if found else None


def _renamed(store: Store, among: list[str], text: str) -> UnknownNameError | None:
    for reading in _readings(among, text) + _prefixed(among, text, "."):
        for event in sorted(past.events(store, reading.catalog, breaking=True), reverse=True):
            change = event.change()
            if change.kind == "table_renamed" and change.old == reading.table:
                said = f"Table {reading} was renamed, and is now {change.table}."
                return UnknownNameError(said, [(change.catalog, change.table)])
    return None


def _unknown(store: Store, among: list[str], text: str) -> UnknownNameError:
    readings = _readings(among, text)
    names = {name for reading in readings for name in store.names(reading.catalog)}
    near = nearest(readings[0].table, names)
    return UnknownNameError(
        f"There is no table {text!r}.{suggest(readings[0].table, names, near)}",
        [(r.catalog, name) for r in readings for name in store.ids(r.catalog, near)],
    )
