"""What a job's SQL writes, drops or renames."""

from functools import lru_cache

from cognee_iceberg.lineage.statements import (
    dropped_by,
    read_statement,
    renamed_by,
    split_script,
    terms_of,
)
from cognee_iceberg.model import Identifier
from cognee_iceberg.model.jobs import Dataset, Sql
from cognee_iceberg.model.names import fold_case

_LONGEST_DDL = 10_000


def target_of(script: str, dialect: str) -> Identifier:
    """The first table that it writes."""
    return next((target for target, _ in _statements(script, dialect) if target), ())


def dropped_or_renamed(sql: str) -> tuple[Identifier, Identifier]:
    """The table that a statement of Trino's drops or renames, if any, and its new name."""
    terms = terms_of(sql, "trino") if len(sql) <= _LONGEST_DDL else []
    old, new = renamed_by(terms)
    return (old, (*old[: -len(new)], *new)) if new else (dropped_by(terms), ())


def sql_for(output: Dataset, script: str, dialect: str, *, only_output: bool) -> list[Sql]:
    """The statements that name it as their target, or a model's one query."""
    name, statements = fold_case(output.name), _statements(script, dialect)
    return [
        Sql(text, dialect, excerpt=True)
        for target, text in statements
        if (
            _same_table(fold_case(target), name) if target else only_output and len(statements) == 1
        )
    ]


def _same_table(one: Identifier, other: Identifier) -> bool:
    return bool(other) and all(a == b for a, b in zip(one[::-1], other[::-1], strict=False))


@lru_cache(maxsize=256)
def _statements(script: str, dialect: str) -> list[tuple[Identifier, str]]:
    """Those that give rows, each with its target. A query has none."""
    found = []
    for _, text in split_script(script, dialect):
        statement = read_statement(text, dialect)
        if not statement.verb:
            gives_rows = terms_of(text[:20], dialect)[0].word in ("select", "with", "from", "(")
        else:
            # Constants are row values, and have no lineage.
            body = statement.body.lower()
            gives_rows = bool(body) and (not body.startswith("values") or "select" in body)
        if gives_rows:
            found.append((statement.target, text))
    return found
