"""Which of our tables a job means by a name or a location. A guess is always told as one."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from cognee_iceberg.lineage.locate import Facet, spellings
from cognee_iceberg.model import Value, split
from cognee_iceberg.model.jobs import Dataset, KnownTable
from cognee_iceberg.text import folded
from cognee_iceberg.words import vocabulary

_OTHER_SYSTEMS = vocabulary(
    """bigquery cassandra clickhouse delta druid elasticsearch hudi jdbc kafka kinesis mariadb
    memory mongo mongodb mssql mysql oracle paimon pg pinot postgres postgresql redis redshift
    snowflake sqlserver system tpcds tpch"""
)
"""Words in an engine's name for a catalog that show it to be no Iceberg catalog."""
_SAME_METASTORE = vocabulary("spark_catalog hive hive_metastore glue glue_catalog awsdatacatalog")
"""Names under which an engine reaches the same tables as through its Iceberg catalog."""
_LAST_PART = "*."
_UNIQUE_SUFFIX = re.compile(r"[-_][0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}\Z")
"""What Trino and Nessie add to a table's folder, anew each time that the table is created."""
_URL = re.compile(r"(?:([a-z][\w+.-]*):(?://([^/]*))?)?(.*)", re.IGNORECASE | re.DOTALL)
_SCHEMES = {"s3a": "s3", "s3n": "s3", "gcs": "gs", "abfss": "abfs", "wasbs": "wasb", "file": ""}


class Placement(NamedTuple):
    table: KnownTable | None = None
    """None for a dataset outside the catalogs."""
    facet: Facet = "rows"
    former_name: str = ""
    """The name that the job uses, if the table has another now."""
    doubt: str = ""
    """Why this may be the wrong table or, with none, why one of ours may be the right one."""


class _Candidate(NamedTuple):
    table: KnownTable
    facet: Facet
    former_name: str
    prefix: str
    """The engine's name for the catalog, if the job gave one."""


class _PrefixRank(NamedTuple):
    """How likely an engine's name for a catalog means ours, against its other names."""

    sure: bool = False
    iceberg: bool = False
    written: int = 0
    named: int = 0


class Census(Value, frozen=True):
    """How all the jobs of a source name tables. It changes only when a name finds other tables."""

    ranks: dict[tuple[str, str], dict[str, _PrefixRank]] = {}
    """By server and our catalog, the rank of each name that the engine may have for it."""
    places: frozenset[tuple[str, str]] = frozenset()
    """The locations that they give."""


def search_terms(table: KnownTable) -> list[str]:
    """All that a view or a job may find a table by."""
    terms = [table.name, _LAST_PART + split(table.name)[-1], *table.former_names]
    return [*terms, _place_term(table.location)] if table.location else terms


class TableDirectory:
    """Our tables by name and by location. A live one hides a dropped or renamed namesake."""

    def __init__(
        self,
        find: Callable[[Collection[str]], Mapping[str, list[KnownTable]]],
        addresses: Mapping[str, Collection[str]],
    ) -> None:
        """`find` gives at least the tables with each of some `search_terms`, in any letter case.

        `addresses` has each catalog's URI and warehouse.
        """
        self.addresses = {name: sorted(set(map(_place, each))) for name, each in addresses.items()}
        self._find = find
        self._found: dict[str, list[KnownTable]] = {}

    def load(self, datasets: Iterable[Dataset]) -> None:
        """Ask at once for what `at` and `named` would ask for one by one."""
        self._load({term for d in set(datasets) for term in _terms(d)} - self._found.keys())

    def sought_by(self, dataset: Dataset) -> set[str]:
        """A change to a table with none of these terms leaves the dataset where it is."""
        named = [found.table for found in self.named(dataset)]
        terms = {
            *_terms(dataset),
            *(table.name for table in (*named, *self.beside(dataset.location))),
        }
        return terms.union(
            _place_term(t.location) for t in named if t.location and dataset.location
        )

    def at(self, location: str) -> list[KnownTable]:
        found = [t for t in self.beside(location) if _place(t.location or "") == _place(location)]
        return [table for table in found if not table.dropped] or found

    def beside(self, location: str) -> list[KnownTable]:
        """The tables whose folder is this one, but for any unique suffix."""
        if not location:
            return []
        term = _place_term(location)
        return [t for t in self._with(term) if t.location and _place_term(t.location) == term]

    def named(self, dataset: Dataset) -> list[_Candidate]:
        """One for each catalog that has the name, as it stands or less its first part."""
        for prefix, name, facet in _readings(dataset):
            tables = self._with(name)
            if len(dataset.name) == 1:
                alike = (t for t in tables if _LAST_PART + folded(split(t.name)[-1]) == name)
                return [_Candidate(t, facet, "", prefix) for t in alike if not t.dropped]
            found = {t.catalog: (t, n) for t in tables for n in t.former_names if folded(n) == name}
            found |= {t.catalog: (t, "") for t in tables if folded(t.name) == name}
            if found:
                return [_Candidate(t, facet, former, prefix) for t, former in found.values()]
        return []

    def _with(self, term: str) -> list[KnownTable]:
        if term not in self._found:
            self._load([term])
        return self._found[term]

    def _load(self, terms: Collection[str]) -> None:
        for term, tables in self._find(terms).items():
            self._found[term] = sorted(tables, key=lambda t: (not t.dropped, t.name, t.catalog))


def _terms(dataset: Dataset) -> list[str]:
    names = [name for _, name, _ in _readings(dataset)]
    return [*names, _place_term(dataset.location)] if dataset.location else names


@lru_cache(maxsize=1 << 14)
def _readings(dataset: Dataset) -> list[tuple[str, str, Facet]]:
    """The names that a dataset may stand for, folded, each after the part taken for a catalog."""
    if not dataset.name:
        return []
    # dbt builds a table under this name and swaps it in, often with no event to say so.
    name = (*dataset.name[:-1], dataset.name[-1].removesuffix("__dbt_tmp"))
    if len(name) == 1:
        return [("", _LAST_PART + folded(name[0]), "rows")]
    return [
        (prefix, folded(spelling), facet)
        for prefix, rest in (("", name), (folded(name[0]), name[1:]))
        for spelling, facet in spellings([rest])
    ]


class Matcher:
    """Places the datasets of one source. What it calls one table tells what it calls others."""

    def __init__(
        self, directory: TableDirectory, catalogs: Mapping[str, str], census: Census | None = None
    ) -> None:
        """`catalogs` gives our name for an engine's, as `import --catalog` does.

        Without a `census`, call `take_census` first.
        """
        self.directory, self.census = directory, census or Census()
        self._placed = dict[Dataset, Placement]()
        self._catalogs = {folded(prefix): catalog for prefix, catalog in catalogs.items()}
        self._ours = {folded(name): name for name in directory.addresses}

    def take_census(self, read: Collection[Dataset], written: Collection[Dataset]) -> None:
        """Count what all the jobs of the source name."""
        datasets = {*read, *written}
        ranks = defaultdict[tuple[str, str], dict[str, _PrefixRank]](dict)
        for dataset in datasets:
            for found in (
                self._candidates(dataset) if not self.directory.at(dataset.location) else ()
            ):
                rivals = ranks[_system(dataset), found.table.catalog]
                rank = rivals.get(found.prefix, _PrefixRank())
                rivals[found.prefix] = _PrefixRank(
                    rank.sure or self._is_sure(dataset, found),
                    rank.iceberg or dataset.holder == "iceberg" or "iceberg" in found.prefix,
                    rank.written + (dataset in written),
                    rank.named + 1,
                )
        places = frozenset(_place(dataset.location) for dataset in datasets if dataset.location)
        self.census = Census(dict(ranks), places)

    def place(self, dataset: Dataset) -> Placement:
        if dataset not in self._placed:
            self._placed[dataset] = self._place(dataset)
        return self._placed[dataset]

    def _place(self, dataset: Dataset) -> Placement:
        if dataset.holder == "other":
            return Placement()
        found = list(self._candidates(dataset))
        if there := self.directory.at(dataset.location):
            # One table can be registered twice. Then the name decides.
            agreed = [each.table for each in found if each.table in there]
            # A job goes by name, so after a swap it means the table that has taken the name.
            vacated = {(table.catalog, name) for table in there for name in table.former_names}
            agreed = agreed or [t for t, *_ in found if (t.catalog, t.name) in vacated]
            chosen = [t for t in agreed or there if t.catalog == self._catalogs.get("")]
            first, *others = chosen or agreed or there
            return Placement(first, doubt="several tables have its location" if others else "")
        if not dataset.name:  # Flink gives only a location, which a rebuild may have changed.
            beside = [t for t in self.directory.beside(dataset.location) if not t.dropped]
            if len(beside) == 1:
                return Placement(beside[0], doubt="a table's folder, but for its unique suffix")
        found = [each for each in found if self._is_sure(dataset, each)] or found
        if len(found) > 1:
            names = " or ".join(sorted(f"{c.table.catalog}:{c.table.name}" for c in found)[:5])
            return Placement(doubt=f"it could be {names}")
        if not found:
            return Placement()
        [(table, facet, former_name, _)] = found
        accepted, doubt = self._judge(dataset, found[0])
        return Placement(table, facet, former_name, doubt) if accepted else Placement(doubt=doubt)

    def _candidates(self, dataset: Dataset) -> Iterator[_Candidate]:
        for found in self.directory.named(dataset) if dataset.holder != "other" else ():
            prefix = found.prefix
            catalog = self._catalogs.get(prefix, self._ours.get(prefix))
            if catalog is None and _OTHER_SYSTEMS.isdisjoint(re.findall("[a-z]+", prefix)):
                catalog = self._catalogs.get("", found.table.catalog)
            elif catalog is None and dataset.holder == "iceberg":
                catalog = found.table.catalog
            if catalog is not None and folded(catalog) == folded(found.table.catalog):
                yield found

    def _is_sure(self, dataset: Dataset, found: _Candidate) -> bool:
        addresses = self.directory.addresses[found.table.catalog]
        return (
            found.prefix in self._catalogs
            or found.prefix in self._ours
            or bool(dataset.catalog_uri and _place(dataset.catalog_uri) in addresses)
        )

    def _judge(self, dataset: Dataset, found: _Candidate) -> tuple[bool, str]:
        """Whether to take the only table of that name, and what speaks against it."""
        table, prefix = found.table, found.prefix
        if len(dataset.name) == 1:
            return dataset.holder != "warehouse", "a name with no namespace"
        if self._is_sure(dataset, found):
            return True, ""
        told = "" in self._catalogs
        if dataset.holder == "warehouse" and not told:
            return False, f"a warehouse's table with the name of one in catalog {table.catalog}"
        if dataset.location and table.location and _root(dataset.location) != _root(table.location):
            where = f"the name of a table in catalog {table.catalog}, but other storage"
            is_named_by_place = _place(table.location) in self.census.places
            return not (is_named_by_place and table in self.directory.at(table.location)), where
        if not prefix:
            return True, ""
        rivals = self.census.ranks.get((_system(dataset), table.catalog), {})
        ranks = {name: rank for name, rank in rivals.items() if name}
        own = ranks.pop(prefix, _PrefixRank())
        leads = all(own > rival for rival in ranks.values())
        if leads and (own.iceberg or told) and not any(r.iceberg for r in ranks.values()):
            return True, ""
        return leads or prefix in _SAME_METASTORE, f"{prefix} may be catalog {table.catalog}"


@lru_cache(maxsize=1 << 12)
def _place(url: str) -> tuple[str, str]:
    """The storage and the path in it, whichever way an engine spells them."""
    parts = _URL.fullmatch(url.strip())
    assert parts
    scheme, host, path = (parts[1] or "").lower(), (parts[2] or "").lower(), parts[3]
    scheme = _SCHEMES.get(scheme, scheme)
    return f"{scheme}://{host}" if scheme else "", "/".join(filter(None, path.split("/")))


def _place_term(url: str) -> str:
    return _UNIQUE_SUFFIX.sub("", "/".join(_place(url)))


def _root(url: str) -> str:
    return _place(url)[0]


def _system(dataset: Dataset) -> str:
    """Each server has its own names for catalogs."""
    url = dataset.label if "://" in dataset.label else dataset.catalog_uri
    return _root(url) if url else ""
