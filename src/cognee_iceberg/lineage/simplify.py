"""Rewrites syntax that sqlglot lacks into plain SQL that reads the same tables and columns.

Rules see one pair of brackets at a time, as words with single spaces between them. Whatever is
quoted or in further brackets stands there as a number: `'1'`, `"2"`, `(3)`.
"""

import re
from collections.abc import Collection, Sequence

from sqlglot import Dialect, TokenType
from sqlglot.tokenizer_core import Token

LOOSE_CALL = "loose__call"
"""Stands for a call that could not be parsed. Its arguments are words that may be columns."""
COMPUTED = "computed__value"
"""Stands for a function whose own grammar sqlglot would get wrong."""


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


MISREAD = _pattern(
    r"\b(?:json_(?:value|query|exists|table|object|array)(?:agg)?|timestamp(?:add|diff)|table)\s*\("
    r"|\bGROUP\s+BY\s+AUTO\b"
)
"""SQL that sqlglot may parse without an error and yet wrongly."""

_PART = r'(?:[^\W\d][\w$]*+|"\d+")'
_NAME = rf"{_PART}(?: \. {_PART})*+"
_GROUP = r"\(\d+\)"
_AFTER_FROM = (
    r"(?:AS|LATERAL|WHERE|GROUP|HAVING|QUALIFY|WINDOW|ORDER|SORT|CLUSTER|DISTRIBUTE|LIMIT|UNION"
    r"|EXCEPT|MINUS|INTERSECT|JOIN|INNER|LEFT|RIGHT|FULL|CROSS|PIVOT|SELECT)\b"
)
_STUB = re.compile(r"""\((\d+)\)|['"](\d+)['"]""")

_EVERYWHERE = [
    (_pattern(pattern), replacement)
    for pattern, replacement in (
        (r" (?:FOR )?SYSTEM_VERSION AS OF ", " FOR VERSION AS OF "),
        (r"(?<! FOR) SYSTEM_TIME AS OF ", " FOR SYSTEM_TIME AS OF "),
        (
            r" AT (?:BRANCH|TAG|COMMIT|REF|REFERENCE|SNAPSHOT|TIMESTAMP)(?: TIMESTAMP)? \S+"
            r"(?: AS OF(?: TIMESTAMP)? \S+)?",
            " FOR VERSION AS OF 0",
        ),
        (rf"( AS OF \S+(?: {_GROUP}| '\d+')?)(?: [-+] INTERVAL \S+ \w+)+", r"\1"),
        (r" BETWEEN A?SYMMETRIC ", " BETWEEN "),
        (r" IS (?:NOT )?JSON(?: (?:VALUE|SCALAR|ARRAY|OBJECT)\b)?", " IS NULL"),
        (rf" WITH {_GROUP}", " FOR VERSION AS OF 0"),  # Spark's read options may pick a snapshot.
        (
            rf"(LATERAL VIEW (?:OUTER )?{_NAME} {_GROUP} (?!AS ){_PART})"
            rf" (?!{_AFTER_FROM})(?={_PART})",
            r"\1 AS ",
        ),
        (r" AT LOCAL\b", ""),
        (r" GROUP BY AUTO\b", " GROUP BY ALL"),
        (r" GROUP BY DISTINCT ", " GROUP BY "),
        (r"\b(UNION|EXCEPT|INTERSECT)( ALL| DISTINCT)? CORRESPONDING\b", r"\1\2 BY NAME"),
    )
]
_JSON_CALL = _pattern(r"json_(?:value|query|exists|table|(?:object|array)(?:agg)?)")
_JSON_CLAUSES = [
    (_pattern(pattern), replacement)
    for pattern, replacement in (
        (r" FORMAT JSON(?: ENCODING \w+)?", ""),
        (r" (?:NULL|ERROR|ABSENT|TRUE|FALSE|UNKNOWN|EMPTY(?: ARRAY| OBJECT)?)(?= ON )", ""),
        (r" ON (?:NULL|EMPTY|ERROR|SCALAR STRING)\b", ""),
        (r" (?:KEEP|OMIT) QUOTES\b| WITH(?:OUT)? UNIQUE(?: KEYS)?\b", ""),
        (r" WITH(?:OUT)?(?: (?:UN)?CONDITIONAL)?(?: ARRAY)? WRAPPER\b", ""),
        (r" RETURNING (?:(?!DEFAULT )\S+ ?)+", " "),
        (rf" COLUMNS {_GROUP}.*| AS {_PART}", ""),
        (r"(^|, )KEY (?!VALUE |[:,.] )", r"\1"),
        (r"(?<![,.]) (?:VALUE|DEFAULT|PASSING|:) (?![,.] )(\S+)", r" , \1"),
    )
]
_TABLE_ARGUMENT = [
    (_pattern(r" (?:KEEP|PRUNE) WHEN EMPTY| COPARTITION .*"), ""),
    (_pattern(r" (?:PARTITION|ORDER) BY "), " , "),
    (_pattern(r" (?:ASC|DESC|NULLS FIRST|NULLS LAST)\b"), ""),
]
_ROW_PATTERN = _pattern(
    rf"(?:AFTER MATCH SKIP (?:\S+ ){{2,3}})?(?:INITIAL |SEEK )?PATTERN {_GROUP}.{{0,999}}? DEFINE "
)
_JOINED_MATCH = _pattern(
    rf"(?<=JOIN )(?:{_NAME}|{_GROUP})(?: AS)?(?: {_PART})? MATCH_RECOGNIZE {_GROUP}"
)
_CAST_TYPE = _pattern(r" AS .*")
_TIME_UNIT = _pattern(r"^\w+ , ")
_WORDS = re.compile(rf"(?<!\S)(?:({_NAME})(?: ({_GROUP}))?|({_GROUP}))")
_WHOLE_TABLE = _pattern(rf"(^|, |=> |UNION |ALL |EXCEPT |INTERSECT )TABLE (?!FROM )({_NAME})")
_WINDOW_AS_NAME = _pattern(rf"(?<!\S)WINDOW(?!\S| {_PART} AS )")
_OPERATORS = frozenset(("AND", "AS", "BY", "ELSE", "FROM", "IN", "NOT", "ON", "OR", "THEN", "WHEN"))


def simplify(
    sql: str, tokens: Sequence[Token], dialect: Dialect, unreadable: Collection[str]
) -> str:
    """On one line. `unreadable` has calls to loosen, as `NAME(`, and keywords to quote."""
    return _Simplifier(dialect, unreadable).run(sql, tokens)


class _Simplifier:
    def __init__(self, dialect: Dialect, unreadable: Collection[str]) -> None:
        self._quotes: tuple[str, str] = dialect.IDENTIFIER_START, dialect.IDENTIFIER_END
        self._unreadable = unreadable
        self._literals: list[str] = []
        self._groups: list[str] = []

    def run(self, sql: str, tokens: Sequence[Token]) -> str:
        levels: list[list[str]] = [[]]
        end = -1
        for token in tokens:
            # A literal such as `10L` is several tokens in one place.
            if token.start <= end or token.token_type == TokenType.HINT:
                continue
            text, end = sql[token.start : token.end + 1], token.end
            if token.token_type == TokenType.L_PAREN:
                levels.append([])
            elif token.token_type == TokenType.R_PAREN and len(levels) > 1:
                inside = levels.pop()
                self._close(levels[-1], inside)
            elif token.token_type == TokenType.IDENTIFIER:
                levels[-1].append(self._literal(text, '"'))
            elif text[-1:] in "'\"$":
                levels[-1].append(self._literal(text, "'"))
            else:
                levels[-1] += text.split()
        return self._expand(self._level(levels[0])) if len(levels) == 1 else sql

    def _close(self, before: list[str], inside: list[str]) -> None:
        """Add a pair of brackets to the level around it, where it may follow a function's name."""
        call, text = before[-1].upper() if before else "", self._level(inside)
        if quoted := re.fullmatch(r'"(\d+)"', call):
            call = self._literals[int(quoted[1])][1:-1].upper()
        if call == "SESSION":  # A keyword to sqlglot.
            before[-1] = self._name(call)
        if call == "TABLE" and not quoted:
            before.pop()
            if re.fullmatch(rf"{_NAME} {_GROUP}", text):
                before += text.split()
                return
            if re.fullmatch(_NAME, text):
                text = f"SELECT * FROM {text}"
            elif re.fullmatch(r"'\d+'", text):
                before.append("IDENTIFIER")
        elif call + "(" in self._unreadable and "SELECT" not in map(str.upper, inside):
            before[-1] = LOOSE_CALL
            text = self._arguments(text)
        elif _JSON_CALL.fullmatch(call) and not quoted:
            before[-1] = COMPUTED
            for pattern, replacement in _JSON_CLAUSES:
                text = pattern.sub(replacement, text)
        elif call in ("TIMESTAMPADD", "TIMESTAMPDIFF"):
            before[-1], text = COMPUTED, _TIME_UNIT.sub("", text)
        elif call in ("CAST", "TRY_CAST"):
            text = _CAST_TYPE.sub(" AS int", text)
        elif call == "MATCH_RECOGNIZE":
            text = _ROW_PATTERN.sub("DEFINE ", text)
        elif re.fullmatch(_PART, call) and self._takes_table(inside):
            for pattern, replacement in _TABLE_ARGUMENT:
                text = pattern.sub(replacement, text)
        before.append(self._group(text))

    def _takes_table(self, words: list[str]) -> bool:
        """Whether an argument is `TABLE t`, or what `TABLE(t)` has become."""
        first = words[2:3] if words[1:2] == ["=>"] else words[:1]
        group = re.fullmatch(r"\((\d+)\)", "".join(first))
        query = group and self._groups[int(group[1])].upper().startswith("SELECT ")
        rest = {word.upper() for word in words}
        return bool(query or "".join(first).upper() == "TABLE") and rest.isdisjoint(
            ("UNION", "EXCEPT", "INTERSECT", "LIMIT")
        )

    def _level(self, words: list[str]) -> str:
        text = " ".join(self._name(w) if w.upper() in self._unreadable else w for w in words)
        for pattern, replacement in _EVERYWHERE:
            text = pattern.sub(replacement, text)
        text = _WINDOW_AS_NAME.sub(lambda found: self._name(found[0]), text)
        text = _JOINED_MATCH.sub(lambda found: self._group(f"SELECT * FROM {found[0]}"), text)
        return _WHOLE_TABLE.sub(lambda m: m[1] + self._group(f"SELECT * FROM {m[2]}"), text)

    def _arguments(self, text: str) -> str:
        """Every name, call and pair of brackets in the text, as a list."""
        arguments = []
        for name, brackets, alone in _WORDS.findall(text):
            if alone or (brackets and name.upper() in _OPERATORS):
                arguments.append(alone or brackets)
            elif brackets:
                arguments.append(f"{name} {brackets}")
            else:
                parts = (p if p[0] == '"' else self._name(p) for p in name.split(" . "))
                arguments.append(" . ".join(parts))
        return " , ".join(arguments)

    def _name(self, word: str) -> str:
        return self._literal(self._quotes[0] + word + self._quotes[1], '"')

    def _literal(self, text: str, mark: str) -> str:
        self._literals.append(re.sub("[\r\n]", " ", text))
        return f"{mark}{len(self._literals) - 1}{mark}"

    def _group(self, text: str) -> str:
        self._groups.append(text)
        return f"({len(self._groups) - 1})"

    def _expand(self, text: str) -> str:
        def restore(stub: re.Match[str]) -> str:
            if stub[2]:
                return self._literals[int(stub[2])]
            return f"({self._expand(self._groups[int(stub[1])])})"

        return _STUB.sub(restore, text)
