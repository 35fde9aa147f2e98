"""Tells SQL's literals and comments from its names, in any dialect and without parsing it."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple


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


def tokenize(sql: str, *, backslashes: bool, line_comment: str = "--") -> Iterator[SqlToken]:
    """`backslashes` says whether one escapes a quote, and `line_comment` is a pattern."""
    for found in _pattern(backslashes, line_comment).finditer(sql):
        last = found.lastindex or 0
        opening, body, closing = found.group(last - 2, last - 1, last)
        yield SqlToken(_KINDS[last // 3 - 1], found.start(), opening, body, closing)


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
