"""A view's SQL as a syntax tree, within fixed bounds of size and work."""

import logging
from collections.abc import Iterator, Sequence
from inspect import isfunction
from typing import Any

from sqlglot import Dialect, Dialects, TokenType, exp
from sqlglot.parsers.base import BaseParser

from cognee_iceberg.model import MASK, Query

MAX_CHARACTERS = 1_000_000
MAX_STEPS = 800_000
_BASE_STEPS, _STEPS_PER_TOKEN = 30_000, 50
"""Ordinary SQL takes about five steps a token."""

_KNOWN_DIALECTS = frozenset(dialect.value for dialect in Dialects if dialect.value)
_FALLBACK_DIALECTS = ("spark", "trino")
"""These read most of what engines unknown to sqlglot write, such as Flink and Impala."""
_QUERY_STARTS = frozenset(
    (TokenType.SELECT, TokenType.WITH, TokenType.L_PAREN, TokenType.VALUES, TokenType.FROM)
)


class UntraceableError(Exception):
    """A view's SQL cannot be analysed. The message says why, and never quotes the SQL."""


def parse(queries: Sequence[Query]) -> exp.Expr:
    """Parses the first of a view's SQL representations that is readable. They are equivalent."""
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
    for query in sorted(queries, key=lambda query: query.dialect.lower() not in _KNOWN_DIALECTS)[
        :3
    ]:
        name = query.dialect.lower()
        for dialect in (name,) if name in _KNOWN_DIALECTS else _FALLBACK_DIALECTS:
            yield dialect, query.sql
            if MASK in query.sql:
                yield dialect, query.sql.replace(MASK, "NULL")


def _parse(name: str, sql: str) -> exp.Expr:
    if len(sql) > MAX_CHARACTERS:
        raise UntraceableError(f"its SQL is longer than {MAX_CHARACTERS:,} characters")
    # Athena's parser hands queries to a Trino parser of its own, whose steps would not be counted.
    dialect = Dialect.get_or_raise("trino" if name == "athena" else name)
    try:
        tokens = dialect.tokenize(sql)
        is_query = bool(tokens) and tokens[0].token_type in _QUERY_STARTS
        steps = min(MAX_STEPS, _BASE_STEPS + _STEPS_PER_TOKEN * len(tokens))
        # Set on the dialect, so that it also limits the parsers that sqlglot starts for hints.
        dialect.parser_class = _with_step_limit(dialect.parser_class, steps)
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


def _with_step_limit(base: type[BaseParser], steps: int) -> type[BaseParser]:
    """A parser class whose instances together may try to match a token this many times.

    Two dozen nested brackets make sqlglot backtrack for hours, which its `max_nodes` does not
    stop. A timeout would, but the result would then depend on how busy the machine is.
    """
    # The compiled build, sqlglot[c], cannot be subclassed.
    if not isfunction(base._match):
        return base

    class StepLimitedParser(base):  # type: ignore[misc, valid-type]
        def _match(self, *args: Any, **options: Any) -> bool:
            nonlocal steps
            steps -= 1
            if steps < 0:
                raise UntraceableError("its SQL is too complex to parse")
            return base._match(self, *args, **options)

    return StepLimitedParser
