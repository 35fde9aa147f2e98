"""Which of our tables a name in a view's SQL means."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

from cognee_iceberg.model import Endpoint, Identifier, SqlTrace, Table, Value, dotted, split
from cognee_iceberg.model.edges import outside
from cognee_iceberg.model.surroundings import Surroundings

Facet = Literal["rows", "past", "metadata"]
"""What a name reads of its table: the present rows, those of other snapshots, or its metadata."""

SURROUNDINGS = "*"
"""What a view has sought if it asked whether an absent table is merely not synced."""

_METADATA_TABLE = re.compile(
    r"(?:all_)?(?:entries|manifests|(?:data_|delete_)?files)|history|metadata_log_entries"
    r"|partitions|position_deletes|refs|snapshots",
    re.IGNORECASE,
)
_OTHER_SNAPSHOTS = re.compile(
    r"changes|(?:branch|tag)_.+|(?:snapshot_id|at_timestamp)_\d+", re.IGNORECASE
)
_SUFFIX = re.compile(r"([^$@#]+)([$@#].+)")
"""Trino's and Flink's `orders$snapshots`, and Nessie's `orders@branch`."""

_METASTORES = frozenset(("hive", "glue", "awsdatacatalog"))

_QUOTED = r'"([^"\n]++)"|`([^`\n]++)`'
_PART = re.compile(rf"{_QUOTED}|(\w++)")
_CHAIN = re.compile(rf"(?:{_PART.pattern})(?:\s*+\.\s*+(?:{_PART.pattern}))*+")
_MOST_PARTS = 8


class Located(Value, frozen=True):
    """Every name of one view, sorted into four kinds."""

    found: dict[str, tuple[str, Facet]]
    """The table that each mention means."""
    missing: tuple[str, ...]
    """Tables that would be in a namespace we hold, and are not."""
    external: tuple[str, ...]
    foreign: Mapping[str, tuple[Endpoint, Facet]]
    """The mentions of tables that another synced catalog holds."""

    @property
    def elsewhere(self) -> tuple[Endpoint, ...]:
        return tuple(sorted({table for table, _ in self.foreign.values()}))

    @property
    def tables(self) -> tuple[str, ...]:
        return tuple(sorted({name for name, _ in self.found.values()}))


@dataclass
class Namesakes:
    """The tables whose names differ at most in letter case."""

    names: list[str]
    elsewhere: dict[str, Endpoint]
    """Those of other synced catalogs, by the catalog's folded name."""
    is_former: bool = False
    """Whether a table had the name until it was dropped or renamed."""


class Stale(NamedTuple):
    """What the last sync did not confirm."""

    tables: Collection[str] = ()
    namespaces: Collection[str] = ()
    """The folded names of those with no other tables."""

    @classmethod
    def among(cls, tables: Collection[str], every: Iterable[str]) -> "Stale":
        confirmed = {_namespace(name.casefold()) for name in every if name not in tables}
        return cls(tables, {_namespace(name.casefold()) for name in tables} - confirmed)


def namespace_term(name: str) -> str:
    return f"{name}.*"


class Locator:
    """Matches names as engines do: exactly if it can, and otherwise whatever their case."""

    def __init__(
        self,
        look_up: Callable[[str], Namesakes],
        namespaces: Iterable[Identifier],
        surroundings: Surroundings,
        stale: Callable[[], Stale] = Stale,
    ) -> None:
        """`look_up` gives the tables of a folded name."""
        self._surroundings, self._look_up, self.stale = surroundings, look_up, cache(stale)
        self._namespaces = {dotted(namespace).casefold() for namespace in namespaces}
        self._namesakes: dict[str, Namesakes] = {}
        self._sought: set[str] = set()

    def sought_by(self, view: Table, trace: SqlTrace) -> set[str]:
        """The tables, namespaces and `SURROUNDINGS` that a view's trace depends on."""
        self._sought = sought = set[str]()
        self.locate(view, trace.mentions)
        if trace.unparsed:
            self.named_in(view)
        self._sought = set()
        return sought

    def locate(self, view: Table, mentions: Collection[str], *, newer: bool = False) -> Located:
        """A view that is `newer` than the stale tables may know what we have not yet seen."""
        assert view.view
        ours, default = self._catalog_names(view, mentions), _default_catalog(view)
        # Spark records a default catalog only when it is another than the view's own.
        elsewhere = _written_by(view, "spark") and default not in ("", view.catalog.casefold())
        # Dremio reads every name from the view's context first.
        context = view.view.default_namespace if _written_by(view, "dremio") else ()
        found: dict[str, tuple[str, Facet]] = {}
        missing, external, abroad = set(), set(), {}
        for mention in mentions:
            parts = split(mention)
            paths, sure = [parts], not elsewhere
            prefix = parts[0].casefold()
            if len(parts) > 2 and prefix in ours:
                paths, sure = [parts, parts[1:]], ours[prefix]
            readings = list(spellings(paths))
            if newer and any(
                _namespace(name.casefold()) in self.stale().namespaces for name, _ in readings
            ):
                sure = False
            nearby = spellings([(*context, *parts), (*context[1:], *parts)] if context else [])
            match = self._first([*readings, *nearby])
            # A view with the name of the table that it reads shows that one to be elsewhere.
            foreign = (
                elsewhere if len(paths) == 1 else prefix not in (view.catalog.casefold(), default)
            )
            # A session's default catalog may be this one, under a name that we gave to another.
            is_ours = match and not elsewhere and (len(parts) < 3 or prefix == default)
            if not is_ours and (far := self._in_another_catalog(parts, default)):
                abroad[mention] = far
            elif match and not (foreign and match[0] == view.name):
                behind = newer and match[0] in self.stale().tables and match[1] == "rows"
                found[mention] = (match[0], "past") if behind else match
            elif not match and (name := self._lost(readings, sure=sure)):
                missing.add(name)
            else:
                external.add(mention if match else dotted(paths[-1]))
        return Located(found, tuple(sorted(missing)), tuple(sorted(external)), abroad)

    def _in_another_catalog(self, parts: Identifier, default: str) -> tuple[Endpoint, Facet] | None:
        """Only our own name for that catalog leads there."""
        paths = [(default, parts)] if default else []
        if len(parts) > 2 and not self._first(spellings([parts])):
            paths.insert(0, (parts[0].casefold(), parts[1:]))
        for catalog, path in paths:
            for name, facet in spellings([path]):
                if table := self._named(name).elsewhere.get(catalog):
                    return table, facet
        return None

    def named_in(self, view: Table) -> tuple[Endpoint, ...]:
        """The tables, present or gone, whose names are anywhere in the text of a view's SQL."""
        assert view.view
        default = view.view.default_namespace or view.namespace
        found = set()
        texts = [query.sql for query in view.view.queries]
        for name, _ in spellings(names_in_text(texts, default)):
            if table := self.find(name):
                found.add(Endpoint(view.catalog, table))
            elif self._named(name).is_former:
                found.add(outside(name))
        return tuple(sorted(found - {Endpoint(view.catalog, view.name)}))

    def _catalog_names(self, view: Table, mentions: Collection[str]) -> dict[str, bool]:
        """What the view's engine may call this catalog, each with whether that is beyond doubt."""
        ours, default = view.catalog.casefold(), _default_catalog(view)
        hits: Counter[str] = Counter()
        for mention in mentions:
            first, *rest = parts = split(mention)
            if len(rest) > 1 and not (self._is_local(mention) or self._first(spellings([parts]))):
                match = self._first(spellings([tuple(rest)]))
                # `sales.refunds.snapshots` begins with a namespace, though the table is gone.
                suffixed = any(self._is_local(name) for name, _ in spellings([parts]))
                if match or not suffixed or first.casefold() == ours:
                    hits[first.casefold()] += bool(match and match[0] != view.name)
        if default and not _written_by(view, "spark"):
            # The default is the session's. Trino reaches one metastore through several catalogs.
            aliases = [name for name in hits if "iceberg" in name and "iceberg" not in default]
            aliases += _METASTORES if default in _METASTORES else ()
            return {name: bool(hits[name]) for name in aliases} | {ours: True, default: True}
        if default == ours or ours in hits:
            return {ours: True}
        hits.pop(default, None)
        best = max(hits.values(), default=0)
        leaders = [prefix for prefix, count in hits.items() if count == best]
        return dict.fromkeys(leaders if len(leaders) == 1 or not best else (), best > 0)

    def _is_local(self, name: str) -> bool:
        namespace = _namespace(name.casefold())
        self._sought.add(namespace_term(namespace))
        return namespace in self._namespaces

    def _lost(self, readings: list[tuple[str, Facet]], *, sure: bool) -> str | None:
        """The table that is proved absent. Unless the catalog is `sure`, it must have been seen."""
        self._sought.add(SURROUNDINGS)
        verdicts = [(name, self._surroundings.lacks(split(name))) for name, _ in readings]
        if any(lacking is False for _, lacking in verdicts):
            return None
        for name, lacking in verdicts:
            if self._named(name).is_former and (lacking or self._is_local(name)):
                return name
        # `orders$snapshots` is no table's name, but a later reading gives the one that is.
        absent = [n for n, lacking in verdicts if lacking or (sure and self._is_local(n))]
        return next((name for name in absent if not _SUFFIX.fullmatch(split(name)[-1])), None)

    def _first(self, readings: Iterable[tuple[str, Facet]]) -> tuple[str, Facet] | None:
        return next(
            ((table, facet) for name, facet in readings if (table := self.find(name))), None
        )

    def find(self, name: str) -> str | None:
        """The table of a full name that has no catalog before it."""
        alike = self._named(name).names
        if not alike:
            return None
        return name if name in alike else max(alike)

    def _named(self, name: str) -> Namesakes:
        self._sought.add(folded := name.casefold())
        if folded not in self._namesakes:
            self._namesakes[folded] = self._look_up(folded)
        return self._namesakes[folded]


def names_in_text(texts: Collection[str], default: Identifier) -> set[Identifier]:
    """Whatever could be a table's name in SQL that cannot be parsed."""
    # Also without quotes, since those of unreadable SQL may not pair up.
    texts = [*texts, *(re.sub('["`]', " ", text) for text in texts)]
    found = set[Identifier]()
    for chain in {chain[0] for text in texts for chain in _CHAIN.finditer(text)}:
        parts = tuple("".join(part) for part in _PART.findall(chain))
        found.update(
            parts[start : start + length]
            for start in range(len(parts))
            for length in range(2, min(_MOST_PARTS, len(parts) - start) + 1)
        )
        found.update((*default[skip:], parts[0]) for skip in range(min(2, len(default))))
    return found


def _default_catalog(view: Table) -> str:
    return (view.view.default_catalog or "").casefold() if view.view else ""


def _written_by(view: Table, engine: str) -> bool:
    queries = view.view.queries if view.view else ()
    return all(query.dialect.lower().startswith(engine) for query in queries)


def spellings(paths: Collection[Identifier]) -> Iterator[tuple[str, Facet]]:
    """Each name that the paths may mean: first as they stand, then less a suffix."""
    tables: list[tuple[Identifier, Facet]] = [(path, "rows") for path in paths]
    for *before, last in paths:
        if suffixed := _SUFFIX.fullmatch(last):
            is_metadata = "$" in suffixed[2] and not suffixed[2].endswith(("$changelog", "$data"))
            tables.append(((*before, suffixed[1]), "metadata" if is_metadata else "past"))
        elif len(before) > 1 and _METADATA_TABLE.fullmatch(last):
            tables.append((tuple(before), "metadata"))
        elif len(before) > 1 and _OTHER_SNAPSHOTS.fullmatch(last):
            tables.append((tuple(before), "past"))
    for (*namespace, name), facet in tables:
        yield dotted((*namespace, name)), facet
        # Trino writes a nested namespace as one quoted part.
        yield dotted((*(level for part in namespace for level in part.split(".")), name)), facet


def _namespace(name: str) -> str:
    return dotted(split(name)[:-1]) if "`" in name else name.rpartition(".")[0]
