"""Splits a script into statements, and a statement into what it writes and the SQL that feeds it.

This works on words, because each engine has clauses around the query that sqlglot cannot parse.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from cognee_iceberg.model import Identifier
from cognee_iceberg.model.sql_tokens import SqlToken, tokenize_as
from cognee_iceberg.words import vocabulary

_MAY_WRITE = re.compile(r"\b(?:insert|merge|update|delete|create|table)\b", re.IGNORECASE)
_CHANGES_ROWS = vocabulary("insert merge update delete")
_BEFORE_KIND = vocabulary(
    """or replace alter refresh global local temp temporary external transient volatile lazy
    materialized dynamic iceberg secure streaming unlogged recursive transactional"""
)
_TEMPORARY = vocabulary("temp temporary volatile cache")
_WRAPPERS = [
    words.split()
    for words in ("execute statement set begin", "begin", "begin atomic", "explain analyze")
]
"""Each runs the statement that follows it, with no semicolon between."""
_WRAPPED = _CHANGES_ROWS | vocabulary("create drop replace set use with")
_BEFORE_INSERTED = vocabulary("( partition if not exists by name position")
_QUERY_STARTS = vocabulary("select with from values table (")


class Term(NamedTuple):
    """A token outside all brackets, or one pair of brackets with all that it holds."""

    word: str
    """A bare word in lower case, a symbol, or `(` for brackets. Empty for anything else."""
    tokens: Sequence[SqlToken]


class Statement(NamedTuple):
    body: str
    """A query, or a whole MERGE, UPDATE or DELETE. Empty if nothing feeds the target."""
    verb: str = ""
    target: Identifier = ()
    temporary: bool = False
    columns: Sequence[str] = ()
    """The column list after the target."""
    constants: Sequence[str] = ()
    """The partition columns that an INSERT gives one value, and its query leaves out."""
    by_position: bool = False
    """Whether the query fills the target's columns in order, whatever it calls them."""


def split_script(script: str, dialect: str) -> Iterator[tuple[int, str]]:
    """Each statement, with its offset in the script."""
    code = (token for token in tokenize_as(script, dialect) if token.kind != "comment")
    for ends, group in groupby(code, lambda token: token.text == ";"):
        if ends:
            continue
        terms = _terms(list(group))
        for wrapper in _WRAPPERS:
            size = len(wrapper)
            if [term.word for term in terms[:size]] == wrapper and _word(terms, size) in _WRAPPED:
                terms = terms[size:]
        inserts = [at for at, term in enumerate(terms) if term.word == "insert"]
        # Hive shares one FROM among several inserts.
        if len(inserts) > 1 and "from" in (term.word for term in terms[: inserts[0]]):
            shared = _text(script, terms[: inserts[0]])
            for start, end in pairwise([*inserts, len(terms)]):
                yield terms[start].tokens[0].start, f"{shared} {_text(script, terms[start:end])}"
        elif terms:
            yield terms[0].tokens[0].start, _text(script, terms)


def read_statement(sql: str, dialect: str) -> Statement:
    """Anything that writes no table comes back whole, with no verb."""
    if not _MAY_WRITE.search(sql):
        return Statement(sql)
    terms = terms_of(sql, dialect)
    words = [term.word for term in terms]
    at = 0
    if words[:1] in (["with"], ["from"]):
        at = next((i for i, w in enumerate(words) if w in _CHANGES_ROWS or w == "select"), 0)
    verb, rest = "".join(words[at : at + 1]), terms[at + 1 :]
    if verb == "insert":
        return _insert(sql, terms[:at], rest)
    if verb in _CHANGES_ROWS:
        return Statement(sql, verb, take_name(skip(rest, "into", "from"))[0])
    if verb in ("create", "replace", "cache"):
        return _create(sql, verb, rest)
    return Statement(sql)


def dropped_by(terms: Sequence[Term]) -> Identifier:
    """The table or view that a DROP removes. Empty for any other statement."""
    rest = skip(terms[1:], "temporary", "materialized")
    if _word(terms, 0) != "drop" or _word(rest, 0) not in ("table", "view"):
        return ()
    return take_name(skip(rest[1:], "if", "exists"))[0]


def renamed_by(terms: Sequence[Term]) -> tuple[Identifier, Identifier]:
    """The old and the new name in an ALTER ... RENAME TO. Both are empty for any other."""
    rest = skip(terms[1:], "materialized")
    if _word(terms, 0) != "alter" or _word(rest, 0) not in ("table", "view"):
        return (), ()
    old, rest = take_name(skip(rest[1:], "if", "exists"))
    new = take_name(rest[2:])[0] if (_word(rest, 0), _word(rest, 1)) == ("rename", "to") else ()
    return (old, new) if old and new else ((), ())


def terms_of(sql: str, dialect: str) -> list[Term]:
    code = [t for t in tokenize_as(sql, dialect) if t.kind != "comment" and t.text != ";"]
    return _terms(code)


def skip(terms: Sequence[Term], *words: str) -> Sequence[Term]:
    """From the first term that is none of these words, or that begins a dotted name."""
    at = 0
    while at < len(terms) and terms[at].word in words and _word(terms, at + 1) != ".":
        at += 1
    return terms[at:]


def take_name(terms: Sequence[Term]) -> tuple[Identifier, Sequence[Term]]:
    """The dotted name that the terms begin with, if any, and the terms after it."""
    if (_word(terms, 0), _word(terms, 1)) == ("identifier", "("):
        return tuple(terms[1].tokens[1].body.replace("`", "").split(".")), terms[2:]
    parts: list[str] = []
    for at in range(0, len(terms), 2):
        token = terms[at].tokens[0]
        if token.kind not in ("word", "number", "backticked", "double_quoted"):
            break
        parts += token.body.split(".") if token.kind == "number" else [token.body]
        if _word(terms, at + 1) != ".":
            return tuple(parts), terms[at + 1 :]
    return (), terms


def _insert(sql: str, before: Sequence[Term], terms: Sequence[Term]) -> Statement:
    terms = skip(terms, "into", "overwrite", "table", "local")
    target, terms = ((), terms) if _word(terms, 0) == "directory" else take_name(terms)
    start = _query_start(terms)
    if _word(terms, start) in ("from", ""):
        # Any other word is a misspelt SELECT, and must reach the parser to be reported.
        start = len(terms) - len(skip(terms, *_BEFORE_INSERTED))
    columns, constants = list[str](), list[str]()
    for at, term in enumerate(terms[:start]):
        if term.word == "(" and _word(terms, at - 1) == "partition":
            constants = [item[0].tokens[0].body for item in _items(term) if _word(item, 1) == "="]
        elif term.word == "(" and not any(t.word in ("where", "with") for t in terms[:at]):
            columns = [item[0].tokens[0].body for item in _items(term)]
    by_name = any((a.word, b.word) == ("by", "name") for a, b in pairwise(terms[:start]))
    query = _text(sql, terms[start:])
    if before and _word(terms, start) in ("with", "(", "table"):
        query = f"SELECT * FROM ({query}) AS inserted"
    body = f"{_text(sql, before)} {query}".strip()
    return Statement(body, "insert", target, False, columns, constants, not by_name)


def _create(sql: str, verb: str, terms: Sequence[Term]) -> Statement:
    after = skip(terms, *_BEFORE_KIND)
    if _word(after, 0) not in ("table", "view"):
        return Statement(sql)
    modifiers = (verb, *(term.word for term in terms[: len(terms) - len(after)]))
    target, terms = take_name(skip(after[1:], "if", "not", "exists"))
    start = min(_query_start(terms), _after_as(terms))
    listed = _items(terms[0]) if start and terms[0].word == "(" else []
    query = terms[start:]
    for ending in (["with", "data"], ["with", "no", "data"]):
        if [term.word for term in query[-len(ending) :]] == ending:
            query = [] if "no" in ending else query[: -len(ending)]
    temporary = not _TEMPORARY.isdisjoint(modifiers)
    columns = [item[0].tokens[0].body for item in listed]
    return Statement(_text(sql, query), "create", target, temporary, columns)


def _query_start(terms: Sequence[Term]) -> int:
    """Where the query begins among the clauses that follow the target."""
    for at, term in enumerate(terms):
        inner = next((t.body.lower() for t in term.tokens if t.text != "("), "")
        if term.word == "with":  # Options follow it in brackets, and a CTE has a name and AS.
            name, *after = (_word(terms, at + step) for step in (1, 2, 3))
            found = name == "recursive" or (
                name != "(" and (after[0] == "as" or after == ["(", "as"])
            )
        else:
            found = term.word in _QUERY_STARTS and inner in _QUERY_STARTS
        if found:
            return at
    return len(terms)


def _after_as(terms: Sequence[Term]) -> int:
    """What follows the AS of a CREATE is its query, even if that is misspelt."""
    for at, term in enumerate(terms):
        is_clause = _word(terms, at - 1) in ("stored", "defined") or _word(terms, at + 1) == "of"
        if term.word == "as" and not is_clause:
            return at + 1
    return len(terms)


def _terms(tokens: Sequence[SqlToken]) -> list[Term]:
    terms, depth, opened = [], 0, 0
    for at, token in enumerate(tokens):
        text = token.body if token.kind in ("word", "symbol") else ""
        if text == "(":
            opened, depth = opened if depth else at, depth + 1
        elif not depth:
            terms.append(Term(text.lower(), [token]))
        depth -= bool(depth and text == ")")
        if (text == ")" and not depth and opened >= 0) or (depth and at == len(tokens) - 1):
            terms.append(Term("(", tokens[opened : at + 1]))
        opened = opened if depth else -1
    return terms


def _items(brackets: Term) -> list[list[Term]]:
    """What stands between its commas."""
    inside = groupby(_terms(brackets.tokens[1:-1]), lambda term: term.word == ",")
    return [list(item) for comma, item in inside if not comma]


def _word(terms: Sequence[Term], at: int) -> str:
    return terms[at].word if 0 <= at < len(terms) else ""


def _text(sql: str, terms: Sequence[Term]) -> str:
    return sql[terms[0].tokens[0].start : terms[-1].tokens[-1].end] if terms else ""
