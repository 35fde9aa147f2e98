"""Which of sqlglot's grammars read the SQL of an engine."""

import re

from sqlglot import Dialects

from cognee_iceberg.errors import InputError
from cognee_iceberg.model import Query
from cognee_iceberg.model.sql_tokens import tokenize
from cognee_iceberg.text import spliced, suggest

_KNOWN = frozenset(dialect.value for dialect in Dialects if dialect.value)
# The grammars of one engine agree on whether "x" is a name or a string.
_GRAMMARS = {
    "spark": ("spark", "databricks"),
    "hive": ("hive", "spark"),
    "impala": ("hive", "spark"),
    "dremio": ("dremio", "trino"),
    # Athena's parser hands queries to a Trino parser of its own, whose steps would not be counted.
    "athena": ("trino",),
    "presto": ("trino", "presto"),
}
_UNIT_IS_A_VALUE = {
    grammar: re.compile(rf"\b({functions})(?=\s*\(\s*+[^'])", re.IGNORECASE)
    for grammars, functions in (
        (("spark", "databricks", "hive"), "date_trunc|trunc"),
        (("trino", "presto"), "date_trunc|date_add|date_diff"),
        (("duckdb",), "date_?(?:trunc|diff|part|sub)"),
        (("postgres",), "date_trunc|date_part"),
        (("redshift",), "date_trunc"),
    )
    for grammar in grammars
}
"""Calls whose unit of time may be a column. sqlglot takes any name there for a keyword."""
_FLINK_TIME_TRAVEL = re.compile(
    r"/\*\+\s*OPTIONS\s*\([^*]{0,500}'(?:snapshot-id|as-of-timestamp|tag)'[^*]{0,500}\*/",
    re.IGNORECASE,
)


def engine(dialect: str) -> str:
    """`dremio` for `DremioSQL`. The view specification leaves the spelling to each writer."""
    name = dialect.strip().lower()
    return next(
        (known for known in ("flink", *_GRAMMARS, *sorted(_KNOWN)) if name.startswith(known)), name
    )


def checked_engine(dialect: str) -> str:
    """The same for a name that a user typed."""
    known = sorted({"flink", *_GRAMMARS, *_KNOWN})
    if engine(dialect) not in known:
        raise InputError(f"There is no dialect {dialect!r}.{suggest(dialect, known)}")
    return engine(dialect)


def is_known(query: Query) -> bool:
    return engine(query.dialect) in _KNOWN


def readings(query: Query) -> list[tuple[str, str]]:
    """Each grammar to try, with the text to give it."""
    name, sql = engine(query.dialect), query.sql
    if name == "flink":  # It has no escapes, travels in time by a hint, and allows $ in names.
        sql = _FLINK_TIME_TRAVEL.sub(" FOR VERSION AS OF 0 ", sql.replace("\\", "/"))
        sql = _quote_names_with_dollars(sql)
        return [("spark", sql), ("trino", sql.replace("`", '"'))]
    guesses = ("spark", "trino") if "`" in sql else ("trino", "spark")
    grammars = _GRAMMARS.get(name) or ((name,) if name in _KNOWN else guesses)
    return [(grammar, _with_units_as_values(sql, grammar)) for grammar in grammars]


def _with_units_as_values(sql: str, grammar: str) -> str:
    """A function that sqlglot does not know keeps all its arguments as they are."""
    calls = _UNIT_IS_A_VALUE.get(grammar)
    return calls.sub(r"\1_of", sql) if calls else sql


def _quote_names_with_dollars(sql: str) -> str:
    words = (token for token in tokenize(sql, backslashes=False) if token.kind == "word")
    return spliced(sql, ((w.start, w.end, f"`{w.body}`") for w in words if "$" in w.body))
