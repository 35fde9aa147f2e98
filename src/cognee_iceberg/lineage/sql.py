"""A view's SQL as a syntax tree, within fixed bounds of size and work."""

import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from sqlglot import Dialect, Dialects, TokenType, exp

from cognee_iceberg.model import MASK, Query

MAX_CHARACTERS = 1_000_000
MAX_CALLS = 5_000_000

_KNOWN = frozenset(dialect.value for dialect in Dialects if dialect.value)
_GENERAL = ("spark", "trino")
"""These read most of what engines unknown to sqlglot write, such as Flink and Impala."""
_OPENINGS = frozenset(
    (TokenType.SELECT, TokenType.WITH, TokenType.L_PAREN, TokenType.VALUES, TokenType.FROM)
)


class UntraceableError(Exception):
    """Says why, without quoting the SQL."""


def parse(queries: Sequence[Query]) -> exp.Expr:
    """The first of a view's representations that can be read. All of them mean the same."""
    reason = "it has no SQL"
    # sqlglot's warnings quote the SQL, which would reach the terminal unescaped.
    logger = logging.getLogger("sqlglot")
    logger.addFilter(_silence)
    try:
        for dialect, sql in _attempts(queries):
            try:
                return _parse(dialect, sql)
            except UntraceableError as error:
                reason = str(error)
    finally:
        logger.removeFilter(_silence)
    raise UntraceableError(reason)


def _silence(_: logging.LogRecord) -> bool:
    return False


def _attempts(queries: Sequence[Query]) -> Iterator[tuple[str, str]]:
    for query in sorted(queries, key=lambda query: query.dialect.lower() not in _KNOWN)[:3]:
        name = query.dialect.lower()
        for dialect in (name,) if name in _KNOWN else _GENERAL:
            yield dialect, query.sql
            if MASK in query.sql:
                yield dialect, query.sql.replace(MASK, "NULL")


def _parse(name: str, sql: str) -> exp.Expr:
    if len(sql) > MAX_CHARACTERS:
        raise UntraceableError(f"its SQL is longer than {MAX_CHARACTERS:,} characters")
    dialect = Dialect.get_or_raise(name)
    try:
        tokens = dialect.tokenize(sql)
        is_query = bool(tokens) and tokens[0].token_type in _OPENINGS
        with _at_most(min(MAX_CALLS, 200_000 + 300 * len(tokens))):
            trees = dialect.parser().parse(tokens, sql) if is_query else []
    except UntraceableError:
        raise
    # On malformed calls, sqlglot's function builders raise built-in errors of many kinds.
    except Exception:
        raise UntraceableError(f"its SQL cannot be parsed as {name}") from None
    statements = [tree for tree in trees if tree and not isinstance(tree, exp.Semicolon)]
    if len(statements) != 1 or not isinstance(statements[0], exp.Query | exp.Values):
        raise UntraceableError("its SQL is not a single query")
    return statements[0]


@contextmanager
def _at_most(calls: int) -> Iterator[None]:
    """Stops this thread's work after so many function calls.

    Two dozen nested brackets make sqlglot backtrack for hours, which its `max_nodes` does not
    stop. A timeout would, but the result would then depend on how busy the machine is.
    """

    def count(*_: object) -> None:
        nonlocal calls
        calls -= 1
        if calls < 0:
            raise UntraceableError("its SQL is too complex to parse")

    previous = sys.gettrace()
    sys.settrace(count)
    try:
        yield
    finally:
        sys.settrace(previous)
