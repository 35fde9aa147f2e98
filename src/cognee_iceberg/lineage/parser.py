"""sqlglot's parser, with a limit on its work and shortcuts for the commonest SQL."""

from functools import cache
from typing import Any

from sqlglot import Dialect, TokenType, exp
from sqlglot.parsers.base import BaseParser
from sqlglot.tokenizer_core import Token

from cognee_iceberg.lineage.uncompiled import uncompiled

_NAMES = frozenset((TokenType.VAR, TokenType.IDENTIFIER))
_AFTER_AN_ITEM = frozenset((TokenType.COMMA, TokenType.FROM))
_SELECT_ALL = [TokenType.SELECT, TokenType.STAR, TokenType.FROM]
_DOT, _AS = TokenType.DOT, TokenType.ALIAS


class TooComplexError(Exception):
    """Parsing has used up its steps."""


def limit_parser(dialect: Dialect, steps: int) -> None:
    """Limits how often the dialect's parsers, those for hints included, try to match a token.

    Two dozen nested brackets make sqlglot backtrack for hours, which its `max_nodes` does not
    stop. A timeout would, but the result would then depend on how busy the machine is.
    """
    dialect.parser_class = _extended(dialect.parser_class)
    dialect.settings["steps"] = iter(range(steps, 0, -1))


@cache
def _extended(installed: type[BaseParser]) -> type[BaseParser]:
    base = uncompiled(installed)

    class Parser(base):  # type: ignore[misc, valid-type]
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options)
            self._steps = self.dialect.settings["steps"]

        def _match(self, kind: TokenType, advance: bool = True, expression: Any = None) -> bool:
            if not next(self._steps, 0):
                raise TooComplexError
            return self._curr.token_type == kind and base._match(self, kind, advance, expression)

        def _parse_expression(self) -> exp.Expr | None:
            """`t.a` or `t.a AS b` in a select list need not pass each level of precedence."""
            parts, rest = self._name_at(self._index, 2)
            alias = rest[1] if len(rest) == 3 and rest[0].token_type == _AS else None
            ends = rest[2:] if alias else rest
            is_plain = parts and ends and ends[0].token_type in _AFTER_AN_ITEM
            if not is_plain or (alias and alias.token_type != TokenType.VAR):
                return base._parse_expression(self)
            self._advance(2 * len(parts) + (1 if alias else -1))
            column = exp.Column(**_named(parts, "this", "table"))
            return exp.Alias(this=column, alias=_identifier(alias)) if alias else column

        def _parse_statement(self) -> exp.Expr | None:
            """`(SELECT * FROM a.b.c)`, with which a dbt model names each table that it reads."""
            opening = self._tokens[self._index : self._index + 3]
            if [token.token_type for token in opening] == _SELECT_ALL:
                parts, rest = self._name_at(self._index + 3, 3)
                if parts and rest and rest[0].token_type == TokenType.R_PAREN:
                    self._advance(2 * len(parts) + 2)
                    table = exp.Table(**_named(parts, "this", "db", "catalog"))
                    return exp.Select(expressions=[exp.Star()], from_=exp.From(this=table))
            return base._parse_statement(self)

        def _name_at(self, start: int, most: int) -> tuple[list[Token], list[Token]]:
            """The parts of a name to which no dialect gives another meaning, and what follows."""
            tokens, parts = self._tokens[start : start + 2 * most + 2], []
            for at in range(0, min(len(tokens) - 1, 2 * most), 2):
                part = tokens[at]
                if part.token_type not in _NAMES or not part.text.isidentifier():
                    break
                word = part.text.upper()
                if word in self.NO_PAREN_FUNCTION_PARSERS or word == "INFORMATION_SCHEMA":
                    break
                parts.append(part)
                if tokens[at + 1].token_type != _DOT:
                    return parts, tokens[at + 1 : at + 4]
            return [], []

    return Parser


def _named(parts: list[Token], *keys: str) -> dict[str, exp.Identifier]:
    return dict(zip(keys, map(_identifier, reversed(parts)), strict=False))


def _identifier(token: Token) -> exp.Identifier:
    name = exp.Identifier(this=token.text, quoted=token.token_type == TokenType.IDENTIFIER)
    return name.update_positions(token)
