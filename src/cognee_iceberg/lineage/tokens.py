"""sqlglot's tokens for ordinary SQL, found by one pattern in a quarter of sqlglot's time.

The words and symbols come from the dialect. Comments and line numbers are left out.
"""

import re
from functools import cache

from sqlglot import Dialect, TokenType
from sqlglot.tokenizer_core import Token
from sqlglot.tokens import Tokenizer

from cognee_iceberg.words import vocabulary

GRAMMARS = vocabulary(
    "bigquery databricks duckdb hive postgres presto redshift snowflake spark trino"
)
"""Those in which the tests compare the result with sqlglot's own."""

_PHRASE, _WORD, _SYMBOL, _QUOTED, _NUMBER = range(1, 6)


def tokenize(grammar: str, dialect: Dialect, sql: str) -> list[Token]:
    """Leaves to sqlglot any SQL with an escape, a hint, a parameter or the like."""
    tokens = plain_tokens(dialect.tokenizer_class, sql) if grammar in GRAMMARS else None
    return dialect.tokenize(sql) if tokens is None else tokens


def plain_tokens(rules: type[Tokenizer], sql: str) -> list[Token] | None:
    pattern, types = _lexicon(rules)  # type: ignore[arg-type]
    tokens, name = [], TokenType.VAR
    for found in pattern.finditer(sql):
        if not (group := found.lastindex):
            return None
        text, (start, end) = found[group], found.span(group)
        kind: TokenType | None
        if group == _WORD:
            kind = types.get(text.upper(), name)
        elif group == _SYMBOL:
            kind = types.get(text)
        elif group == _QUOTED:
            kind, text = types.get(text[0]), text[1:-1]
        elif group == _PHRASE:
            kind = types.get(text := " ".join(text.upper().split()))
        elif group == _NUMBER:
            kind = TokenType.NUMBER
        else:
            break
        if kind is None:
            return None
        tokens.append(Token(kind, text, 1, end, start, end - 1))
    return None if tokens and tokens[0].token_type in rules.COMMANDS else tokens


@cache
def _lexicon(rules: type[Tokenizer]) -> tuple[re.Pattern[str], dict[str, TokenType | None]]:
    types: dict[str, TokenType | None] = {**rules.SINGLE_TOKENS, **rules.KEYWORDS}
    types |= dict.fromkeys(("'", '"', "`", "BEGIN", *rules._COMMENTS))
    types |= dict.fromkeys(rules._QUOTES, TokenType.STRING)
    types |= dict.fromkeys(rules._IDENTIFIERS, TokenType.IDENTIFIER)
    phrases = sorted(filter(re.compile(r"\w+(?:[ -]\w+)+").fullmatch, rules.KEYWORDS), reverse=True)
    phrase = "|".join(phrases).replace(" ", r"\s+")
    initials = "".join({each[0] for each in phrases})
    pattern = rf"""
        (?: \s++ | --[^\r\n]*+ | /\*(?![+*])(?:[^*/]++|\*(?!/)|/(?!\*))*+\*/ )*+
        (?: (?=[{initials}]) ((?:{phrase}) \b)
          | ([a-z_]\w*+) (?![^\s(),.\[\]<>=!|:+*/%-])
          | ( [),\[\]] | \((?!\+) | \.(?!\d) | [<>=!|:+*/%-]++ )
          | ( (?: '[^'\\]*+' | "[^"\\]*+" | `[^`\\]*+` ) (?!['"`]) )
          | (\d++(?:\.\d++)?+) (?![^\s(),\]<>=!|:+*/%-])
          | (\Z) | . )"""
    return re.compile(pattern, re.VERBOSE | re.IGNORECASE | re.ASCII | re.DOTALL), types
