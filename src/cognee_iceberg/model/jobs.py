"""What an import says of jobs, in the jobs' own names for tables. All of it is masked.

It is stored like this, and tied to our tables again whenever they change.
"""

from datetime import datetime
from typing import Literal

from msgspec import msgpack

from cognee_iceberg.model.edges import Derivation, Endpoint
from cognee_iceberg.model.facts import Fact, fact_type
from cognee_iceberg.model.names import Identifier
from cognee_iceberg.model.value import Value

Holder = Literal["iceberg", "engine", "warehouse", "other"]
"""What is known of the system that holds a dataset.

An `engine` such as Spark or Trino reads Iceberg among other things. A `warehouse` such as
Snowflake mostly holds its own tables. `other` is surely not ours: a topic, a file, a dashboard.
"""


_WAREHOUSES = ("bigquery", "clickhouse", "fabric", "redshift", "snowflake", "synapse", "teradata")
_DATABASES = ("mysql", "oracle", "postgres", "sqlite", "sqlserver", "tsql")
_DIALECTS = {
    "awsathena": "athena",
    "glue": "spark",
    "fabricspark": "spark",
    "spark_livy": "spark",
    "spark_cde": "spark",
    "watsonx_spark": "spark",
    "watsonx_presto": "presto",
    "sqlserver": "tsql",
    "synapse": "tsql",
}


def dialect_of(system: str) -> str:
    """For a dbt adapter or a URL's scheme. Most are named after their SQL."""
    return _DIALECTS.get(system, system)


def holder_of(engine: str) -> Holder:
    """For the tables that an engine or a dbt adapter of this name reads."""
    return "warehouse" if engine.lower().startswith((*_WAREHOUSES, *_DATABASES)) else "engine"


class Dataset(Value, frozen=True):
    """A table, or anything else that a job reads or writes, as the job names it."""

    label: str
    """Its name in answers, if it is none of our tables. Equal labels are one dataset."""
    name: Identifier = ()
    """`namespace.table`, perhaps with the engine's name for the catalog before it."""
    location: str = ""
    """The URL of its folder."""
    holder: Holder = "engine"
    catalog_uri: str = ""
    """The address or warehouse of the catalog that holds it."""


class Sql(Value, frozen=True):
    """A query that gives a dataset's rows, or a statement that writes them."""

    text: str
    dialect: str
    namespace: Identifier = ()
    """Where its bare names are."""
    temporary: tuple[tuple[str, "Sql"], ...] = ()
    """The temporary views that it needs, by name, each after those that it reads."""
    line: int = 0
    """Where it begins in its script."""
    excerpt: bool = False
    """True if its session is unknown, so that a bare name may be a temporary view."""
    variables: tuple[str, ...] = ()
    """The session's variables that it names, in lower case. They are written as columns are."""


class ColumnLink(Value, frozen=True):
    """Column lineage as the job itself states it."""

    column: str
    """Of the output. Empty where the input decides which rows are written."""
    input: Dataset
    input_column: str
    derivation: Derivation = "expression"
    """Here `aggregate` may be any aggregate function, also one such as MAX that keeps a value."""


class Write(Value, frozen=True):
    """One dataset that a job writes or, for a dashboard, is. Columns come from `links` or `sql`."""

    output: Dataset
    inputs: tuple[Dataset, ...] = ()
    links: tuple[ColumnLink, ...] = ()
    sql: Sql | None = None
    untraceable: str = ""
    """Why it has neither, if its reader knows."""


class Claim(Value, frozen=True):
    """A fact about a dataset, or about one of its columns. Make one with `of`."""

    about: Dataset
    column: str
    kind: str
    body: bytes

    @classmethod
    def of(cls, about: Dataset, fact: Fact, column: str = "") -> "Claim":
        """Linking fills in the fact's `source` and `job`."""
        return cls(about, column, type(fact).__name__, msgpack.encode(fact))

    @property
    def fact(self) -> Fact:
        return msgpack.decode(self.body, type=fact_type(self.kind))


class ForeignKey(Value, frozen=True):
    dataset: Dataset
    column: str
    target: Dataset
    target_column: str
    reason: str


class Job(Value, frozen=True):
    """What is replaced as one: a dbt node, an OpenLineage job, a SQL file."""

    name: str
    writes: tuple[Write, ...] = ()
    schemas: tuple[tuple[Dataset, tuple[str, ...]], ...] = ()
    """All the columns of these datasets, in order, as the source last saw them."""
    claims: tuple[Claim, ...] = ()
    keys: tuple[ForeignKey, ...] = ()
    state: bytes = b""
    """What its reader needs in order to merge later input, such as unfinished runs."""


LIFECYCLE = "drops and renames"
"""The name of the pseudo-job whose `state` holds a source's drops and renames."""


class Unparsed(Value, frozen=True):
    """A statement or a model that could not be read."""

    name: str
    error: str


class KnownTable(Value, frozen=True):
    """As much of one of our tables as it takes to tell whether a job means it."""

    id: int
    catalog: str
    name: str
    structure: str
    """Its fingerprint."""
    location: str | None
    dropped: bool
    former_names: tuple[str, ...] = ()


class JobTrace(Fact, frozen=True):
    """What was found out about one job's writes to a table, besides their edges."""

    unknown: str | None = None
    """Why its columns could not be traced, in whole or in part."""
    unparsed: bool = False
    """True if that is because of SQL that could not be read."""
    tables_only: bool = False
    """True if that is because its source gives neither SQL nor lineage of columns."""
    missing: tuple[Endpoint, ...] = ()
    """Tables and columns that it reads and that are gone."""
    renamed: tuple[tuple[str, Endpoint], ...] = ()
    """Tables and columns that it reads by a former name, each with that name."""
    equalities: tuple[tuple[Endpoint, Endpoint], ...] = ()
    """Pairs of columns that it joins on."""


class JobRun(Fact, frozen=True):
    """One finished run of a job that writes the table."""

    id: str
    at: datetime
    """When it ended."""
    succeeded: bool
    commit: str | None = None
    """The snapshot that it wrote."""
    writer: str | None = None
    """What that snapshot's summary calls it, such as Trino's query id or Spark's application id."""


class External(Fact, frozen=True):
    """What something outside the catalogs is, where that is more than a dataset."""

    kind: Literal["dashboard", "notebook", "analysis", "ml", "application"]
    url: str | None = None
