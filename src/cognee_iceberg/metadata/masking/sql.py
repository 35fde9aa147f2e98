"""Masks SQL token by token. Only literals and comments change, so it reads what it read before."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from cognee_iceberg.metadata.masking.keys import threshold
from cognee_iceberg.metadata.masking.text import mask_text, until_stable
from cognee_iceberg.metadata.masking.values import Strength, strength
from cognee_iceberg.model import MASK
from cognee_iceberg.model.sql_tokens import NO_BACKSLASHES, SqlToken, tokenize, tokenize_as
from cognee_iceberg.text import spliced

_DOUBLE_QUOTED_STRINGS = {"spark", "databricks", "hive", "impala", "bigquery", "mysql", "starrocks"}
_DOUBLE_QUOTED_NAMES = NO_BACKSLASHES | {"snowflake", "redshift", "clickhouse"}
_ENGINES = _DOUBLE_QUOTED_STRINGS | _DOUBLE_QUOTED_NAMES

_COMPARISONS = {"=", "==", "!=", "<>", "=>", ":=", "like", "in"}
_COULD_BE_A_NAME = re.compile(r"(?:(?:[A-Z]?[a-z]++)*+[A-Z]*+\d*+(?:[_ -]|\Z))++")
_HASHES = re.compile(r"sha\d*+|md5|hash|digest|xxhash64|crc32")
_CIPHERS = re.compile(r"(?:en|de)crypt(?!ed)|hmac")
_ENCODERS = re.compile(
    r"(?:un|from_|to_)?(?:hex|base64|utf8|binary)|(?:try_)?cast|encode|decode|lower|upper|trim|"
)
_MAPS = re.compile(r"map|named_struct|\w*object\w*|options")
_PASSWORD_ARGUMENT = {"postgresql": 4, "mysql": 4, "mongodb": 4}
"""Of table functions that connect to another database."""


@dataclass
class _Call:
    """An open bracket, and what it takes for a literal directly inside it to be a secret."""

    name: str
    inherited: Strength
    column: str = ""
    """What an `IN` list is compared with."""
    argument: int = 0

    @property
    def least(self) -> Strength:
        if _CIPHERS.search(self.name):
            return Strength.TRIVIAL if self.argument == 1 else Strength.MIXED
        if _PASSWORD_ARGUMENT.get(self.name) == self.argument:
            return Strength.TRIVIAL
        if _HASHES.fullmatch(self.name):  # What is hashed along with a column is a salt.
            return Strength.MIXED if self.argument else min(self.inherited, Strength.MIXED)
        if self.name in ("in", "concat", "concat_ws"):
            return self.inherited if self.name == "in" else max(self.inherited, Strength.WORD)
        passes_on = _ENCODERS.fullmatch(self.name) and not self.argument
        return self.inherited if passes_on else Strength.UNREACHABLE


def mask_sql(sql: str, dialect: str = "") -> str:
    """The dialect says what a backslash and a double quote mean. Without one, we guess."""
    # Each writer spells its dialect as it likes, as in `DremioSQL`.
    engine = next(filter(dialect.lower().startswith, _ENGINES), "")
    masked = until_stable(partial(_mask_once, dialect=engine), sql)
    return MASK if masked is None else masked


def _mask_once(sql: str, dialect: str) -> str:
    masked = _Statement(tokenize_as(sql, dialect), dialect).masked()
    return spliced(sql, ((token.start, token.end, text) for token, text in masked))


class _Statement:
    def __init__(self, tokens: list[SqlToken], dialect: str) -> None:
        self._comments = [token for token in tokens if token.kind == "comment"]
        self._code = [token for token in tokens if token.kind != "comment"]
        self._dialect = dialect

    def masked(self) -> list[tuple[SqlToken, str]]:
        """Each token that could hold a secret, in order, with the text to put in its place."""
        found = [*self._literals(), *((token, _mask_comment(token)) for token in self._comments)]
        return sorted(found, key=lambda pair: pair[0].start)

    def _literals(self) -> Iterator[tuple[SqlToken, str]]:
        calls = [_Call("", Strength.UNREACHABLE)]
        for at, token in enumerate(self._code):
            if token.kind == "symbol":
                if token.body in "([":
                    name = self._word(at - 1) if self._kind(at - 1) == "word" else ""
                    start = at - (name not in ("", "in", "like"))
                    least = min(calls[-1].least, self._named(start, calls[-1]))
                    calls.append(_Call(name, least, self._column_before(at)))
                elif token.body in ")]" and len(calls) > 1:
                    calls.pop()
                calls[-1].argument += token.body == ","
            elif self._word(at) == "select":
                calls[-1] = _Call("", Strength.UNREACHABLE)
            elif token.kind == "number":
                if self._compared(at) == Strength.TRIVIAL and strength(token.body) >= Strength.WORD:
                    yield token, f"'{MASK}'"
            elif self._is_string(at):
                least = min(calls[-1].least, self._named(at, calls[-1]), self._named_after(at))
                is_secret = least < Strength.UNREACHABLE and strength(token.body) >= least
                column = self._column_before(at) or calls[-1].column
                yield token, _masked_whole(token) if is_secret else _masked_within(token, column)
            elif "://" in token.body:  # A quoted name that is a URL may hold a password.
                yield token, _masked_within(token)

    def _is_string(self, at: int) -> bool:
        token = self._code[at]
        if token.kind != "double_quoted":
            return token.kind == "string"
        if self._dialect in _DOUBLE_QUOTED_NAMES or "." in (self._word(at - 1), self._word(at + 1)):
            return False
        if self._word(at - 1) in ("as", "from", "join"):
            return False
        beside_a_name = "double_quoted" in (self._kind(at - 2), self._kind(at + 2)) and (
            not _COMPARISONS.isdisjoint((self._word(at - 1), self._word(at + 1)))
        )
        if self._dialect in _DOUBLE_QUOTED_STRINGS and not beside_a_name:
            return True
        return not _COULD_BE_A_NAME.fullmatch(token.body) or strength(token.body) == Strength.RANDOM

    def _named(self, at: int, call: _Call) -> Strength:
        """The threshold that the tokens before it give the value that starts here."""
        before = self._word(at - 1)
        if before in (",", "when"):  # As in `map('token', X)` and `coalesce(token, X)`.
            is_pair = _MAPS.fullmatch(call.name) and call.argument % 2
            return max(self._key(at - 2), Strength.TRIVIAL if is_pair else Strength.RANDOM)
        if (self._word(at - 2), before) == ("identified", "by"):
            return Strength.TRIVIAL
        if self._kind(at - 1) == "word" and before not in _COMPARISONS:
            return self._key(at - 1) if self._kind(at) == "string" else Strength.UNREACHABLE
        return (
            self._key(at - 2)
            if before == ":" and self._kind(at - 2) == "string"
            else self._compared(at)
        )

    def _compared(self, at: int) -> Strength:
        return threshold(self._column_before(at))

    def _column_before(self, at: int) -> str:
        """The name that a value is compared with."""
        if self._word(at - 1) not in _COMPARISONS:
            return ""
        # It may stand in brackets, as in `lower(token)` or `options['token']`.
        at -= 3 if self._word(at - 2) in (")", "]", "not") else 2
        return self._code[at].body if self._kind(at) else ""

    def _named_after(self, at: int) -> Strength:
        is_named = self._word(at + 1) in ("as", "=") and self._word(at - 1) != "then"
        if not is_named or self._kind(at + 2) == "string":
            return Strength.UNREACHABLE
        return self._key(at + 4 if self._word(at + 3) == "." else at + 2)

    def _key(self, at: int) -> Strength:
        return threshold(self._code[at].body) if self._kind(at) else Strength.UNREACHABLE

    def _kind(self, at: int) -> str:
        return self._code[at].kind if 0 <= at < len(self._code) else ""

    def _word(self, at: int) -> str:
        """A keyword, bare name or symbol in lower case, and nothing for any other token."""
        return self._code[at].body.lower() if self._kind(at) in ("word", "symbol") else ""


def _masked_whole(token: SqlToken) -> str:
    # `X'***'` is not hexadecimal, so the prefix goes too.
    return f"'{MASK}'" if token.opening[0] in "xXbB" else token.opening + MASK + token.closing


def _masked_within(token: SqlToken, key: str = "") -> str:
    quote, body = token.opening[-1], token.body
    doubled = quote in "'\"" and "\\" + quote not in body
    plain = body.replace(quote * 2, quote) if doubled else body
    masked = mask_text(plain, key)
    if masked == plain:
        return token.text
    text = token.opening + (masked.replace(quote, quote * 2) if doubled else masked) + token.closing
    # A mask that split an escape would move the end of the literal.
    is_whole = "\\" not in body or next(tokenize(text + " ", backslashes=True)).text == text
    return text if is_whole else _masked_whole(token)


def _mask_comment(token: SqlToken) -> str:
    masked = mask_text(token.body)
    if masked != token.body and token.opening == "/*":  # Beside a slash, a mask opens or ends one.
        masked = masked.replace(f"{MASK}/", f"{MASK} /").replace(f"/{MASK}", f"/ {MASK}")
    return token.opening + masked + token.closing
