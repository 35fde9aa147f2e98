"""Tells SQL's literals and comments from its names, in any dialect and without parsing it."""

import re
from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

NO_BACKSLASHES = {"trino", "presto", "athena", "duckdb", "postgres", "dremio", "flink", "tsql"}
"""The engines in which a backslash escapes nothing."""
_LINE_COMMENTS = {"snowflake": "--|//", "bigquery": r"--|\#", "mysql": r"--|\#"}


class SqlToken(NamedTuple):
    kind: str
    """`string`, `double_quoted`, `backticked`, `comment`, `number`, `word` or `symbol`."""
    start: int
    opening: str
    body: str
    closing: str
    """Empty for a quote that the text never closes."""

    @property
    def text(self) -> str:
        return self.opening + self.body + self.closing

    @property
    def end(self) -> int:
        return self.start + len(self.opening) + len(self.body) + len(self.closing)

    @property
    def is_unclosed(self) -> bool:
        return self.kind != "comment" and bool(self.opening) and not self.closing


def tokenize(sql: str, *, backslashes: bool, line_comment: str = "--") -> Iterator[SqlToken]:
    """`backslashes` says whether one escapes a quote, and `line_comment` is a pattern."""
    for found in _pattern(backslashes, line_comment).finditer(sql):
        last = found.lastindex or 0
        opening, body, closing = found.group(last - 2, last - 1, last)
        yield SqlToken(_KINDS[last // 3 - 1], found.start(), opening, body, closing)


def tokenize_as(sql: str, dialect: str) -> list[SqlToken]:
    """In the dialect's own reading of backslashes, unless only the other closes every quote."""
    read = partial(tokenize, sql, line_comment=_LINE_COMMENTS.get(dialect, "--"))
    backslashes = dialect not in NO_BACKSLASHES
    tokens = list(read(backslashes=backslashes))
    if "\\" in sql and tokens[-1].is_unclosed:
        other = list(read(backslashes=not backslashes))
        return tokens if other[-1].is_unclosed else other
    return tokens


_KINDS = (
    *["string"] * 4,
    "double_quoted",
    "backticked",
    *["comment"] * 2,
    "number",
    "word",
    "symbol",
)


@cache
def _pattern(backslashes: bool, line_comment: str) -> re.Pattern[str]:
    """One alternative for each of `_KINDS`, with groups for its opening, body and closing."""
    escape = r"\\.?|" if backslashes else ""
    return re.compile(
        rf"""([rR]')         ([^']*+)                        ('?)
           | ([eE]')         ((?:\\.?|''|[^'])*+)            ('?)
           | ([xXbBnN]?')    ((?:{escape}''|[^'])*+)         ('?)
           | (\$\w{{0,63}}\$) (.*?)                          (\10|\Z)
           | (")             ((?:{escape}""|[^"])*+)         ("?)
           | (`)             ([^`]*+)                        (`?)
           | ({line_comment}) ([^\r\n]*+)                    ()
           | (/\*)           (.*?)                           (\*/|\Z)
           | ()              (\d[\w.]*+)                     ()
           | ()              (\w[\w$]*+)                     ()
           | ()              ([<>!=:]=|<>|=>|\S)             ()""",
        re.VERBOSE | re.DOTALL,
    )
