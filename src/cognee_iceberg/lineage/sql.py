"""SQL as a syntax tree, within fixed bounds of size and work."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from sqlglot import Dialect, ParseError, TokenType, exp
from sqlglot.tokenizer_core import Token

from cognee_iceberg.lineage import dialects
from cognee_iceberg.lineage.parser import TooComplexError, limit_parser
from cognee_iceberg.lineage.simplify import LOOSE_CALL, MISREAD, simplify
from cognee_iceberg.lineage.tokens import tokenize
from cognee_iceberg.model import MASK, Query
from cognee_iceberg.words import vocabulary

MAX_CHARACTERS = 1_000_000
MAX_STEPS = 800_000
_BASE_STEPS, _STEPS_PER_TOKEN = 30_000, 50
"""Ordinary SQL takes about five steps a token."""

_MOST_REPAIRS = 8
_QUERY_STARTS = frozenset(("SELECT", "WITH", "(", "VALUES", "FROM", "TABLE"))
_UNRESERVED = vocabulary(
    """ANY CUBE DROP GLOB GRANT IF ILIKE LOCK MINUS NOTNULL OFFSET QUALIFY REGEXP RETURNING REVOKE
    RLIKE ROLLBACK ROLLUP SAMPLE TOP VALUES XOR"""
)
"""Words that sqlglot reserves, and that some engines take as names."""
_NOT_CALLS = vocabulary(
    """ALL AND AS BY EXCEPT EXISTS FILTER FROM GROUP HAVING IN INTERSECT JOIN LATERAL
    MATCH_RECOGNIZE NOT ON OR OVER PIVOT SELECT THEN ELSE UNION UNPIVOT USING VALUES WHEN WHERE"""
)


class UntraceableError(Exception):
    """SQL cannot be analysed. The message says why, and never quotes the SQL."""


def why_untraced(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "its SQL is nested too deeply"
    known = isinstance(error, UntraceableError)
    return str(error) if known else f"tracing its SQL failed with {type(error).__name__}"


class Parsed(NamedTuple):
    tree: exp.Expr
    engine: str


def parse(queries: Sequence[Query], *, writes: bool = False) -> Parsed:
    """Parses the first of some equivalent queries that is readable.

    With `writes`, it may also be a MERGE, an UPDATE or a DELETE.
    """
    reasons = []
    # sqlglot's warnings quote the SQL, which would reach the terminal unescaped.
    logger = logging.getLogger("sqlglot")
    logger.addFilter(_silence)
    try:
        for query, grammar, sql in _attempts(queries):
            try:
                return Parsed(_parse(grammar, sql, writes), dialects.engine(query.dialect))
            except UntraceableError as error:
                reasons.append(str(error))
    finally:
        logger.removeFilter(_silence)
    raise UntraceableError(reasons[0] if reasons else "it has no SQL")


def _silence(_: logging.LogRecord) -> bool:
    return False


def _attempts(queries: Sequence[Query]) -> Iterator[tuple[Query, str, str]]:
    for query in sorted(queries, key=lambda query: not dialects.is_known(query))[:3]:
        for grammar, sql in dialects.readings(query):
            yield query, grammar, sql
            if MASK in sql:
                yield query, grammar, sql.replace(MASK, "NULL")


def _parse(grammar: str, sql: str, writes: bool) -> exp.Expr:
    if len(sql) > MAX_CHARACTERS:
        raise UntraceableError(f"its SQL is longer than {MAX_CHARACTERS:,} characters")
    dialect = Dialect.get_or_raise(grammar)
    try:
        tokens = tokenize(grammar, dialect, sql)
        is_query = bool(tokens) and (writes or tokens[0].text.upper() in _QUERY_STARTS)
        limit_parser(dialect, min(MAX_STEPS, _BASE_STEPS + _STEPS_PER_TOKEN * len(tokens)))
        trees = _trees(dialect, sql, tokens) if is_query else []
    except TooComplexError:
        raise UntraceableError("its SQL is too complex to parse") from None
    # On malformed calls, sqlglot's function builders raise built-in errors of many kinds.
    except Exception:
        raise UntraceableError(f"its SQL cannot be parsed as {grammar}") from None
    statements = [tree for tree in trees if tree and not isinstance(tree, exp.Semicolon)]
    kinds = (exp.Query, exp.Values, *((exp.Merge, exp.Update, exp.Delete) if writes else ()))
    if len(statements) != 1 or not isinstance(statements[0], kinds):
        raise UntraceableError("its SQL is not a single query")
    return statements[0]


def _trees(dialect: Dialect, sql: str, tokens: list[Token]) -> list[exp.Expr | None]:
    """Parses the SQL as it is, or else simplified, a little further after each error."""
    if not MISREAD.search(sql) and tokens[0].token_type != TokenType.TABLE:
        with suppress(ParseError):
            return dialect.parser().parse(tokens, sql)
    unreadable: set[str] = set()
    while True:
        simple = simplify(sql, tokens, dialect, unreadable)
        fewer = dialect.tokenize(simple)
        try:
            trees = dialect.parser().parse(fewer, simple)
        except ParseError as error:
            suspects = _suspects(fewer, error.errors[0]["col"])
            suspect = next((each for each in suspects if each not in unreadable), None)
            if not suspect or len(unreadable) == _MOST_REPAIRS:
                raise
            unreadable.add(suspect)
        else:
            aliases = (a for tree in trees if tree for a in tree.find_all(exp.TableAlias))
            if unreadable and any(alias.name == LOOSE_CALL for alias in aliases):
                raise ParseError("What looked like a call was a list of column names")
            return trees


def _suspects(tokens: list[Token], column: int) -> Iterator[str]:
    """What may have stopped the parser there: a keyword used as a name, or the call around it."""
    at = sum(token.start < column for token in tokens)
    near = tokens[max(at - 3, 0) : at + 2]
    for token, following in pairwise([*near, None]):
        ends_name = not following or following.text.upper() in (*",).=<>[", "AS", "FROM")
        if token and token.text.upper() in _UNRESERVED and ends_name:
            yield token.text.upper()
    calls = [""]
    for before, token in pairwise(tokens[: at - 1]):
        if token.token_type == TokenType.L_PAREN:
            calls.append(before.text.upper() if before.text.isidentifier() else "")
        elif token.token_type == TokenType.R_PAREN:
            calls = calls[:-1] or [""]
        elif token.token_type == TokenType.SELECT:  # Loosening a query would lose its tables.
            calls[-1] = ""
    if calls[-1] and calls[-1] not in _NOT_CALLS:
        yield calls[-1] + "("
